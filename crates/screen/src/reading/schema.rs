//! Defines what the model is asked for, and what it is shown.

use perch_protocol::{AskKind, Effect, Mode, Subagent, Task};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::shape::Shape;
use crate::{Facts, Screen, pattern, redact};

pub const READ_PROMPT: &str = include_str!("../../data/reader.txt");
pub const SUMMARY_PROMPT: &str = include_str!("../../data/summary.txt");
/// With the prompt and the schema, this keeps a read under 2,500 tokens.
const MAX_SCREEN_BYTES: usize = 3600;

/// Holds the model's answer. None of it is trusted until it has been checked.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Reading {
    pub state: ReadState,
    pub headline: String,
    pub session_name: Option<String>,
    pub verb: Option<String>,
    pub elapsed: Option<String>,
    pub tokens: Option<String>,
    pub mode: Option<Mode>,
    pub model: Option<String>,
    pub context_used: Option<f64>,
    pub cost: Option<String>,
    #[serde(default)]
    pub tasks: Vec<Task>,
    #[serde(default)]
    pub subagents: Vec<Subagent>,
    pub last_message: Option<String>,
    pub question: Option<Question>,
    #[serde(default)]
    pub events: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReadState {
    WaitingUser,
    WaitingExternal,
    Running,
    #[default]
    Idle,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Question {
    pub kind: AskKind,
    pub prompt: String,
    pub subject: Option<String>,
    #[serde(default)]
    pub options: Vec<ReadOption>,
    pub selected: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct ReadOption {
    pub label: String,
    pub note: Option<String>,
    pub key: Option<String>,
    #[serde(default)]
    pub effect: Effect,
}

#[derive(Deserialize)]
pub struct Summary {
    pub summary: String,
}

pub fn read_schema() -> Value {
    let text = || json!({"type": "string"});
    let maybe = |kind: &str| json!({"type": [kind, "null"]});
    let one_of = |words: &[&str]| json!({"type": "string", "enum": words});
    let list = |item: Value, max: usize| json!({"type": "array", "items": item, "maxItems": max});
    let nullable = |schema: Value| json!({"anyOf": [schema, {"type": "null"}]});
    let option = object(json!({
        "label": text(), "note": maybe("string"), "key": maybe("string"),
        "effect": one_of(&["once", "standing", "refuse", "unknown"]),
    }));
    object(json!({
        "state": one_of(&["waiting_user", "waiting_external", "running", "idle"]),
        "headline": text(),
        "session_name": maybe("string"),
        "verb": maybe("string"),
        "elapsed": maybe("string"),
        "tokens": maybe("string"),
        "mode": nullable(object(json!({"word": text(), "kind": one_of(&["normal", "plan", "accept_edits", "bypass"])}))),
        "model": maybe("string"),
        "context_used": maybe("integer"),
        "cost": maybe("string"),
        "tasks": list(object(json!({"text": text(), "status": one_of(&["todo", "doing", "done"])})), 20),
        "subagents": list(object(json!({"name": text(), "doing": text()})), 10),
        "last_message": maybe("string"),
        "question": nullable(object(json!({
            "kind": one_of(&["approval", "choice", "question", "secret", "picker"]),
            "prompt": text(), "subject": maybe("string"), "options": list(option, 20), "selected": maybe("integer"),
        }))),
        "events": list(text(), 3),
    }))
}

pub fn summary_schema() -> Value {
    object(json!({"summary": {"type": "string"}}))
}

/// Strict modes want every property required, and no others allowed.
fn object(properties: Value) -> Value {
    let required: Vec<&String> = properties.as_object().into_iter().flat_map(|map| map.keys()).collect();
    json!({"type": "object", "required": required, "additionalProperties": false, "properties": properties})
}

/// Shows the model the bottom of the screen, without padding or likely secrets, under the facts that text cannot show.
pub fn describe(screen: &Screen, facts: &Facts, shape: &Shape, logged: &[String]) -> String {
    let text = redact(&screen.text(), facts.cols);
    let text = pattern!(r"([─━═▔▁▀▄╌╍┄┈])[─━═▔▁▀▄╌╍┄┈]{3,}").replace_all(&text, "$1$1$1");
    let text = pattern!(r" {5,}").replace_all(&text, "    ");
    let text = pattern!(r"\n{3,}").replace_all(&text, "\n\n");
    let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_SCREEN_BYTES))..];

    let mut lines = vec![format!("PROGRAM: {}", shape.program.name), format!("TITLE: {}", redact(&facts.title, None))];
    if shape.has_input && shape.draft.is_none() {
        lines.push("The input line is empty; any text in it is a suggestion.".to_owned());
    }
    if !logged.is_empty() {
        lines.push("ALREADY LOGGED:".to_owned());
        lines.extend(logged.iter().map(|event| format!("- {}", perch_protocol::clip(event, 90))));
    }
    format!("{}\nSCREEN:\n{tail}", lines.join("\n"))
}
