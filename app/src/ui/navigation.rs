//! Controls that lead from one view to another.

use leptos::prelude::*;

use super::icons::icon;

pub fn back(href: &'static str, label: &'static str) -> AnyView {
    view! { <a class="icon-button back phone-only" href=href aria-label=label>{icon("back")}</a> }.into_any()
}

/// A tab is a radio button, so the browser moves between tabs with the arrow keys.
pub fn tab<T: Copy + PartialEq + Send + Sync + 'static>(chosen: RwSignal<T>, value: T, name: AnyView) -> AnyView {
    view! {
        <label><input class="hidden-label" type="radio" name="tab" checked=chosen.get_untracked() == value prop:checked=move || chosen.get() == value on:change=move |_| chosen.set(value) />{name}</label>
    }
    .into_any()
}
