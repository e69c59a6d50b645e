//! Requests about models.

use perch_config::Model;
use perch_llm::Request;
use perch_lua::request::Completion;
use perch_protocol::{Problem, ProblemCode, Reasoning};
use serde_json::{Value, json};

use super::{Reply, Scope};

pub(super) fn list(scope: &Scope<'_>) -> Value {
    let config = &scope.context.config;
    let names = config.model_names();
    let models: Vec<Value> = names.iter().filter_map(|name| config.model(name).ok()).map(describe).collect();
    let providers: Vec<&String> = config.providers.keys().collect();
    json!({"models": models, "providers": providers})
}

pub(super) async fn check(scope: &Scope<'_>, name: Option<&str>, level: Option<Reasoning>) -> Reply {
    choose(scope, name, level).await.map(describe)
}

/// Calls a model once, outside the chat's history. What that costs is added to the chat.
pub(super) async fn complete(scope: &Scope<'_>, completion: Completion) -> Reply {
    let Completion { prompt, system, model, reasoning, schema } = completion;
    let model = choose(scope, model.as_deref(), reasoning).await?;
    let request = Request { reasoning, schema, ..Request::single(system.unwrap_or_default(), prompt) };
    let answer = scope.services.llm.complete(&model, &request).await;
    let answer = answer.map_err(|error| ProblemCode::Unavailable.because(error))?;
    if scope.has_chat() {
        scope.services.agent.spend(scope.header(), &model, answer.usage).await?;
    }
    Ok(json!({"text": answer.text, "value": answer.json::<Value>().ok()}))
}

/// Gives the named model or else the chat's, provided that it has the level of reasoning.
pub(super) async fn choose(scope: &Scope<'_>, name: Option<&str>, level: Option<Reasoning>) -> Result<Model, Problem> {
    let model = match name.filter(|name| !name.is_empty()) {
        Some(name) => scope.context.config.model(name)?,
        None if scope.has_chat() => scope.current_context().await?.models()?.0,
        None => scope.context.models()?.0,
    };
    if let Some(level) = level {
        model.check_level(level)?;
    }
    Ok(model)
}

fn describe(model: Model) -> Value {
    json!({"name": model.name, "id": model.id, "levels": model.levels(), "context_window": model.context_window})
}
