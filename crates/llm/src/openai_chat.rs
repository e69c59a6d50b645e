//! `POST /chat/completions`, as OpenAI and the many compatible servers speak it.

use std::borrow::Cow;

use perch_config::Model;
use perch_protocol::{Image, ToolCall, Usage};
use serde::Serialize;
use serde_json::{Value, json};

use crate::client::{Body, Decoder, Format};
use crate::history::{Reply, Said};
use crate::options::Options;
use crate::wire::{call_of, data_url, extend_text, is_strict, items_of, text_of};
use crate::{Answer, Stop};

pub(crate) const FORMAT: Format = Format {
    path: |_| "chat/completions".to_owned(),
    list_path: "models",
    key_header: ("authorization", "Bearer "),
    headers: &[],
    optional: &["/reasoning", "/reasoning_effort", "/prompt_cache_key", "/cache_control", "/stream_options"],
    parameters,
    encode,
    decoder: || Box::<Deltas>::default(),
};

fn parameters(model: &Model, options: &Options) -> Value {
    let host = model.base_url.host_str().unwrap_or_default();
    let is_openai = host == "api.openai.com";
    let is_openrouter = host == "openrouter.ai";
    let mut body = json!({"model": model.id, "stream": true, "stream_options": {"include_usage": true}});
    if !options.tools.is_empty() {
        let tools = options.tools.iter().map(|tool| {
            json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.parameters}})
        });
        body["tools"] = tools.collect();
    }
    match options.reasoning {
        Some(level) if is_openrouter => body["reasoning"] = json!({"effort": level}),
        Some(level) => body["reasoning_effort"] = json!(level),
        None => {}
    }
    match options.cache_key {
        Some(key) if is_openai => body["prompt_cache_key"] = json!(key),
        Some(_) if is_openrouter && model.id.starts_with("anthropic/") => {
            body["cache_control"] = json!({"type": "ephemeral"})
        }
        _ => {}
    }
    if let Some(schema) = options.schema {
        let format = json!({"name": "answer", "strict": is_strict(schema), "schema": schema});
        body["response_format"] = json!({"type": "json_schema", "json_schema": format});
    }
    if let Some(max) = options.max_output_tokens {
        // OpenAI rejects the old name, and many compatible servers know only that one.
        body[if is_openai { "max_completion_tokens" } else { "max_tokens" }] = json!(max);
    }
    body
}

fn encode(body: Body) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&WireBody { parameters: body.parameters, messages: messages(&body) })
}

#[derive(Serialize)]
struct WireBody<'a> {
    #[serde(flatten)]
    parameters: &'a Value,
    messages: Vec<WireMessage<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum WireMessage<'a> {
    System {
        content: &'a str,
    },
    User {
        content: UserContent<'a>,
    },
    Assistant {
        content: &'a str,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_content: Option<&'a str>,
    },
    Tool {
        tool_call_id: &'a str,
        content: &'a str,
    },
    #[serde(untagged)]
    Native(Cow<'a, Value>),
}

#[derive(Serialize)]
#[serde(untagged)]
enum UserContent<'a> {
    Text(&'a str),
    Parts(Vec<Value>),
}

fn messages<'a>(body: &Body<'a>) -> Vec<WireMessage<'a>> {
    // DeepSeek wants the field on every reply, also on those that another model has written.
    let needs_reasoning = body.model.id.contains("deepseek") && !body.options.tools.is_empty();
    let mut messages = Vec::new();
    if !body.options.system.is_empty() {
        messages.push(WireMessage::System { content: body.options.system });
    }
    for said in body.history {
        match said {
            Said::User(content) => messages.push(user(&content.text, content.images.iter())),
            Said::Assistant(reply) => {
                match reply.native {
                    Some(blocks) => messages.extend(blocks.iter().map(|block| native(block, needs_reasoning))),
                    None => messages.push(rebuilt(reply, needs_reasoning)),
                }
                for call in &reply.calls {
                    messages.push(WireMessage::Tool { tool_call_id: &call.id, content: &call.result.text });
                }
                // A tool's message can hold no picture.
                let mut images = reply.calls.iter().flat_map(|call| call.result.images).peekable();
                if images.peek().is_some() {
                    messages.push(user("The pictures that the tools returned:", images));
                }
            }
        }
    }
    messages
}

fn user<'a>(text: &'a str, images: impl Iterator<Item = &'a Image>) -> WireMessage<'a> {
    let picture = |image| json!({"type": "image_url", "image_url": {"url": data_url(image)}});
    let mut parts: Vec<Value> = images.map(picture).collect();
    if parts.is_empty() {
        return WireMessage::User { content: UserContent::Text(text) };
    }
    parts.insert(0, json!({"type": "text", "text": text}));
    WireMessage::User { content: UserContent::Parts(parts) }
}

fn native(block: &Value, needs_reasoning: bool) -> WireMessage<'_> {
    let mut block = Cow::Borrowed(block);
    if needs_reasoning && !block["reasoning_content"].is_string() {
        extend_text(block.to_mut(), "reasoning_content", "");
    }
    WireMessage::Native(block)
}

fn rebuilt<'a>(reply: &'a Reply, needs_reasoning: bool) -> WireMessage<'a> {
    let tool_calls = reply.calls.iter().map(|call| wire_call(&call.id, &call.name, &call.arguments)).collect();
    WireMessage::Assistant { content: reply.text, tool_calls, reasoning_content: needs_reasoning.then_some("") }
}

fn wire_call(id: &str, name: &str, arguments: &Value) -> Value {
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}})
}

#[derive(Default)]
struct Deltas {
    /// Each has the fields of a call and of its function, side by side.
    calls: Vec<Value>,
    /// OpenRouter's signed and encrypted reasoning.
    details: Vec<Value>,
    /// Whether the reasoning came as `reasoning_content`. DeepSeek wants back what it sent under this name.
    has_reasoning_content: bool,
    has_refused: bool,
}

impl Deltas {
    fn add_call(&mut self, delta: &Value) {
        // Some servers give every call the same index, or none. A new id is a new call.
        let is_same = |call: &&mut Value| {
            call["index"] == delta["index"] && [text_of(&call["id"]), ""].contains(&text_of(&delta["id"]))
        };
        let Some(call) = self.calls.iter_mut().rev().find(is_same) else {
            let function = &delta["function"];
            let index = &delta["index"];
            let id = &delta["id"];
            let extra = &delta["extra_content"];
            return self.calls.push(json!({"index": index, "id": id, "extra": extra, "name": function["name"], "arguments": function["arguments"]}));
        };
        if text_of(&call["name"]).is_empty() {
            call["name"] = delta["function"]["name"].clone();
        }
        extend_text(call, "arguments", text_of(&delta["function"]["arguments"]));
    }

    fn add_detail(&mut self, delta: &Value) {
        let continues = |last: &&mut Value| {
            last["type"] == delta["type"] && last["index"] == delta["index"] && delta["data"].is_null()
        };
        let Some(last) = self.details.last_mut().filter(continues) else { return self.details.push(delta.clone()) };
        for field in ["text", "summary", "signature"] {
            if let Some(more) = delta[field].as_str() {
                extend_text(last, field, more);
            }
        }
    }
}

/// Some servers send a list of parts in place of a text.
fn add_content(content: &Value, answer: &mut Answer) {
    match content {
        Value::Null => {}
        Value::String(text) => answer.text += text,
        Value::Array(parts) => parts.iter().for_each(|part| add_content(part, answer)),
        part if part["text"].is_string() => answer.text += text_of(&part["text"]),
        part if part["type"] == "thinking" => {
            answer.thinking += text_of(&part["thinking"]);
            answer.thinking.extend(items_of(&part["thinking"]).map(|inner| text_of(&inner["text"])));
        }
        other => answer.leave_out(other["type"].as_str().unwrap_or("content")),
    }
}

impl Decoder for Deltas {
    fn take(&mut self, chunk: &Value, answer: &mut Answer) {
        let choice = &chunk["choices"][0];
        let usage = &chunk["usage"];
        let delta = &choice["delta"];
        let text = |field: &str| delta[field].as_str().filter(|text| !text.is_empty());
        self.has_reasoning_content |= text("reasoning_content").is_some();
        answer.thinking += text("reasoning_content").or_else(|| text("reasoning")).unwrap_or_default();
        add_content(&delta["content"], answer);
        self.has_refused |= text("refusal").is_some();
        answer.text += text("refusal").unwrap_or_default();
        for kind in ["audio", "images", "function_call"] {
            if delta[kind].is_object() || items_of(&delta[kind]).next().is_some() {
                answer.leave_out(kind);
            }
        }
        items_of(&delta["tool_calls"]).for_each(|call| self.add_call(call));
        items_of(&delta["reasoning_details"]).for_each(|detail| self.add_detail(detail));
        if let Some(input_tokens) = usage["prompt_tokens"].as_u64() {
            let count = |value: &Value| value.as_u64().unwrap_or(0);
            answer.usage = Usage {
                input_tokens,
                output_tokens: count(&usage["completion_tokens"]),
                cache_read_tokens: count(&usage["prompt_tokens_details"]["cached_tokens"]),
                cache_write_tokens: count(&usage["prompt_tokens_details"]["cache_write_tokens"]),
                reasoning_tokens: count(&usage["completion_tokens_details"]["reasoning_tokens"]),
            };
        }
        match text_of(&choice["finish_reason"]) {
            "" => {}
            _ if self.has_refused => answer.stop = Some(Stop::Other("refusal".to_owned())),
            "stop" | "tool_calls" | "function_call" | "eos" | "eos_token" | "end_turn" => {
                answer.stop = Some(Stop::Finished)
            }
            "length" => answer.stop = Some(Stop::Length),
            other => answer.stop = Some(Stop::Other(other.to_owned())),
        }
    }

    fn finish(self: Box<Self>, answer: &Answer) -> (Vec<ToolCall>, Vec<Value>) {
        let calls: Vec<ToolCall> =
            self.calls.iter().map(|call| call_of(&call["id"], &call["name"], &call["arguments"])).collect();
        // Without ids, the reply has to be rebuilt with made-up ones.
        if calls.iter().any(|call| call.id.is_empty()) {
            return (calls, Vec::new());
        }
        let with_extra = |(call, streamed): (&ToolCall, &Value)| {
            let mut call = wire_call(&call.id, &call.name, &call.arguments);
            if !streamed["extra"].is_null() {
                call["extra_content"] = streamed["extra"].clone();
            }
            call
        };
        let mut message = json!(WireMessage::Assistant {
            content: &answer.text,
            tool_calls: calls.iter().zip(&self.calls).map(with_extra).collect(),
            reasoning_content: self.has_reasoning_content.then_some(&answer.thinking),
        });
        if !self.details.is_empty() {
            message["reasoning_details"] = self.details.into();
        }
        (calls, vec![message])
    }
}
