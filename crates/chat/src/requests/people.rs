//! Requests to show something to the user, or to ask them.

use perch_lua::request::{Approval, PickerItem};
use perch_protocol::{
    AgentAsk, Answer, Ask, AskKind, AskOption, Effect, EventBody, Part, ProblemCode, clip, excerpt, limits,
};
use perch_render::parts;
use serde_json::{Value, json};

use super::scope::refusal;
use super::{Reply, Scope};
use crate::approvals::{chosen, new_ask, option};
use crate::contexts::root_of;
use crate::temporary::cannot_write;

const SUMMARY_CHARS: usize = 300;
const WARNING_CHARS: usize = 2000;
const NOTICE_CHARS: usize = 4000;

pub(super) fn describe(scope: &Scope<'_>, title: String, summary: Option<String>) -> Value {
    scope.update_row(|row| {
        row.title = title;
        row.summary = excerpt(&summary.unwrap_or_default(), SUMMARY_CHARS);
    });
    Value::Null
}

pub(super) fn add_output(scope: &Scope<'_>, text: &str) -> Value {
    if let Some(activity) = &scope.caller.activity {
        activity.add_output(text);
    }
    Value::Null
}

/// Draws a view in the call's live row.
pub(super) fn show(scope: &Scope<'_>, view: &Part) -> Value {
    let mut html = parts::html(view);
    if html.len() > limits::STATE_BYTES {
        html.clear();
    }
    scope.update_row(|row| row.html = html);
    Value::Null
}

/// Adds a view to the transcript, for the user alone.
pub(super) async fn say(scope: &Scope<'_>, view: Part, title: Option<String>) -> Reply {
    let title = title.unwrap_or_else(|| scope.caller.name.clone());
    scope.record(EventBody::Note { title, view }).await
}

/// Where there is no chat to show it in, a warning becomes a notice.
pub(super) async fn warn(scope: &Scope<'_>, text: &str) -> Reply {
    if scope.has_chat() {
        return scope.record(EventBody::Warning { text: clip(text, WARNING_CHARS) }).await;
    }
    // A hook on panes fails again with every change, and is reported once.
    let notices = scope.services.store.notices.list().await?;
    if notices.iter().any(|notice| notice.text == text) {
        return Ok(Value::Null);
    }
    notify(scope, text).await
}

pub(super) async fn notify(scope: &Scope<'_>, text: &str) -> Reply {
    if let Some(server) = &scope.services.server {
        server.people.notify(text).await?;
    } else {
        // A server finds it there when this command ends, or when it starts.
        let notices = &scope.services.store.notices;
        limits::check_room_for_notice(notices.list().await?.len())?;
        notices.add(&clip(text, NOTICE_CHARS)).await?;
    }
    Ok(Value::Null)
}

pub(super) async fn report_failure(scope: &Scope<'_>, text: &str) -> Reply {
    if let Some(server) = &scope.services.server {
        limits::check_room_for_notice(scope.services.store.notices.list().await?.len())?;
        let chat = scope.has_chat().then(|| root_of(scope.header()));
        server.people.report_failure(&clip(text, NOTICE_CHARS), chat).await?;
    }
    Ok(Value::Null)
}

/// Gives the place of the chosen item, counted from 1 as in Lua, or null if the user cancels.
pub(super) async fn pick(scope: &Scope<'_>, prompt: String, items: Vec<PickerItem>) -> Reply {
    if items.len() > limits::CHOICES {
        return Err(refusal("A picker can have at most 1,000 choices."));
    }
    let count = items.len();
    let option_of = |PickerItem { label, note }| AskOption { label, note, ..AskOption::default() };
    let mut options: Vec<AskOption> = items.into_iter().map(option_of).collect();
    options.push(option("Cancel", Effect::Refuse));
    let answer = scope.ask(Ask { options, ..new_ask(AskKind::Picker, prompt) }).await?;
    Ok(json!(chosen(&answer).filter(|index| *index < count).map(|index| index + 1)))
}

pub(super) async fn input(scope: &Scope<'_>, prompt: String) -> Reply {
    let answer = scope.ask(Ask { takes_text: true, ..new_ask(AskKind::Question, prompt) }).await?;
    Ok(json!(typed(answer)))
}

/// An answer in words approves those words in place of the payload.
pub(super) async fn approve(scope: &Scope<'_>, approval: Approval) -> Reply {
    let Approval { prompt, preview, view, payload, yes, no } = approval;
    if view.as_ref().is_some_and(Part::has_controls) {
        let remedy = "Use `payload` for what can be edited, or `perch.ui.show`.";
        return Err(ProblemCode::BadRequest.because(format!("An approval's view takes no button or form. {remedy}")));
    }
    let ask = Ask {
        subject: preview,
        options: vec![
            option(yes.as_deref().unwrap_or("Approve"), Effect::Once),
            option(no.as_deref().unwrap_or("Deny"), Effect::Refuse),
        ],
        takes_text: payload.is_some(),
        agent: Some(Box::new(AgentAsk {
            payload: payload.clone(),
            preview_html: view.as_ref().map(parts::html),
            takes_reason: true,
            ..AgentAsk::default()
        })),
        ..new_ask(AskKind::Approval, prompt)
    };
    Ok(match scope.ask(ask).await? {
        Answer::Text(edited) => json!({"approved": true, "payload": edited}),
        answer if chosen(&answer) == Some(0) => json!({"approved": true, "payload": payload}),
        Answer::Options(_) => json!({"approved": false, "payload": null}),
        Answer::Refusal { reason, .. } => json!({"approved": false, "payload": null, "reason": reason}),
    })
}

/// Shows a view on a page of its own. Gives the action and the fields that the browser sends, or null if it is closed.
pub(super) async fn screen(scope: &Scope<'_>, title: String, view: &Part) -> Reply {
    let ask = Ask {
        options: vec![option("Close", Effect::Refuse)],
        takes_text: true,
        agent: Some(Box::new(AgentAsk { html: Some(parts::html(view)), ..AgentAsk::default() })),
        ..new_ask(AskKind::Picker, title)
    };
    let sent = typed(scope.ask(ask).await?).and_then(|text| serde_json::from_str(&text).ok());
    Ok(sent.filter(Value::is_object).unwrap_or_default())
}

/// Hands text to the user's editor, in a tmux window. Gives what they have saved, or null if they cancel.
pub(super) async fn edit(scope: &Scope<'_>, text: &str) -> Reply {
    limits::check_text(text)?;
    let no_editor = || refusal("There is no editor. Set `editor` under [ui], or $EDITOR.");
    let editor = scope.context.config.ui.editor().ok_or_else(no_editor)?;
    // The file lies beside the chat's own folder, since its commands could put a link in there.
    let folder = scope.temporary_folder()?;
    let file =
        tempfile::Builder::new().suffix(".md").tempfile_in(folder.parent().unwrap_or(&folder)).map_err(cannot_write)?;
    std::fs::write(file.path(), text).map_err(cannot_write)?;
    scope.panes()?.open_editor(&editor, &file.path().to_string_lossy()).await?;

    let prompt = "It is open in your editor, in the tmux window perch-draft. Save it there first.".to_owned();
    let options = vec![option("Take the text", Effect::Once), option("Cancel", Effect::Refuse)];
    let answer = scope.ask(Ask { options, ..new_ask(AskKind::Choice, prompt) }).await?;
    Ok(if chosen(&answer) == Some(0) { json!(perch_config::read_text(file.path())?) } else { Value::Null })
}

fn typed(answer: Answer) -> Option<String> {
    match answer {
        Answer::Text(text) => Some(text),
        Answer::Options(_) | Answer::Refusal { .. } => None,
    }
}
