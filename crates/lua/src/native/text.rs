//! Diffs, encodings, HTML and JSON.

use std::time::Duration;

use mlua::{BString, Lua};
use serde_json::Value;
use similar::TextDiff;

use super::Outcome;

const DIFF_DEADLINE: Duration = Duration::from_secs(2);
const PAGE_COLUMNS: usize = 400;

/// Gives a diff in the unified format, without the lines that name the files.
pub(super) fn diff((old, new): (String, String)) -> Outcome<String> {
    Ok(TextDiff::configure()
        .timeout(DIFF_DEADLINE)
        .diff_lines(old.as_str(), new.as_str())
        .unified_diff()
        .context_radius(2)
        .to_string())
}

/// Returns the text and its encoding, or nil and the cause.
pub(super) fn to_text(_: &Lua, (bytes, charset): (BString, Option<String>)) -> mlua::Result<(Option<String>, String)> {
    Ok(match perch_text::decode(&bytes, charset.as_deref()) {
        Ok(decoded) => (Some(decoded.text), decoded.encoding.to_owned()),
        Err(error) => (None, error.to_string()),
    })
}

pub(super) fn from_html(html: String) -> Outcome<String> {
    html2text::config::plain()
        .raw_mode(true)
        .allow_width_overflow()
        .string_from_read(html.as_bytes(), PAGE_COLUMNS)
        .map_err(|error| error.to_string())
}

/// Returns the ways in which the value does not fit. An invalid schema is an error.
pub fn validate(schema: &Value, value: &Value) -> Result<Vec<String>, String> {
    let validator = jsonschema::validator_for(schema).map_err(|error| format!("This is not a JSON Schema: {error}"))?;
    let describe = |error: jsonschema::ValidationError| {
        perch_protocol::clip(format!("{} {error}", error.instance_path()).trim(), 300)
    };
    Ok(validator.iter_errors(value).take(10).map(describe).collect())
}

pub(super) fn encode(value: Value) -> Outcome<String> {
    Ok(value.to_string())
}

pub(super) fn decode(text: String) -> Outcome<Value> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| format!("This is not JSON: {error}"))
}
