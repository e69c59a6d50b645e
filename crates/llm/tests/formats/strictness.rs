//! The scripted servers themselves must reject what the real ones do.

use super::*;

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

pub(super) async fn the_scripted_server_rejects_a_spoilt_request_and_keeps_its_script(provider: Provider) {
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
