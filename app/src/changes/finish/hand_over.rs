//! The button that hands a trouble to the agent.

use leptos::prelude::*;
use perch_protocol::{Delivery, ProblemCode, Trouble, Workplace};

use crate::state::{Live, use_live};
use crate::ui::Status;
use crate::{api, browser};

#[derive(Clone, Copy)]
pub struct HandOver {
    pub status: Status,
    of: StoredValue<Workplace>,
    live: Live,
}

impl HandOver {
    pub fn new(of: StoredValue<Workplace>) -> Self {
        Self { status: Status::default(), of, live: use_live() }
    }

    /// All taps on one button have one id, so the agent is told once. A folder has no agent, and gets no button.
    pub fn button(self, trouble: Trouble, label: &'static str) -> AnyView {
        if matches!(self.of.get_value(), Workplace::Folder { .. }) {
            return ().into_any();
        }
        let id = StoredValue::new(None::<String>);
        let send = move |_| {
            let client_id = id.write_value().get_or_insert_with(browser::client_id).clone();
            let sending = api::finish::hand_over(self.of.get_value(), trouble, client_id);
            self.status.attempt(async move {
                let sent = sending.await;
                // A refusal would only be repeated for the same id.
                if sent.as_ref().is_err_and(|error| error.code != ProblemCode::Offline) {
                    id.try_set_value(None);
                }
                let is_held = sent?.delivery == Delivery::Held;
                Ok(if is_held { "The agent gets it when it rests." } else { "Sent to the agent." }.to_owned())
            });
        };
        view! { <button type="button" class="button" disabled=move || self.status.is_working() || self.live.is_offline() on:click=send>{label}</button> }.into_any()
    }
}
