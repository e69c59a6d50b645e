//! `POST /models/{model}:streamGenerateContent`.

use perch_config::{Model, Reasoning};
use perch_protocol::Usage;
use serde_json::{Value, json};

use crate::client::Format;
use crate::{Delta, Request, Role, Stop};

pub(crate) const FORMAT: Format =
    Format { path, query: Some("alt=sse"), key_header: ("x-goog-api-key", ""), body, parse };

fn path(model: &Model) -> String {
    format!("models/{}:streamGenerateContent", model.id.trim_start_matches("models/").replace('/', "%2F"))
}

fn body(_: &Model, request: &Request) -> Value {
    let contents = request.messages.iter().map(|message| {
        let role = match message.role {
            Role::User => "user",
            Role::Assistant => "model",
        };
        json!({"role": role, "parts": [{"text": message.text}]})
    });
    let mut config = json!({});
    if let Some(reasoning) = request.reasoning {
        config["thinkingConfig"] = json!({"includeThoughts": true, "thinkingLevel": thinking_level(reasoning)});
    }
    if let Some(schema) = &request.schema {
        config["responseMimeType"] = json!("application/json");
        config["responseJsonSchema"] = schema.clone();
    }
    if let Some(max) = request.max_output_tokens {
        config["maxOutputTokens"] = json!(max);
    }
    let mut body = json!({"contents": contents.collect::<Vec<_>>(), "generationConfig": config});
    if !request.system.is_empty() {
        body["systemInstruction"] = json!({"parts": [{"text": request.system}]});
    }
    body
}

fn thinking_level(reasoning: Reasoning) -> &'static str {
    match reasoning {
        Reasoning::None | Reasoning::Minimal => "MINIMAL",
        Reasoning::Low => "LOW",
        Reasoning::Medium => "MEDIUM",
        Reasoning::High | Reasoning::Xhigh | Reasoning::Max => "HIGH",
    }
}

fn parse(chunk: &Value) -> Vec<Delta> {
    let candidate = &chunk["candidates"][0];
    let parts = candidate["content"]["parts"].as_array().into_iter().flatten().filter_map(|part| {
        let text = part["text"].as_str().filter(|text| !text.is_empty())?.to_owned();
        Some(if part["thought"] == true { Delta::Thinking(text) } else { Delta::Text(text) })
    });
    let count = |field: &str| chunk["usageMetadata"][field].as_u64();
    let usage = count("promptTokenCount").map(|input_tokens| Usage {
        input_tokens,
        output_tokens: count("candidatesTokenCount")
            .unwrap_or(0)
            .saturating_add(count("thoughtsTokenCount").unwrap_or(0)),
    });
    let reason = candidate["finishReason"].as_str().or(chunk["promptFeedback"]["blockReason"].as_str());
    let stop = reason.map(|reason| match reason {
        "STOP" => Stop::Finished,
        "MAX_TOKENS" => Stop::Length,
        other => Stop::Other(other.to_owned()),
    });
    parts.chain(usage.map(Delta::Usage)).chain(stop.map(Delta::Stop)).collect()
}
