//! Requests about the chat in which Lua runs, and about other chats.

use perch_agent::{Ended, new_id};
use perch_api::SchedulesApi;
use perch_config::DocumentQuery;
use perch_llm::{Exchange, Message};
use perch_protocol::{ChatHeader, Entry, EventBody, Origin, Problem, ScheduleSpec, SessionId, limits};
use serde_json::{Value, json};

use super::scope::refusal;
use super::{Reply, Scope};
use crate::temporary::lasting_folder_of;

pub(super) async fn info(scope: &Scope<'_>) -> Reply {
    let ChatHeader { cwd, project, agent, parent, .. } = scope.header();
    let temp = scope.temporary_folder()?;
    if !scope.has_chat() {
        return Ok(json!({"cwd": cwd, "project": project, "agent": agent, "temp": temp}));
    }
    let session = scope.session()?;
    let status = scope.services.sessions.recent_status(session).await?;
    Ok(json!({
        "cwd": cwd,
        "project": project,
        "agent": agent,
        "temp": temp,
        "id": session,
        "short_id": status.short_id,
        "parent": parent,
        "title": status.chat.title,
        "model": status.model,
        "reasoning": status.reasoning,
        "mode": status.mode,
        "messages": status.totals.messages,
        "usage": status.totals.usage,
        "cost": status.totals.cost,
        "context_tokens": status.totals.context_tokens,
        "context_window": status.context_window,
    }))
}

pub(super) fn documents(scope: &Scope<'_>, query: &DocumentQuery) -> Value {
    let found = scope.context.config.documents(scope.header().project.as_ref(), query);
    json!({"items": found.items, "problems": found.problems})
}

/// Without an `id`, the messages are those of this chat.
pub(super) async fn messages(scope: &Scope<'_>, id: Option<&str>) -> Reply {
    let session = match id {
        Some(_) => find(scope, id).await?,
        None => scope.session()?.clone(),
    };
    let events = scope.services.store.log.events(&session, 0, u32::MAX).await?;
    Ok(events.into_iter().filter_map(|event| message_of(event.body)).collect())
}

/// Gives the chat as the model has it: with the summary in place of what that stands for, and without what was set aside.
pub(super) async fn context(scope: &Scope<'_>) -> Reply {
    let mut messages = Vec::new();
    for message in scope.services.agent.history(scope.session()?).await? {
        match message {
            Message::User { text, .. } => messages.push(json!({"role": "user", "text": text})),
            Message::Assistant { text, exchanges, .. } => {
                messages.push(json!({"role": "assistant", "text": text}));
                let result = |one: Exchange| json!({"role": "tool", "text": one.result, "name": one.call.name, "arguments": one.call.arguments});
                messages.extend(exchanges.into_iter().map(result));
            }
        }
    }
    let events = scope.services.store.log.events(scope.session()?, 0, u32::MAX).await?;
    let last_sent = events.into_iter().rev().find_map(|event| match event.body {
        EventBody::Prefix { system, .. } => Some(system),
        _ => None,
    });
    Ok(json!({"system": last_sent.unwrap_or_else(|| scope.context.system_prompt(None).0), "messages": messages}))
}

pub(super) fn folder(scope: &Scope<'_>) -> Reply {
    let folder = lasting_folder_of(&scope.context.config.places, scope.session()?);
    let failure = |error| refusal(format!("Cannot make the chat's folder: {error}."));
    perch_config::create_private_dir(&folder).map_err(failure)?;
    Ok(json!(folder))
}

/// Gives each key with its value, and with secrets masked, as `perch config show` has them.
pub(super) fn config(scope: &Scope<'_>) -> Value {
    let as_json = |text: &str| {
        toml::from_str::<Value>(&format!("value = {text}")).map_or(json!(text), |mut line| line["value"].take())
    };
    scope.context.config.values.iter().map(|(key, shown)| (key.clone(), as_json(&shown.value))).collect()
}

fn message_of(body: EventBody) -> Option<Value> {
    Some(match body {
        EventBody::User(entry) => json!({"role": "user", "text": entry.text}),
        EventBody::Assistant(reply) => json!({"role": "assistant", "text": reply.text, "model": reply.model}),
        EventBody::Tool(result) => {
            json!({"role": "tool", "text": result.text, "name": result.tool, "arguments": result.arguments})
        }
        EventBody::Context { text } => json!({"role": "context", "text": text}),
        _ => return None,
    })
}

/// Runs a turn in this chat, and gives its reply.
pub(super) async fn prompt(scope: &Scope<'_>, text: String) -> Reply {
    if scope.caller.is_in_turn {
        return Err(refusal("A turn cannot wait for another turn of its own chat."));
    }
    let origin = Origin::Command { name: scope.caller.name.clone() };
    let ended = run_turn(scope, scope.session()?, text, origin).await?;
    match ended.outcome.failure() {
        Some(reason) => Err(refusal(reason)),
        None => Ok(json!(ended.reply)),
    }
}

/// Runs a turn in another chat, and gives its reply.
pub(super) async fn ask_another(scope: &Scope<'_>, id: &str, text: String) -> Reply {
    let other = find(scope, Some(id)).await?;
    let own = scope.services.store.chats.get(scope.session()?).await?.summary;
    let ended = run_turn(scope, &other, text, Origin::Question { from: own.id, name: own.title }).await?;
    match ended.outcome.failure() {
        Some(reason) => Err(refusal(format!("The question failed. {reason}"))),
        None => Ok(json!(ended.reply)),
    }
}

async fn run_turn(scope: &Scope<'_>, session: &SessionId, text: String, origin: Origin) -> Result<Ended, Problem> {
    limits::check_text(&text)?;
    let agent = &scope.services.agent;
    let entry = agent.send(session, &new_id(), Entry { text, origin, ..Entry::default() }).await?;
    Ok(agent.wait(session, &entry).await?)
}

/// Says whether there was anything to compact.
pub(super) async fn compact(scope: &Scope<'_>, focus: &str) -> Reply {
    let context = scope.current_context().await?;
    Ok(json!(scope.services.agent.compact(&context, focus).await?.is_some()))
}

pub(super) async fn create_next(scope: &Scope<'_>) -> Reply {
    let chat = scope.services.store.chats.get(scope.session()?).await?;
    Ok(json!(scope.services.sessions.create_after(&chat).await?))
}

pub(super) async fn resolve(scope: &Scope<'_>, id: Option<&str>) -> Reply {
    let session = find(scope, id).await?;
    Ok(json!(scope.services.store.chats.get(&session).await?.summary))
}

async fn find(scope: &Scope<'_>, id: Option<&str>) -> Result<SessionId, Problem> {
    scope.services.sessions.resolve(id, &scope.header().cwd).await
}

pub(super) async fn add_schedule(scope: &Scope<'_>, name: &str, mut spec: ScheduleSpec) -> Reply {
    // The schedule may outlive this chat, and must not then run as another agent or in another folder.
    spec.cwd.get_or_insert_with(|| scope.header().cwd.clone());
    spec.agent.get_or_insert_with(|| scope.header().agent.clone());
    scope.services.schedules.add(name, spec, scope.session().ok().cloned()).await?;
    Ok(Value::Null)
}
