//! Each hosted provider whose key is set, with each of its built-in aliases. This costs a few cents.

use perch_config::{Config, Model, Places};
use perch_llm::{Answer, Client, Exchange, Message, Request, Stop};
use perch_protocol::ToolSpec;
use serde_json::json;

/// This allows no second try, so that a refused parameter or signature fails the test.
async fn ask(client: &Client, model: &Model, request: &Request) -> Result<Answer, String> {
    let mut answer = Answer::default();
    client.stream(model, request, &mut answer, |_| {}).await.map_err(|error| error.to_string())?;
    let is_sound = answer.stop == Some(Stop::Finished) && answer.warnings.is_empty() && answer.usage.input_tokens > 0;
    if is_sound { Ok(answer) } else { Err(format!("an odd answer: {answer:?}")) }
}

/// Has the model call a tool, use its result, and take a second message.
async fn converse(model: &Model) -> Result<(), String> {
    let client = Client::default();
    let parameters = json!({"properties": {"$city": {"type": "string"}}, "required": ["$city"]});
    let tool =
        ToolSpec { name: "city.code".into(), description: "Gives a city's code.".into(), parameters, parallel: false };
    let mut request = Request::single("Be brief.", "Use the tool to find the code of Paris, and tell me.");
    request.tools.push(tool);
    request.cache_key = Some("hosted".into());

    let first = ask(&client, model, &request).await?;
    if first.calls.first().is_none_or(|call| call.arguments["$city"].is_null()) {
        return Err(format!("no call with its argument: {first:?}"));
    }
    let exchanges = first.calls.into_iter().map(|call| Exchange { call, result: "4711".into(), ..Exchange::default() });
    request.messages.push(Message::Assistant {
        text: first.text,
        exchanges: exchanges.collect(),
        native: first.native,
    });
    let second = ask(&client, model, &request).await?;
    request.messages.push(Message::Assistant { text: second.text, exchanges: Vec::new(), native: second.native });
    request.messages.push(Message::User { text: "Say that code again, in digits.".into(), images: Vec::new() });
    let third = ask(&client, model, &request).await?;
    if third.text.contains("4711") { Ok(()) } else { Err(format!("the result was lost: {third:?}")) }
}

#[tokio::test]
#[ignore = "needs a provider's key: make test-live HOSTED=1"]
async fn each_alias_calls_a_tool_and_takes_its_own_history_back() {
    let home = tempfile::tempdir().unwrap();
    let config = Config::load(&Places::under(home.path())).unwrap();
    let models: Vec<Model> = config.model_names().iter().map(|name| config.model(name).unwrap()).collect();
    assert!(!models.is_empty(), "set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY");
    let results = futures::future::join_all(models.iter().map(converse)).await;
    for (model, result) in models.iter().zip(&results) {
        println!("{} ({}): {}", model.name, model.id, result.as_ref().err().map_or("ok", String::as_str));
    }
    assert!(results.iter().all(Result::is_ok));
}
