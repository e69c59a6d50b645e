//! The buttons for speech. `public/page.js` takes their taps, and only then fetches the code for them.

use leptos::prelude::*;

use super::icon;

/// This stands inside the label of the field that it writes into.
pub fn dictate_button(disabled: Signal<bool>) -> AnyView {
    view! { <button type="button" class="icon-button dictate" data-voice="dictate" aria-label="Dictate" aria-pressed="false" disabled=disabled>{icon("mic")}</button> }.into_any()
}

/// This reads the element before it.
pub fn read_button() -> AnyView {
    view! { <button type="button" class="icon-button read-aloud" data-voice="read" aria-label="Read aloud" aria-pressed="false">{icon("speak")}</button> }.into_any()
}

pub fn call_button() -> AnyView {
    view! { <button type="button" class="icon-button" data-voice="call" aria-label="Call Perch">{icon("call")}</button> }.into_any()
}
