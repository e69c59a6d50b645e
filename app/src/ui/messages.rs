//! What a view says in place of its content: that there is none, that it is loading, or that something failed.

use leptos::prelude::*;

use super::icons::icon;
use crate::state::use_live;

#[component]
pub fn Empty(#[prop(into)] title: String, #[prop(optional)] children: Option<Children>) -> impl IntoView {
    view! { <div class="empty"><h2>{title}</h2>{children.map(|children| children())}</div> }
}

pub fn loading(what: &'static str) -> AnyView {
    let live = use_live();
    let text = move || {
        if live.is_offline() { format!("Offline, so {what} cannot be loaded.") } else { format!("Loading {what}…") }
    };
    view! { <p class="loading meta" role="status">{text}</p> }.into_any()
}

/// Messages mark commands and keys with backticks, since a terminal may show them too.
pub fn problem(message: impl Into<String>) -> AnyView {
    view! { <p class="problem" role="alert">{icon("failed")}<span>{with_code(&message.into())}</span></p> }.into_any()
}

pub fn with_code(message: &str) -> AnyView {
    let part = |(index, text): (usize, &str)| {
        if index % 2 == 1 { view! { <code>{text.to_owned()}</code> }.into_any() } else { text.to_owned().into_any() }
    };
    message.split('`').enumerate().map(part).collect_view().into_any()
}
