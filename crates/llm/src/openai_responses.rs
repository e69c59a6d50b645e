//! OpenAI's format `POST /responses`, with nothing stored at the provider.

use perch_config::Model;
use perch_protocol::{Reasoning, ToolCall, Usage};
use serde::Serialize;
use serde_json::{Value, json};

use crate::client::{Body, Decoder, Format};
use crate::history::{Call, Content, Reply, Said};
use crate::options::Options;
use crate::wire::{call_of, data_url, is_strict, items_of, text_of};
use crate::{Answer, Stop};

pub(crate) const FORMAT: Format = Format {
    path: |_| "responses".to_owned(),
    list_path: "models",
    key_header: ("authorization", "Bearer "),
    headers: &[],
    optional: &["/reasoning", "/reasoning/summary", "/include", "/prompt_cache_key"],
    parameters,
    encode,
    decoder: || Box::<Items>::default(),
};

fn parameters(model: &Model, options: &Options) -> Value {
    let mut body = json!({"model": model.id, "stream": true, "store": false});
    if !model.levels().is_empty() {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if !options.system.is_empty() {
        body["instructions"] = json!(options.system);
    }
    if !options.tools.is_empty() {
        // Here a tool is strict unless it says otherwise, which would make every parameter required.
        let tools = options.tools.iter().map(|tool| {
            json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false})
        });
        body["tools"] = tools.collect();
    }
    match options.reasoning {
        Some(Reasoning::None) => body["reasoning"] = json!({"effort": "none"}),
        Some(level) => body["reasoning"] = json!({"effort": level, "summary": "auto"}),
        None => {}
    }
    if let Some(key) = options.cache_key {
        body["prompt_cache_key"] = json!(key);
    }
    if let Some(schema) = options.schema {
        body["text"]["format"] =
            json!({"type": "json_schema", "name": "answer", "strict": is_strict(schema), "schema": schema});
    }
    if let Some(max) = options.max_output_tokens {
        body["max_output_tokens"] = json!(max);
    }
    body
}

fn encode(body: Body) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&WireBody { parameters: body.parameters, input: input(body.history) })
}

#[derive(Serialize)]
struct WireBody<'a> {
    #[serde(flatten)]
    parameters: &'a Value,
    input: Vec<Item<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'static str,
        content: [Part<'a>; 1],
    },
    FunctionCall {
        call_id: &'a str,
        name: &'a str,
        arguments: String,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: Output<'a>,
    },
    #[serde(untagged)]
    Input {
        role: &'static str,
        content: Vec<Part<'a>>,
    },
    #[serde(untagged)]
    Native(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    InputText { text: &'a str },
    InputImage { image_url: String },
    OutputText { text: &'a str },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Output<'a> {
    Text(&'a str),
    Parts(Vec<Part<'a>>),
}

fn input<'a>(history: &'a [Said]) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    for said in history {
        match said {
            Said::User(message) => items.push(Item::Input { role: "user", content: parts_of(message) }),
            Said::Assistant(reply) => {
                match reply.native {
                    Some(native) => items.extend(native.iter().map(Item::Native)),
                    None => items.extend(rebuilt(reply)),
                }
                items.extend(reply.calls.iter().map(output_of));
            }
        }
    }
    items
}

/// Rebuilds a reply without the items' own ids, which would ask for the reasoning that came with them.
fn rebuilt<'a>(reply: &'a Reply) -> impl Iterator<Item = Item<'a>> {
    let content = [Part::OutputText { text: reply.text }];
    let said = (!reply.text.is_empty()).then_some(Item::Message { role: "assistant", content });
    let calls = reply.calls.iter().map(|call| Item::FunctionCall {
        call_id: &call.id,
        name: &call.name,
        arguments: call.arguments.to_string(),
    });
    said.into_iter().chain(calls)
}

fn output_of<'a>(call: &'a Call) -> Item<'a> {
    let result = &call.result;
    let output = if result.images.is_empty() { Output::Text(&result.text) } else { Output::Parts(parts_of(result)) };
    Item::FunctionCallOutput { call_id: &call.id, output }
}

fn parts_of<'a>(content: &'a Content) -> Vec<Part<'a>> {
    let images = content.images.iter().map(|image| Part::InputImage { image_url: data_url(image) });
    std::iter::once(Part::InputText { text: &content.text }).chain(images).collect()
}

/// The output items that are done.
#[derive(Default)]
struct Items(Vec<Value>);

impl Items {
    fn parts(&self) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(|item| item["type"] == "message").flat_map(|item| items_of(&item["content"]))
    }

    /// Some servers send no deltas, and any may send an item of a new kind.
    fn read_whole_items(&self, answer: &mut Answer) {
        if answer.text.is_empty() {
            answer.text = self.parts().filter_map(|part| part["text"].as_str().or(part["refusal"].as_str())).collect();
        }
        let is_known = |kind: &&str| ["message", "reasoning", "function_call", "output_text", "refusal"].contains(kind);
        let kinds = self.0.iter().chain(self.parts()).map(|item| text_of(&item["type"]));
        kinds.filter(|kind| !is_known(kind)).for_each(|kind| answer.leave_out(kind));
    }
}

impl Decoder for Items {
    fn take(&mut self, chunk: &Value, answer: &mut Answer) {
        match text_of(&chunk["type"]).trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" => answer.text += text_of(&chunk["delta"]),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => answer.thinking += text_of(&chunk["delta"]),
            "reasoning_summary_part.added" if !answer.thinking.is_empty() => answer.thinking += "\n\n",
            "output_item.done" => self.0.push(chunk["item"].clone()),
            ending @ ("completed" | "incomplete" | "failed") => {
                let response = &chunk["response"];
                let usage = &chunk["response"]["usage"];
                if self.0.is_empty() {
                    self.0.extend(items_of(&response["output"]).cloned());
                }
                self.read_whole_items(answer);
                let count = |value: &Value| value.as_u64().unwrap_or(0);
                answer.usage = Usage {
                    input_tokens: count(&usage["input_tokens"]),
                    output_tokens: count(&usage["output_tokens"]),
                    cache_read_tokens: count(&usage["input_tokens_details"]["cached_tokens"]),
                    cache_write_tokens: count(&usage["input_tokens_details"]["cache_write_tokens"]),
                    reasoning_tokens: count(&usage["output_tokens_details"]["reasoning_tokens"]),
                };
                answer.stop = Some(match response["incomplete_details"]["reason"].as_str().unwrap_or(ending) {
                    "completed" if self.parts().any(|part| part["type"] == "refusal") => {
                        Stop::Other("refusal".to_owned())
                    }
                    "completed" => Stop::Finished,
                    "max_output_tokens" => Stop::Length,
                    other => Stop::Other(other.to_owned()),
                });
            }
            _ => {}
        }
    }

    fn finish(mut self: Box<Self>, _: &Answer) -> (Vec<ToolCall>, Vec<Value>) {
        // Reasoning is refused without the item that follows it.
        while self.0.pop_if(|item| item["type"] == "reasoning").is_some() {}
        let calls = self.0.iter().filter(|item| item["type"] == "function_call");
        (calls.map(|item| call_of(&item["call_id"], &item["name"], &item["arguments"])).collect(), self.0)
    }
}
