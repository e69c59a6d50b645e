//! Gemini's format, `POST /models/{model}:streamGenerateContent`.

use perch_config::Model;
use perch_protocol::{Image, Reasoning, ToolCall, Usage};
use serde::Serialize;
use serde_json::{Value, json};

use crate::client::{Body, Decoder, Format};
use crate::history::{Call, Reply, Said};
use crate::options::Options;
use crate::wire::{call_of, extend_text, items_of, text_of, thinking_budget};
use crate::{Answer, Stop};

pub(crate) const FORMAT: Format = Format {
    path,
    list_path: "models?pageSize=1000",
    key_header: ("x-goog-api-key", ""),
    headers: &[],
    optional: &["/generationConfig/thinkingConfig", "/generationConfig/thinkingConfig/thinkingLevel"],
    parameters,
    encode,
    decoder: || Box::<Parts>::default(),
};

/// What Google documents for a call that Gemini did not make itself.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

fn path(model: &Model) -> String {
    let id = model.id.trim_start_matches("models/").replace('/', "%2F").replace('?', "%3F");
    format!("models/{id}:streamGenerateContent?alt=sse")
}

fn parameters(model: &Model, options: &Options) -> Value {
    let mut config = json!({});
    match options.reasoning {
        Some(level) if model.thinking_budget => {
            config["thinkingConfig"] = json!({"includeThoughts": true, "thinkingBudget": thinking_budget(level)})
        }
        Some(level) => {
            let word = level.clamp(Reasoning::Minimal, Reasoning::High).word().to_uppercase();
            config["thinkingConfig"] = json!({"includeThoughts": true, "thinkingLevel": word});
        }
        None => {}
    }
    if let Some(schema) = options.schema {
        config["responseMimeType"] = json!("application/json");
        config["responseJsonSchema"] = schema.clone();
    }
    if let Some(max) = options.max_output_tokens {
        config["maxOutputTokens"] = json!(max);
    }
    let mut body = json!({"generationConfig": config});
    if !options.system.is_empty() {
        body["systemInstruction"] = json!({"parts": [{"text": options.system}]});
    }
    if !options.tools.is_empty() {
        let tools = options.tools.iter().map(
            |tool| json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}),
        );
        body["tools"] = json!([{"functionDeclarations": tools.collect::<Value>()}]);
    }
    body
}

fn encode(body: Body) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&WireBody { parameters: body.parameters, contents: contents(body.history) })
}

#[derive(Serialize)]
struct WireBody<'a> {
    #[serde(flatten)]
    parameters: &'a Value,
    contents: Vec<WireMessage<'a>>,
}

#[derive(Serialize)]
struct WireMessage<'a> {
    role: &'static str,
    parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Part<'a> {
    Text(&'a str),
    InlineData {
        mime_type: &'a str,
        data: &'a str,
    },
    FunctionResponse {
        name: &'a str,
        response: Returned<'a>,
        #[serde(skip_serializing_if = "str::is_empty")]
        id: &'a str,
    },
    #[serde(untagged)]
    ForeignCall {
        function_call: FunctionCall<'a>,
        thought_signature: &'static str,
    },
    #[serde(untagged)]
    Native(&'a Value),
}

#[derive(Serialize)]
struct FunctionCall<'a> {
    name: &'a str,
    args: &'a Value,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Returned<'a> {
    Output(&'a str),
    Error(&'a str),
}

fn contents<'a>(history: &'a [Said]) -> Vec<WireMessage<'a>> {
    let mut contents = Vec::new();
    let mut push = |role, parts: Vec<Part<'a>>| {
        if !parts.is_empty() {
            contents.push(WireMessage { role, parts });
        }
    };
    for said in history {
        match said {
            Said::User(message) => {
                push("user", message.images.iter().map(inline).chain([Part::Text(&message.text)]).collect());
            }
            Said::Assistant(reply) => {
                push("model", parts_of(reply));
                push("user", reply.calls.iter().map(|call| response(call, reply.native.is_some())).collect());
                // Pictures go separately: beside the results, the parts would not count as one for each call.
                push("user", reply.calls.iter().flat_map(|call| call.result.images).map(inline).collect());
            }
        }
    }
    contents
}

fn parts_of<'a>(reply: &'a Reply) -> Vec<Part<'a>> {
    if let Some(parts) = reply.native {
        return parts.iter().map(Part::Native).collect();
    }
    let text = (!reply.text.is_empty()).then_some(Part::Text(reply.text));
    let calls = reply.calls.iter().map(|call| Part::ForeignCall {
        function_call: FunctionCall { name: &call.name, args: &call.arguments },
        thought_signature: FOREIGN_SIGNATURE,
    });
    text.into_iter().chain(calls).collect()
}

fn response<'a>(call: &'a Call, is_native: bool) -> Part<'a> {
    let text = &call.result.text;
    let response = if call.failed { Returned::Error(text) } else { Returned::Output(text) };
    Part::FunctionResponse { name: &call.name, response, id: if is_native { &call.id } else { "" } }
}

fn inline(image: &Image) -> Part<'_> {
    Part::InlineData { mime_type: &image.media_type, data: &image.data }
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
