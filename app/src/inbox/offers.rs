//! What the inbox offers a new user, until they have taken it up or declined it.

use leptos::prelude::*;
use perch_protocol::{ReaderOffer, Setting};

use crate::api;
use crate::state::use_live;
use crate::ui::{Deed, icon};

#[component]
pub(super) fn Offers() -> impl IntoView {
    let inbox = use_live().inbox;
    let reader = Memo::new(move |_| inbox.read().suggest_reader.clone());
    view! {
        {move || reader.get().map(offer_reader)}
        <Show when=move || inbox.read().suggest_setup>
            <a class="card row is-tall offer" href="/settings/setup">
                {icon("phone")}
                <span class="grow"><b>"Get Perch onto your phone"</b><span class="meta">"A checklist of about ten minutes"</span></span>
                {icon("next")}
            </a>
        </Show>
    }
}

/// Says what would be sent where, beside the one tap that allows it.
fn offer_reader(offer: ReaderOffer) -> AnyView {
    let deed = Deed::new();
    let words = format!(
        "It makes sense of programs that keep no record. The text of your panes would go to {} at {}. Likely secrets are \
         blacked out first, but that can miss some.",
        offer.model, offer.origin
    );
    let accept = move |_| deed.run(api::settings::change(Setting::Reader(Some(offer.clone()))));
    let decline = move |_| deed.run(api::settings::change(Setting::OfferReader(false)));
    view! {
        <section class="card ask offer" aria-label="Reader model">
            <b>"Let a model read your panes?"</b>
            <p class="meta">{words}</p>
            <div class="buttons">
                <button class="button" disabled=move || deed.is_blocked() on:click=accept>"Let it read my panes"</button>
                <button class="button is-quiet" disabled=move || deed.is_blocked() on:click=decline>"No thanks"</button>
            </div>
            {deed.failure()}
        </section>
    }
    .into_any()
}
