#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use perch_config::{Api, Auth, Model};
use perch_llm::{Answer, Client, LlmError, Message, Request, Role, Stop};
use perch_protocol::Usage;
use perch_testkit::{ModelServer, Script};
use serde_json::json;

const APIS: [Api; 2] = [Api::OpenaiChat, Api::Gemini];

fn model(base_url: &str, api: Api) -> Model {
    let auth = Some(Auth::Command(vec!["echo".into(), "sk-private".into()]));
    Model { name: "test:m".into(), id: "m".into(), api, base_url: base_url.parse().unwrap(), auth, prices: None }
}

fn request() -> Request {
    let messages = vec![Message { role: Role::User, text: "hi".into() }];
    Request { system: "Be brief.".into(), messages, schema: Some(json!({"type": "object"})), ..Request::default() }
}

async fn run(api: Api, script: Script) -> Result<Answer, LlmError> {
    let server = ModelServer::start().await;
    server.push(script);
    Client::default().complete(&model(&server.url(), api), &request()).await
}

#[tokio::test]
async fn text_thinking_and_usage_survive_being_split_at_every_byte() {
    for api in APIS {
        let answer = run(api, Script::new().think("hm").say("日本").say("語").finish().bytewise()).await.unwrap();
        let usage = Usage { input_tokens: 100, output_tokens: 10 };
        assert_eq!(answer, Answer { text: "日本語".into(), thinking: "hm".into(), usage, stop: Some(Stop::Finished) });
    }
}

#[tokio::test]
async fn each_format_carries_key_system_prompt_and_schema_in_its_own_way() {
    let server = ModelServer::start().await;
    for api in APIS {
        server.push(Script::reply("{}"));
        Client::default().complete(&model(&server.url(), api), &request()).await.unwrap();
    }
    let [openai, gemini] = &server.requests()[..] else { panic!("expected two requests") };
    assert_eq!(
        (openai.uri.as_str(), &openai.headers["authorization"]),
        ("/v1/chat/completions", &"Bearer sk-private".parse().unwrap())
    );
    assert_eq!(openai.body["messages"][0], json!({"role": "system", "content": "Be brief."}));
    assert_eq!(openai.body["response_format"]["json_schema"]["schema"], json!({"type": "object"}));
    assert_eq!(gemini.uri, "/v1/models/m:streamGenerateContent?alt=sse");
    assert_eq!(gemini.headers["x-goog-api-key"], "sk-private");
    assert_eq!(gemini.body["systemInstruction"]["parts"][0]["text"], "Be brief.");
    assert_eq!(gemini.body["generationConfig"]["responseJsonSchema"], json!({"type": "object"}));
}

#[tokio::test]
async fn a_stream_without_a_stop_reason_is_no_success() {
    for api in APIS {
        assert!(matches!(run(api, Script::new().say("half")).await, Err(LlmError::CutShort)));
        assert!(matches!(run(api, Script::new().raw("data: [DONE]\n\n")).await, Err(LlmError::CutShort)));
    }
}

#[tokio::test]
async fn an_error_after_200_and_a_page_of_html_are_errors() {
    for api in APIS {
        let late = Script::new().raw(": comment\r\n\r\ndata: {\"error\": {\"message\": \"overloaded\"}}\r\n\r\n");
        assert!(run(api, late).await.unwrap_err().to_string().ends_with("overloaded"));
        assert!(matches!(run(api, Script::new().raw("<html>\n")).await, Err(LlmError::Malformed(_))));
    }
}

#[tokio::test]
async fn a_quoted_key_is_kept_out_of_the_error() {
    let error = run(Api::OpenaiChat, Script::status(401, "Bad key sk-private")).await.unwrap_err();
    assert_eq!(error.to_string(), "The provider answered 401: Bad key [key] (check the key under [auth])");
}

#[tokio::test]
async fn an_endless_answer_is_cut_off() {
    let flood = (0..40).fold(Script::new(), |script, _| script.say(&"x".repeat(64 << 10)));
    assert!(matches!(run(Api::OpenaiChat, flood.finish()).await, Err(LlmError::TooLong)));
}

#[tokio::test]
async fn an_unreachable_server_is_named() {
    let closed = perch_testkit::ClosedPort::new();
    let error = Client::default().complete(&model(&closed.url(), Api::OpenaiChat), &request()).await.unwrap_err();
    assert!(error.to_string().contains("Cannot reach the model at http://127.0.0.1:"), "{error}");
}
