//! What a format has to provide, and the rules that all four share.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::{Recorded, anthropic, gemini, openai_chat, openai_responses};

/// The outcome of checking a request. The error is what the provider would say.
pub(super) type Check = Result<(), String>;

pub(super) trait Wire: Sync {
    fn check(&self, request: &Recorded) -> Check;
    fn model(&self, request: &Recorded) -> String {
        text(&request.body["model"]).to_owned()
    }
    fn system(&self, body: &Value) -> String;
    fn tool_names<'a>(&self, body: &'a Value) -> Vec<&'a str>;
    fn texts(&self, body: &Value) -> Vec<String>;
    fn error(&self, status: u16, message: &str) -> Value;
    fn overflow(&self) -> Value;
    /// `usage` is the tokens in and out.
    fn writer(&self, request: &Recorded, usage: (u64, u64)) -> Box<dyn Writer>;
}

/// Turns the steps of one answer into events.
pub(super) trait Writer {
    fn say(&mut self, text: &str) -> String;
    fn think(&mut self, text: &str) -> String;
    fn call(&mut self, name: &str, arguments: &Value) -> String;
    fn fail(&mut self, message: &str) -> String;
    fn finish(&mut self) -> String;
}

pub(super) fn of_path(path: &str) -> Option<&'static dyn Wire> {
    if path.ends_with("/chat/completions") {
        Some(&openai_chat::Chat)
    } else if path.ends_with("/responses") {
        Some(&openai_responses::Responses)
    } else if path.ends_with("/messages") {
        Some(&anthropic::Anthropic)
    } else if path.ends_with(":streamGenerateContent") {
        Some(&gemini::Gemini)
    } else {
        None
    }
}

pub(super) fn need(holds: bool, reason: &str) -> Check {
    if holds { Ok(()) } else { Err(reason.to_owned()) }
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// The text of a content that is a string or a list of parts.
pub(super) fn joined(content: &Value) -> String {
    content.as_str().map_or_else(|| items(content).iter().map(|part| text(&part["text"])).collect(), str::to_owned)
}

/// A signature that any server can check again from the same parts. The order of keys does not count.
pub(super) fn seal(parts: &[&Value]) -> String {
    let mut hasher = DefaultHasher::new();
    parts.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

pub(super) fn event(data: Value) -> String {
    format!("data: {data}\n\n")
}

/// Writes an event for the formats that repeat an event's type as its name.
pub(super) fn named_event(data: Value) -> String {
    format!("event: {}\ndata: {data}\n\n", text(&data["type"]))
}

pub(super) fn arguments_text(arguments: &Value) -> String {
    arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned)
}

/// Splits the arguments into about three parts, of which none is JSON by itself.
pub(super) fn pieces(arguments: &Value) -> Vec<String> {
    let chars: Vec<char> = arguments_text(arguments).chars().collect();
    chars.chunks(chars.len() / 3 + 1).map(|piece| piece.iter().collect()).collect()
}

pub(super) fn is_plain_word(word: &str, longest: usize) -> bool {
    (1..=longest).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

pub(super) fn check_name(name: &str, longest: usize) -> Check {
    need(is_plain_word(name, longest), &format!("tool name {name:?} does not match '^[a-zA-Z0-9_-]{{1,{longest}}}$'"))
}

pub(super) fn check_unique(what: &str, words: &[&str]) -> Check {
    let mut seen = HashSet::new();
    words.iter().try_for_each(|word| need(seen.insert(*word), &format!("{what} must be unique, but {word:?} repeats")))
}

/// Holds call ids to what every provider takes, since compatible servers differ.
pub(super) fn check_ids(ids: &[&str]) -> Check {
    for id in ids {
        need(is_plain_word(id, 40), &format!("call id {id:?} does not match '^[a-zA-Z0-9_-]{{1,40}}$'"))?;
    }
    check_unique("call ids", ids)
}

/// Checks that the calls of one reply pair up with the results that stand right after it.
pub(super) fn check_pairs(calls: &[&str], results: &[&str]) -> Check {
    let mut open = calls.to_vec();
    for result in results {
        let place = open.iter().position(|call| call == result);
        open.remove(place.ok_or_else(|| format!("the result for {result:?} has no call right before it"))?);
    }
    need(open.is_empty(), &format!("the calls {open:?} have no result right after them"))
}

pub(super) fn check_tool_schema(schema: &Value) -> Check {
    let is_plain = ["oneOf", "anyOf", "allOf"].iter().all(|key| schema[key].is_null());
    need(is_plain, "a tool's schema cannot have oneOf, anyOf or allOf at its top")?;
    need(schema["type"] == "object", "a tool's schema must have the type 'object'")
}

pub(super) fn check_image(media_type: &str, data: &str) -> Check {
    let is_known = ["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&media_type);
    let is_base64 = data.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    need(is_known && is_base64 && !data.is_empty(), "an image needs a supported media type and base64 data")
}

/// Checks that a field is left out or has one of the `known` values.
pub(super) fn check_choice(field: &str, value: &Value, known: &[&str]) -> Check {
    need(value.is_null() || known.contains(&text(value)), &format!("{field}: {value} is not one of {known:?}"))
}

/// Every JSON object at or under `value`.
pub(super) fn objects_in(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(all) => all.iter().flat_map(objects_in).collect(),
        Value::Object(fields) => std::iter::once(value).chain(fields.values().flat_map(objects_in)).collect(),
        _ => Vec::new(),
    }
}

pub(super) fn describes_object(schema: &Value) -> bool {
    schema["type"] == "object" || items(&schema["type"]).iter().any(|kind| kind == "object")
}
