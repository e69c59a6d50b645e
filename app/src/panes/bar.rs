//! The bar that types into the targeted pane.

use std::sync::Arc;

use leptos::ev::{ClipboardEvent, DragEvent};
use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{AskKind, Card, Held, Key, PaneState};

use super::attach::{AttachStatus, Attacher};
use super::send::{SendStatus, Sender};
use crate::api;
use crate::state::use_live;
use crate::ui::{AttachButton, Field, KeyQueue, icon};

/// Each entry holds a key, its spoken name, and its icon or its text.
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
    let label = move || card.read().as_ref().map(|card| card.title());
    let has_no_target = move || card.read().as_ref().is_none_or(|card| card.dead || card.lost);
    // What is typed here is kept as a draft, which a secret must not be.
    let wants_secret =
        move || card.read().as_ref().and_then(|card| card.ask.as_ref()).is_some_and(|ask| ask.kind == AskKind::Secret);

    let queue = KeyQueue::default();
    let press = move |keys: &[Key]| {
        _ = card.get_untracked().map(|card| queue.press(&card.id, card.ask.as_ref().map(|ask| &ask.id), keys))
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
                on:click=move |_| press(&[key])
            >
                {icon_name.map(icon)}{text}
            </button>
        }
    });
    // Two Escapes open an agent's history, but would wipe a draft or interrupt its work.
    let can_rewind = move || {
        card.read()
            .as_ref()
            .is_some_and(|card| card.is_agent() && card.state == PaneState::Idle && card.draft.is_none() && !card.dead)
    };
    let can_hold =
        move || card.read().as_ref().is_some_and(|card| card.state != PaneState::Idle) && !sender.draft.is_empty();
    let attacher = Attacher::new(card, sender);
    let paste = move |event: ClipboardEvent| {
        if attacher.attach(event.clipboard_data().and_then(|data| data.files())) {
            event.prevent_default();
        }
    };
    // The whole page takes a dropped file, which the browser would otherwise open in its place.
    Effect::new(move || {
        let over = window_event_listener(leptos::ev::dragover, |event| event.prevent_default());
        let dropped = window_event_listener(leptos::ev::drop, move |event: DragEvent| {
            event.prevent_default();
            attacher.attach(event.data_transfer().and_then(|data| data.files()));
        });
        on_cleanup(move || _ = (over.remove(), dropped.remove()));
    });
    let placeholder = move || match card.read().as_deref() {
        None => "Choose a pane",
        Some(Card { dead: true, .. }) => "This pane has ended",
        Some(Card { lost: true, .. }) => "Out of reach",
        Some(_) if wants_secret() => "Answer in the secret field",
        Some(_) => "Type to this pane",
    };
    view! {
        <div class="dock" role="group" aria-label="Type into a pane" on:paste=paste>
            <HeldMessages card sender />
            <AttachStatus attacher />
            <SendStatus sender />
            {queue.failure()}
            <Show when=move || !has_no_target() && !wants_secret()><QuickReplies card sender /></Show>
            <div class="keys" role="group" aria-label="Keys" tabindex="0">
                {keys}
                <Show when=can_rewind>
                    <button class="key is-word" disabled=move || live.is_offline() on:click=move |_| press(&[Key::Escape, Key::Escape])>"Rewind"</button>
                </Show>
            </div>
            <div class="entry">
                <AttachButton on_files=Callback::new(move |files| _ = attacher.attach(files)) disabled=Signal::derive(move || has_no_target() || live.is_offline()) />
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
                <Show when=can_hold>
                    <button class="icon-button" aria-label="Send when it rests" title="Send when it rests" disabled=move || !sender.can_send() on:click=move |_| sender.hold()>
                        {icon("clock")}
                    </button>
                </Show>
                <button class="icon-button is-send" aria-label="Send" disabled=move || !sender.can_send() on:click=move |_| sender.send()>
                    {icon("send")}
                </button>
            </div>
        </div>
    }
}

/// Shows the quick replies, which a tap sends to an agent. A shell would run the reply, and a draft would go with it,
/// so in those cases a tap only fills the field.
#[component]
fn QuickReplies(card: Memo<Option<Arc<Card>>>, sender: Sender) -> impl IntoView {
    let looks = use_live().looks;
    let button = move |reply: String| {
        let label = reply.clone();
        let choose = move |_| {
            let draft = sender.draft.text();
            sender.draft.set(if draft.is_empty() { reply.clone() } else { format!("{} {reply}", draft.trim_end()) });
            if draft.is_empty() && card.read().as_ref().is_some_and(|card| card.is_agent()) {
                sender.send();
            }
        };
        view! { <button class="quick-reply" on:mousedown=|event| event.prevent_default() on:click=choose><span class="clip">{label}</span></button> }
    };
    move || {
        let replies = looks.get().quick_replies;
        (!replies.is_empty()).then(|| {
            view! {
                <div class="quick-replies" role="group" aria-label="Quick replies">
                    {replies.into_iter().map(button).collect_view()}
                    <a class="icon-button" href="/settings/panes" aria-label="Edit the quick replies">{icon("edit")}</a>
                </div>
            }
        })
    }
}

#[component]
fn HeldMessages(card: Memo<Option<Arc<Card>>>, sender: Sender) -> impl IntoView {
    let inbox = use_live().inbox;
    let held = move || {
        let pane = card.read().as_ref().map(|card| card.id.clone());
        inbox.read().held.iter().filter(|held| Some(&held.pane) == pane.as_ref()).cloned().collect::<Vec<_>>()
    };
    let row = move |Held { id, text, .. }| {
        let cancel = move |_| spawn_local(async move { sender.report(api::panes::cancel_held(id).await.err()) });
        view! {
            <div class="held">
                <span class="state">{icon("clock")}"Held until it rests"</span>
                <span class="clip grow">{text}</span>
                <button class="icon-button" aria-label="Cancel the held message" on:click=cancel>{icon("close")}</button>
            </div>
        }
    };
    view! { <For each=held key=|held| held.id children=row /> }
}
