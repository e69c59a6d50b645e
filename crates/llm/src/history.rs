//! Makes a history fit for one model, whichever models wrote it.
//!
//! The whole history goes out at every step of a turn, so these types borrow it, and so do those of each wire format.

use std::borrow::Cow;

use perch_config::Model;
use perch_protocol::Image;
use serde_json::{Value, json};

use crate::wire::{issuer, wire_name};
use crate::{Exchange, Message};

pub(crate) enum Said<'a> {
    User(Content<'a>),
    Assistant(Reply<'a>),
}

/// A message or a result. Its text is never blank, and it has pictures only if the model can see them.
pub(crate) struct Content<'a> {
    pub text: Cow<'a, str>,
    pub images: &'a [Image],
}

pub(crate) struct Reply<'a> {
    pub text: &'a str,
    pub calls: Vec<Call<'a>>,
    /// The reply in its provider's own form, if this very model wrote it.
    pub native: Option<&'a [Value]>,
}

/// A call with its result. Its id, name and arguments are as the wire wants them.
pub(crate) struct Call<'a> {
    pub id: Cow<'a, str>,
    pub name: String,
    pub arguments: Cow<'a, Value>,
    pub result: Content<'a>,
    pub failed: bool,
}

pub(crate) fn fit<'a>(messages: &'a [Message], model: &Model) -> Vec<Said<'a>> {
    let issuer = issuer(model);
    let fit_message = |(place, message): (usize, &'a Message)| match message {
        Message::User { text, images } => Said::User(Content::new(text, images, model)),
        Message::Assistant { text, exchanges, native } => {
            let native = native.as_ref().filter(|native| native.issuer == issuer);
            let fit_call = |(index, exchange): (usize, &'a Exchange)| {
                // Another model's ids may be empty, repeat, or be of a form that this one refuses.
                let id = match native {
                    Some(_) => Cow::Borrowed(exchange.call.id.as_str()),
                    None => Cow::Owned(format!("call_{place}_{index}")),
                };
                Call::new(id, exchange, model)
            };
            let calls = exchanges.iter().enumerate().map(fit_call).collect();
            Said::Assistant(Reply { text, calls, native: native.map(|native| native.blocks.as_slice()) })
        }
    };
    messages.iter().enumerate().map(fit_message).collect()
}

impl<'a> Content<'a> {
    fn new(text: &'a str, images: &'a [Image], model: &Model) -> Self {
        if !model.takes_images && !images.is_empty() {
            let text = format!("{text}\n[A picture is left out: this model cannot see it.]");
            return Self { text: text.into(), images: &[] };
        }
        let stand_in = if images.is_empty() { "(empty)" } else { "(picture)" };
        let text = if text.trim().is_empty() { stand_in } else { text };
        Self { text: text.into(), images }
    }
}

impl<'a> Call<'a> {
    fn new(id: Cow<'a, str>, exchange: &'a Exchange, model: &Model) -> Self {
        let Exchange { call, result, failed, images } = exchange;
        let arguments = if call.arguments.is_object() { Cow::Borrowed(&call.arguments) } else { Cow::Owned(json!({})) };
        Self {
            id,
            name: wire_name(&call.name),
            arguments,
            result: Content::new(result, images, model),
            failed: *failed,
        }
    }
}
