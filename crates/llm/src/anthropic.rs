//! Anthropic's format, `POST /messages`.

use std::collections::BTreeMap;

use perch_config::Model;
use perch_protocol::{Image, Reasoning, ToolCall};
use serde_json::{Value, json};

use crate::client::{Decoder, Format};
use crate::history::{call_of, describes_object, extend_text, text_of, thinking_budget};
use crate::{Answer, Exchange, Message, Request, Stop};

pub(crate) const FORMAT: Format = Format {
    path: |_| "messages".to_owned(),
    list_path: "models?limit=1000",
    key_header: ("x-api-key", ""),
    headers: &[("anthropic-version", "2026-10-21")],
    optional: &["/thinking", "/output_config/effort", "/cache_control", "/system/0/cache_control"],
    body,
    decoder: || Box::<Blocks>::default(),
};

/// The field is required, and every current model allows this much.
const MAX_TOKENS: u32 = 32_000;
const UNSUPPORTED_BOUNDS: [&str; 9] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];

fn body(model: &Model, request: &Request) -> Value {
    let max_tokens = request.max_output_tokens.unwrap_or(MAX_TOKENS);
    let mut body = json!({"model": model.id, "max_tokens": max_tokens, "stream": true});
    body["messages"] = messages(request).into();
    if !request.system.is_empty() {
        body["system"] = json!([{"type": "text", "text": request.system}]);
    }
    if request.cache_key.is_some() {
        // This mark follows the conversation's end. The one on the system prompt serves other chats too.
        body["cache_control"] = json!({"type": "ephemeral"});
        if !request.system.is_empty() {
            body["system"][0]["cache_control"] = json!({"type": "ephemeral"});
        }
    }
    if !request.tools.is_empty() {
        let tools = request
            .tools
            .iter()
            .map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters}));
        body["tools"] = tools.collect();
    }
    match request.reasoning.filter(|level| *level != Reasoning::None) {
        Some(level) if !model.thinking_budget => {
            body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
            body["output_config"]["effort"] = json!(level.max(Reasoning::Low));
        }
        Some(level) if max_tokens >= 2048 => {
            body["thinking"] =
                json!({"type": "enabled", "budget_tokens": thinking_budget(level).min(max_tokens - 1024)});
        }
        // What such a model says between its calls is in its thinking, which is left out unless it is asked for.
        None if request.reasoning.is_none() && is_adaptive(model) && !request.tools.is_empty() => {
            body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
        }
        _ => {}
    }
    if let Some(schema) = &request.schema {
        body["output_config"]["format"] = json!({"type": "json_schema", "schema": closed(schema.clone())});
    }
    body
}

fn is_adaptive(model: &Model) -> bool {
    !model.thinking_budget && model.reasoning.as_ref().is_some_and(|levels| !levels.is_empty())
}

/// A failed result may hold only text, so its pictures follow all the results.
fn results(exchanges: &[Exchange]) -> Vec<Value> {
    let result = |one: &Exchange| {
        let content = content(&one.result, if one.failed { &[] } else { &one.images });
        json!({"type": "tool_result", "tool_use_id": one.call.id, "is_error": one.failed, "content": content})
    };
    let pictures = exchanges.iter().filter(|one| one.failed).flat_map(|one| content("", &one.images));
    exchanges.iter().map(result).chain(pictures).collect()
}

fn messages(request: &Request) -> Vec<Value> {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    let mut push = |role, blocks: Vec<Value>| match turns.last_mut() {
        Some((last, content)) if *last == role => content.extend(blocks),
        _ if blocks.is_empty() => {}
        _ => turns.push((role, blocks)),
    };
    for message in &request.messages {
        match message {
            Message::User { text, images } => push("user", content(text, images)),
            Message::Assistant { text, exchanges, native } => {
                let call = |Exchange { call, .. }: &Exchange| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments});
                let rebuilt = || content(text, &[]).into_iter().chain(exchanges.iter().map(call)).collect();
                push("assistant", native.as_ref().map_or_else(rebuilt, |native| native.blocks.clone()));
                push("user", results(exchanges));
            }
        }
    }
    turns.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect()
}

fn content(text: &str, images: &[Image]) -> Vec<Value> {
    let images = images.iter().map(|image| json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.data}}));
    images.chain((!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))).collect()
}

/// Closes a schema's objects and drops its bounds, as Anthropic requires. The caller checks the answer against its own
/// schema.
fn closed(schema: Value) -> Value {
    let is_object = describes_object(&schema);
    match schema {
        Value::Array(items) => items.into_iter().map(closed).collect(),
        Value::Object(mut fields) => {
            fields.retain(|key, value| !(value.is_number() && UNSUPPORTED_BOUNDS.contains(&key.as_str())));
            if is_object {
                fields.insert("additionalProperties".to_owned(), false.into());
            }
            fields.into_iter().map(|(key, value)| (key, closed(value))).collect()
        }
        other => other,
    }
}

/// Content blocks by index, each with its tool's input so far.
#[derive(Default)]
struct Blocks {
    blocks: BTreeMap<u64, (Value, String)>,
    fresh_tokens: u64,
}

impl Blocks {
    /// Takes the token counts from `usage`. Later counts replace earlier ones.
    fn count(&mut self, usage: &Value, answer: &mut Answer) {
        let total = &mut answer.usage;
        for (field, count) in [
            ("input_tokens", &mut self.fresh_tokens),
            ("output_tokens", &mut total.output_tokens),
            ("cache_read_input_tokens", &mut total.cache_read_tokens),
            ("cache_creation_input_tokens", &mut total.cache_write_tokens),
        ] {
            *count = usage[field].as_u64().unwrap_or(*count);
        }
        total.input_tokens =
            self.fresh_tokens.saturating_add(total.cache_read_tokens).saturating_add(total.cache_write_tokens);
    }

    fn add(&mut self, index: u64, delta: &Value, answer: &mut Answer) {
        let Some((block, input)) = self.blocks.get_mut(&index) else { return };
        *input += text_of(&delta["partial_json"]);
        answer.text += text_of(&delta["text"]);
        answer.thinking += text_of(&delta["thinking"]);
        for field in ["text", "thinking", "signature"] {
            if let Some(more) = delta[field].as_str() {
                extend_text(block, field, more);
            }
        }
    }
}

impl Decoder for Blocks {
    fn take(&mut self, chunk: &Value, answer: &mut Answer) {
        let index = chunk["index"].as_u64().unwrap_or(0);
        match text_of(&chunk["type"]) {
            "message_start" => self.count(&chunk["message"]["usage"], answer),
            "content_block_start" if chunk["content_block"].is_object() => {
                match text_of(&chunk["content_block"]["type"]) {
                    "text" | "thinking" | "redacted_thinking" | "tool_use" => {}
                    other => answer.leave_out(other),
                }
                answer.text += text_of(&chunk["content_block"]["text"]);
                answer.thinking += text_of(&chunk["content_block"]["thinking"]);
                self.blocks.insert(index, (chunk["content_block"].clone(), String::new()));
            }
            "content_block_delta" => self.add(index, &chunk["delta"], answer),
            "message_delta" => {
                self.count(&chunk["usage"], answer);
                answer.stop = chunk["delta"]["stop_reason"].as_str().map(|reason| match reason {
                    "end_turn" | "tool_use" | "stop_sequence" | "pause_turn" => Stop::Finished,
                    "max_tokens" | "model_context_window_exceeded" => Stop::Length,
                    other => Stop::Other(other.to_owned()),
                });
            }
            _ => {}
        }
    }

    fn finish(self: Box<Self>, _: &Answer) -> (Vec<ToolCall>, Vec<Value>) {
        let mut calls = Vec::new();
        let mut blocks = Vec::new();
        for (mut block, input) in self.blocks.into_values() {
            match text_of(&block["type"]) {
                "tool_use" => {
                    let input = if input.is_empty() { block["input"].clone() } else { input.into() };
                    let call = call_of(&block["id"], &block["name"], &input);
                    block["input"] = call.arguments.clone();
                    calls.push(call);
                }
                // The provider sends these two kinds of block, but refuses them when they are sent back.
                "text" if text_of(&block["text"]).trim().is_empty() => continue,
                "thinking" if text_of(&block["signature"]).is_empty() => continue,
                _ => {}
            }
            blocks.push(block);
        }
        (calls, blocks)
    }
}
