//! What a provider says of its own models, which is newer than anything that Perch was built with.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use perch_config::{Model, Prices};
use serde_json::Value;
use tokio::time::{Instant, timeout};

use crate::{Client, LlmError};

const DEADLINE: Duration = Duration::from_secs(3);
/// A local server may be started again with another context.
const KEPT: Duration = Duration::from_secs(10 * 60);
/// Where Anthropic, Gemini, OpenRouter, vLLM, Groq, Mistral and llama.cpp put a model's window.
const WINDOW_AT: [&str; 7] = [
    "/max_input_tokens",
    "/inputTokenLimit",
    "/context_length",
    "/max_model_len",
    "/context_window",
    "/max_context_length",
    "/meta/n_ctx",
];

/// Each provider's list, by its address.
#[derive(Clone, Default)]
pub(crate) struct Lists(Arc<Mutex<HashMap<String, List>>>);

struct List {
    fetched_at: Instant,
    by_id: HashMap<String, Listed>,
}

struct Listed {
    context_window: Option<u64>,
    prices: Option<Prices>,
    takes_images: Option<bool>,
}

impl Client {
    /// Lists the ids of the models that the provider of `model` offers.
    pub async fn list_models(&self, model: &Model) -> Result<Vec<String>, LlmError> {
        Ok(self.fetch_list(model).await?.iter().filter_map(id_of).collect())
    }

    /// Brings a model into line with its provider's list. Many providers have none, which is no failure.
    pub async fn as_listed(&self, model: Model) -> Model {
        let address = model.base_url.to_string();
        let is_fresh = self.lists.0.lock().get(&address).is_some_and(|list| list.fetched_at.elapsed() < KEPT);
        if !is_fresh {
            let items = timeout(DEADLINE, self.fetch_list(&model)).await.ok().and_then(Result::ok).unwrap_or_default();
            let by_id = items.iter().filter_map(|item| Some((id_of(item)?, Listed::of(item)))).collect();
            self.lists.0.lock().insert(address, List { fetched_at: Instant::now(), by_id });
        }
        self.as_last_listed(model)
    }

    /// Does the same by the list that was last fetched, if any.
    pub fn as_last_listed(&self, mut model: Model) -> Model {
        let lists = self.lists.0.lock();
        let Some(listed) = lists.get(model.base_url.as_str()).and_then(|list| list.by_id.get(&model.id)) else {
            return model;
        };
        if !model.configured.context_window {
            model.context_window = listed.context_window.or(model.context_window);
        }
        if !model.configured.prices {
            model.prices = listed.prices.or(model.prices);
        }
        if !model.configured.images {
            model.takes_images = listed.takes_images.unwrap_or(model.takes_images);
        }
        model
    }
}

impl Listed {
    fn of(item: &Value) -> Self {
        // OpenRouter gives dollars per token as text, and -1 where that depends on the route.
        let price = |name: &str| {
            let per_token: f64 = item["pricing"][name].as_str()?.parse().ok()?;
            (per_token >= 0.0 && per_token.is_finite()).then_some(per_token * 1e6)
        };
        let prices = price("prompt").zip(price("completion")).map(|(input, output)| Prices {
            input,
            output,
            cache_read: price("input_cache_read").unwrap_or(input),
            cache_write: price("input_cache_write").unwrap_or(input),
        });
        let inputs = item["architecture"]["input_modalities"].as_array();
        Self {
            context_window: WINDOW_AT.iter().find_map(|at| item.pointer(at)?.as_u64().filter(|window| *window > 0)),
            prices,
            takes_images: inputs.map(|kinds| kinds.iter().any(|kind| kind == "image")),
        }
    }
}

fn id_of(item: &Value) -> Option<String> {
    Some(item["id"].as_str().or(item["name"].as_str())?.trim_start_matches("models/").to_owned())
}
