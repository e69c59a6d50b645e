//! Acts on the table of keys that the server sends, and on Escape.

use leptos::ev::{self, KeyboardEvent};
use leptos::prelude::*;
use perch_protocol::{Answer, AskKind, KeyAction, KeyContext};

use super::state::{Chat, Sheet};
use crate::api;
use crate::state::Answers;
use crate::ui::chord;

pub fn listen(chat: Chat) {
    let answers = expect_context::<Answers>();
    Effect::new(move || {
        let listener = window_event_listener(ev::keydown, move |event| {
            if !event.default_prevented() && !event.is_composing() && untrack(|| handle(chat, answers, &event)) {
                event.prevent_default();
            }
        });
        on_cleanup(move || listener.remove());
    });
}

/// Acts on a key press, and returns whether it did anything.
fn handle(chat: Chat, answers: Answers, event: &KeyboardEvent) -> bool {
    let picker = chat.asks.get().into_iter().find(|ask| ask.kind == AskKind::Picker);
    let pressed = chord(event);
    if pressed == "escape" && !has_dialog() && !event.repeat() {
        match picker {
            _ if chat.offers.read().is_some() => chat.offers.set(None),
            Some(ask) => answers.send(ask.clone(), Answer::Options(vec![ask.options.len() - 1]), || {}),
            None if chat.queue_is_open.get() => chat.queue_is_open.set(false),
            None if chat.is_busy.get() => chat.stop(),
            None => clear_draft(chat),
        }
        return true;
    }
    // A key such as Enter keeps its meaning outside the composer.
    let is_chord = event.ctrl_key()
        || event.meta_key()
        || event.alt_key()
        || pressed.trim_start_matches("shift+").starts_with('f');
    is_chord && action_for(chat, event).map(|action| act(chat, action)).is_some()
}

/// Lets an extension's key win over what the composer itself would do with it.
pub fn take_if_rebound(chat: Chat, event: &KeyboardEvent) {
    if let Some(action @ KeyAction::Extension(_)) = untrack(|| action_for(chat, event)) {
        event.prevent_default();
        act(chat, action);
    }
}

fn action_for(chat: Chat, event: &KeyboardEvent) -> Option<KeyAction> {
    let has_picker = chat.asks.read().iter().any(|ask| ask.kind == AskKind::Picker);
    let context = match chat.is_busy.get() {
        _ if has_dialog() || has_picker || chat.offers.read().is_some() => KeyContext::Selector,
        true => KeyContext::Turn,
        false => KeyContext::Idle,
    };
    let pressed = chord(event);
    let controls = chat.live.transcript.controls.read();
    let binding =
        controls.keys.iter().find(|key| key.chord == pressed && [context, KeyContext::Any].contains(&key.context));
    binding.map(|binding| binding.action.clone())
}

fn has_dialog() -> bool {
    document().query_selector("dialog[open]").ok().flatten().is_some()
}

fn clear_draft(chat: Chat) {
    if !chat.draft.is_empty() {
        chat.history.add(&chat.draft.text());
        chat.draft.set(String::new());
        chat.say("Cleared. Up brings it back.");
    }
}

pub fn act(chat: Chat, action: KeyAction) {
    match action {
        KeyAction::Command(command) => chat.run(&command),
        KeyAction::CollapseTools => chat.preferences.toggle_collapsed(),
        KeyAction::Editor => chat.sheet.set(Some(Sheet::Editor)),
        KeyAction::ClearView => chat.cleared.set(chat.live.transcript.cursor().unwrap_or(0)),
        KeyAction::Palette => chat.palette.is_open.set(true),
        KeyAction::Steer => chat.submit(true),
        KeyAction::Extension(binding) => {
            let draft = Some(chat.draft.text());
            chat.with(async move |id| {
                api::sessions::press(id, binding, draft).await.map(|reaction| chat.react(reaction))
            })
        }
    }
}
