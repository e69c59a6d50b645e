//! Sends a draft to a pane, and says how that went.

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{AskId, Card, Delivery, PaneId, ProblemCode};

use crate::api::{self, ApiError};
use crate::browser;
use crate::live::{Live, use_live};
use crate::ui::{Draft, icon, problem};

#[derive(Clone, Default, PartialEq)]
enum Status {
    #[default]
    Quiet,
    Sending,
    Done(Delivery),
    /// With the ask that was open then.
    Refused(ApiError, Option<AskId>),
    Failed(String),
}

/// What the user has chosen beyond a plain send.
#[derive(Default)]
struct Consent {
    add_to_draft: bool,
    despite_ask: Option<AskId>,
    hold: bool,
}

#[derive(Clone, Copy)]
pub struct Sender {
    pub draft: Draft,
    live: Live,
    card: Memo<Option<Arc<Card>>>,
    status: RwSignal<Status>,
    /// A send whose fate is unknown. Trying it again reuses its id, so it is typed once at most.
    unanswered: StoredValue<Option<(PaneId, String, String)>>,
}

impl Sender {
    pub fn new(card: Memo<Option<Arc<Card>>>) -> Self {
        let pane = Memo::new(move |_| card.read().as_ref().map(|card| card.id.to_string()).unwrap_or_default());
        let status = RwSignal::<Status>::default();
        Effect::watch(move || pane.get(), move |_, _, _| status.set(Status::Quiet), false);
        Self {
            draft: Draft::new(move || pane.get()),
            live: use_live(),
            card,
            status,
            unanswered: StoredValue::new(None),
        }
    }

    pub fn can_send(self) -> bool {
        !self.draft.is_empty()
            && self.card.read().is_some()
            && *self.status.read() != Status::Sending
            && !self.live.is_offline()
    }

    /// Whether a send is in flight, or has failed.
    pub fn is_unsettled(self) -> bool {
        !matches!(*self.status.read(), Status::Quiet | Status::Done(_))
    }

    pub fn send(self) {
        self.send_with(Consent::default());
    }

    pub fn hold(self) {
        self.send_with(Consent { hold: true, ..Consent::default() });
    }

    /// Shows the failure of something else that was done to the pane, or clears the line.
    pub fn report(self, error: Option<ApiError>) {
        self.status.try_set(error.map_or(Status::Quiet, |error| Status::Failed(error.message.clone())));
    }

    fn send_with(self, consent: Consent) {
        let Some(card) = self.card.get_untracked().filter(|_| untrack(|| self.can_send())) else { return };
        let (text, remove_sent) = (self.draft.text(), self.draft.remover());
        let earlier = self.unanswered.get_value().filter(|(pane, earlier, _)| (pane, earlier) == (&card.id, &text));
        let client_id = earlier.map_or_else(browser::client_id, |(.., id)| id);
        self.unanswered.set_value(Some((card.id.clone(), text.clone(), client_id.clone())));
        self.status.set(Status::Sending);
        spawn_local(async move {
            let sent = api::panes::send(
                card.id.clone(),
                text,
                true,
                Some(client_id),
                consent.add_to_draft,
                consent.despite_ask,
                consent.hold,
            )
            .await;
            let now = self.card.try_get_untracked().flatten().filter(|now| now.id == card.id);
            let status = match sent {
                Ok(receipt) => {
                    remove_sent();
                    Status::Done(receipt.delivery)
                }
                Err(error) if error.code == ProblemCode::Offline => {
                    let message = "No answer came from Perch. Sending this again is safe: it is typed only once.";
                    return drop(self.status.try_set(Status::Failed(message.to_owned())));
                }
                Err(error) => Status::Refused(error, now.as_ref().and_then(|card| Some(card.ask.as_ref()?.id.clone()))),
            };
            self.unanswered.try_set_value(None);
            self.status.try_set(match (now, status) {
                (None, Status::Refused(error, _)) => Status::Failed(format!("{}: {}", card.label, error.message)),
                (_, status) => status,
            });
        });
    }
}

#[component]
pub fn SendStatus(sender: Sender) -> impl IntoView {
    let word = |name, text: &'static str| view! { <span class="state">{icon(name)}{text}</span> }.into_any();
    let offer = move |text: &'static str, add_to_draft, despite_ask: Option<AskId>| {
        let send = move |_| sender.send_with(Consent { add_to_draft, despite_ask: despite_ask.clone(), hold: false });
        view! { <button class="button" on:click=send>{text}</button> }
    };
    let status = move || match sender.status.get() {
        // A held message has a row of its own.
        Status::Quiet | Status::Done(Delivery::Held) => ().into_any(),
        Status::Sending => word("running", "Sending"),
        Status::Done(Delivery::Confirmed) => word("done", "Confirmed"),
        Status::Done(Delivery::Sent | Delivery::Failed) => word("send", "Sent"),
        Status::Failed(message) => problem(message),
        Status::Refused(error, ask) => {
            let way_on = match error.code {
                ProblemCode::Draft => Some(offer("Add to it", true, None)),
                ProblemCode::Dialog if ask.is_some() => Some(offer("Type it anyway", false, ask)),
                _ => None,
            };
            (problem(error.message.clone()), way_on).into_any()
        }
    };
    view! { <div class="send-status" role="status">{status}</div> }
}
