use axum::http::HeaderMap;
use serde_json::Value;

use super::wire::{self, Wire};

/// A request as it came. Its methods read it the same in every format.
#[derive(Clone, Debug)]
pub struct Recorded {
    pub uri: String,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Recorded {
    pub fn model(&self) -> String {
        self.wire().model(self)
    }

    pub fn system(&self) -> String {
        self.wire().system(&self.body)
    }

    /// Returns the names of the tools on offer, with their dots restored.
    pub fn tool_names(&self) -> Vec<String> {
        self.wire().tool_names(&self.body).into_iter().map(|name| name.replace("__", ".")).collect()
    }

    /// Returns the text of each user message, reply and tool result, in order. A reply that only calls tools has none.
    pub fn texts(&self) -> Vec<String> {
        self.wire().texts(&self.body).into_iter().filter(|text| !text.is_empty()).collect()
    }

    pub fn last_text(&self) -> String {
        self.texts().pop().unwrap_or_default()
    }

    pub(super) fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    fn wire(&self) -> &'static dyn Wire {
        wire::of_path(self.uri.split('?').next().unwrap_or_default()).expect("only calls of a model are recorded")
    }
}
