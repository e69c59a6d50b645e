//! Reads a provider's refusal: what it says, and whether and when to try again.

use std::time::Duration;

use perch_protocol::excerpt;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::LlmError;
use crate::wire::items_of;

/// These prove an overflow. Without one, the caller judges by the chat's length.
const OVERFLOW_SIGNS: [&str; 8] = [
    "prompt is too long",
    "request_too_large",
    "context_length_exceeded",
    "exceeds the context window",
    "input token count",
    "exceed_context_size",
    "exceeds the available context size",
    "maximum context length",
];

/// `key` is kept out of the message: providers quote a rejected one, and their messages are stored and shown.
pub(crate) fn of_response(status: u16, headers: &HeaderMap, body: &str, key: Option<&str>) -> LlmError {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let error = error_in(&json);
    let message = without(key, &error.map_or_else(|| body.to_owned(), message_of));
    if status == 413 || status != 429 && is_overflow(body) {
        return LlmError::Overflow(message);
    }
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let passing = match header("x-should-retry") {
        Some(verdict) => verdict == "true",
        None => matches!(status, 408 | 409 | 429 | 500..) && !body.contains("insufficient_quota"),
    };
    let seconds = |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
    let until = |date| {
        let then = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok()?;
        Some(then.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
    };
    let in_body = || {
        items_of(&error?["details"]).find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?, 1.0))
    };
    let delay = (header("retry-after-ms").and_then(|ms| seconds(ms, 0.001)))
        .or_else(|| header("retry-after").and_then(|value| seconds(value, 1.0).or_else(|| until(value))))
        .or_else(in_body);
    LlmError::Status { status, message, passing, delay }
}

/// Finds an error that came inside the stream, after a status of 200.
pub(crate) fn in_stream(chunk: &Value, key: Option<&str>) -> Option<LlmError> {
    let error =
        error_in(chunk).or_else(|| error_in(&chunk["response"])).or((chunk["type"] == "error").then_some(chunk))?;
    let message = without(key, &message_of(error));
    let is_refusal =
        |kind: &Value| *kind == 400 || *kind == 403 || kind.as_str().is_some_and(|kind| kind.starts_with("invalid_"));
    Some(if is_overflow(&error.to_string()) {
        LlmError::Overflow(message)
    } else if is_refusal(&error["code"]) || is_refusal(&error["type"]) {
        LlmError::Status { status: 400, message, passing: false, delay: None }
    } else {
        LlmError::Provider(message)
    })
}

fn error_in(json: &Value) -> Option<&Value> {
    json.get(0).unwrap_or(json).get("error").filter(|error| !error.is_null())
}

fn message_of(error: &Value) -> String {
    let mut message = error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned);
    // OpenAI names the parameter apart, and OpenRouter has the real reason in its metadata.
    for more in [&error["param"], &error["metadata"]["raw"]].into_iter().filter_map(Value::as_str) {
        if !message.contains(more) {
            message += &format!(" ({more})");
        }
    }
    message
}

fn is_overflow(text: &str) -> bool {
    let text = text.to_lowercase();
    OVERFLOW_SIGNS.iter().any(|sign| text.contains(sign))
}

fn without(key: Option<&str>, message: &str) -> String {
    excerpt(&key.map_or_else(|| message.to_owned(), |key| message.replace(key, "[key]")), 500)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn delay(status: u16, headers: &[(&'static str, &str)], body: &str) -> Option<u128> {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        of_response(status, &headers, body, None).retry_delay(1).map(|delay| delay.as_millis())
    }

    #[test]
    fn the_servers_delay_is_honoured_in_each_of_its_forms() {
        assert_eq!(delay(429, &[("retry-after", "7")], ""), Some(7000));
        assert_eq!(delay(529, &[("retry-after-ms", "250"), ("retry-after", "7")], ""), Some(250));
        assert_eq!(delay(503, &[("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT")], ""), Some(0));
        assert_eq!(delay(429, &[], r#"[{"error": {"details": [{"retryDelay": "1.5s"}]}}]"#), Some(1500));
        assert_eq!(delay(500, &[("retry-after", "-1")], ""), Some(2000));
    }

    #[test]
    fn what_cannot_pass_is_not_tried_again() {
        assert_eq!(delay(400, &[], ""), None);
        assert_eq!(delay(500, &[("x-should-retry", "false")], ""), None);
        assert_eq!(delay(429, &[], r#"{"error": {"code": "insufficient_quota"}}"#), None);
        assert_eq!(delay(429, &[("retry-after", "86400")], ""), None);
    }
}
