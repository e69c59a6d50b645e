//! `/export`, which writes a file on the server or leaves the saving to the browser.

use std::io;
use std::path::Path;

use perch_protocol::{
    Ask, AskKind, ChatHeader, Effect, EventBody, ExportFormat, Part, Problem, ProblemCode, Reaction, plural,
};

use super::BuiltIn;
use crate::approvals::{Approvals, chosen, new_ask, option};

pub(super) async fn run(built_in: &BuiltIn, chat: &ChatHeader, arguments: &str) -> Result<Reaction, Problem> {
    let (format, path) = format_and_path(arguments);
    if path.is_empty() {
        return Ok(Reaction::Export(format));
    }
    let export = built_in.exports.export(&chat.id, format).await?;
    let unwritable = |error: io::Error| ProblemCode::BadRequest.because(format!("Cannot write {path}: {error}"));
    let mut file = perch_permit::resolve(chat.cwd.as_ref(), path).map_err(unwritable)?;
    if file.is_dir() || path.ends_with('/') {
        file.push(&export.name);
    }
    if file.symlink_metadata().is_ok() && !may_replace(&built_in.approvals, chat, &file).await? {
        return Ok(Reaction::Say("Nothing was written.".to_owned()));
    }
    perch_permit::replace_exactly(&file, export.text.as_bytes()).map_err(unwritable)?;

    let text = format!("Wrote {} ({}).", file.display(), plural(export.text.len(), "byte"));
    let note = EventBody::Note { title: "/export".to_owned(), view: Part::Text { text, tone: None } };
    built_in.agent.record(&chat.id, &[note]).await?;
    Ok(Reaction::Nothing)
}

/// If the first word names no format, all is the path, and its ending tells the format.
fn format_and_path(arguments: &str) -> (ExportFormat, &str) {
    let (first, rest) = arguments.split_once(char::is_whitespace).unwrap_or((arguments, ""));
    if let Ok(format) = first.parse() {
        return (format, rest.trim());
    }
    let is_json = arguments.ends_with(".jsonl") || arguments.ends_with(".json");
    (if is_json { ExportFormat::Json } else { ExportFormat::Markdown }, arguments)
}

async fn may_replace(approvals: &Approvals, chat: &ChatHeader, file: &Path) -> Result<bool, Problem> {
    let options = vec![option("Replace it", Effect::Once), option("Keep it", Effect::Refuse)];
    let ask = Ask { options, ..new_ask(AskKind::Approval, format!("{} exists. Replace it?", file.display())) };
    Ok(chosen(&approvals.ask(chat, ask).await?) == Some(0))
}
