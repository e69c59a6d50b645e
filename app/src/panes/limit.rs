//! A turn that has ended on a plan's limit, with the offer to go on once that lifts.

use std::sync::Arc;

use leptos::prelude::*;
use perch_protocol::Card;

use crate::api;
use crate::state::use_live;
use crate::ui::{Deed, icon, moment};

#[component]
pub fn Limit(card: Memo<Option<Arc<Card>>>) -> impl IntoView {
    let live = use_live();
    let deed = Deed::new();
    let limit = Memo::new(move |_| card.read().as_ref().and_then(|card| Some((card.id.clone(), card.limit_lifts_at?))));
    let line = move || {
        let (pane, lifts_at) = limit.get()?;
        let held =
            live.inbox.read().held.iter().find(|held| held.pane == pane && held.until.is_some()).map(|held| held.id);
        let has_lifted = live.now.get() >= lifts_at;
        let (words, button) = match held {
            Some(_) => (
                view! { <span class="state">{icon("clock")}<span>"Continues "{moment(lifts_at)}</span></span> }
                    .into_any(),
                "Cancel".into_any(),
            ),
            None if has_lifted => ("It has lifted.".into_any(), "Continue".into_any()),
            None => (("Resets ", moment(lifts_at)).into_any(), ("Continue ", moment(lifts_at)).into_any()),
        };
        let tap = move |_| match held {
            Some(id) => deed.run(api::panes::cancel_held(id)),
            None => deed.run(api::panes::continue_after_limit(pane.clone())),
        };
        Some(view! {
            <div class="ask-line limit">
                <p class="grow"><b>"Usage limit. "</b>{words}</p>
                <button class="button" disabled=move || deed.is_blocked() on:click=tap><span>{button}</span></button>
            </div>
        })
    };
    (line, deed.failure())
}
