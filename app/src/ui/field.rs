//! A text field whose draft survives refreshes, reloads and changes of target.

use leptos::ev::KeyboardEvent;
use leptos::html::Textarea;
use leptos::prelude::*;

use crate::browser;

/// The key code of a key that an input method is still working on.
const COMPOSING: u32 = 229;
const MAX_ROWS: usize = 6;

#[derive(Clone, Copy)]
pub struct Draft {
    /// The storage key, which names the target that the draft is for.
    key: Memo<String>,
    text: RwSignal<String>,
    has_loaded: RwSignal<bool>,
}

impl Draft {
    pub fn new(key: impl Fn() -> String + Send + Sync + 'static) -> Self {
        Self {
            key: Memo::new(move |_| format!("draft:{}", key())),
            text: RwSignal::default(),
            has_loaded: RwSignal::new(false),
        }
    }

    pub fn text(self) -> String {
        self.text.get_untracked()
    }

    pub fn is_empty(self) -> bool {
        self.text.read().is_empty()
    }

    /// Until then, the field may hold text that this knows nothing of.
    pub fn has_loaded(self) -> bool {
        self.has_loaded.get()
    }

    pub fn set(self, text: String) {
        browser::store(&self.key.read_untracked(), &text);
        self.text.set(text);
    }

    /// Returns whether the browser has a draft for this target.
    pub fn is_stored_for(key: &str) -> bool {
        browser::load(&format!("draft:{key}")).is_some()
    }

    /// Sets the draft of a target that no field shows yet.
    pub fn store(key: &str, text: &str) {
        browser::store(&format!("draft:{key}"), text);
    }

    /// Moves the draft to the target that the field is about to turn to.
    pub fn hand_to(self, key: &str) {
        if let Some((own, text)) = self.key.try_get_untracked().zip(self.text.try_get_untracked()) {
            Self::store(key, &text);
            browser::store(&own, "");
        }
    }

    /// Returns what removes the present text once it has been sent. Whatever is typed meanwhile
    /// stays, and so does the draft of another target that the field has turned to.
    pub fn remover(self) -> impl FnOnce() + use<> {
        let key = self.key.get_untracked();
        let sent = self.text();
        move || {
            let without_sent = |text: String| text.strip_prefix(&sent).map_or_else(|| text.clone(), str::to_owned);
            if self.key.try_get_untracked().as_ref() == Some(&key) {
                self.set(without_sent(self.text()));
            } else {
                browser::store(&key, &without_sent(browser::load(&key).unwrap_or_default()));
            }
        }
    }
}

/// With `on_enter`, Enter submits and Shift+Enter starts a line.
#[component]
pub fn Field(
    draft: Draft,
    #[prop(into)] label: Signal<String>,
    #[prop(into)] placeholder: Signal<String>,
    #[prop(optional)] on_enter: Option<Callback<()>>,
    /// Sees each key first, and keeps it by preventing its default.
    #[prop(optional)]
    on_key: Option<Callback<KeyboardEvent>>,
    #[prop(optional)] node: NodeRef<Textarea>,
    /// The id of the suggestion that is marked.
    #[prop(optional, into)]
    active: Signal<Option<String>>,
    #[prop(optional)] autofocus: bool,
    #[prop(optional, into)] disabled: Signal<bool>,
    /// Keeps a phone from correcting what is meant for a terminal.
    #[prop(optional)]
    verbatim: bool,
    /// On a touch screen, Return then starts a line, and only a button submits.
    #[prop(optional, into)]
    breaks_lines: Signal<bool>,
    #[prop(default = "text")] name: &'static str,
) -> impl IntoView {
    Effect::new(move |ran: Option<()>| {
        let stored = browser::load(&draft.key.read()).unwrap_or_default();
        // The page could be typed into before this code had loaded.
        let early = if ran.is_none() {
            node.get_untracked().map(|node| node.value()).filter(|early| *early != stored)
        } else {
            None
        };
        draft.set(stored + &early.unwrap_or_default());
        draft.has_loaded.set(true);
        Effect::new(move || {
            if let Some(node) = node.get().filter(|node| node.value() != *draft.text.read()) {
                node.set_value(&draft.text());
            }
        });
    });
    let key_down = move |event: KeyboardEvent| {
        if event.is_composing() || event.key_code() == COMPOSING {
            return;
        }
        on_key.inspect(|on_key| on_key.run(event.clone()));
        let has_modifier = event.ctrl_key() || event.meta_key();
        let starts_a_line = event.shift_key() || breaks_lines.get_untracked() && browser::has_touch() && !has_modifier;
        let is_plain = !starts_a_line && !event.default_prevented() && (on_key.is_none() || !has_modifier);
        if let Some(on_enter) = on_enter
            && event.key() == "Enter"
            && is_plain
        {
            event.prevent_default();
            on_enter.run(());
        }
    };
    view! {
        <label class="field">
            <textarea
                node_ref=node
                name=name
                rows=move || draft.text.read().split('\n').take(MAX_ROWS).count()
                aria-label=label
                aria-activedescendant=active
                aria-controls=move || active.get().and_then(|id| Some(id.rsplit_once('-')?.0.to_owned()))
                autofocus=autofocus
                placeholder=placeholder
                disabled=disabled
                enterkeyhint=move || if breaks_lines.get() { "enter" } else { "send" }
                autocomplete="off"
                autocapitalize=if verbatim { "off" } else { "sentences" }
                spellcheck=if verbatim { "false" } else { "true" }
                on:input=move |event| draft.set(event_target_value(&event))
                on:keydown=key_down
            ></textarea>
            {super::dictate_button(disabled)}
        </label>
    }
}
