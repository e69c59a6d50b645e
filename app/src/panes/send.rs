//! Sends a draft to a pane, and says how that went.

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{AskId, Card, Delivery, ProblemCode};

use super::unsent;
use crate::api::{self, ApiError};
use crate::state::{Live, use_live};
use crate::ui::{Draft, icon, problem};

#[derive(Clone, Default, PartialEq)]
enum Status {
    #[default]
    Quiet,
    /// The message goes as soon as the files that belong to it have arrived.
    AfterUpload(Consent),
    Sending,
    Done(Delivery),
    /// The send was refused. This keeps what the user had chosen, and the card as it was then.
    Refused(ApiError, Consent, Arc<Card>),
    Failed(String),
}

/// What the user has chosen beyond a plain send.
#[derive(Clone, Default, PartialEq)]
struct Consent {
    /// The `program` that has the pane now, in place of the one that the draft was begun for.
    other_program: Option<String>,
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
    /// How many choices of files are on their way to the pane.
    uploads: RwSignal<usize>,
}

impl Sender {
    pub fn new(card: Memo<Option<Arc<Card>>>) -> Self {
        let pane = Memo::new(move |_| card.read().as_ref().map(|card| card.id.to_string()).unwrap_or_default());
        let status = RwSignal::<Status>::default();
        Effect::watch(move || pane.get(), move |_, _, _| status.set(Status::Quiet), false);
        let draft = Draft::new(move || pane.get());
        // This also runs for the draft that a field restores, which already has its program.
        let edited = move || {
            // Reading the draft makes this run after each edit.
            draft.is_empty();
            let Some(card) = card.get_untracked() else { return };
            if !Draft::is_stored_for(card.id.as_str()) {
                unsent::set_meant_for(&card.id, None);
            } else if unsent::meant_for(&card.id).is_none() {
                unsent::set_meant_for(&card.id, Some(&card.program));
            }
        };
        Effect::new(edited);
        Self { draft, live: use_live(), card, status, uploads: RwSignal::new(0) }
    }

    pub fn can_send(self) -> bool {
        !self.draft.is_empty()
            && self.card.read().is_some()
            && !matches!(*self.status.read(), Status::Sending | Status::AfterUpload(_))
            && !self.live.is_offline()
    }

    pub fn begin_upload(self) {
        *self.uploads.write() += 1;
    }

    /// A message that waits for its files goes only if all of them have arrived.
    pub fn end_upload(self, have_all_arrived: bool) {
        self.uploads.try_update(|uploads| *uploads -= 1);
        let Some(Status::AfterUpload(consent)) = self.status.try_get_untracked() else { return };
        if have_all_arrived {
            self.status.set(Status::Quiet);
            self.send_with(consent);
        } else {
            self.status.set(Status::Failed("The message was not sent, since its file did not arrive.".to_owned()));
        }
    }

    pub fn send(self) {
        self.send_with(Consent::default());
    }

    pub fn hold(self) {
        self.send_with(Consent { hold: true, ..Consent::default() });
    }

    fn send_with(self, consent: Consent) {
        let Some(card) = self.card.get_untracked() else { return };
        if !untrack(|| self.can_send()) {
            return;
        }
        if self.uploads.get_untracked() > 0 {
            return self.status.set(Status::AfterUpload(consent));
        }
        let text = self.draft.text();
        let remove_sent = self.draft.remover();
        let client_id = unsent::client_id(&card.id, &text);
        let meant_for = consent.other_program.clone().or_else(|| unsent::meant_for(&card.id));
        self.status.set(Status::Sending);
        spawn_local(async move {
            let sent = api::panes::send(
                card.id.clone(),
                text,
                true,
                Some(client_id),
                Some(meant_for.unwrap_or_else(|| card.program.clone())),
                consent.add_to_draft,
                consent.despite_ask.clone(),
                consent.hold,
            )
            .await;
            let now = self.card.try_get_untracked().flatten().filter(|now| now.id == card.id);
            let status = match (sent, now) {
                (Ok(receipt), _) => {
                    unsent::set_meant_for(&card.id, None);
                    remove_sent();
                    Status::Done(receipt.delivery)
                }
                (Err(error), _) if error.code == ProblemCode::Offline => {
                    let message = "No answer came from Perch. Sending this again is safe: it is typed only once.";
                    return drop(self.status.try_set(Status::Failed(message.to_owned())));
                }
                (Err(error), Some(now)) => Status::Refused(error, consent, now),
                (Err(error), None) => Status::Failed(format!("{}: {}", card.label, error.message)),
            };
            unsent::mark_answered(&card.id);
            self.status.try_set(status);
        });
    }
}

#[component]
pub fn SendStatus(sender: Sender) -> impl IntoView {
    let word = |name, text: &'static str| view! { <span class="state">{icon(name)}{text}</span> }.into_any();
    let offer = move |text: String, consent: Consent| {
        view! { <button class="button" on:click=move |_| sender.send_with(consent.clone())>{text}</button> }
    };
    let status = move || match sender.status.get() {
        // A held message has a row of its own.
        Status::Quiet | Status::Done(Delivery::Held) => ().into_any(),
        Status::AfterUpload(_) => word("clock", "Goes after the upload"),
        Status::Sending => word("running", "Sending"),
        Status::Done(Delivery::Confirmed) => word("done", "Confirmed"),
        Status::Done(Delivery::Sent | Delivery::Failed) => word("send", "Sent"),
        Status::Failed(message) => problem(message),
        Status::Refused(error, consent, card) => {
            let way_on = match error.code {
                ProblemCode::Draft => Some(offer("Add to it".to_owned(), Consent { add_to_draft: true, ..consent })),
                ProblemCode::Dialog => card.ask.as_ref().map(|ask| {
                    offer("Type it anyway".to_owned(), Consent { despite_ask: Some(ask.id.clone()), ..consent })
                }),
                // The card may learn of the new program only after the refusal, so this follows it.
                ProblemCode::OtherProgram => sender.card.get().map(|now| {
                    let consent = Consent { other_program: Some(now.program.clone()), ..Consent::default() };
                    offer(format!("Send it to {}", now.tool_name), consent)
                }),
                _ => None,
            };
            (problem(error.message.clone()), way_on).into_any()
        }
    };
    view! { <div class="send-status" role="status">{status}</div> }
}
