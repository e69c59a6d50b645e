//! Controls that lead from one view to another.

use leptos::prelude::*;

use super::icons::icon;
use crate::state::Answers;

/// A page that is reached in this way has no bottom tabs, so this counts the asks in their place.
pub fn back(href: impl Into<String>, label: &'static str) -> AnyView {
    let waiting = expect_context::<Answers>().open_count;
    let count = move || {
        Some(waiting.get())
            .filter(|count| *count > 0)
            .map(|count| view! { <span class="count" aria-hidden="true">{count}</span> })
    };
    let spoken =
        move || if waiting.get() > 0 { format!("{label}, {} in the inbox", waiting.get()) } else { label.to_owned() };
    view! { <a class="icon-button back phone-only" href=href.into() aria-label=spoken>{icon("back")}{count}</a> }
        .into_any()
}

/// A tab is a radio button, so the browser moves between tabs with the arrow keys.
pub fn tab<T: Copy + PartialEq + Send + Sync + 'static>(chosen: RwSignal<T>, value: T, name: AnyView) -> AnyView {
    view! {
        <label><input class="hidden-label" type="radio" name="tab" checked=chosen.get_untracked() == value prop:checked=move || chosen.get() == value on:change=move |_| chosen.set(value) />{name}</label>
    }
    .into_any()
}
