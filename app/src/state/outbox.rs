//! Chat messages that the server has not acknowledged yet.
//!
//! Each is stored with its `client_id` until it is acknowledged, so trying again, from any tab, sends it once.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{Draft, ProblemCode, SessionId};
use serde::{Deserialize, Serialize};

use super::live::{Link, Live};
use crate::{api, browser};

const PREFIX: &str = "outbox:";
const RETRY: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outgoing {
    pub client_id: String,
    pub session: SessionId,
    #[serde(flatten)]
    pub draft: Draft,
    #[serde(default)]
    pub steer: bool,
    /// This says why the server turned the message down. It then stays until the user takes it back.
    pub refusal: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Outbox {
    pub messages: RwSignal<Vec<Outgoing>>,
    flushing: StoredValue<bool>,
}

impl Outbox {
    pub fn new(live: Live) -> Self {
        let outbox = Self { messages: RwSignal::default(), flushing: StoredValue::new(false) };
        Effect::new(move |ran: Option<()>| {
            if ran.is_none() {
                outbox.messages.set(load_all());
            }
            if live.link.get() == Link::Live {
                outbox.flush();
            }
        });
        outbox
    }

    pub fn send(self, session: SessionId, draft: Draft, steer: bool) {
        let message = Outgoing { client_id: browser::client_id(), session, draft, steer, refusal: None };
        store(&message);
        self.messages.write().push(message);
        self.flush();
    }

    pub fn remove(self, client_id: &str) {
        browser::store(&format!("{PREFIX}{client_id}"), "");
        self.messages.write().retain(|message| message.client_id != client_id);
    }

    /// Sends one message at a time, so that they arrive in order.
    fn flush(self) {
        if self.flushing.get_value() {
            return;
        }
        self.flushing.set_value(true);
        spawn_local(async move {
            while let Some(Outgoing { client_id, session, draft, steer, .. }) = self.next_to_send() {
                let sending =
                    api::sessions::send(session, draft.text, client_id.clone(), Some(steer), Some(draft.images));
                match sending.await {
                    Ok(_) => self.remove(&client_id),
                    Err(error) if error.code == ProblemCode::Offline => {
                        set_timeout(move || self.flush(), RETRY);
                        break;
                    }
                    Err(error) => self.mark_refused(&client_id, &error.message),
                }
            }
            self.flushing.set_value(false);
        });
    }

    fn next_to_send(self) -> Option<Outgoing> {
        self.messages.read_untracked().iter().find(|message| message.refusal.is_none()).cloned()
    }

    fn mark_refused(self, client_id: &str, reason: &str) {
        let mut messages = self.messages.write();
        for message in messages.iter_mut().filter(|message| message.client_id == client_id) {
            message.refusal = Some(reason.to_owned());
            store(message);
        }
    }
}

fn load_all() -> Vec<Outgoing> {
    let keys = browser::stored_keys(PREFIX);
    keys.into_iter().filter_map(|key| serde_json::from_str(&browser::load(&key)?).ok()).collect()
}

fn store(message: &Outgoing) {
    let json = serde_json::to_string(message).unwrap_or_default();
    browser::store(&format!("{PREFIX}{}", message.client_id), &json);
}
