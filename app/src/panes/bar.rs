//! The bar that types into the targeted pane.

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{AskKind, Card, Key};

use super::send::{SendStatus, Sender};
use crate::api;
use crate::live::use_live;
use crate::ui::{Field, icon};

/// The key, its spoken name, and its icon or its text.
const KEYS: [(Key, &str, Option<&str>, &str); 11] = [
    (Key::Escape, "Escape", None, "Esc"),
    (Key::Up, "Up", Some("up"), ""),
    (Key::Down, "Down", Some("down"), ""),
    (Key::Enter, "Enter", None, "Enter"),
    (Key::Control('c'), "Control C", None, "^C"),
    (Key::Tab, "Tab", None, "Tab"),
    (Key::ShiftTab, "Shift Tab", None, "⇧Tab"),
    (Key::Left, "Left", Some("left"), ""),
    (Key::Right, "Right", Some("right"), ""),
    (Key::Control('o'), "Control O", None, "^O"),
    (Key::Control('b'), "Control B", None, "^B"),
];

#[component]
pub fn Bar(card: Memo<Option<Arc<Card>>>) -> impl IntoView {
    let live = use_live();
    let sender = Sender::new(card);
    let label = move || card.read().as_ref().map(|card| card.label.clone());
    let has_no_target = move || card.read().as_ref().is_none_or(|card| card.dead);
    // What is typed here is kept as a draft, which a secret must not be.
    let wants_secret =
        move || card.read().as_ref().and_then(|card| card.ask.as_ref()).is_some_and(|ask| ask.kind == AskKind::Secret);

    let press = move |key: Key| {
        let Some(card) = card.get_untracked() else { return };
        spawn_local(async move {
            let pressed =
                api::panes::keys(card.id.clone(), vec![key.to_string()], card.ask.as_ref().map(|ask| ask.id.clone()))
                    .await;
            sender.report_key(pressed.err());
        });
    };
    let keys = KEYS.map(|(key, spoken, icon_name, text)| {
        view! {
            <button
                class="key"
                class:is-interrupt=key == Key::Control('c')
                type="button"
                aria-label=spoken
                disabled=move || has_no_target() || live.is_offline()
                on:mousedown=|event| event.prevent_default()
                on:click=move |_| press(key)
            >
                {icon_name.map(icon)}{text}
            </button>
        }
    });
    let placeholder = move || match card.read().as_deref() {
        None => "Choose a pane",
        Some(Card { dead: true, .. }) => "This pane has ended",
        Some(_) if wants_secret() => "Answer in the secret field",
        Some(_) => "Type to this pane",
    };
    view! {
        <div class="dock" role="group" aria-label="Type into a pane">
            <SendStatus sender />
            <div class="keys">{keys}</div>
            <div class="entry">
                <Field
                    draft=sender.draft
                    label=Signal::derive(move || format!("Text for {}", label().as_deref().unwrap_or("a pane")))
                    placeholder=Signal::derive(move || placeholder().to_owned())
                    disabled=Signal::derive(move || has_no_target() || wants_secret())
                    on_enter=Callback::new(move |()| sender.send())
                    verbatim=true
                >
                    {move || label().map(|label| view! { <span class="target clip">{label}</span> })}
                </Field>
                <button class="icon-button is-send" aria-label="Send" disabled=move || !sender.can_send() on:click=move |_| sender.send()>
                    {icon("send")}
                </button>
            </div>
        </div>
    }
}
