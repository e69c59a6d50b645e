//! Three formats against a real llama.cpp. Its model is tiny, so these prove the protocol and not the answers.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::time::Duration;

use perch_config::Model;
use perch_llm::{Answer, Client, Exchange, LlmError, Message, Request, Stop};
use perch_protocol::{Api, ToolCall, ToolSpec};
use serde_json::{Value, json};

const APIS: [Api; 3] = [Api::OpenaiChat, Api::OpenaiResponses, Api::Anthropic];
const QUESTION: &str = "What is the capital of France? Answer in one sentence.";

fn model(api: Api) -> Model {
    let url = std::env::var("PERCH_LIVE_URL").expect("PERCH_LIVE_URL names the server: run `make test-live`");
    Model {
        name: "live:small".into(),
        id: "small".into(),
        api,
        base_url: url.parse().unwrap(),
        auth: None,
        prices: None,
        context_window: None,
        max_output_tokens: Some(200),
        reasoning: None,
        default_reasoning: None,
        thinking_budget: false,
        configured: Default::default(),
        takes_images: false,
        // The server answers one request at a time, and the tests run together.
        stall: Duration::from_secs(300),
    }
}

fn question() -> Request {
    Request { cache_key: Some("live".into()), ..Request::single("Be brief.", QUESTION) }
}

async fn answer(api: Api, request: &Request) -> Answer {
    Client::default().complete(&model(api), request).await.unwrap_or_else(|error| panic!("{api}: {error}"))
}

#[tokio::test]
#[ignore = "needs a real llama.cpp: make test-live"]
async fn text_arrives_in_pieces_and_ends_with_its_usage() {
    for api in APIS {
        let (mut answer, mut lengths) = (Answer::default(), Vec::new());
        let progress = |so_far: &Answer| lengths.push(so_far.text.len());
        Client::default().stream(&model(api), &question(), &mut answer, progress).await.unwrap();
        lengths.dedup();
        assert!(lengths.len() > 2 && answer.text.contains("Paris"), "{api}: {answer:?}");
        assert!(answer.usage.input_tokens > 10 && answer.usage.output_tokens > 1, "{api}: {answer:?}");
        assert_eq!(answer.stop, Some(Stop::Finished), "{api}");
    }
}

#[tokio::test]
#[ignore = "needs a real llama.cpp: make test-live"]
async fn a_second_turn_replays_the_first() {
    for api in APIS {
        let mut request = question();
        let first = answer(api, &request).await;
        assert!(first.native.is_some(), "{api}: {first:?}");
        request.messages.push(Message::Assistant { text: first.text, exchanges: Vec::new(), native: first.native });
        request.messages.push(Message::User { text: QUESTION.into(), images: Vec::new() });
        let second = answer(api, &request).await;
        assert!(!second.is_empty() && second.usage.input_tokens > first.usage.total(), "{api}: {second:?}");
    }
}

#[tokio::test]
#[ignore = "needs a real llama.cpp: make test-live"]
async fn a_history_with_a_tool_exchange_is_accepted() {
    let tool = ToolSpec { name: "clock.now".into(), description: "Tells the time.".into(), ..ToolSpec::default() };
    let call = ToolCall { id: "a".into(), name: "clock.now".into(), arguments: json!({}) };
    let exchanges = vec![Exchange { call, result: "noon".into(), ..Exchange::default() }];
    let mut request = Request { tools: vec![tool], ..question() };
    request.messages.push(Message::Assistant { text: "Looking.".into(), exchanges, native: None });
    for api in APIS {
        let answer = answer(api, &request).await;
        assert!(!answer.is_empty(), "{api}: {answer:?}");
    }
}

#[tokio::test]
#[ignore = "needs a real llama.cpp: make test-live"]
async fn a_schema_is_accepted_and_shapes_the_answer_where_the_server_supports_it() {
    let colour = json!({"type": "string", "enum": ["red", "blue"]});
    let schema = json!({"type": "object", "properties": {"colour": colour}, "required": ["colour"], "additionalProperties": false});
    let request = Request { schema: Some(schema), ..Request::single("", "Name a colour.") };
    let value: Value = answer(Api::OpenaiChat, &request).await.json().unwrap();
    assert!(value["colour"] == "red" || value["colour"] == "blue", "{value}");
    // In these two formats llama.cpp ignores a schema.
    for api in [Api::OpenaiResponses, Api::Anthropic] {
        assert!(!answer(api, &Request { schema: request.schema.clone(), ..question() }).await.is_empty(), "{api}");
    }
}

#[tokio::test]
#[ignore = "needs a real llama.cpp: make test-live"]
async fn an_overflow_is_recognised() {
    let request = Request::single("", "word ".repeat(5000));
    for api in APIS {
        let result = Client::default().complete(&model(api), &request).await;
        assert!(matches!(result, Err(LlmError::Overflow(_))), "{api}: {result:?}");
    }
}

#[tokio::test]
#[ignore = "needs a real llama.cpp: make test-live"]
async fn the_model_is_listed() {
    for api in APIS {
        assert_eq!(Client::default().list_models(&model(api)).await.unwrap(), ["small"], "{api}");
    }
}
