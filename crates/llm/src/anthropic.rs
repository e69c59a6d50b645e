//! Anthropic's format, `POST /messages`.

use std::collections::BTreeMap;

use perch_config::Model;
use perch_protocol::{Image, Reasoning, ToolCall};
use serde::Serialize;
use serde_json::{Value, json};

use crate::client::{Body, Decoder, Format};
use crate::history::{Call, Reply, Said};
use crate::options::Options;
use crate::wire::{call_of, describes_object, extend_text, text_of, thinking_budget};
use crate::{Answer, Stop};

pub(crate) const FORMAT: Format = Format {
    path: |_| "messages".to_owned(),
    list_path: "models?limit=1000",
    key_header: ("x-api-key", ""),
    headers: &[("anthropic-version", "2026-10-21")],
    optional: &["/thinking", "/output_config/effort", "/cache_control", "/system/0/cache_control"],
    parameters,
    encode,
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

fn parameters(model: &Model, options: &Options) -> Value {
    let max_tokens = options.max_output_tokens.unwrap_or(MAX_TOKENS);
    let mut body = json!({"model": model.id, "max_tokens": max_tokens, "stream": true});
    if !options.system.is_empty() {
        body["system"] = json!([{"type": "text", "text": options.system}]);
    }
    if options.cache_key.is_some() {
        // This mark follows the conversation's end. The one on the system prompt serves other chats too.
        body["cache_control"] = json!({"type": "ephemeral"});
        if !options.system.is_empty() {
            body["system"][0]["cache_control"] = json!({"type": "ephemeral"});
        }
    }
    if !options.tools.is_empty() {
        let tools = options
            .tools
            .iter()
            .map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters}));
        body["tools"] = tools.collect();
    }
    match options.reasoning.filter(|level| *level != Reasoning::None) {
        Some(level) if !model.thinking_budget => {
            body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
            body["output_config"]["effort"] = json!(level.max(Reasoning::Low));
        }
        Some(level) if max_tokens >= 2048 => {
            body["thinking"] =
                json!({"type": "enabled", "budget_tokens": thinking_budget(level).min(max_tokens - 1024)});
        }
        // What such a model says between its calls is in its thinking, which is left out unless it is asked for.
        None if options.reasoning.is_none() && is_adaptive(model) && !options.tools.is_empty() => {
            body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
        }
        _ => {}
    }
    if let Some(schema) = options.schema {
        body["output_config"]["format"] = json!({"type": "json_schema", "schema": closed(schema.clone())});
    }
    body
}

fn is_adaptive(model: &Model) -> bool {
    !model.thinking_budget && model.reasoning.as_ref().is_some_and(|levels| !levels.is_empty())
}

fn encode(body: Body) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&WireBody { parameters: body.parameters, messages: messages(body.history) })
}

#[derive(Serialize)]
struct WireBody<'a> {
    #[serde(flatten)]
    parameters: &'a Value,
    messages: Vec<WireMessage<'a>>,
}

#[derive(Serialize)]
struct WireMessage<'a> {
    role: &'static str,
    content: Vec<Block<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: Source<'a>,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: &'a Value,
    },
    ToolResult {
        tool_use_id: &'a str,
        is_error: bool,
        content: Vec<Block<'a>>,
    },
    #[serde(untagged)]
    Native(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

fn messages<'a>(history: &'a [Said]) -> Vec<WireMessage<'a>> {
    let mut messages: Vec<WireMessage> = Vec::new();
    let mut push = |role, blocks: Vec<Block<'a>>| match messages.last_mut() {
        Some(last) if last.role == role => last.content.extend(blocks),
        _ if blocks.is_empty() => {}
        _ => messages.push(WireMessage { role, content: blocks }),
    };
    for said in history {
        match said {
            Said::User(message) => push("user", content(&message.text, message.images)),
            Said::Assistant(reply) => {
                push("assistant", blocks_of(reply));
                push("user", results(&reply.calls));
            }
        }
    }
    messages
}

fn blocks_of<'a>(reply: &'a Reply) -> Vec<Block<'a>> {
    if let Some(blocks) = reply.native {
        return blocks.iter().map(Block::Native).collect();
    }
    let tool_use = |call: &'a Call| Block::ToolUse { id: &call.id, name: &call.name, input: &call.arguments };
    let mut blocks = content(reply.text, &[]);
    blocks.extend(reply.calls.iter().map(tool_use));
    blocks
}

/// A failed result may hold only text, so its pictures follow all the results.
fn results<'a>(calls: &'a [Call]) -> Vec<Block<'a>> {
    let result = |call: &'a Call| {
        let content = content(&call.result.text, if call.failed { &[] } else { call.result.images });
        Block::ToolResult { tool_use_id: &call.id, is_error: call.failed, content }
    };
    let pictures = calls.iter().filter(|call| call.failed).flat_map(|call| content("", call.result.images));
    calls.iter().map(result).chain(pictures).collect()
}

fn content<'a>(text: &'a str, images: &'a [Image]) -> Vec<Block<'a>> {
    let picture =
        |image: &'a Image| Block::Image { source: Source { media_type: &image.media_type, data: &image.data } };
    let text = (!text.trim().is_empty()).then_some(Block::Text { text });
    images.iter().map(picture).chain(text).collect()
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
