//! One suite for all four formats, against servers that reject what the real ones reject.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::time::Duration;

use perch_config::{Auth, Model, Prices};
use perch_llm::{Answer, Client, Exchange, LlmError, Message, Request, Stop};
use perch_protocol::{Api, Image, Reasoning, ToolCall, ToolSpec, Usage};
use perch_testkit::{ClosedPort, ModelServer, Recorded, Script, soon};
use serde_json::{Value, json};
use tokio::sync::oneshot;

/// Makes a test of each function for each format.
macro_rules! for_each_format {
    ($($test:ident,)+) => {
        for_each_format!(openai_chat, OpenaiChat: $($test)+);
        for_each_format!(openai_responses, OpenaiResponses: $($test)+);
        for_each_format!(anthropic, Anthropic: $($test)+);
        for_each_format!(gemini, Gemini: $($test)+);
    };
    ($module:ident, $api:ident: $($test:ident)+) => {
        mod $module {
            $(#[tokio::test]
            async fn $test() {
                super::$test(super::Provider::start(super::Api::$api).await).await;
            })+
        }
    };
}

for_each_format! {
    text_and_thinking_arrive_piece_by_piece,
    a_request_carries_its_model_prompt_and_key,
    parallel_calls_keep_their_dotted_names_there_and_back,
    odd_tools_and_empty_texts_are_made_acceptable,
    broken_arguments_are_kept_as_text_and_spoil_no_later_request,
    pictures_of_the_user_and_of_tools_go_only_to_a_model_that_sees,
    a_schema_is_sent_in_a_form_that_the_provider_takes,
    every_reasoning_level_becomes_one_that_the_provider_has,
    caching_is_asked_for_only_with_a_key,
    cached_and_reasoning_tokens_are_parts_of_the_totals_and_of_the_cost,
    signatures_and_opaque_blocks_are_replayed_unchanged,
    every_format_and_model_accepts_the_history_that_this_one_wrote,
    a_stream_split_at_every_byte_gives_the_same_answer,
    comments_and_unknown_events_are_passed_over,
    a_stream_cut_short_at_any_step_is_no_success_and_has_no_calls,
    calls_of_an_answer_that_hit_the_token_limit_are_dropped,
    an_error_after_the_200_fails_and_keeps_what_came,
    a_page_of_html_is_an_error,
    a_stalled_stream_times_out,
    an_endless_answer_is_cut_off,
    an_overflow_is_recognised_and_not_tried_again,
    a_retry_waits_as_long_as_the_server_asks,
    a_quoted_key_is_kept_out_of_errors,
    an_unreachable_server_is_named,
    the_providers_models_are_listed,
    the_scripted_server_rejects_a_spoilt_request_and_keeps_its_script,
}

struct Provider {
    server: ModelServer,
    client: Client,
    model: Model,
}

impl Provider {
    async fn start(api: Api) -> Self {
        let server = ModelServer::start().await;
        let model = Model {
            name: "test:m".into(),
            id: "m".into(),
            api,
            base_url: server.url().parse().unwrap(),
            auth: None,
            prices: None,
            context_window: None,
            max_output_tokens: None,
            reasoning: None,
            default_reasoning: None,
            thinking_budget: false,
            takes_images: true,
            stall: Duration::from_secs(30),
        };
        Self { server, client: Client::default(), model }
    }

    fn with_key(mut self) -> Self {
        self.model.auth = Some(Auth::Command(vec!["echo".into(), "sk-private".into()]));
        self
    }

    /// With what had arrived, even after a failure.
    async fn attempt(&self, request: &Request, script: Script) -> (Result<(), LlmError>, Answer) {
        self.server.push(script);
        let mut answer = Answer::default();
        let result = soon("the answer", self.client.stream(&self.model, request, &mut answer, |_| {})).await;
        (result, answer)
    }

    async fn answer(&self, request: &Request, script: Script) -> Answer {
        let (result, answer) = self.attempt(request, script).await;
        result.unwrap();
        answer
    }

    async fn error(&self, script: Script) -> LlmError {
        self.attempt(&request(), script).await.0.unwrap_err()
    }

    /// Panics if the server rejects it.
    async fn sent(&self, request: &Request) -> Recorded {
        self.answer(request, Script::reply("ok")).await;
        self.server.requests().pop().unwrap()
    }

    /// Adds the scripted reply to the history, with a result for each call.
    async fn step(&self, request: &mut Request, script: Script) -> Answer {
        let answer = self.answer(request, script).await;
        let exchange = |call: &ToolCall| Exchange {
            call: call.clone(),
            result: format!("{} ran", call.name),
            ..Exchange::default()
        };
        let exchanges = answer.calls.iter().map(exchange).collect();
        request.messages.push(Message::Assistant {
            text: answer.text.clone(),
            exchanges,
            native: answer.native.clone(),
        });
        answer
    }
}

fn tool(name: &str, parameters: Value) -> ToolSpec {
    ToolSpec { name: name.into(), description: "Does it.".into(), parameters, parallel: true }
}

fn user(text: &str) -> Message {
    Message::User { text: text.into(), images: Vec::new() }
}

fn request() -> Request {
    let parameters = json!({"type": "object", "properties": {"task": {"type": "string"}}});
    let tools = vec![tool("subagents.run", parameters.clone()), tool("read", parameters)];
    Request { tools, ..Request::single("Be brief.", "hi") }
}

/// The first `count` of the four steps of a reply that has some of everything.
fn steps(count: usize) -> Script {
    let all: [fn(Script) -> Script; 4] = [
        |script| script.think("考える"),
        |script| script.say("日本語"),
        |script| script.call("subagents.run", json!({"task": "say \"é\"\n"})),
        |script| script.call("read", json!({})),
    ];
    all.into_iter().take(count).fold(Script::new(), |script, step| step(script))
}

fn full_reply() -> Script {
    steps(4).finish()
}

fn events(script: Script, all: &[Value]) -> Script {
    all.iter().fold(script, |script, data| script.raw(&format!("data: {data}\n\n")))
}

fn at<'a>(sent: &'a Recorded, pointer: &str) -> &'a Value {
    sent.body.pointer(pointer).unwrap_or_else(|| panic!("no {pointer} in {}", sent.body))
}

async fn text_and_thinking_arrive_piece_by_piece(provider: Provider) {
    provider.server.push(Script::new().think("h").think("m").say("one").say(" two").finish());
    let (mut answer, mut seen) = (Answer::default(), Vec::new());
    let progress = |so_far: &Answer| seen.push(format!("{}|{}", so_far.thinking, so_far.text));
    provider.client.stream(&provider.model, &request(), &mut answer, progress).await.unwrap();
    seen.dedup();
    seen.retain(|state| state != "|");
    assert_eq!(seen, ["h|", "hm|", "hm|one", "hm|one two"]);
    assert_eq!((answer.usage.input_tokens, answer.usage.output_tokens, answer.stop), (100, 10, Some(Stop::Finished)));
}

async fn a_request_carries_its_model_prompt_and_key(provider: Provider) {
    let provider = provider.with_key();
    let sent = provider.sent(&Request { max_output_tokens: Some(77), ..request() }).await;
    let (uri, header, key, limit) = match provider.model.api {
        Api::OpenaiChat => ("/v1/chat/completions", "authorization", "Bearer sk-private", "/max_tokens"),
        Api::OpenaiResponses => ("/v1/responses", "authorization", "Bearer sk-private", "/max_output_tokens"),
        Api::Anthropic => ("/v1/messages", "x-api-key", "sk-private", "/max_tokens"),
        Api::Gemini => (
            "/v1/models/m:streamGenerateContent?alt=sse",
            "x-goog-api-key",
            "sk-private",
            "/generationConfig/maxOutputTokens",
        ),
    };
    assert_eq!(sent.uri, uri);
    assert_eq!(sent.headers[header], key);
    assert_eq!(at(&sent, limit), &json!(77));
    assert_eq!([sent.model(), sent.system(), sent.last_text()], ["m", "Be brief.", "hi"]);
}

async fn parallel_calls_keep_their_dotted_names_there_and_back(provider: Provider) {
    let mut request = request();
    let answer = provider.step(&mut request, full_reply()).await;
    let calls: Vec<Value> = answer.calls.iter().map(|call| json!([call.name, call.arguments])).collect();
    assert_eq!(calls, [json!(["subagents.run", {"task": "say \"é\"\n"}]), json!(["read", {}])]);

    request.messages.push(user("and then?"));
    let sent = provider.sent(&request).await;
    assert_eq!(sent.tool_names(), ["subagents.run", "read"]);
    assert_eq!(sent.texts(), ["hi", "日本語", "subagents.run ran", "read ran", "and then?"]);
}

async fn odd_tools_and_empty_texts_are_made_acceptable(provider: Provider) {
    let long = "x".repeat(200);
    let tools = vec![
        tool("a.b", Value::Null),
        tool("a__b", json!({})),
        tool("9 lives!", json!({"type": "object"})),
        tool(&long, json!({})),
    ];
    let call = ToolCall { id: "not|portable".repeat(9), name: "gone.tool".into(), arguments: json!({}) };
    let exchanges = vec![Exchange { call, failed: true, ..Exchange::default() }; 2];
    let messages = vec![
        user(" "),
        Message::Assistant { text: String::new(), exchanges: Vec::new(), native: None },
        user("go"),
        Message::Assistant { text: String::new(), exchanges, native: None },
    ];
    let request = Request { tools, messages, ..Request::default() };
    let answer = provider.answer(&request, Script::tool("t9_lives_", json!({}))).await;
    assert_eq!(answer.calls[0].name, "9 lives!");
    let sent = provider.server.request(0).await;
    assert_eq!(sent.tool_names(), ["a.b", "t9_lives_", &long[..64]]);
    assert_eq!(sent.texts(), ["(empty)", "go", "(empty)", "(empty)"]);
}

async fn broken_arguments_are_kept_as_text_and_spoil_no_later_request(provider: Provider) {
    let mut request = request();
    let answer =
        provider.step(&mut request, Script::new().think("hm").call("read", json!("{\"task\": ")).finish()).await;
    assert_eq!(answer.calls[0].arguments, "{\"task\": ");
    assert_eq!(provider.sent(&request).await.last_text(), "read ran");
}

async fn pictures_of_the_user_and_of_tools_go_only_to_a_model_that_sees(mut provider: Provider) {
    let picture = |data: &str| vec![Image { id: "i".into(), media_type: "image/png".into(), data: data.into() }];
    let call = ToolCall { id: "a".into(), name: "read".into(), arguments: json!({}) };
    let exchanges = vec![
        Exchange { call: call.clone(), images: picture("VE9PTA=="), ..Exchange::default() },
        Exchange { call, result: "plain".into(), ..Exchange::default() },
    ];
    let messages = vec![
        Message::User { text: String::new(), images: picture("VVNFUg==") },
        Message::Assistant { text: String::new(), exchanges, native: None },
    ];
    let request = Request { messages, ..request() };
    for sees in [true, false] {
        provider.model.takes_images = sees;
        let body = provider.sent(&request).await.body.to_string();
        assert_eq!(
            [body.contains("VVNFUg=="), body.contains("VE9PTA=="), !body.contains("cannot see it")],
            [sees; 3],
            "{body}"
        );
    }
}

async fn a_schema_is_sent_in_a_form_that_the_provider_takes(provider: Provider) {
    let closed = |field: Value| json!({"type": "object", "properties": {"n": field}, "required": ["n"], "additionalProperties": false});
    let pointer = match provider.model.api {
        Api::OpenaiChat => "/response_format/json_schema/schema",
        Api::OpenaiResponses => "/text/format/schema",
        Api::Anthropic => "/output_config/format/schema",
        Api::Gemini => "/generationConfig/responseJsonSchema",
    };
    let plain = closed(json!({"type": "integer"}));
    let answer = provider
        .answer(&Request { schema: Some(plain.clone()), ..request() }, Script::reply("```json\n{\"n\": 2}\n```"))
        .await;
    assert_eq!(answer.json::<Value>().unwrap(), json!({"n": 2}));
    assert_eq!(at(&provider.server.request(0).await, pointer), &plain);

    for field in [
        json!({"type": "integer", "minimum": 0, "multipleOf": 2}),
        json!({"type": "object", "properties": {"maximum": {"type": "string", "maxLength": 9}}}),
        json!({"type": ["object", "null"], "properties": {"a": {"type": "string"}}}),
    ] {
        let sent = provider.sent(&Request { schema: Some(closed(field.clone())), ..request() }).await;
        assert_eq!(at(&sent, pointer)["properties"]["n"]["type"], field["type"]);
    }
}

async fn every_reasoning_level_becomes_one_that_the_provider_has(mut provider: Provider) {
    let at_level = |level| Request { reasoning: Some(level), ..request() };
    let (pointer, high) = match provider.model.api {
        Api::OpenaiChat => ("/reasoning_effort", "high"),
        Api::OpenaiResponses => ("/reasoning/effort", "high"),
        Api::Anthropic => ("/output_config/effort", "high"),
        Api::Gemini => ("/generationConfig/thinkingConfig/thinkingLevel", "HIGH"),
    };
    assert_eq!(provider.sent(&request()).await.body.pointer(pointer), None);
    for by_budget in [true, false] {
        provider.model.thinking_budget = by_budget;
        for level in Reasoning::ALL {
            provider.sent(&Request { max_output_tokens: Some(4096), ..at_level(*level) }).await;
        }
    }
    provider.model.reasoning = Some(vec![Reasoning::Low, Reasoning::High]);
    assert_eq!(at(&provider.sent(&at_level(Reasoning::Max)).await, pointer), high);

    provider.model.thinking_budget = true;
    let sent = provider.sent(&at_level(Reasoning::Low)).await;
    match provider.model.api {
        Api::Anthropic => assert_eq!(at(&sent, "/thinking"), &json!({"type": "enabled", "budget_tokens": 2048})),
        Api::Gemini => assert_eq!(at(&sent, "/generationConfig/thinkingConfig/thinkingBudget"), &json!(2048)),
        Api::OpenaiChat | Api::OpenaiResponses => assert_eq!(at(&sent, pointer), "low"),
    }
}

async fn caching_is_asked_for_only_with_a_key(provider: Provider) {
    let plain = provider.sent(&request()).await;
    assert!(!plain.body.to_string().contains("cache"), "{}", plain.body);
    let sent = provider.sent(&Request { cache_key: Some("chat-1".into()), ..request() }).await;
    match provider.model.api {
        Api::OpenaiResponses => assert_eq!(at(&sent, "/prompt_cache_key"), "chat-1"),
        Api::Anthropic => {
            assert_eq!(at(&sent, "/cache_control/type"), "ephemeral");
            assert_eq!(at(&sent, "/system/0/cache_control/type"), "ephemeral");
        }
        // Gemini caches unasked, and a compatible server may refuse a field that it does not know.
        Api::OpenaiChat | Api::Gemini => assert_eq!(sent.body, plain.body),
    }
}

async fn cached_and_reasoning_tokens_are_parts_of_the_totals_and_of_the_cost(mut provider: Provider) {
    let scripted =
        provider.answer(&request(), Script::new().think("hm").say("ok").finish().usage(5000, 70)).await.usage;
    assert_eq!((scripted.input_tokens, scripted.output_tokens), (5000, 70));

    let usual = Usage {
        input_tokens: 1000,
        output_tokens: 50,
        cache_read_tokens: 600,
        cache_write_tokens: 0,
        reasoning_tokens: 20,
    };
    let (ending, expected, millionths) = match provider.model.api {
        Api::OpenaiChat => {
            let usage = json!({
                "prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 600},
                "completion_tokens": 50, "completion_tokens_details": {"reasoning_tokens": 20},
            });
            (json!({"choices": [{"finish_reason": "stop"}], "usage": usage}), usual, 1600.0)
        }
        Api::OpenaiResponses => {
            let usage = json!({
                "input_tokens": 1000, "input_tokens_details": {"cached_tokens": 600},
                "output_tokens": 50, "output_tokens_details": {"reasoning_tokens": 20},
            });
            (json!({"type": "response.completed", "response": {"usage": usage}}), usual, 1600.0)
        }
        Api::Anthropic => {
            let usage = json!({"input_tokens": 300, "cache_read_input_tokens": 600, "cache_creation_input_tokens": 100, "output_tokens": 50});
            let ending = json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage});
            (ending, Usage { cache_write_tokens: 100, reasoning_tokens: 0, ..usual }, 1700.0)
        }
        Api::Gemini => {
            let usage = json!({"promptTokenCount": 1000, "cachedContentTokenCount": 600, "candidatesTokenCount": 30, "thoughtsTokenCount": 20});
            (json!({"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage}), usual, 1600.0)
        }
    };
    let usage = provider.answer(&request(), events(steps(2), &[ending])).await.usage;
    assert_eq!(usage, expected);
    provider.model.prices = Some(Prices { input: 2.0, output: 10.0, cache_read: 0.5, cache_write: 3.0 });
    assert_eq!(provider.model.cost(usage), Some(millionths / 1e6));
}

async fn signatures_and_opaque_blocks_are_replayed_unchanged(provider: Provider) {
    let mut request = Request { cache_key: Some("chat-1".into()), ..request() };
    let first = provider.step(&mut request, full_reply()).await;
    let second = provider.step(&mut request, Script::new().think("so").say("Done.").finish()).await;
    request.messages.push(user("again"));
    let body = provider.sent(&request).await.body.to_string();
    let opaque: &[&str] = match provider.model.api {
        Api::OpenaiChat => &["reasoning_details", "signature"],
        Api::OpenaiResponses => &["encrypted_content", "phase"],
        Api::Anthropic => &["signature", "redacted_thinking"],
        Api::Gemini => &["thoughtSignature"],
    };
    for answer in [first, second] {
        let blocks: Vec<String> = answer.native.unwrap().blocks.iter().map(Value::to_string).collect();
        let blocks = blocks.join(",");
        assert!(opaque.iter().all(|field| blocks.contains(field)), "{blocks}");
        assert!(body.contains(&blocks), "{blocks} is not in {body}");
    }
}

async fn every_format_and_model_accepts_the_history_that_this_one_wrote(mut provider: Provider) {
    let author = provider.model.clone();
    let mut written = request();
    provider.step(&mut written, full_reply()).await;
    for api in Api::ALL {
        let mut request = written.clone();
        provider.model = Model { api: *api, id: "other".into(), ..author.clone() };
        provider.step(&mut request, full_reply()).await;
        provider.model = author.clone();
        let texts = provider.sent(&request).await.texts();
        assert_eq!(texts[1..], ["日本語", "subagents.run ran", "read ran"].repeat(2)[..], "by way of {api}");
    }
}

async fn a_stream_split_at_every_byte_gives_the_same_answer(provider: Provider) {
    let whole = provider.answer(&request(), full_reply()).await;
    assert_eq!((whole.thinking.as_str(), whole.text.as_str(), whole.calls.len()), ("考える", "日本語", 2));
    assert_eq!(provider.answer(&request(), full_reply().bytewise()).await, whole);
}

async fn comments_and_unknown_events_are_passed_over(provider: Provider) {
    let noise = ": still here\r\n\r\nevent: novelty\r\ndata: {\"type\": \"novelty\"}\r\n\r\n";
    let answer = provider.answer(&request(), Script::new().raw(noise).say("a").raw(noise).say("b").finish()).await;
    assert_eq!(answer.text, "ab");
}

async fn a_stream_cut_short_at_any_step_is_no_success_and_has_no_calls(provider: Provider) {
    for count in 0..=4 {
        for tail in ["", "data: {\"half", "data: [DONE]\n\n"] {
            let (result, answer) = provider.attempt(&request(), steps(count).raw(tail)).await;
            assert!(matches!(result, Err(LlmError::CutShort)), "{count} steps and {tail:?}: {result:?}");
            assert_eq!((answer.calls, answer.native, answer.stop), (Vec::new(), None, None));
            assert_eq!(answer.text, if count >= 2 { "日本語" } else { "" });
        }
    }
}

async fn calls_of_an_answer_that_hit_the_token_limit_are_dropped(provider: Provider) {
    let ending = match provider.model.api {
        Api::OpenaiChat => json!({"choices": [{"finish_reason": "length"}]}),
        Api::OpenaiResponses => {
            json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": "max_output_tokens"}}})
        }
        Api::Anthropic => json!({"type": "message_delta", "delta": {"stop_reason": "max_tokens"}}),
        Api::Gemini => json!({"candidates": [{"finishReason": "MAX_TOKENS"}]}),
    };
    let answer = provider.answer(&request(), events(steps(4), &[ending])).await;
    assert_eq!((answer.calls, answer.native, answer.stop), (Vec::new(), None, Some(Stop::Length)));
}

async fn an_error_after_the_200_fails_and_keeps_what_came(provider: Provider) {
    let (result, answer) = provider.attempt(&request(), steps(4).fail("overloaded")).await;
    let error = result.unwrap_err();
    assert!(matches!(&error, LlmError::Provider(message) if message == "overloaded"), "{error:?}");
    assert!(error.retry_delay(0).is_some());
    assert_eq!((answer.text.as_str(), answer.calls.len()), ("日本語", 0));
}

async fn a_page_of_html_is_an_error(provider: Provider) {
    let error = provider.error(Script::new().raw("<html>\n")).await;
    assert!(matches!(error, LlmError::Malformed(_)), "{error:?}");
}

async fn a_stalled_stream_times_out(mut provider: Provider) {
    provider.model.stall = Duration::from_millis(200);
    let (_held, gate) = oneshot::channel();
    let error = provider.error(Script::new().say("half").wait(gate).finish()).await;
    assert!(matches!(error, LlmError::Stalled(_)), "{error:?}");
}

async fn an_endless_answer_is_cut_off(provider: Provider) {
    let flood = (0..40).fold(Script::new(), |script, _| script.say(&"x".repeat(64 << 10)));
    let error = provider.error(flood).await;
    assert!(matches!(error, LlmError::TooLong), "{error:?}");
}

async fn an_overflow_is_recognised_and_not_tried_again(provider: Provider) {
    let late = Script::new().fail("Your input exceeds the context window of this model.");
    for script in [Script::overflow(), Script::status(413, "too large"), late] {
        let error = provider.error(script).await;
        assert!(matches!(error, LlmError::Overflow(_)), "{error:?}");
        assert_eq!(error.retry_delay(0), None);
    }
}

async fn a_retry_waits_as_long_as_the_server_asks(provider: Provider) {
    for (script, millis) in [
        (Script::status(429, "slow down").header("retry-after", "7"), Some(7000)),
        (Script::status(529, "overloaded"), Some(1)),
        (Script::status(500, "broken").header("x-should-retry", "false"), None),
        (Script::status(400, "wrong"), None),
    ] {
        let error = provider.error(script).await;
        assert_eq!(error.retry_delay(0), millis.map(Duration::from_millis), "{error:?}");
    }
}

async fn a_quoted_key_is_kept_out_of_errors(provider: Provider) {
    let provider = provider.with_key();
    let refused = provider.error(Script::status(401, "Bad key sk-private")).await;
    assert_eq!(refused.to_string(), "The provider answered 401: Bad key [key] (check the key under [auth])");
    let late = provider.error(Script::new().fail("Bad key sk-private")).await;
    assert_eq!(late.to_string(), "The provider failed in mid-answer: Bad key [key]");
}

async fn an_unreachable_server_is_named(mut provider: Provider) {
    let closed = ClosedPort::new();
    provider.model.base_url = closed.url().parse().unwrap();
    let error = provider.error(Script::new()).await;
    assert!(error.to_string().contains("Cannot reach the model at http://127.0.0.1:"), "{error}");
}

async fn the_providers_models_are_listed(provider: Provider) {
    assert_eq!(provider.client.list_models(&provider.model).await.unwrap(), ["small", "big"]);
}

/// A place in the request that follows [`full_reply`], what to put there or `None` to remove it, and the complaint.
fn spoilers(api: Api) -> Vec<(&'static str, Option<Value>, &'static str)> {
    let text = |text: &str| Some(json!(text));
    match api {
        Api::OpenaiChat => vec![
            ("/model", None, "model"),
            ("/messages/4", None, "no result"),
            ("/messages/2", None, "no call"),
            ("/tools/0/function/name", text("a.b"), "tool name"),
            ("/tools/0/function/parameters/properties", None, "missing properties"),
            ("/messages/2/tool_calls/0/id", text(&"a".repeat(41)), "call id"),
            ("/messages/2/reasoning_details/0/text", text("other"), "signature"),
            ("/messages/2/reasoning_content", None, "passed back"),
        ],
        Api::OpenaiResponses => vec![
            ("/input/6", None, "no result"),
            ("/input/4", None, "no call"),
            ("/input/2", None, "required following item"),
            ("/input/1", None, "required 'reasoning' item"),
            ("/input/1/encrypted_content", text("other"), "verified"),
            ("/input/1/encrypted_content", None, "not persisted"),
            ("/input/3/call_id", text("a|b"), "call id"),
            ("/tools/0/name", text("a.b"), "tool name"),
            ("/tools/0/parameters", Some(json!({})), "schema"),
        ],
        Api::Anthropic => vec![
            ("/max_tokens", None, "max_tokens"),
            ("/messages/2/content/1", None, "no result"),
            ("/messages/2", None, "no result"),
            ("/messages/1/content/4", None, "no call"),
            ("/messages/1/content/2/text", text(""), "non-empty"),
            ("/messages/1/content/0/thinking", text("other"), "invalid signature"),
            ("/messages/1/content/0/signature", None, "invalid signature"),
            ("/messages/1/content/1/data", text("other"), "invalid signature"),
            ("/model", text("other"), "invalid signature"),
            ("/system/0/text", text("other"), "different conversation"),
            ("/messages/0/content/0/text", text("other"), "different conversation"),
            ("/tools/1", None, "different conversation"),
            ("/tools/0/name", text("a.b"), "tool name"),
            ("/tools/0/name", text("read"), "unique"),
            ("/tools/0/input_schema", Some(json!({})), "schema"),
        ],
        Api::Gemini => vec![
            ("/contents/2/parts/1", None, "no result"),
            ("/contents/1", None, "no call"),
            ("/contents/1/parts/2/thoughtSignature", None, "missing a thought_signature"),
            ("/contents/1/parts/2/thoughtSignature", text("other"), "corrupted"),
            ("/contents/0/parts/0/text", text(""), "non-empty"),
            ("/tools/0/functionDeclarations/0/name", text("9 lives"), "tool name"),
            ("/tools/0/functionDeclarations/0/parametersJsonSchema", Some(json!({})), "schema"),
        ],
    }
}

fn spoil(mut body: Value, pointer: &str, value: Option<Value>) -> Value {
    let (parent, last) = pointer.rsplit_once('/').unwrap();
    match (body.pointer_mut(parent).unwrap(), value) {
        (Value::Array(items), None) => _ = items.remove(last.parse().unwrap()),
        (fields, None) => _ = fields.as_object_mut().unwrap().remove(last).unwrap(),
        (fields, Some(value)) => fields[last] = value,
    }
    body
}

async fn the_scripted_server_rejects_a_spoilt_request_and_keeps_its_script(provider: Provider) {
    let mut request = request();
    provider.step(&mut request, full_reply()).await;
    let sound = provider.sent(&request).await;
    let http = reqwest::Client::builder().tls_certs_only([]).build().unwrap();
    let url = provider.model.base_url.join(&sound.uri).unwrap();
    provider.server.push(Script::reply("kept"));

    let spoilers = spoilers(provider.model.api);
    let count = spoilers.len();
    for (pointer, value, complaint) in spoilers {
        let body = spoil(sound.body.clone(), pointer, value);
        let response =
            http.post(url.clone()).header("anthropic-version", "2026-10-21").json(&body).send().await.unwrap();
        assert_eq!(response.status().as_u16(), 400, "{pointer}");
        let refusal: Value = response.json().await.unwrap();
        assert!(refusal["error"]["message"].as_str().unwrap().contains(complaint), "{pointer}: {refusal}");
    }
    assert_eq!(provider.server.rejections().len(), count);
    if provider.model.api == Api::Anthropic {
        let without_version = http.post(url).json(&sound.body).send().await.unwrap();
        assert_eq!(without_version.status().as_u16(), 400);
    }
    assert_eq!(provider.client.complete(&provider.model, &request).await.unwrap().text, "kept");
}
