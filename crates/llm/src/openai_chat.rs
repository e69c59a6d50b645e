//! `POST /chat/completions`, as OpenAI and the many compatible servers speak it.

use perch_config::Model;
use perch_protocol::Usage;
use serde_json::{Value, json};

use crate::client::Format;
use crate::{Delta, Request, Role, Stop};

pub(crate) const FORMAT: Format = Format {
    path: |_| "chat/completions".to_owned(),
    query: None,
    key_header: ("authorization", "Bearer "),
    body,
    parse,
};

fn body(model: &Model, request: &Request) -> Value {
    let system = (!request.system.is_empty()).then(|| json!({"role": "system", "content": request.system}));
    let turns = request.messages.iter().map(|message| {
        let role = match message.role {
            Role::User => "user",
            Role::Assistant => "assistant",
        };
        json!({"role": role, "content": message.text})
    });
    let mut body = json!({
        "model": model.id,
        "messages": system.into_iter().chain(turns).collect::<Vec<_>>(),
        "stream": true,
        "stream_options": {"include_usage": true},
    });
    if let Some(reasoning) = request.reasoning {
        body["reasoning_effort"] = json!(reasoning);
    }
    if let Some(schema) = &request.schema {
        body["response_format"] =
            json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": schema}});
    }
    if let Some(max) = request.max_output_tokens {
        // OpenAI rejects the old name, and many compatible servers know only that one.
        let is_openai = model.base_url.host_str() == Some("api.openai.com");
        body[if is_openai { "max_completion_tokens" } else { "max_tokens" }] = json!(max);
    }
    body
}

fn parse(chunk: &Value) -> Vec<Delta> {
    let choice = &chunk["choices"][0];
    let text = |field: &str| choice["delta"][field].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let stop = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()).map(|reason| match reason {
        "stop" => Stop::Finished,
        "length" => Stop::Length,
        other => Stop::Other(other.to_owned()),
    });
    let usage = chunk["usage"]["prompt_tokens"].as_u64().map(|input_tokens| Usage {
        input_tokens,
        output_tokens: chunk["usage"]["completion_tokens"].as_u64().unwrap_or(0),
    });
    [
        text("reasoning_content").or_else(|| text("reasoning")).map(Delta::Thinking),
        text("content").or_else(|| text("refusal")).map(Delta::Text),
        usage.map(Delta::Usage),
        stop.map(Delta::Stop),
    ]
    .into_iter()
    .flatten()
    .collect()
}
