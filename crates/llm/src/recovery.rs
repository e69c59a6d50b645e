//! Tries a refused request once more, without what it can do without.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use perch_config::Model;
use serde_json::Value;

use crate::client::format_of;
use crate::options::Options;
use crate::wire::issuer;
use crate::{Answer, Client, LlmError, Message, Request};

/// A reply with one of these keys, at any depth, holds reasoning that only its maker can check.
const SIGNED: [&str; 5] = ["signature", "thoughtSignature", "encrypted_content", "reasoning_content", "extra_content"];
/// Without this no tokens are counted, so it goes only if the provider names it.
const COUNTING: &str = "/stream_options";

/// The parameters that each model has refused by name. They are not sent to it again.
#[derive(Clone, Default)]
pub(crate) struct Refused(Arc<Mutex<HashMap<String, Vec<&'static str>>>>);

impl Refused {
    pub fn take_out_of(&self, parameters: &mut Value, model: &Model) {
        take_out(parameters, self.0.lock().get(&issuer(model)).map(Vec::as_slice).unwrap_or_default());
    }
}

enum Remedy {
    /// The refusal names these parameters.
    Named(Vec<&'static str>),
    Unsigned,
    WithoutPictures,
    /// Nothing says what is wrong, so all of these go, for this once.
    Guessed(Vec<&'static str>),
}

impl Client {
    /// Works as [`Self::stream`] does. After a refusal it may try again, and the answer's warnings then say so.
    pub async fn stream_with_recovery(
        &self,
        model: &Model,
        request: &Request,
        answer: &mut Answer,
        mut progress: impl FnMut(&Answer),
    ) -> Result<(), LlmError> {
        let refusal = match self.stream(model, request, answer, &mut progress).await {
            Err(error @ LlmError::Status { .. }) if error.is_refusal() || is_about_pictures(&error, model, request) => {
                error
            }
            other => return other,
        };
        let parameters = self.parameters(model, &Options::new(request, model));
        let Some(remedy) = remedy_for(&refusal, &parameters, model, request) else { return Err(refusal) };
        let second_try = match &remedy {
            Remedy::Named(left_out) | Remedy::Guessed(left_out) => {
                self.stream_without(left_out, model, request, answer, progress).await
            }
            Remedy::Unsigned => self.stream(model, &unsigned(request), answer, progress).await,
            Remedy::WithoutPictures => {
                self.stream(&Model { takes_images: false, ..model.clone() }, request, answer, progress).await
            }
        };
        match second_try {
            Ok(()) => {}
            Err(error) if error.is_refusal() => return Err(refusal),
            Err(error) => return Err(error),
        }

        let left_out = match &remedy {
            Remedy::Named(parameters) | Remedy::Guessed(parameters) => {
                parameters.iter().map(|pointer| format!("`{}`", name_of(pointer))).collect::<Vec<_>>().join(", ")
            }
            Remedy::Unsigned => "its earlier reasoning".to_owned(),
            Remedy::WithoutPictures => "the pictures".to_owned(),
        };
        answer.warnings.push(format!("{} has answered only without {left_out}. {refusal}", model.name));
        match remedy {
            Remedy::Named(parameters) => self.refused.0.lock().entry(issuer(model)).or_default().extend(parameters),
            Remedy::Unsigned => answer.voids_signatures = true,
            Remedy::Guessed(_) | Remedy::WithoutPictures => {}
        }
        Ok(())
    }
}

fn remedy_for(refusal: &LlmError, parameters: &Value, model: &Model, request: &Request) -> Option<Remedy> {
    if is_about_pictures(refusal, model, request) {
        return Some(Remedy::WithoutPictures);
    }
    let said = refusal.to_string();
    let letters = |text: &str| text.replace(|ch: char| !ch.is_ascii_alphabetic(), "").to_lowercase();
    let words: Vec<String> = said.split(|ch: char| !ch.is_ascii_alphabetic() && ch != '_').map(letters).collect();
    let sent = format_of(model.api).optional.iter().copied().filter(|pointer| parameters.pointer(pointer).is_some());
    let is_own_and_signed = |message: &Message| match message {
        Message::Assistant { native: Some(native), .. } => {
            native.issuer == issuer(model) && native.blocks.iter().any(is_signed)
        }
        _ => false,
    };
    let has_signatures = request.messages.iter().any(is_own_and_signed);

    // A complaint about a signature speaks of thinking or reasoning too, which are also the names of parameters.
    let may_mean_signatures = |pointer: &str| has_signatures && matches!(pointer, "/thinking" | "/reasoning");
    let is_named = |pointer: &&str| words.contains(&letters(name_of(pointer))) && !may_mean_signatures(pointer);
    let named: Vec<&str> = sent.clone().filter(is_named).collect();
    // `reasoning.summary` names its parent too, which may stay.
    let has_named_part = |pointer: &&str| named.iter().any(|other| other.starts_with(&format!("{pointer}/")));
    if !named.is_empty() {
        return Some(Remedy::Named(named.iter().copied().filter(|pointer| !has_named_part(pointer)).collect()));
    }
    if has_signatures {
        return Some(Remedy::Unsigned);
    }
    if has_pictures(model, request) {
        return Some(Remedy::WithoutPictures);
    }
    let guessed: Vec<&str> = sent.filter(|pointer| *pointer != COUNTING).collect();
    (!guessed.is_empty()).then_some(Remedy::Guessed(guessed))
}

/// A model that takes no pictures says so with any status: llama.cpp with 500, and OpenRouter with 404.
fn is_about_pictures(error: &LlmError, model: &Model, request: &Request) -> bool {
    let said = error.to_string().to_lowercase();
    ["image", "vision", "multimodal"].iter().any(|word| said.contains(word)) && has_pictures(model, request)
}

fn has_pictures(model: &Model, request: &Request) -> bool {
    let has_one = |message: &Message| match message {
        Message::User { images, .. } => !images.is_empty(),
        Message::Assistant { exchanges, .. } => exchanges.iter().any(|one| !one.images.is_empty()),
    };
    model.takes_images && request.messages.iter().any(has_one)
}

fn is_signed(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(is_signed),
        Value::Object(fields) => fields.iter().any(|(key, value)| SIGNED.contains(&key.as_str()) || is_signed(value)),
        _ => false,
    }
}

fn unsigned(request: &Request) -> Request {
    let mut request = request.clone();
    for message in &mut request.messages {
        if let Message::Assistant { native, .. } = message {
            *native = None;
        }
    }
    request
}

fn name_of(pointer: &str) -> &str {
    pointer.rsplit('/').next().unwrap_or(pointer)
}

pub(crate) fn take_out(parameters: &mut Value, pointers: &[&str]) {
    for (parent, name) in pointers.iter().filter_map(|pointer| pointer.rsplit_once('/')) {
        if let Some(Value::Object(fields)) = parameters.pointer_mut(parent) {
            fields.remove(name);
        }
    }
}
