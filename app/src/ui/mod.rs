//! Small parts that several features share.

mod confirm;
mod dialog;
mod fetched;
mod field;
mod form;

use std::time::Duration;

use leptos::html::Div;
use leptos::prelude::*;
use perch_protocol::Timestamp;

pub use self::confirm::{replace_dialog, second_tap};
pub use self::dialog::{ChoiceList, Dialog, Selector, fuzzy, moved};
pub use self::fetched::{Fetched, Status};
pub use self::field::{Draft, Field};
pub use self::form::{AttachButton, select_input, text_area, text_input};
use crate::live::use_live;

/// The symbols that [`icon`] refers to.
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

/// A tool's monogram.
pub fn tile(class: &'static str, mark: &str, name: &str) -> AnyView {
    view! { <span class=class role="img" aria-label=name.to_owned()>{mark.to_owned()}</span> }.into_any()
}

pub fn perch_tile(class: &'static str) -> AnyView {
    view! { <span class=format!("{class} is-perch") role="img" aria-label="Perch">{icon("perch")}</span> }.into_any()
}

/// How long ago, kept current.
pub fn age(at: Timestamp) -> impl IntoView {
    let now = use_live().now;
    move || short_duration(now.get().since(at))
}

fn short_duration(span: Duration) -> String {
    match span.as_secs() {
        0..60 => "now".to_owned(),
        s @ 60..3600 => format!("{}m", s / 60),
        s @ 3600..86_400 => format!("{}h", s / 3600),
        s => format!("{}d", s / 86_400),
    }
}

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
    let part = |(index, text): (usize, &str)| {
        if index % 2 == 1 { view! { <code>{text.to_owned()}</code> }.into_any() } else { text.to_owned().into_any() }
    };
    let parts = message.into().split('`').enumerate().map(part).collect_view();
    view! { <p class="problem" role="alert">{icon("failed")}<span>{parts}</span></p> }.into_any()
}

pub fn back(href: &'static str, label: &'static str) -> AnyView {
    view! { <a class="icon-button back phone-only" href=href aria-label=label>{icon("back")}</a> }.into_any()
}

/// One of several views of the same thing.
pub fn tab<T: Copy + PartialEq + Send + Sync + 'static>(chosen: RwSignal<T>, value: T, name: AnyView) -> AnyView {
    view! {
        <label><input class="hidden-label" type="radio" name="tab" checked=chosen.get_untracked() == value on:change=move |_| chosen.set(value) />{name}</label>
    }
    .into_any()
}

/// Scrolls to its end whenever `follow` changes, unless the reader has scrolled back.
#[component]
pub fn StickToEnd(
    class: &'static str,
    label: &'static str,
    follow: Callback<()>,
    /// Takes the reader back to the end.
    #[prop(optional)]
    stick: Trigger,
    children: Children,
) -> impl IntoView {
    const NEAR_PX: i32 = 48;
    let node = NodeRef::<Div>::new();
    let (stuck, last_top) = (StoredValue::new(true), StoredValue::new(0));
    // As when a phone's keyboard opens. `device.js` sends this event where the browser does not.
    let resized = Trigger::new();
    Effect::new(move || {
        let listener = window_event_listener(leptos::ev::resize, move |_| resized.notify());
        on_cleanup(move || listener.remove());
    });
    Effect::new(move || {
        stick.track();
        stuck.set_value(true);
        resized.notify();
    });
    Effect::new(move || {
        follow.run(());
        resized.track();
        request_animation_frame(move || {
            if let Some(node) = node.try_get_untracked().flatten().filter(|_| stuck.get_value()) {
                node.set_scroll_top(node.scroll_height());
                // Content that has shrunk moves the top back too, and that was not the reader.
                last_top.set_value(node.scroll_top());
            }
        });
    });
    let scrolled = move |_| {
        let Some(node) = node.try_get_untracked().flatten() else { return };
        let (top, at_end) =
            (node.scroll_top(), node.scroll_height() - node.scroll_top() - node.client_height() < NEAR_PX);
        // Content that grows moves the end away too, but only the reader moves the top back.
        stuck.update_value(|stuck| *stuck = at_end || *stuck && top >= last_top.get_value());
        last_top.set_value(top);
    };
    view! { <div class=class node_ref=node on:scroll=scrolled tabindex="0" role="region" aria-label=label>{children()}</div> }
}
