//! Single keys for a pane: the row that a phone's keyboard lacks, and the field that passes on each key as it is typed.

use std::sync::Arc;

use leptos::ev::KeyboardEvent;
use leptos::html::Input;
use leptos::prelude::*;
use perch_protocol::{Card, Key};

use crate::state::{Live, use_live};
use crate::ui::{KeyQueue, icon};

/// Each entry holds a key, its spoken name, and its icon or its text.
type Cap = (Key, &'static str, Option<&'static str>, &'static str);

const PLAIN: [Cap; 8] = [
    (Key::Escape, "Escape", None, "Esc"),
    (Key::Tab, "Tab", None, "Tab"),
    (Key::Left, "Left", Some("left"), ""),
    (Key::Down, "Down", Some("down"), ""),
    (Key::Up, "Up", Some("up"), ""),
    (Key::Right, "Right", Some("right"), ""),
    (Key::PageUp, "Page Up", None, "PgUp"),
    (Key::PageDown, "Page Down", None, "PgDn"),
];
/// While Ctrl is held, the row has these, so that they need no keyboard.
const WITH_CONTROL: [Cap; 8] = [
    (Key::Control('c'), "Control C", None, "^C"),
    (Key::Control('d'), "Control D", None, "^D"),
    (Key::Control('r'), "Control R", None, "^R"),
    (Key::Control('o'), "Control O", None, "^O"),
    (Key::Control('b'), "Control B", None, "^B"),
    (Key::ShiftTab, "Shift Tab", None, "⇧Tab"),
    (Key::Char(' '), "Space", None, "␣"),
    (Key::Backspace, "Backspace", None, "⌫"),
];
/// A phone's keyboard reports Backspace only by deleting something, so the field always holds this.
const PADDING: &str = "\u{200b}\u{200b}\u{200b}\u{200b}";

#[derive(Clone, Copy)]
pub struct Keyboard {
    live: Live,
    card: Memo<Option<Arc<Card>>>,
    pub queue: KeyQueue,
    /// Whether the terminal takes keys as they are typed, instead of whole messages.
    pub is_direct: RwSignal<bool>,
    /// Ctrl holds for the next key.
    has_control: RwSignal<bool>,
    /// This tells the terminal of each key, since one takes it back to the live screen.
    pub pressed: Trigger,
    /// This asks the terminal for the lines above the screen.
    pub scrolled_back: Trigger,
}

impl Keyboard {
    pub fn new(card: Memo<Option<Arc<Card>>>) -> Self {
        Self {
            live: use_live(),
            card,
            queue: KeyQueue::default(),
            is_direct: RwSignal::new(false),
            has_control: RwSignal::new(false),
            pressed: Trigger::new(),
            scrolled_back: Trigger::new(),
        }
    }

    pub fn is_off(self) -> bool {
        self.live.is_offline() || self.card.read().as_ref().is_none_or(|card| card.dead || card.lost)
    }

    pub fn press(self, keys: &[Key]) {
        let Some(card) = self.card.get_untracked() else { return };
        let with_control = |key: &Key| match key {
            Key::Char(letter) if letter.is_ascii_alphabetic() && self.has_control.get_untracked() => {
                self.has_control.set(false);
                Key::Control(letter.to_ascii_lowercase())
            }
            other => *other,
        };
        let keys: Vec<Key> = keys.iter().map(with_control).collect();
        self.has_control.set(false);
        // A guess comes and goes while somebody types, so it must not make a key stale.
        let ask = card.ask.as_ref().filter(|ask| !ask.is_a_guess());
        self.queue.press(&card.id, ask.map(|ask| &ask.id), &keys);
        self.pressed.notify();
    }

    /// Only a full-screen program scrolls by itself. The others' earlier lines are in tmux.
    pub fn page_up(self) {
        let is_full_screen = self.live.screen.read_untracked().as_ref().is_some_and(|screen| screen.is_full_screen);
        if is_full_screen { self.press(&[Key::PageUp]) } else { self.scrolled_back.notify() }
    }
}

#[component]
pub fn KeyRow(keyboard: Keyboard) -> impl IntoView {
    let cap = move |(key, spoken, sign, text): Cap| {
        let tap = move |_| if key == Key::PageUp { keyboard.page_up() } else { keyboard.press(&[key]) };
        view! { <button class="key" aria-label=spoken disabled=move || keyboard.is_off() on:click=tap>{sign.map(icon)}{text}</button> }
    };
    let has_control = keyboard.has_control;
    view! {
        <div class="keys" role="group" aria-label="Keys" on:mousedown=|event| event.prevent_default()>
            <button class="key is-sticky" aria-label="Control" aria-pressed=move || has_control.get().to_string() disabled=move || keyboard.is_off() on:click=move |_| has_control.set(!has_control.get())>
                "Ctrl"
            </button>
            {move || if has_control.get() { WITH_CONTROL } else { PLAIN }.map(cap)}
        </div>
    }
}

#[component]
pub fn DirectField(keyboard: Keyboard) -> impl IntoView {
    let node = NodeRef::<Input>::new();
    let known = StoredValue::new(String::new());
    let reset = move || {
        known.set_value(PADDING.to_owned());
        node.get_untracked().inspect(|field| field.set_value(PADDING));
    };
    Effect::new(move || {
        if let Some(field) = node.get() {
            reset();
            _ = field.focus();
        }
    });
    let key_down = move |event: KeyboardEvent| {
        if event.shift_key() && event.key() == "Escape" {
            keyboard.is_direct.set(false);
        } else if let Some(key) = key_of(&event) {
            event.prevent_default();
            keyboard.press(&[key]);
            reset();
        }
    };
    // A phone's keyboard names no keys, and rewrites a word while it is typed. So what has changed is typed.
    let changed = move |event: web_sys::Event| {
        let text = event_target_value(&event);
        keyboard.press(&keys_between(&known.read_value(), &text));
        if text.starts_with(PADDING) { known.set_value(text) } else { reset() }
    };
    let hint = move || if keyboard.has_control.get() { "Ctrl + the next key" } else { "Keys go straight to the pane" };
    view! {
        <label class="field direct-field">
            <span class="meta clip" aria-hidden="true">{hint}</span>
            <input node_ref=node aria-label="Keys for the pane. Shift and Escape end this." autocomplete="off" autocapitalize="off" spellcheck="false" disabled=move || keyboard.is_off() on:keydown=key_down on:input=changed />
        </label>
    }
}

fn keys_between(old: &str, new: &str) -> Vec<Key> {
    let same = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
    let erased = old.chars().skip(same).map(|_| Key::Backspace);
    let typed = new.chars().skip(same).filter(|ch| !ch.is_control() && !PADDING.contains(*ch));
    // A phone makes quotes curly, and keeps a space from breaking.
    let plain = |ch| match ch {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        '\u{a0}' => ' ',
        other => other,
    };
    erased.chain(typed.map(plain).map(Key::Char)).collect()
}

fn key_of(event: &KeyboardEvent) -> Option<Key> {
    match event.key() {
        _ if event.meta_key() || event.is_composing() => None,
        _ if event.ctrl_key() && !event.alt_key() && event.shift_key() => None,
        // AltGr arrives as both Ctrl and Alt, and types an ordinary character.
        name if event.ctrl_key() && !event.alt_key() => format!("C-{name}").parse().ok(),
        name if name == "Tab" && event.shift_key() => Some(Key::ShiftTab),
        name => name.parse().ok(),
    }
}
