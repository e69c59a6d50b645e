//! What is sent, and what a whole answer gives.

use super::*;

pub(super) async fn text_and_thinking_arrive_piece_by_piece(provider: Provider) {
    provider.server.push(Script::new().think("h").think("m").say("one").say(" two").finish());
    let (mut answer, mut seen) = (Answer::default(), Vec::new());
    let progress = |so_far: &Answer| seen.push(format!("{}|{}", so_far.thinking, so_far.text));
    provider.client.stream(&provider.model, &request(), &mut answer, progress).await.unwrap();
    seen.dedup();
    seen.retain(|state| state != "|");
    assert_eq!(seen, ["h|", "hm|", "hm|one", "hm|one two"]);
    assert_eq!((answer.usage.input_tokens, answer.usage.output_tokens, answer.stop), (100, 10, Some(Stop::Finished)));
}

pub(super) async fn a_request_carries_its_model_prompt_and_key(provider: Provider) {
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

pub(super) async fn parallel_calls_keep_their_dotted_names_there_and_back(provider: Provider) {
    let mut request = request();
    let answer = provider.step(&mut request, full_reply()).await;
    let calls: Vec<Value> = answer.calls.iter().map(|call| json!([call.name, call.arguments])).collect();
    assert_eq!(calls, [json!(["subagents.run", {"task": "say \"é\"\n"}]), json!(["read", {}])]);

    request.messages.push(user("and then?"));
    let sent = provider.sent(&request).await;
    assert_eq!(sent.tool_names(), ["subagents.run", "read"]);
    assert_eq!(sent.texts(), ["hi", "日本語", "subagents.run ran", "read ran", "and then?"]);
}

pub(super) async fn odd_tools_and_empty_texts_are_made_acceptable(provider: Provider) {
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

pub(super) async fn broken_arguments_are_kept_as_text_and_spoil_no_later_request(provider: Provider) {
    let mut request = request();
    let answer =
        provider.step(&mut request, Script::new().think("hm").call("read", json!("{\"task\": ")).finish()).await;
    assert_eq!(answer.calls[0].arguments, "{\"task\": ");
    assert_eq!(provider.sent(&request).await.last_text(), "read ran");
}

pub(super) async fn pictures_of_the_user_and_of_tools_go_only_to_a_model_that_sees(mut provider: Provider) {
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

pub(super) async fn a_schema_is_sent_in_a_form_that_the_provider_takes(provider: Provider) {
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

pub(super) async fn every_reasoning_level_becomes_one_that_the_provider_has(mut provider: Provider) {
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

pub(super) async fn caching_is_asked_for_only_with_a_key(provider: Provider) {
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

pub(super) async fn cached_and_reasoning_tokens_are_parts_of_the_totals_and_of_the_cost(mut provider: Provider) {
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

pub(super) async fn signatures_and_opaque_blocks_are_replayed_unchanged(provider: Provider) {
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

pub(super) async fn every_format_and_model_accepts_the_history_that_this_one_wrote(mut provider: Provider) {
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
