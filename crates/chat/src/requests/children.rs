//! Requests about children. A child is a chat with a parent, and a worker is a child that hands in one typed result.

use futures::future::select_all;
use perch_agent::{Ended, new_id};
use perch_api::SessionsApi;
use perch_lua::request::{ChildJob, Spawn};
use perch_permit::Action;
use perch_protocol::{
    ChatChange, ChatHeader, Entry, EventBody, Origin, Outcome, Persona, Problem, SessionId, excerpt, limits,
};
use serde_json::{Value, json};

use super::scope::refusal;
use super::{Reply, Scope, models};
use crate::sessions::events_for;

pub(super) fn profiles(scope: &Scope<'_>) -> Value {
    scope.context.config.profiles().items.into_iter().map(|profile| json!(profile.persona)).collect()
}

/// Queues a brief for a child, and gives the job that can be waited for.
pub(super) async fn spawn(scope: &Scope<'_>, spawn: Spawn) -> Reply {
    if scope.header().parent.is_some() {
        return Err(refusal("A child cannot start children."));
    }
    limits::check_text(&spawn.prompt)?;
    let id = match &spawn.id {
        Some(id) => resume_child(scope, id, &spawn).await?,
        None => create_child(scope, &spawn).await?,
    };
    scope.caller.children.lock().insert(id.clone());

    // Without a server, nothing would be left to run a brief in the background.
    let background = spawn.background && scope.services.server.is_some();
    let child = own_child(scope, &id).await?;
    let origin = Origin::Brief { from: scope.session()?.clone(), name: child.agent, background };
    let brief = Entry { text: spawn.prompt, origin, ..Entry::default() };
    let entry = scope.services.agent.send(&id, &new_id(), brief).await?;
    scope.update_row(|row| row.child = Some(id.clone()));
    Ok(json!({"id": id, "entry": entry, "background": background, "cwd": child.cwd}))
}

async fn resume_child(scope: &Scope<'_>, id: &SessionId, spawn: &Spawn) -> Result<SessionId, Problem> {
    if spawn.agent.is_some() || spawn.profile.is_some() {
        return Err(refusal("Give `id` or `agent`, not both."));
    }
    if spawn.branch.is_some() {
        return Err(refusal("Only a new child can take a `branch`."));
    }
    let child = own_child(scope, id).await?;
    if child.result_schema.is_some() {
        return Err(refusal("A worker has only one turn."));
    }
    if child.persona.is_some() && !scope.caller.children.lock().contains(id) {
        return Err(refusal("That child's profile was written for one call, which has ended."));
    }
    let change = ChatChange { model: spawn.model.clone(), reasoning: spawn.reasoning, ..ChatChange::default() };
    scope.services.sessions.change(id, change).await?;
    Ok(child.id)
}

/// The model and the reasoning come from the call, else from the profile, else from the parent.
async fn create_child(scope: &Scope<'_>, spawn: &Spawn) -> Result<SessionId, Problem> {
    if spawn.schema.as_ref().is_some_and(|schema| schema["type"] != "object") {
        return Err(refusal("A worker's `schema` must be for an object."));
    }
    let inline_persona = spawn.profile.clone().map(with_a_name);
    let persona = match &inline_persona {
        Some(persona) => persona.clone(),
        None => scope.context.config.persona(spawn.agent.as_deref().unwrap_or("general"))?,
    };
    limits::check_name("name", &persona.name)?;
    let model = models::choose(scope, spawn.model.as_deref().or(persona.model.as_deref()), spawn.reasoning).await?;
    let reasoning = spawn.reasoning.or(persona.reasoning).or(scope.current_context().await?.reasoning());

    let header = ChatHeader {
        cwd: folder_for(scope, spawn.branch.as_deref()).await?,
        agent: persona.name,
        parent: Some(scope.session()?.clone()),
        persona: inline_persona,
        result_schema: spawn.schema.clone(),
        ..scope.header().clone()
    };
    let choices = ChatChange { model: Some(model.name), reasoning, ..ChatChange::default() };
    scope.services.sessions.insert(header, events_for(choices)).await
}

fn with_a_name(mut persona: Persona) -> Persona {
    if persona.name.is_empty() {
        persona.name = "worker".to_owned();
    }
    persona
}

/// A child works in its parent's folder, or with a `branch` in a new worktree.
async fn folder_for(scope: &Scope<'_>, branch: Option<&str>) -> Result<String, Problem> {
    let cwd = &scope.header().cwd;
    let Some(branch) = branch else { return Ok(cwd.clone()) };
    let prompt = format!("Make a git worktree for a child, on the new branch {}?", excerpt(branch, 200));
    scope.permit(Action::Tool("worktree"), prompt, None).await?;
    scope.services.sessions.add_worktree(cwd, branch).await
}

/// Waits for a job to end.
pub(super) async fn result_of(scope: &Scope<'_>, job: &ChildJob) -> Reply {
    let is_worker = own_child(scope, &job.id).await?.result_schema.is_some();
    let Ended { mut outcome, reply } = scope.services.agent.wait(&job.id, &job.entry).await?;
    let mut value = None;
    if is_worker && outcome == Outcome::Done {
        value = submitted_by(scope, &job.id).await?;
        if value.is_none() {
            outcome = Outcome::Failed { reason: "The worker handed in no result.".to_owned() };
        }
    }
    Ok(json!({
        "id": job.id,
        "ok": outcome == Outcome::Done,
        "status": json!(outcome)["status"],
        "text": reply,
        "value": value,
        "error": outcome.failure(),
    }))
}

/// Only what `submit` took has been validated. A reply that merely reads like JSON has not.
async fn submitted_by(scope: &Scope<'_>, worker: &SessionId) -> Result<Option<Value>, Problem> {
    let events = scope.services.store.log.events(worker, 0, u32::MAX).await?;
    Ok(events.into_iter().rev().find_map(|event| match event.body {
        EventBody::Tool(result) if result.ends_turn => Some(result.arguments),
        _ => None,
    }))
}

/// Gives the place of the job that ends first, counted from 1 as in Lua.
pub(super) async fn first_to_end(scope: &Scope<'_>, jobs: &[ChildJob]) -> Reply {
    if jobs.is_empty() {
        return Err(refusal("There is no job to wait for."));
    }
    let (_, index, _) = select_all(jobs.iter().map(|job| Box::pin(result_of(scope, job)))).await;
    Ok(json!(index + 1))
}

pub(super) async fn cancel(scope: &Scope<'_>, job: &ChildJob) -> Reply {
    own_child(scope, &job.id).await?;
    scope.services.agent.remove(scope.session()?, &job.entry).await?;
    Ok(Value::Null)
}

async fn own_child(scope: &Scope<'_>, id: &SessionId) -> Result<ChatHeader, Problem> {
    match scope.services.store.chats.get(id).await {
        Ok(chat) if chat.header.parent.as_ref() == Some(&scope.header().id) => Ok(chat.header),
        _ => Err(refusal("This chat has no child with that id.")),
    }
}
