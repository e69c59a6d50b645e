//! Requests that one provider or model would refuse, and replies in rare shapes.

use super::*;

pub(super) async fn the_providers_list_wins_over_the_catalogue_but_not_over_the_user(provider: Provider) {
    let mut model = Model { id: "big".into(), context_window: Some(9), ..provider.model };
    assert_eq!(provider.client.as_listed(model.clone()).await.context_window, Some(50_000));
    model.configured.context_window = true;
    assert_eq!(provider.client.as_listed(model).await.context_window, Some(9));
}

pub(super) async fn an_odd_parameter_and_a_failed_call_with_a_picture_are_made_acceptable(provider: Provider) {
    let parameters = json!({"properties": {"$filter": {}, "_filter": {}}, "required": ["$filter"]});
    let call = ToolCall { id: "a".into(), name: "find".into(), arguments: json!({}) };
    let images = vec![Image { id: "i".into(), media_type: "image/png".into(), data: "AAAA".into() }];
    let exchanges = vec![Exchange { call, result: "No page".into(), failed: true, images }];
    let mut request = Request::single("", "Find it");
    request.tools.push(ToolSpec { name: "find".into(), parameters, ..ToolSpec::default() });
    request.messages.push(Message::Assistant { text: String::new(), exchanges, native: None });

    let answer = provider.answer(&request, Script::tool("find", json!({"_filter_": 1, "_filter": 2}))).await;
    assert_eq!(answer.calls[0].arguments, json!({"$filter": 1, "_filter": 2}));
    let sent = provider.server.requests()[0].body.to_string();
    assert!(sent.contains("AAAA") && !sent.contains("$filter"), "{sent}");
}

pub(super) async fn a_refused_signature_is_dropped_for_one_more_try(provider: Provider) {
    let mut request = Request { reasoning: Some(Reasoning::High), ..Request::single("", "One") };
    let first = provider.answer(&request, Script::new().think("hm").say("A").finish()).await;
    request.messages.push(Message::Assistant { text: first.text, exchanges: Vec::new(), native: first.native });
    request.messages.push(Message::User { text: "Two".into(), images: Vec::new() });

    provider.server.push_all([Script::status(400, "invalid signature in a thinking block"), Script::reply("B")]);
    let second = provider.client.complete(&provider.model, &request).await.unwrap();
    assert!(second.text == "B" && second.voids_signatures && second.warnings.len() == 1, "{second:?}");

    provider.server.push_all([Script::status(400, "first"), Script::status(400, "second")]);
    let error = provider.client.complete(&provider.model, &request).await.unwrap_err();
    assert_eq!(error.to_string(), "The provider answered 400: first");
}

pub(super) async fn a_model_that_refuses_pictures_with_any_status_answers_without_them(provider: Provider) {
    let images = vec![Image { id: "i".into(), media_type: "image/png".into(), data: "AAAA".into() }];
    let request = Request { messages: vec![Message::User { text: "See".into(), images }], ..Request::default() };
    for (status, words) in
        [(500, "image input is not supported"), (404, "No endpoints support image input"), (400, "no")]
    {
        provider.server.push_all([Script::status(status, words), Script::reply("A")]);
        let answer = provider.client.complete(&provider.model, &request).await.unwrap();
        assert!(answer.warnings[0].contains("without the pictures"), "{answer:?}");
        assert!(!provider.server.requests().pop().unwrap().body.to_string().contains("AAAA"));
    }
}

pub(super) async fn a_part_of_an_unknown_kind_gives_a_warning(provider: Provider) {
    let novel = match provider.model.api {
        Api::OpenaiChat => json!({"choices": [{"delta": {"content": [{"type": "song"}]}}]}),
        Api::OpenaiResponses => json!({"type": "response.output_item.done", "item": {"type": "song"}}),
        Api::Anthropic => json!({"type": "content_block_start", "index": 9, "content_block": {"type": "song"}}),
        Api::Gemini => json!({"candidates": [{"content": {"parts": [{"song": {}}]}}]}),
    };
    let answer = provider.answer(&request(), events(Script::new().say("a"), &[novel]).finish()).await;
    assert!(answer.text == "a" && answer.warnings.concat().contains("song"), "{answer:?}");
}

#[tokio::test]
async fn a_call_that_gemini_could_not_form_is_no_finished_reply() {
    let provider = Provider::start(Api::Gemini).await;
    let ending = json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]});
    let answer = provider.answer(&request(), events(Script::new(), &[ending])).await;
    assert_eq!(answer.stop, Some(Stop::Other("MALFORMED_FUNCTION_CALL".to_owned())));
}

#[tokio::test]
async fn content_that_comes_as_a_list_is_kept() {
    let provider = Provider::start(Api::OpenaiChat).await;
    let list = json!({"choices": [{"delta": {"content": [{"type": "text", "text": "Do not "}]}}]});
    let answer = provider.answer(&request(), events(Script::new(), &[list]).say("merge it.").finish()).await;
    assert_eq!(answer.text, "Do not merge it.");
}

#[tokio::test]
async fn a_parameter_that_is_refused_by_name_is_not_sent_again() {
    let provider = Provider::start(Api::OpenaiResponses).await;
    let request = Request { reasoning: Some(Reasoning::High), ..Request::single("", "One") };
    provider.server.push(Script::status(400, "Your organization must be verified for 'reasoning.summary'."));
    provider.server.always(|_| Script::reply("A"));
    for warnings in [1, 0] {
        assert_eq!(provider.client.complete(&provider.model, &request).await.unwrap().warnings.len(), warnings);
    }
    assert_eq!(provider.server.requests()[2].body["reasoning"], json!({"effort": "high"}));
}
