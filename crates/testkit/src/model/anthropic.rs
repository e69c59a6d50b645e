//! `POST /messages`, with signatures that bind all that came before them.

use serde_json::{Value, json};

use super::wire::{
    Check, Wire, Writer, check_choice, check_ids, check_image, check_name, check_pairs, check_tool_schema,
    check_unique, describes_object, is_plain_word, items, joined, named_event, need, objects_in, pieces, seal, text,
};
use super::{Recorded, sdk};

const BOUNDS: [&str; 8] =
    ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "maxItems"];

pub(super) struct Anthropic;

impl Wire for Anthropic {
    fn check(&self, request: &Recorded) -> Check {
        let body = &request.body;
        let messages = items(&body["messages"]);
        check_settings(request)?;
        need(!messages.is_empty(), "messages: at least one is required")?;
        for tool in items(&body["tools"]) {
            check_name(text(&tool["name"]), 128)?;
            check_tool_schema(&tool["input_schema"])?;
            let properties =
                objects_in(&tool["input_schema"]).into_iter().filter_map(|one| one["properties"].as_object());
            for key in properties.flat_map(|properties| properties.keys()) {
                need(is_plain_word(&key.replace('.', "_"), 64), "property keys should match '^[a-zA-Z0-9_.-]{1,64}$'")?;
            }
        }
        check_unique("tool names", &self.tool_names(body))?;
        items(&body["system"]).iter().try_for_each(check_block)?;

        check_ids(&messages.iter().flat_map(|message| ids(message, "tool_use", "id")).collect::<Vec<_>>())?;
        let mut calls = Vec::new();
        for message in messages {
            check_message(message)?;
            check_pairs(&calls, &ids(message, "tool_result", "tool_use_id"))?;
            calls = ids(message, "tool_use", "id");
        }
        check_pairs(&calls, &[])?;
        (0..messages.len()).try_for_each(|index| check_thinking(request, index))
    }

    fn system(&self, body: &Value) -> String {
        joined(&body["system"])
    }

    fn tool_names<'a>(&self, body: &'a Value) -> Vec<&'a str> {
        items(&body["tools"]).iter().map(|tool| text(&tool["name"])).collect()
    }

    fn texts(&self, body: &Value) -> Vec<String> {
        // Results, and the user's messages that follow each other, share one message.
        let of_block = |block: &Value| joined(block.get("text").unwrap_or(&block["content"]));
        let of_message = |message: &Value| match message["content"].as_array() {
            Some(blocks) if message["role"] == "user" => blocks.iter().map(of_block).collect(),
            _ => vec![joined(&message["content"])],
        };
        items(&body["messages"]).iter().flat_map(of_message).collect()
    }

    fn error(&self, status: u16, message: &str) -> Value {
        let kind = match status {
            401 => "authentication_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            529 => "overloaded_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        json!({"type": "error", "error": {"type": kind, "message": message}})
    }

    fn overflow(&self) -> Value {
        self.error(400, "prompt is too long: 210000 tokens > 200000 maximum")
    }

    fn writer(&self, request: &Recorded, usage: (u64, u64)) -> Box<dyn Writer> {
        let body = &request.body;
        let binding = binding(body, items(&body["messages"]).len());
        Box::new(Blocks { model: body["model"].clone(), binding, usage, ..Blocks::default() })
    }
}

fn check_settings(request: &Recorded) -> Check {
    let body = &request.body;
    let version = request.header("anthropic-version");
    need(["2023-06-01", "2026-10-21"].contains(&version), "anthropic-version: a known version is required")?;
    need(body["stream"] == true, "stream: this server only streams")?;
    let max_tokens = body["max_tokens"].as_u64().filter(|max| *max > 0).ok_or("max_tokens: field required")?;
    sdk::check_fields(body, sdk::ANTHROPIC)?;
    if text(&body["model"]).contains("haiku-4-5") {
        need(body["thinking"]["type"] != "adaptive", "adaptive thinking is not supported on this model")?;
        need(body["output_config"]["effort"].is_null(), "this model does not support the effort parameter")?;
    }
    let is_adaptive_only = text(&body["model"]).contains("opus-5-5");
    let kinds: &[&str] = if is_adaptive_only { &["adaptive"] } else { &["adaptive", "enabled", "disabled"] };
    check_choice("thinking.type", &body["thinking"]["type"], kinds)?;
    if body["thinking"]["type"] == "enabled" {
        let budget = body["thinking"]["budget_tokens"].as_u64().unwrap_or(0);
        need((1024..max_tokens).contains(&budget), "budget_tokens must be at least 1024, and below max_tokens")?;
    }
    check_choice("output_config.effort", &body["output_config"]["effort"], &["low", "medium", "high", "xhigh", "max"])?;
    for schema in objects_in(&body["output_config"]["format"]["schema"]) {
        need(
            !describes_object(schema) || schema["additionalProperties"] == false,
            "'additionalProperties' must be false",
        )?;
        need(
            !BOUNDS.iter().any(|bound| schema[*bound].is_number()),
            "bounds are not supported in output_config.format",
        )?;
    }
    let marks = objects_in(body).into_iter().filter(|node| node["cache_control"].is_object()).count();
    need(marks <= 4, "a maximum of 4 blocks with cache_control may be provided")
}

fn ids<'a>(message: &'a Value, kind: &str, field: &str) -> Vec<&'a str> {
    items(&message["content"]).iter().filter(|block| block["type"] == kind).map(|block| text(&block[field])).collect()
}

fn check_message(message: &Value) -> Check {
    let role = text(&message["role"]);
    let blocks = items(&message["content"]);
    need(["user", "assistant", "system"].contains(&role), &format!("unknown role {role:?}"))?;
    need(
        !blocks.is_empty() || !text(&message["content"]).trim().is_empty(),
        "all messages must have non-empty content",
    )?;
    let mut rest = blocks.iter().skip_while(|block| block["type"] == "tool_result");
    need(rest.all(|block| block["type"] != "tool_result"), "tool_result blocks must come first in their message")?;
    blocks.iter().try_for_each(check_block)
}

fn check_block(block: &Value) -> Check {
    match text(&block["type"]) {
        "text" => need(!text(&block["text"]).trim().is_empty(), "text content blocks must be non-empty"),
        "image" => check_image(text(&block["source"]["media_type"]), text(&block["source"]["data"])),
        "tool_use" => {
            check_name(text(&block["name"]), 128)?;
            need(block["input"].is_object(), "tool_use.input: should be a valid dictionary")
        }
        "tool_result" => {
            let parts = items(&block["content"]);
            let is_text = parts.iter().all(|part| part["type"] == "text");
            need(is_text || block["is_error"] != true, "all content must be type `text` if `is_error` is true")?;
            parts.iter().try_for_each(check_block)
        }
        "thinking" | "redacted_thinking" => Ok(()),
        other => Err(format!("unknown block type {other:?}")),
    }
}

fn check_thinking(request: &Recorded, index: usize) -> Check {
    let body = &request.body;
    let forgives = body["thinking"]["block_binding"]["prefix_mismatch_behavior"] == "drop_block"
        && request.header("anthropic-beta").contains("thinking-binding-controls-2026-08-01");
    let blocks = items(&body["messages"][index]["content"]).iter();
    for (place, block) in blocks.filter(|block| text(&block["type"]).ends_with("thinking")).enumerate() {
        let signature = text(block.get("data").unwrap_or(&block["signature"]));
        let (own, bound) = signature.split_once('.').unwrap_or_default();
        need(
            own == seal(&[&body["model"], &json!(place), &block["thinking"]]),
            "invalid signature in a thinking block",
        )?;
        need(forgives || bound == binding(body, index), "a thinking block is bound to a different conversation")?;
    }
    Ok(())
}

/// Stands for all that comes before the message at `index`. Marks for the cache may move.
fn binding(body: &Value, index: usize) -> String {
    let earlier = &items(&body["messages"])[..index];
    let mut prefix = json!([body["system"], body["tools"], earlier]);
    unmark(&mut prefix);
    seal(&[&prefix])
}

fn unmark(value: &mut Value) {
    match value {
        Value::Array(all) => all.iter_mut().for_each(unmark),
        Value::Object(fields) => {
            fields.remove("cache_control");
            fields.values_mut().for_each(unmark);
        }
        _ => {}
    }
}

#[derive(Default)]
struct Blocks {
    model: Value,
    /// This differs for each request of a chat, and so also keeps ids apart.
    binding: String,
    usage: (u64, u64),
    started: bool,
    index: usize,
    /// The open block's type, which is empty between blocks.
    open: String,
    thought: String,
    signed: usize,
    has_calls: bool,
    events: String,
}

impl Blocks {
    fn emit(&mut self, data: Value) {
        if !std::mem::replace(&mut self.started, true) {
            let usage = json!({"input_tokens": self.usage.0, "output_tokens": 1});
            self.emit(
                json!({"type": "message_start", "message": {"role": "assistant", "content": [], "usage": usage}}),
            );
            self.emit(json!({"type": "ping"}));
        }
        self.events += &named_event(data);
    }

    fn start(&mut self, block: Value) {
        self.close();
        self.open = text(&block["type"]).to_owned();
        self.emit(json!({"type": "content_block_start", "index": self.index, "content_block": block}));
    }

    fn add(&mut self, delta: Value) {
        self.emit(json!({"type": "content_block_delta", "index": self.index, "delta": delta}));
    }

    fn sign(&mut self, thinking: &Value) -> String {
        let own = seal(&[&self.model, &json!(self.signed), thinking]);
        self.signed += 1;
        format!("{own}.{}", self.binding)
    }

    fn close(&mut self) {
        let kind = std::mem::take(&mut self.open);
        if kind.is_empty() {
            return;
        }
        if kind == "thinking" {
            let thought = Value::String(std::mem::take(&mut self.thought));
            let signature = self.sign(&thought);
            self.add(json!({"type": "signature_delta", "signature": signature}));
        }
        self.emit(json!({"type": "content_block_stop", "index": self.index}));
        self.index += 1;
        // Every thought has an opaque part too, so that every replay has to keep one.
        if kind == "thinking" {
            let data = self.sign(&Value::Null);
            self.start(json!({"type": "redacted_thinking", "data": data}));
            self.close();
        }
    }
}

impl Writer for Blocks {
    fn say(&mut self, text: &str) -> String {
        if self.open != "text" {
            self.start(json!({"type": "text", "text": ""}));
        }
        self.add(json!({"type": "text_delta", "text": text}));
        std::mem::take(&mut self.events)
    }

    fn think(&mut self, text: &str) -> String {
        if self.open != "thinking" {
            self.start(json!({"type": "thinking", "thinking": "", "signature": ""}));
        }
        self.thought += text;
        self.add(json!({"type": "thinking_delta", "thinking": text}));
        std::mem::take(&mut self.events)
    }

    fn call(&mut self, name: &str, arguments: &Value) -> String {
        self.close();
        self.has_calls = true;
        let id = format!("toolu_{}_{}", self.binding, self.index);
        self.start(json!({"type": "tool_use", "id": id, "name": name, "input": {}}));
        for piece in pieces(arguments) {
            self.add(json!({"type": "input_json_delta", "partial_json": piece}));
        }
        self.close();
        std::mem::take(&mut self.events)
    }

    fn fail(&mut self, message: &str) -> String {
        named_event(Anthropic.error(529, message))
    }

    fn finish(&mut self) -> String {
        self.close();
        let reason = if self.has_calls { "tool_use" } else { "end_turn" };
        let output = self.usage.1;
        self.emit(
            json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": output}}),
        );
        self.emit(json!({"type": "message_stop"}));
        std::mem::take(&mut self.events)
    }
}
