//! `POST /responses`, with nothing stored.

use serde_json::{Value, json};

use super::wire::{
    Check, Wire, Writer, arguments_text, check_choice, check_ids, check_name, check_pairs, check_unique, items, joined,
    named_event, need, pieces, seal, text,
};
use super::{Recorded, openai, sdk};

/// The id of an item that follows reasoning ends in this and the reasoning's id, so that each can miss the other.
const AFTER: &str = "_after_";

pub(super) struct Responses;

impl Wire for Responses {
    fn check(&self, request: &Recorded) -> Check {
        let body = &request.body;
        let input = items(&body["input"]);
        need(body["stream"] == true, "stream: this server only streams")?;
        need(!input.is_empty() || body["input"].is_string(), "input: at least one item is required")?;
        items(&body["tools"]).iter().try_for_each(openai::check_function)?;
        check_unique("tool names", &self.tool_names(body))?;
        check_choice("reasoning.effort", &body["reasoning"]["effort"], &openai::EFFORTS)?;
        sdk::check_fields(body, sdk::OPENAI_RESPONSES)?;
        if text(&body["model"]).starts_with("gpt-4.1") {
            need(body["include"].is_null(), "encrypted content is not supported with this model")?;
            need(body["reasoning"].is_null(), "unsupported parameter: 'reasoning.effort'")?;
        }
        if body["text"]["format"]["type"] == "json_schema" {
            openai::check_format(&body["text"]["format"])?;
        }

        check_ids(&call_ids(input, "function_call"))?;
        check_unique("item ids", &input.iter().filter_map(|item| item["id"].as_str()).collect::<Vec<_>>())?;
        // Each group is one reply and its results.
        let is_output = |item: &Value| item["type"] == "function_call_output";
        for group in input.chunk_by(|last, next| next["role"] != "user" && (is_output(next) || !is_output(last))) {
            check_pairs(&call_ids(group, "function_call"), &call_ids(group, "function_call_output"))?;
        }
        for (index, item) in input.iter().enumerate() {
            check_item(item, &body["model"])?;
            let id = text(&item["id"]);
            if item["type"] == "reasoning" {
                let is_followed = input.get(index + 1).is_some_and(|next| reasoning_before(next) == Some(id));
                need(
                    is_followed,
                    &format!("item '{id}' of type 'reasoning' was provided without its required following item"),
                )?;
            }
            if let Some(wanted) = reasoning_before(item) {
                let is_there = input[..index].last().is_some_and(|last| last["id"] == wanted);
                need(is_there, &format!("item '{id}' was provided without its required 'reasoning' item"))?;
            }
        }
        Ok(())
    }

    fn system(&self, body: &Value) -> String {
        text(&body["instructions"]).to_owned()
    }

    fn tool_names<'a>(&self, body: &'a Value) -> Vec<&'a str> {
        items(&body["tools"]).iter().map(|tool| text(&tool["name"])).collect()
    }

    fn texts(&self, body: &Value) -> Vec<String> {
        let of_item = |item: &Value| match text(&item["role"]) {
            "user" | "assistant" => joined(&item["content"]),
            _ => joined(&item["output"]),
        };
        std::iter::once(text(&body["input"]).to_owned()).chain(items(&body["input"]).iter().map(of_item)).collect()
    }

    fn error(&self, status: u16, message: &str) -> Value {
        openai::error(status, message)
    }

    fn overflow(&self) -> Value {
        openai::overflow("Your input exceeds the context window of this model. Please adjust your input and try again.")
    }

    fn writer(&self, request: &Recorded, usage: (u64, u64)) -> Box<dyn Writer> {
        let body = &request.body;
        let encrypts = items(&body["include"]).iter().any(|field| field == "reasoning.encrypted_content");
        Box::new(Output { model: body["model"].clone(), tag: seal(&[body]), usage, encrypts, ..Output::default() })
    }
}

fn call_ids<'a>(input: &'a [Value], kind: &str) -> Vec<&'a str> {
    input.iter().filter(|item| item["type"] == kind).map(|item| text(&item["call_id"])).collect()
}

fn reasoning_before(item: &Value) -> Option<&str> {
    text(&item["id"]).split_once(AFTER).map(|(_, id)| id)
}

fn encrypted(model: &Value, item: &Value) -> String {
    seal(&[model, &item["id"], &item["summary"]])
}

fn check_item(item: &Value, model: &Value) -> Check {
    match item["type"].as_str().unwrap_or("message") {
        "message" => {
            let role = text(&item["role"]);
            need(["system", "developer", "user", "assistant"].contains(&role), &format!("unknown role {role:?}"))?;
            check_content(&item["content"], role == "assistant")
        }
        "function_call" => {
            check_name(text(&item["name"]), 64)?;
            need(item["id"].is_null() || text(&item["id"]).starts_with("fc"), "expected an id that begins with 'fc'")?;
            openai::check_arguments(&item["arguments"])
        }
        "function_call_output" => check_content(&item["output"], false),
        "reasoning" => {
            need(
                item["encrypted_content"].is_string(),
                "item not found: items are not persisted when `store` is false",
            )?;
            need(item["encrypted_content"] == encrypted(model, item), "the encrypted content could not be verified")
        }
        other => Err(format!("unknown item type {other:?}")),
    }
}

fn check_content(content: &Value, is_reply: bool) -> Check {
    need(content.is_string() || content.is_array(), "content: field required")?;
    items(content).iter().try_for_each(|part| match (text(&part["type"]), is_reply) {
        ("input_text", false) | ("output_text", true) => need(part["text"].is_string(), "text: field required"),
        ("input_image", false) => openai::check_data_url(&part["image_url"]),
        (other, _) => Err(format!("a part of the type {other:?} is not allowed here")),
    })
}

#[derive(Default)]
struct Output {
    model: Value,
    /// This differs for each request of a chat, and so keeps ids apart.
    tag: String,
    usage: (u64, u64),
    encrypts: bool,
    done: Vec<Value>,
    /// The item that is being written, or null between items.
    open: Value,
    /// The open item's text so far.
    text: String,
    events: String,
}

impl Output {
    fn emit(&mut self, kind: &str, mut data: Value) {
        data["type"] = json!(format!("response.{kind}"));
        self.events += &named_event(data);
    }

    fn start(&mut self, prefix: &str, mut item: Value) {
        self.close("commentary");
        if self.done.is_empty() {
            self.emit("created", json!({"response": {"status": "in_progress", "error": null, "output": []}}));
        }
        let id = match self.done.last().filter(|last| last["type"] == "reasoning") {
            Some(reasoning) => format!("{prefix}{AFTER}{}", text(&reasoning["id"])),
            None => format!("{prefix}_{}_{}", self.tag, self.done.len()),
        };
        item["id"] = json!(id);
        self.emit("output_item.added", json!({"output_index": self.done.len(), "item": item}));
        self.open = item;
    }

    fn add(&mut self, kind: &str, delta: &str) {
        self.text += delta;
        self.emit(kind, json!({"item_id": self.open["id"], "output_index": self.done.len(), "delta": delta}));
    }

    fn close(&mut self, phase: &str) {
        let mut item = self.open.take();
        let whole = std::mem::take(&mut self.text);
        match text(&item["type"]) {
            "message" => {
                item["content"] = json!([{"type": "output_text", "text": whole, "annotations": []}]);
                item["phase"] = json!(phase);
            }
            "reasoning" => {
                item["summary"] = json!([{"type": "summary_text", "text": whole}]);
                item["encrypted_content"] = json!(self.encrypts.then(|| encrypted(&self.model, &item)));
            }
            "function_call" => item["arguments"] = json!(whole),
            _ => return,
        }
        self.emit("output_item.done", json!({"output_index": self.done.len(), "item": item}));
        self.done.push(item);
    }
}

impl Writer for Output {
    fn say(&mut self, text: &str) -> String {
        if self.open["type"] != "message" {
            self.start("msg", json!({"type": "message", "role": "assistant", "content": []}));
        }
        self.add("output_text.delta", text);
        std::mem::take(&mut self.events)
    }

    fn think(&mut self, text: &str) -> String {
        if self.open["type"] != "reasoning" {
            self.start("rs", json!({"type": "reasoning", "summary": []}));
            self.emit(
                "reasoning_summary_part.added",
                json!({"summary_index": 0, "part": {"type": "summary_text", "text": ""}}),
            );
        }
        self.add("reasoning_summary_text.delta", text);
        std::mem::take(&mut self.events)
    }

    fn call(&mut self, name: &str, arguments: &Value) -> String {
        self.close("commentary");
        let id = format!("call_{}_{}", self.tag, self.done.len());
        self.start("fc", json!({"type": "function_call", "call_id": id, "name": name, "arguments": ""}));
        for piece in pieces(arguments) {
            self.add("function_call_arguments.delta", &piece);
        }
        self.emit("function_call_arguments.done", json!({"arguments": arguments_text(arguments)}));
        self.close("commentary");
        std::mem::take(&mut self.events)
    }

    fn fail(&mut self, message: &str) -> String {
        self.emit(
            "failed",
            json!({"response": {"status": "failed", "error": {"code": "server_error", "message": message}}}),
        );
        std::mem::take(&mut self.events)
    }

    fn finish(&mut self) -> String {
        self.close("final_answer");
        let usage = json!({"input_tokens": self.usage.0, "output_tokens": self.usage.1});
        let response = json!({"status": "completed", "error": null, "output": self.done, "usage": usage});
        self.emit("completed", json!({"response": response}));
        std::mem::take(&mut self.events)
    }
}
