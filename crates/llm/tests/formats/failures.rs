//! Streams that are split or cut, and providers that refuse.

use super::*;

pub(super) async fn a_stream_split_at_every_byte_gives_the_same_answer(provider: Provider) {
    let whole = provider.answer(&request(), full_reply()).await;
    assert_eq!((whole.thinking.as_str(), whole.text.as_str(), whole.calls.len()), ("考える", "日本語", 2));
    assert_eq!(provider.answer(&request(), full_reply().bytewise()).await, whole);
}

pub(super) async fn comments_and_unknown_events_are_passed_over(provider: Provider) {
    let noise = ": still here\r\n\r\nevent: novelty\r\ndata: {\"type\": \"novelty\"}\r\n\r\n";
    let answer = provider.answer(&request(), Script::new().raw(noise).say("a").raw(noise).say("b").finish()).await;
    assert_eq!(answer.text, "ab");
}

pub(super) async fn a_stream_cut_short_at_any_step_is_no_success_and_has_no_calls(provider: Provider) {
    for count in 0..=4 {
        for tail in ["", "data: {\"half", "data: [DONE]\n\n"] {
            let (result, answer) = provider.attempt(&request(), steps(count).raw(tail)).await;
            assert!(matches!(result, Err(LlmError::CutShort)), "{count} steps and {tail:?}: {result:?}");
            assert_eq!((answer.calls, answer.native, answer.stop), (Vec::new(), None, None));
            assert_eq!(answer.text, if count >= 2 { "日本語" } else { "" });
        }
    }
}

pub(super) async fn calls_of_an_answer_that_hit_the_token_limit_are_dropped(provider: Provider) {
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

pub(super) async fn an_error_after_the_200_fails_and_keeps_what_came(provider: Provider) {
    let (result, answer) = provider.attempt(&request(), steps(4).fail("overloaded")).await;
    let error = result.unwrap_err();
    assert!(matches!(&error, LlmError::Provider(message) if message == "overloaded"), "{error:?}");
    assert!(error.retry_delay(0).is_some());
    assert_eq!((answer.text.as_str(), answer.calls.len()), ("日本語", 0));
}

pub(super) async fn a_page_of_html_is_an_error(provider: Provider) {
    let error = provider.error(Script::new().raw("<html>\n")).await;
    assert!(matches!(error, LlmError::Malformed(_)), "{error:?}");
}

pub(super) async fn a_stalled_stream_times_out(mut provider: Provider) {
    provider.model.stall = Duration::from_millis(200);
    let (_held, gate) = oneshot::channel();
    let error = provider.error(Script::new().say("half").wait(gate).finish()).await;
    assert!(matches!(error, LlmError::Stalled(_)), "{error:?}");
}

pub(super) async fn an_endless_answer_is_cut_off(provider: Provider) {
    let flood = (0..40).fold(Script::new(), |script, _| script.say(&"x".repeat(64 << 10)));
    let calls = (0..129).fold(Script::new(), |script, _| script.call("read", json!({}))).finish();
    for script in [flood, calls] {
        let error = provider.error(script).await;
        assert!(matches!(error, LlmError::TooLong), "{error:?}");
    }
}

pub(super) async fn an_overflow_is_recognised_and_not_tried_again(provider: Provider) {
    let late = Script::new().fail("Your input exceeds the context window of this model.");
    for script in [Script::overflow(), Script::status(413, "too large"), late] {
        let error = provider.error(script).await;
        assert!(matches!(error, LlmError::Overflow(_)), "{error:?}");
        assert_eq!(error.retry_delay(0), None);
    }
}

pub(super) async fn a_retry_waits_as_long_as_the_server_asks(provider: Provider) {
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

pub(super) async fn a_quoted_key_is_kept_out_of_errors(provider: Provider) {
    let provider = provider.with_key();
    let refused = provider.error(Script::status(401, "Bad key sk-private")).await;
    assert_eq!(
        refused.to_string(),
        "The provider answered 401: Bad key [key] (check the key, in Settings › Models or under [auth])"
    );
    let late = provider.error(Script::new().fail("Bad key sk-private")).await;
    assert_eq!(late.to_string(), "The provider failed in mid-answer: Bad key [key]");
}

pub(super) async fn an_unreachable_server_is_named(mut provider: Provider) {
    let closed = ClosedPort::new();
    provider.model.base_url = closed.url().parse().unwrap();
    let error = provider.error(Script::new()).await;
    assert!(error.to_string().contains("Cannot reach the model at http://127.0.0.1:"), "{error}");
}

pub(super) async fn the_providers_models_are_listed(provider: Provider) {
    assert_eq!(provider.client.list_models(&provider.model).await.unwrap(), ["small", "big"]);
}
