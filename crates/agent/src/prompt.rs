//! Derives what the model sees from a chat's events.

use perch_llm::{Message, Request, Role};
use perch_protocol::{Event, EventBody};

const SYSTEM: &str =
    "You are Perch, an assistant. Your replies are shown as Markdown, often on a phone, so be concise.";

pub(crate) fn build(events: &[Event]) -> Request {
    let mut messages: Vec<Message> = Vec::new();
    for event in events {
        let (role, text) = match &event.body {
            EventBody::User { text, .. } => (Role::User, text),
            EventBody::Assistant { text, .. } if !text.is_empty() => (Role::Assistant, text),
            _ => continue,
        };
        match messages.last_mut() {
            // A failed turn leaves two user messages in a row, which many chat templates reject.
            Some(last) if last.role == role => last.text = format!("{}\n\n{text}", last.text),
            _ => messages.push(Message { role, text: text.clone() }),
        }
    }
    Request { system: SYSTEM.to_owned(), messages, ..Request::default() }
}
