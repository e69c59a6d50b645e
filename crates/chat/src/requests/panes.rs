//! Requests about panes.

use std::path::Path;
use std::time::Duration;

use futures::FutureExt;
use perch_config::expand_home;
use perch_permit::{Action, Verdict};
use perch_protocol::{Answer, AskId, Card, ChatHeader, CrewRequest};
use serde_json::{Value, json};

use super::scope::refusal;
use super::{Reply, Scope};

/// Marks as `private` each pane that cannot be read without asking.
pub(super) async fn list(scope: &Scope<'_>) -> Reply {
    let cards = scope.panes()?.list().await;
    let policy = scope.policy().await?;
    let listed = |card: &Card| {
        let is_allowed = policy.judge(Action::ReadPane(card.id.as_str())) == Verdict::Allow;
        let mut fields = fields_of(card);
        fields["private"] = json!(is_private(card, scope.header()) && !is_allowed);
        fields
    };
    Ok(cards.iter().map(listed).collect())
}

pub(super) fn fields_of(card: &Card) -> Value {
    let mut fields = json!(card);
    fields["name"] = json!(card.full_name());
    fields["address"] = json!(card.address());
    fields["is_agent"] = json!(card.is_agent());
    fields
}

/// No mode, rule or grant stands in for the user's word on finishing.
pub(super) async fn direct(scope: &Scope<'_>, request: CrewRequest) -> Reply {
    let consent = |prompt, subject| scope.services.approvals.insist(scope.header(), prompt, subject).boxed();
    let directing = scope.panes()?.direct(&scope.caller.name, request.clone(), &consent);
    match (&request, &scope.services.workers, scope.session()) {
        (CrewRequest::WaitForPanes { panes, .. }, Some(workers), Ok(chat)) => tokio::select! {
            // A faulty request is refused before any row is shown.
            biased;
            reply = directing => reply,
            never = workers.show(chat, panes) => match never {},
        },
        _ => directing.await,
    }
}

pub(super) async fn follow(scope: &Scope<'_>, name: &str, runs_check: bool) -> Reply {
    let card = scope.panes()?.find(name).await?;
    if let Some(workers) = &scope.services.workers {
        workers.follow(scope.session()?, &card, runs_check).await?;
    }
    Ok(Value::Null)
}

pub(super) async fn permit(scope: &Scope<'_>, name: &str) -> Reply {
    let card = scope.panes()?.find(name).await?;
    if is_private(&card, scope.header()) {
        let prompt =
            format!("Read the pane {}, in {}? Its screen would go to the model's provider.", card.title(), card.cwd);
        scope.permit(Action::ReadPane(card.id.as_str()), prompt, None).await?;
    }
    Ok(Value::Null)
}

/// An agent's screen has been to a model already, and the chat's own project is open to it anyway.
fn is_private(card: &Card, chat: &ChatHeader) -> bool {
    let home = expand_home("~");
    // A chat in the home folder, or above it, has no project of its own.
    let holds_the_pane = |folder: &str| !home.starts_with(folder) && Path::new(&card.cwd).starts_with(folder);
    let is_in_the_project = card.host.is_none() && (holds_the_pane(&chat.project) || holds_the_pane(&chat.cwd));
    !card.is_agent() && !is_in_the_project
}

pub(super) async fn history(scope: &Scope<'_>, name: &str) -> Reply {
    let history = scope.panes()?.history(name).await?;
    Ok(history.into_iter().map(|(at, text)| json!({"at": at, "text": text})).collect())
}

pub(super) async fn send(scope: &Scope<'_>, name: &str, text: String, program: Option<String>) -> Reply {
    Ok(json!(scope.panes()?.send(&scope.caller.name, name, text, program).await?))
}

pub(super) async fn wait(scope: &Scope<'_>, name: &str, seconds: Option<f64>) -> Reply {
    let patience = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(Duration::MAX);
    let card = scope.panes()?.wait(name, patience).await?;
    let mut fields = fields_of(&card);
    fields["at_rest"] = json!(card.is_at_rest());
    Ok(fields)
}

pub(super) async fn answer(scope: &Scope<'_>, ask: AskId, given: &Value) -> Reply {
    let panes = scope.panes()?;
    let answer = answer_of(given).ok_or_else(|| refusal("An answer is an option's number, or text."))?;
    Ok(json!(panes.answer(&scope.caller.name, ask, answer).await?))
}

/// Lua counts options from 1.
fn answer_of(given: &Value) -> Option<Answer> {
    if let Some(text) = given.as_str() {
        return Some(Answer::Text(text.to_owned()));
    }
    let number = usize::try_from(given.as_u64()?).ok()?;
    Some(Answer::Options(vec![number.checked_sub(1)?]))
}
