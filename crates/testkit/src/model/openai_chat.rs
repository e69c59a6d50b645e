//! `POST /chat/completions`, with the reasoning fields of DeepSeek and OpenRouter.

use serde_json::{Value, json};

use super::wire::{
    Check, Wire, Writer, check_choice, check_ids, check_name, check_pairs, check_unique, event, items, joined, need,
    pieces, seal, text,
};
use super::{Recorded, openai, sdk};

/// Starts the id of a call that came after reasoning, so that a replay without it can be told.
const AFTER_REASONING: &str = "call_thought_";

pub(super) struct Chat;

impl Wire for Chat {
    fn check(&self, request: &Recorded) -> Check {
        let body = &request.body;
        let messages = items(&body["messages"]);
        need(body["stream"] == true, "stream: this server only streams")?;
        need(!messages.is_empty(), "messages: at least one is required")?;
        need(body["tools"] != json!([]), "tools: an empty array is not allowed")?;
        items(&body["tools"]).iter().try_for_each(|tool| openai::check_function(&tool["function"]))?;
        check_unique("tool names", &self.tool_names(body))?;
        check_choice("reasoning_effort", &body["reasoning_effort"], &openai::EFFORTS)?;
        if text(&body["model"]).starts_with("gpt-5.4") && !body["tools"].is_null() {
            check_choice("reasoning_effort with function tools", &body["reasoning_effort"], &["none"])?;
        }
        sdk::check_fields(body, sdk::OPENAI_CHAT)?;
        if text(&body["model"]).starts_with("deepseek") && !body["tools"].is_null() {
            let mut replies = messages.iter().filter(|message| message["role"] == "assistant");
            need(replies.all(|reply| reply["reasoning_content"].is_string()), "reasoning_content must be passed back")?;
        }
        if body["response_format"]["type"] == "json_schema" {
            openai::check_format(&body["response_format"]["json_schema"])?;
        }

        check_ids(&messages.iter().flat_map(call_ids).collect::<Vec<_>>())?;
        for group in messages.chunk_by(|_, next| next["role"] == "tool") {
            let results = group.iter().filter(|message| message["role"] == "tool");
            check_pairs(
                &call_ids(&group[0]),
                &results.map(|result| text(&result["tool_call_id"])).collect::<Vec<_>>(),
            )?;
        }
        messages.iter().try_for_each(|message| check_message(message, &body["model"]))
    }

    fn system(&self, body: &Value) -> String {
        let prompts = items(&body["messages"]).iter().filter(|message| is_system(message));
        prompts.map(|message| joined(&message["content"])).collect()
    }

    fn tool_names<'a>(&self, body: &'a Value) -> Vec<&'a str> {
        items(&body["tools"]).iter().map(|tool| text(&tool["function"]["name"])).collect()
    }

    fn texts(&self, body: &Value) -> Vec<String> {
        let messages = items(&body["messages"]).iter().filter(|message| !is_system(message));
        messages.map(|message| joined(&message["content"])).collect()
    }

    fn error(&self, status: u16, message: &str) -> Value {
        openai::error(status, message)
    }

    fn overflow(&self) -> Value {
        openai::overflow(
            "This model's maximum context length is 128000 tokens. However, your messages resulted in 131072 tokens.",
        )
    }

    fn writer(&self, request: &Recorded, usage: (u64, u64)) -> Box<dyn Writer> {
        let body = &request.body;
        let usage = (body["stream_options"]["include_usage"] == true).then_some(usage);
        Box::new(Chunks { model: body["model"].clone(), tag: seal(&[body]), usage, ..Chunks::default() })
    }
}

fn is_system(message: &Value) -> bool {
    matches!(text(&message["role"]), "system" | "developer")
}

fn call_ids(message: &Value) -> Vec<&str> {
    items(&message["tool_calls"]).iter().map(|call| text(&call["id"])).collect()
}

fn check_message(message: &Value, model: &Value) -> Check {
    let role = text(&message["role"]);
    let content = &message["content"];
    let calls = items(&message["tool_calls"]);
    need(["system", "developer", "user", "assistant", "tool"].contains(&role), &format!("unknown role {role:?}"))?;
    need(content.is_string() || content.is_array() || !calls.is_empty(), "content: field required")?;
    need(message["tool_calls"] != json!([]), "tool_calls: an empty array is not allowed")?;
    for part in items(content) {
        match text(&part["type"]) {
            "text" => need(part["text"].is_string(), "text: field required")?,
            "image_url" if role == "user" => openai::check_data_url(&part["image_url"]["url"])?,
            other => return Err(format!("a {role} message cannot hold a part of the type {other:?}")),
        }
    }
    for call in calls {
        check_name(text(&call["function"]["name"]), 64)?;
        openai::check_arguments(&call["function"]["arguments"])?;
        if text(&call["id"]).starts_with(AFTER_REASONING) {
            let is_whole = message["reasoning_content"].is_string() && !items(&message["reasoning_details"]).is_empty();
            need(is_whole, "the reasoning that came with a call must be passed back")?;
        }
    }
    items(&message["reasoning_details"]).iter().try_for_each(|detail| {
        need(detail["signature"] == seal(&[model, &detail["text"]]), "invalid signature in reasoning_details")
    })
}

#[derive(Default)]
struct Chunks {
    model: Value,
    /// This differs for each request of a chat, and so keeps ids apart.
    tag: String,
    usage: Option<(u64, u64)>,
    thought: String,
    calls: usize,
}

fn delta(delta: Value) -> String {
    event(json!({"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta, "finish_reason": null}]}))
}

impl Writer for Chunks {
    fn say(&mut self, text: &str) -> String {
        delta(json!({"content": text}))
    }

    fn think(&mut self, text: &str) -> String {
        if text.is_empty() {
            return String::new();
        }
        self.thought += text;
        let detail = json!({"type": "reasoning.text", "index": 0, "text": text});
        delta(json!({"reasoning_content": text, "reasoning_details": [detail]}))
    }

    fn call(&mut self, name: &str, arguments: &Value) -> String {
        let index = self.calls;
        self.calls += 1;
        let id = format!("{}{}_{index}", if self.thought.is_empty() { "call_" } else { AFTER_REASONING }, self.tag);
        let first = json!({"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": ""}});
        let rest = pieces(arguments).into_iter().map(|piece| json!({"index": index, "function": {"arguments": piece}}));
        std::iter::once(first).chain(rest).map(|call| delta(json!({"tool_calls": [call]}))).collect()
    }

    fn fail(&mut self, message: &str) -> String {
        let choice = json!({"index": 0, "delta": {"content": ""}, "finish_reason": "error"});
        event(json!({"error": {"code": 502, "message": message}, "choices": [choice]}))
    }

    fn finish(&mut self) -> String {
        let mut events = Vec::new();
        if !self.thought.is_empty() {
            let signature = seal(&[&self.model, &json!(self.thought)]);
            events.push(delta(
                json!({"reasoning_details": [{"type": "reasoning.text", "index": 0, "signature": signature}]}),
            ));
        }
        let reason = if self.calls > 0 { "tool_calls" } else { "stop" };
        events.push(event(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})));
        if let Some((input, output)) = self.usage {
            events.push(event(json!({"choices": [], "usage": {"prompt_tokens": input, "completion_tokens": output}})));
        }
        events.concat() + "data: [DONE]\n\n"
    }
}
