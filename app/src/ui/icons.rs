//! Icons, and the tiles that stand for tools.

use leptos::prelude::*;

/// Every document holds these symbols, so that [`icon`] can refer to them by name.
#[cfg(feature = "ssr")]
pub const ICONS: &str = include_str!("icons.svg");

pub fn icon(name: &'static str) -> AnyView {
    view! {
        <svg class=format!("icon icon-{name}") aria-hidden="true">
            <use href=format!("#i-{name}") />
        </svg>
    }
    .into_any()
}

/// Shows a tool's monogram. A screen reader says `name` instead.
pub fn tile(class: &'static str, mark: &str, name: &str) -> AnyView {
    view! { <span class=class role="img" aria-label=name.to_owned()>{mark.to_owned()}</span> }.into_any()
}

pub fn perch_tile(class: &'static str) -> AnyView {
    view! { <span class=format!("{class} is-perch") role="img" aria-label="Perch">{icon("perch")}</span> }.into_any()
}
