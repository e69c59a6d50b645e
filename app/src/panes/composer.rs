//! The row in which a whole message for a pane is written.

use std::sync::Arc;

use leptos::ev::{ClipboardEvent, DragEvent};
use leptos::prelude::*;
use perch_protocol::{AskKind, Card, Key, PaneState};

use super::attach::{AttachStatus, Attacher};
use super::completion::Completer;
use super::keys::Keyboard;
use super::send::{SendStatus, Sender};
use crate::state::use_live;
use crate::ui::{AttachButton, Field, icon};

/// `children` stand at the start of the row.
#[component]
pub fn Composer(
    card: Memo<Option<Arc<Card>>>,
    keyboard: Keyboard,
    on_terminal: Memo<bool>,
    children: Children,
) -> impl IntoView {
    let live = use_live();
    let sender = Sender::new(card);
    let attacher = Attacher::new(card, sender);
    let completer = Completer::new(card, sender.draft);
    let is = move |test: fn(&Card) -> bool| Memo::new(move |_| card.read().as_deref().is_some_and(test));
    let is_agent = is(Card::is_agent);
    let is_busy = is(|card| !card.is_at_rest() && card.state != PaneState::Idle);
    let takes_input = is(|card| !card.dead && !card.lost);
    // What is typed here is kept as a draft, which a secret must not be.
    let wants_secret = is(|card| card.ask.as_ref().is_some_and(|ask| ask.kind == AskKind::Secret));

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
        None | Some(Card { dead: true, .. }) => "This pane has ended".to_owned(),
        Some(Card { lost: true, .. }) => "Out of reach".to_owned(),
        Some(_) if wants_secret.get() => "Answer in the secret field".to_owned(),
        Some(card) if card.is_agent() && on_terminal.get() => "Message".to_owned(),
        Some(card) if card.is_agent() => format!("Message {}", card.tool_name),
        Some(card) => format!("Type to {}", card.tool_name),
    };
    let label = move || format!("Text for {}", card.read().as_ref().map(|card| card.title()).unwrap_or_default());
    // With nothing to send, the button is the terminal's Enter key.
    let is_enter = Memo::new(move |_| on_terminal.get() && sender.draft.is_empty());
    let last_button = move || {
        match is_enter.get() {
        true => view! {
            <button class="icon-button is-stop enter" aria-label="Enter" disabled=move || keyboard.is_off() on:mousedown=|event| event.prevent_default() on:click=move |_| keyboard.press(&[Key::Enter])>
                {icon("enter")}
            </button>
        }
        .into_any(),
        false => view! {
            <button class="icon-button is-send" aria-label="Send" disabled=move || !sender.can_send() on:mousedown=|event| event.prevent_default() on:click=move |_| sender.send()>
                {icon("send")}
            </button>
        }
        .into_any(),
    }
    };
    view! {
        <AttachStatus attacher />
        <SendStatus sender />
        <div class="writing" on:paste=paste>
            {completer.list()}
            <Show when=move || is_agent.get() && takes_input.get() && sender.draft.is_empty()><QuickReplies sender /></Show>
            <div class="entry">
                {children()}
                <div class="message-field">
                    <AttachButton on_files=Callback::new(move |files| _ = attacher.attach(files)) disabled=Signal::derive(move || !takes_input.get() || live.is_offline()) />
                    <Field
                        draft=sender.draft
                        label=Signal::derive(label)
                        placeholder=Signal::derive(placeholder)
                        disabled=Signal::derive(move || !takes_input.get() || wants_secret.get())
                        on_enter=Callback::new(move |()| sender.send())
                        on_key=Callback::new(move |event| completer.key_down(&event))
                        active=completer.active()
                        breaks_lines=is_agent
                        verbatim=true
                    />
                </div>
                <Show when=move || is_busy.get() && !sender.draft.is_empty()>
                    <button class="icon-button hold" aria-label="Send when it rests" title="Send when it rests" disabled=move || !sender.can_send() on:click=move |_| sender.hold()>
                        {icon("clock")}
                    </button>
                </Show>
                {last_button}
            </div>
        </div>
    }
}

/// A tap sends one. The stylesheet shows them only while the field has the focus.
#[component]
fn QuickReplies(sender: Sender) -> impl IntoView {
    let looks = use_live().looks;
    let button = move |reply: String| {
        let label = reply.clone();
        let choose = move |_| {
            sender.draft.set(reply.clone());
            sender.send();
        };
        view! { <button class="quick-reply" on:click=choose><span class="clip">{label}</span></button> }
    };
    move || {
        let replies = looks.get().quick_replies;
        (!replies.is_empty()).then(|| {
            view! {
                <div class="quick-replies" role="group" aria-label="Quick replies" on:mousedown=|event| event.prevent_default()>
                    {replies.into_iter().map(button).collect_view()}
                    <a class="icon-button" href="/settings/panes" aria-label="Edit the quick replies">{icon("edit")}</a>
                </div>
            }
        })
    }
}
