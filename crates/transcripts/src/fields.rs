//! Reads the fields of records. A field that is missing, or of another type than expected, counts as empty.

use perch_protocol::{Outcome, Task, TaskStatus, Timestamp, excerpt};
use serde_json::Value;

const NAME_CHARS: usize = 200;
const REASON_CHARS: usize = 2000;
const MOST_COUNTED: u64 = 1 << 36;
pub(crate) const MOST_TASKS: usize = 200;

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// No count is so large that a sum of a few overflows.
pub(crate) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0).min(MOST_COUNTED)
}

/// Reads a time that is given in seconds since the Unix epoch.
pub(crate) fn seconds(value: &Value) -> Option<Timestamp> {
    Some(Timestamp(value.as_i64()?.checked_mul(1000)?))
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Gives a short text for one line, such as a model's name.
pub(crate) fn name(value: &Value) -> Option<String> {
    value.as_str().filter(|name| !name.is_empty()).map(|name| excerpt(name, NAME_CHARS))
}

/// Vendors write content either as text or as a list of blocks, some of which have text.
pub(crate) fn text_of_blocks(content: &Value) -> String {
    if let Some(text) = content.as_str() {
        return text.to_owned();
    }
    let texts: Vec<&str> = items(content).iter().filter_map(|block| block["text"].as_str()).collect();
    texts.join("\n")
}

pub(crate) fn task(subject: &str, status: &Value) -> Task {
    let status = match text(status) {
        "completed" => TaskStatus::Done,
        "in_progress" => TaskStatus::Doing,
        _ => TaskStatus::Todo,
    };
    Task { text: excerpt(subject, NAME_CHARS), status }
}

/// Each item of `list` has a `status`, and its words in the field named `subject`.
pub(crate) fn tasks(list: &Value, subject: &str) -> Vec<Task> {
    items(list).iter().take(MOST_TASKS).map(|item| task(text(&item[subject]), &item["status"])).collect()
}

/// Agents pass on a provider's answer as it came, which is often JSON within other words.
pub(crate) fn failure(message: &str) -> Outcome {
    let json = message.find('{').zip(message.rfind('}')).and_then(|(start, end)| message.get(start..=end));
    let answer: Value = serde_json::from_str(json.unwrap_or_default()).unwrap_or_default();
    let reason = answer["error"]["message"].as_str().unwrap_or(message);
    let reason = if reason.trim().is_empty() { "The turn failed." } else { reason };
    Outcome::Failed { reason: excerpt(reason, REASON_CHARS) }
}

/// Gives a unified diff without the lines that name its file.
pub(crate) fn hunks(diff: &Value) -> Option<String> {
    let (_, hunks) = diff.as_str()?.split_once("\n@@")?;
    Some(format!("@@{hunks}"))
}
