//! `POST /models/{model}:streamGenerateContent`, as Gemini 3 and later take it.

use serde_json::{Value, json};

use super::wire::{
    Check, Wire, Writer, check_choice, check_image, check_pairs, check_tool_schema, check_unique, is_plain_word, items,
    joined, need, objects_in, seal, text,
};
use super::{Recorded, sdk};

const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) struct Gemini;

impl Wire for Gemini {
    fn check(&self, request: &Recorded) -> Check {
        let body = &request.body;
        let contents = items(&body["contents"]);
        need(request.uri.contains("alt=sse"), "alt: this server only streams events")?;
        need(!contents.is_empty(), "contents is not specified")?;
        check_config(&body["generationConfig"])?;
        sdk::check_fields(body, sdk::GEMINI)?;
        let lacks_minimal = ["gemini-3.7", "gemini-3.8", "gemini-flash"].map(|id| self.model(request).starts_with(id));
        let is_minimal = body["generationConfig"]["thinkingConfig"]["thinkingLevel"] == "MINIMAL";
        need(!(is_minimal && lacks_minimal.contains(&true)), "thinking level MINIMAL is not supported for this model")?;
        declarations(body).into_iter().try_for_each(check_declaration)?;
        check_unique("tool names", &self.tool_names(body))?;

        let model = json!(self.model(request));
        // The current turn starts at the last thing that the user said.
        let has_text = |content: &Value| items(&content["parts"]).iter().any(|part| part["text"].is_string());
        let turn = contents.iter().rposition(|content| content["role"] == "user" && has_text(content)).unwrap_or(0);
        let mut calls = Vec::new();
        for (index, content) in contents.iter().enumerate() {
            let parts = items(&content["parts"]);
            check_choice("role", &content["role"], &["user", "model"])?;
            need(!parts.is_empty(), "contents.parts must not be empty")?;
            parts.iter().try_for_each(|part| check_part(part, &model))?;
            check_pairs(&calls, &names(content, "functionResponse"))?;
            calls = names(content, "functionCall");
            if let Some(first) = parts.iter().find(|part| part["functionCall"].is_object()) {
                need(
                    index < turn || first["thoughtSignature"].is_string(),
                    "a function call is missing a thought_signature",
                )?;
            }
        }
        check_pairs(&calls, &[])
    }

    fn model(&self, request: &Recorded) -> String {
        let named = request.uri.split_once("/models/").and_then(|(_, rest)| rest.split_once(":streamGenerateContent"));
        named.unwrap_or_default().0.replace("%2F", "/")
    }

    fn system(&self, body: &Value) -> String {
        joined(&body["systemInstruction"]["parts"])
    }

    fn tool_names<'a>(&self, body: &'a Value) -> Vec<&'a str> {
        declarations(body).into_iter().map(|tool| text(&tool["name"])).collect()
    }

    fn texts(&self, body: &Value) -> Vec<String> {
        let of_part = |part: &Value| {
            let response = &part["functionResponse"]["response"];
            text(part.get("text").or(response.get("output")).unwrap_or(&response["error"])).to_owned()
        };
        let of_content = |content: &Value| {
            let texts: Vec<String> =
                items(&content["parts"]).iter().filter(|part| part["thought"] != true).map(of_part).collect();
            if content["role"] == "model" { vec![texts.concat()] } else { texts }
        };
        items(&body["contents"]).iter().flat_map(of_content).collect()
    }

    fn error(&self, status: u16, message: &str) -> Value {
        let word = match status {
            401 => "UNAUTHENTICATED",
            429 => "RESOURCE_EXHAUSTED",
            500.. => "UNAVAILABLE",
            _ => "INVALID_ARGUMENT",
        };
        json!({"error": {"code": status, "message": message, "status": word}})
    }

    fn overflow(&self) -> Value {
        self.error(400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048576).")
    }

    fn writer(&self, request: &Recorded, usage: (u64, u64)) -> Box<dyn Writer> {
        Box::new(Parts { model: json!(self.model(request)), usage, has_thought: false, has_calls: false })
    }
}

fn declarations(body: &Value) -> Vec<&Value> {
    items(&body["tools"]).iter().flat_map(|tool| items(&tool["functionDeclarations"])).collect()
}

fn names<'a>(content: &'a Value, kind: &str) -> Vec<&'a str> {
    items(&content["parts"]).iter().filter_map(|part| part.get(kind)).map(|one| text(&one["name"])).collect()
}

fn check_config(config: &Value) -> Check {
    let thinking = &config["thinkingConfig"];
    check_choice("thinkingLevel", &thinking["thinkingLevel"], &["MINIMAL", "LOW", "MEDIUM", "HIGH"])?;
    let has_one = thinking["thinkingLevel"].is_null() || thinking["thinkingBudget"].is_null();
    need(has_one, "only one of thinkingLevel and thinkingBudget can be set")?;
    let is_typed = config["responseJsonSchema"].is_null() || config["responseMimeType"] == "application/json";
    need(is_typed, "responseJsonSchema needs the responseMimeType application/json")
}

fn check_name(name: &str) -> Check {
    let starts_well = name.starts_with(|ch: char| ch.is_ascii_alphabetic() || ch == '_');
    need(starts_well && is_plain_word(&name.replace(['.', ':'], "_"), 128), &format!("tool name {name:?} is invalid"))
}

fn check_declaration(tool: &Value) -> Check {
    check_name(text(&tool["name"]))?;
    tool.get("parametersJsonSchema").map_or(Ok(()), check_tool_schema)?;
    // The older field takes only a subset of OpenAPI.
    objects_in(&tool["parameters"]).into_iter().try_for_each(|schema| {
        need(schema["additionalProperties"].is_null(), "unknown name \"additionalProperties\" in parameters")?;
        need(schema["properties"] != json!({}), "parameters.properties: should be non-empty for OBJECT type")
    })
}

/// Signs a part. The signature holds only on the part that it came with.
fn signature(model: &Value, part: &Value) -> String {
    seal(&[model, &part["text"], &part["functionCall"]])
}

fn check_part(part: &Value, model: &Value) -> Check {
    let signed = part["thoughtSignature"].as_str();
    need(
        signed.is_none_or(|signed| signed == FOREIGN_SIGNATURE || signed == signature(model, part)),
        "corrupted thought signature",
    )?;
    if let Some(call) = part.get("functionCall") {
        check_name(text(&call["name"]))?;
        need(call.get("args").is_none_or(Value::is_object), "functionCall.args must be an object")
    } else if let Some(result) = part.get("functionResponse") {
        need(result["response"].is_object(), "functionResponse.response must be an object")
    } else if let Some(image) = part.get("inlineData") {
        check_image(text(&image["mimeType"]), text(&image["data"]))
    } else {
        need(signed.is_some() || !text(&part["text"]).is_empty(), "a part's text must be non-empty")
    }
}

struct Parts {
    model: Value,
    usage: (u64, u64),
    has_thought: bool,
    has_calls: bool,
}

/// Gemini ends its lines in CRLF.
fn event(data: Value) -> String {
    format!("data: {data}\r\n\r\n")
}

fn part_event(part: Value) -> String {
    event(json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]}))
}

impl Writer for Parts {
    fn say(&mut self, text: &str) -> String {
        part_event(json!({"text": text}))
    }

    fn think(&mut self, text: &str) -> String {
        self.has_thought = true;
        part_event(json!({"text": text, "thought": true}))
    }

    /// Arguments come whole, and only the first call of a batch is signed.
    fn call(&mut self, name: &str, arguments: &Value) -> String {
        let mut part = json!({"functionCall": {"name": name, "args": arguments}});
        if !std::mem::replace(&mut self.has_calls, true) {
            part["thoughtSignature"] = json!(signature(&self.model, &part));
        }
        part_event(part)
    }

    fn fail(&mut self, message: &str) -> String {
        event(Gemini.error(503, message))
    }

    fn finish(&mut self) -> String {
        let mut last = json!({"text": ""});
        if self.has_thought && !self.has_calls {
            last["thoughtSignature"] = json!(signature(&self.model, &last));
        }
        // Thoughts are counted beside the answer, not within it.
        let (input, output) = self.usage;
        let thoughts = if self.has_thought { output / 3 } else { 0 };
        event(json!({
            "candidates": [{"content": {"role": "model", "parts": [last]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": input, "candidatesTokenCount": output - thoughts, "thoughtsTokenCount": thoughts},
        }))
    }
}
