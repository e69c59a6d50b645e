//! Gemini's format, `POST /models/{model}:streamGenerateContent`.

use perch_config::Model;
use perch_protocol::{Image, Reasoning, ToolCall, Usage};
use serde_json::{Value, json};

use crate::client::{Decoder, Format};
use crate::history::{call_of, extend_text, items_of, text_of, thinking_budget};
use crate::{Answer, Exchange, Message, Request, Stop};

pub(crate) const FORMAT: Format = Format {
    path,
    list_path: "models?pageSize=1000",
    key_header: ("x-goog-api-key", ""),
    headers: &[],
    optional: &["/generationConfig/thinkingConfig", "/generationConfig/thinkingConfig/thinkingLevel"],
    body,
    decoder: || Box::<Parts>::default(),
};

/// What Google documents for a call that Gemini did not make itself.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

fn path(model: &Model) -> String {
    let id = model.id.trim_start_matches("models/").replace('/', "%2F").replace('?', "%3F");
    format!("models/{id}:streamGenerateContent?alt=sse")
}

fn body(model: &Model, request: &Request) -> Value {
    let mut config = json!({});
    match request.reasoning {
        Some(level) if model.thinking_budget => {
            config["thinkingConfig"] = json!({"includeThoughts": true, "thinkingBudget": thinking_budget(level)})
        }
        Some(level) => {
            let word = level.clamp(Reasoning::Minimal, Reasoning::High).word().to_uppercase();
            config["thinkingConfig"] = json!({"includeThoughts": true, "thinkingLevel": word});
        }
        None => {}
    }
    if let Some(schema) = &request.schema {
        config["responseMimeType"] = json!("application/json");
        config["responseJsonSchema"] = schema.clone();
    }
    if let Some(max) = request.max_output_tokens {
        config["maxOutputTokens"] = json!(max);
    }
    let mut body = json!({"generationConfig": config});
    body["contents"] = contents(request).into();
    if !request.system.is_empty() {
        body["systemInstruction"] = json!({"parts": [{"text": request.system}]});
    }
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(
            |tool| json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}),
        );
        body["tools"] = json!([{"functionDeclarations": tools.collect::<Value>()}]);
    }
    body
}

fn contents(request: &Request) -> Vec<Value> {
    let mut contents = Vec::new();
    let mut push = |role: &str, parts: Vec<Value>| {
        contents.extend((!parts.is_empty()).then(|| json!({"role": role, "parts": parts})))
    };
    for message in &request.messages {
        match message {
            Message::User { text, images } => {
                push("user", images.iter().map(inline).chain([json!({"text": text})]).collect())
            }
            Message::Assistant { text, exchanges, native } => {
                push("model", native.as_ref().map_or_else(|| rebuilt(text, exchanges), |native| native.blocks.clone()));
                push("user", exchanges.iter().map(|one| response(one, native.is_some())).collect());
                // Pictures go separately: beside the results, the parts would not count as one for each call.
                push("user", exchanges.iter().flat_map(|one| &one.images).map(inline).collect());
            }
        }
    }
    contents
}

fn rebuilt(text: &str, exchanges: &[Exchange]) -> Vec<Value> {
    let calls = exchanges.iter().map(|Exchange { call, .. }| {
        json!({"functionCall": {"name": call.name, "args": call.arguments}, "thoughtSignature": FOREIGN_SIGNATURE})
    });
    (!text.is_empty()).then(|| json!({"text": text})).into_iter().chain(calls).collect()
}

fn response(Exchange { call, result, failed, .. }: &Exchange, is_native: bool) -> Value {
    let mut response = json!({"name": call.name, "response": {(if *failed { "error" } else { "output" }): result}});
    if is_native && !call.id.is_empty() {
        response["id"] = json!(call.id);
    }
    json!({"functionResponse": response})
}

fn inline(image: &Image) -> Value {
    json!({"inlineData": {"mimeType": image.media_type, "data": image.data}})
}

#[derive(Default)]
struct Parts(Vec<Value>);

impl Parts {
    /// Plain text joins the text before it. A signature must stay on its own part.
    fn add(&mut self, part: &Value) {
        let is_plain = |part: &Value| part["text"].is_string() && part["thoughtSignature"].is_null();
        match self.0.last_mut() {
            Some(last) if is_plain(last) && is_plain(part) && last["thought"] == part["thought"] => {
                extend_text(last, "text", text_of(&part["text"]))
            }
            _ if is_plain(part) && part["text"] == "" => {}
            _ => self.0.push(part.clone()),
        }
    }
}

impl Decoder for Parts {
    fn take(&mut self, chunk: &Value, answer: &mut Answer) {
        let candidate = &chunk["candidates"][0];
        for part in items_of(&candidate["content"]["parts"]) {
            *if part["thought"] == true { &mut answer.thinking } else { &mut answer.text } += text_of(&part["text"]);
            if part["text"].is_null() && part["functionCall"].is_null() {
                let keys = part.as_object().into_iter().flat_map(|fields| fields.keys());
                keys.filter(|key| !key.starts_with("thought")).for_each(|kind| answer.leave_out(kind));
            }
            self.add(part);
        }
        let count = |field: &str| chunk["usageMetadata"][field].as_u64();
        if let Some(input_tokens) = count("promptTokenCount") {
            let reasoning_tokens = count("thoughtsTokenCount").unwrap_or(0);
            answer.usage = Usage {
                input_tokens,
                output_tokens: count("candidatesTokenCount").unwrap_or(0).saturating_add(reasoning_tokens),
                cache_read_tokens: count("cachedContentTokenCount").unwrap_or(0),
                cache_write_tokens: 0,
                reasoning_tokens,
            };
        }
        match candidate["finishReason"].as_str().or(chunk["promptFeedback"]["blockReason"].as_str()) {
            None => {}
            Some("STOP") => answer.stop = Some(Stop::Finished),
            Some("MAX_TOKENS") => answer.stop = Some(Stop::Length),
            Some(other) => answer.stop = Some(Stop::Other(other.to_owned())),
        }
    }

    fn finish(self: Box<Self>, _: &Answer) -> (Vec<ToolCall>, Vec<Value>) {
        let calls = self.0.iter().filter_map(|part| part.get("functionCall"));
        (calls.map(|call| call_of(&call["id"], &call["name"], &call["args"])).collect(), self.0)
    }
}
