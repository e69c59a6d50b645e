//! Requests about models.

use std::time::Duration;

use perch_config::Model;
use perch_llm::{Message, Request};
use perch_lua::request::{Completion, Said};
use perch_protocol::{Problem, ProblemCode, Reasoning};
use serde_json::{Value, json};

use super::scope::refusal;
use super::{Reply, Scope};

const LIST_DEADLINE: Duration = Duration::from_secs(5);

pub(super) fn list(scope: &Scope<'_>) -> Value {
    let config = &scope.context.config;
    let names = config.model_names();
    let models: Vec<Value> = names.iter().filter_map(|name| config.model(name).ok()).map(describe).collect();
    let providers: Vec<&String> = config.providers.keys().collect();
    json!({"models": models, "providers": providers})
}

pub(super) async fn check(scope: &Scope<'_>, name: Option<&str>, level: Option<Reasoning>) -> Reply {
    let model = choose(scope, name, level).await?;
    let names = scope.context.config.model_names();
    if name.is_none() || names.contains(&model.name) {
        return Ok(describe(model));
    }
    // Any id can be named, so only the provider can tell a slip from a model that Perch does not know.
    let listed = tokio::time::timeout(LIST_DEADLINE, scope.services.llm.list_models(&model)).await;
    let is_listed = listed.ok().and_then(Result::ok).map(|ids| ids.contains(&model.id));
    match perch_config::nearest(&model.name, names.iter().map(String::as_str)) {
        _ if is_listed == Some(true) => Ok(describe(model)),
        Some(near) => Err(refusal(format!("{} is not a model that is known here. Did you mean {near}?", model.name))),
        None => {
            let mut fields = describe(model);
            fields["unconfirmed"] = json!(true);
            Ok(fields)
        }
    }
}

/// Calls a model once, outside the chat's history. What that costs is added to the chat.
pub(super) async fn complete(scope: &Scope<'_>, completion: Completion) -> Reply {
    let Completion { prompt, messages, system, model, reasoning, schema } = completion;
    let model = choose(scope, model.as_deref(), reasoning).await?;
    let last = prompt.map(|text| Said { role: "user".to_owned(), text });
    let messages = alternating(messages.into_iter().chain(last));
    if !matches!(messages.last(), Some(Message::User { .. })) {
        return Err(refusal("Give a `prompt`, or `messages` that end with one of the user's."));
    }
    let request = Request { system: system.unwrap_or_default(), messages, reasoning, schema, ..Request::default() };
    let answer = scope.services.llm.complete(&model, &request).await;
    let answer = answer.map_err(|error| ProblemCode::Unavailable.because(error))?;
    if scope.has_chat() {
        scope.services.agent.spend(scope.header(), &model, answer.usage).await?;
    }
    Ok(json!({"text": answer.text, "value": answer.json::<Value>().ok()}))
}

/// Many chat templates refuse two messages of one side in a row, so those are joined.
fn alternating(said: impl Iterator<Item = Said>) -> Vec<Message> {
    let mut messages = Vec::new();
    for Said { role, text: more } in said.filter(|said| !said.text.trim().is_empty()) {
        match (messages.last_mut(), role == "assistant") {
            (Some(Message::User { text, .. }), false) | (Some(Message::Assistant { text, .. }), true) => {
                *text += &format!("\n\n{more}")
            }
            (_, true) => messages.push(Message::Assistant { text: more, exchanges: Vec::new(), native: None }),
            (_, false) => messages.push(Message::User { text: more, images: Vec::new() }),
        }
    }
    messages
}

/// Gives the named model or else the chat's, provided that it has the level of reasoning.
pub(super) async fn choose(scope: &Scope<'_>, name: Option<&str>, level: Option<Reasoning>) -> Result<Model, Problem> {
    let model = match name.filter(|name| !name.is_empty()) {
        Some(name) => scope.context.config.model(name)?,
        None if scope.has_chat() => scope.current_context().await?.models()?.0,
        None => scope.context.models()?.0,
    };
    if let Some(level) = level {
        model.check_level(level)?;
    }
    Ok(model)
}

fn describe(model: Model) -> Value {
    json!({"name": model.name, "id": model.id, "levels": model.levels(), "context_window": model.context_window})
}
