//! Completes an agent's slash commands and `@` files at the end of the draft.

use std::sync::Arc;

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{Card, Choice};

use crate::api;
use crate::ui::{ChoiceList, Draft, moved};

const LIST_ID: &str = "completions";

#[derive(Clone, Copy)]
pub struct Completer {
    draft: Draft,
    word: Memo<Option<String>>,
    offers: RwSignal<Vec<String>>,
    marked: RwSignal<Option<usize>>,
}

impl Completer {
    pub fn new(card: Memo<Option<Arc<Card>>>, draft: Draft) -> Self {
        let agent = Memo::new(move |_| card.read().as_ref().filter(|card| card.is_agent()).map(|card| card.id.clone()));
        let word =
            Memo::new(move |_| if draft.is_empty() { None } else { last_word(&draft.text()).map(str::to_owned) });
        let this = Self { draft, word, offers: RwSignal::default(), marked: RwSignal::default() };
        Effect::new(move || {
            this.marked.set(None);
            let Some((pane, wanted)) = agent.get().zip(word.get()) else { return this.offers.set(Vec::new()) };
            spawn_local(async move {
                // Completing is only a help, so without an answer there is simply no list.
                let offers = api::panes::complete(pane, wanted.clone()).await.unwrap_or_default();
                if word.try_get_untracked() == Some(Some(wanted)) {
                    this.offers.set(offers);
                }
            });
        });
        this
    }

    pub fn key_down(self, event: &KeyboardEvent) {
        let count = self.offers.read_untracked().len();
        let marked = self.marked.get_untracked();
        match event.key().as_str() {
            _ if count == 0 => {}
            "Escape" => self.offers.set(Vec::new()),
            key @ ("Tab" | "Enter") if !event.shift_key() && (key == "Tab" || marked.is_some()) => {
                event.prevent_default();
                self.accept(marked.unwrap_or(0));
            }
            _ => self.marked.set(moved(event, marked, count).or(marked)),
        }
    }

    /// Gives the id of the offer that is marked.
    pub fn active(self) -> Signal<Option<String>> {
        Signal::derive(move || self.marked.get().map(|index| format!("{LIST_ID}-{index}")))
    }

    pub fn list(self) -> impl IntoView {
        let choice = |label: String| Choice { label, ..Choice::default() };
        let choices = Signal::derive(move || self.offers.get().into_iter().map(choice).collect());
        view! {
            <Show when=move || !self.offers.read().is_empty()>
                <ChoiceList id=LIST_ID label="Completions" choices marked=self.marked on_pick=Callback::new(move |index| self.accept(index)) />
            </Show>
        }
    }

    fn accept(self, index: usize) {
        let Some((word, offer)) = self.word.get_untracked().zip(self.offers.read_untracked().get(index).cloned())
        else {
            return;
        };
        let text = self.draft.text();
        self.draft.set(format!("{}{offer} ", text.strip_suffix(&word).unwrap_or(&text)));
    }
}

/// A command is only one at the very start, and a path there is none.
fn last_word(text: &str) -> Option<&str> {
    let word = text.rsplit(char::is_whitespace).next()?;
    let is_command = word == text && word.strip_prefix('/').is_some_and(|name| !name.contains('/'));
    (is_command || word.starts_with('@')).then_some(word)
}
