//! Typeahead for commands and their arguments, and completion of paths.

use leptos::ev::KeyboardEvent;
use leptos::html::Textarea;
use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{Choice, Completions, Controls, parse_command};

use super::state::Chat;
use crate::api;
use crate::ui::{fuzzy, moved};

#[derive(Clone, Copy)]
pub struct Suggester {
    chat: Chat,
    node: NodeRef<Textarea>,
    pub marked: RwSignal<Option<usize>>,
    /// The text before the cursor when Tab last found nothing. The next Tab there moves the focus.
    missed: StoredValue<Option<String>>,
}

impl Suggester {
    pub fn new(chat: Chat, node: NodeRef<Textarea>) -> Self {
        let suggester = Self { chat, node, marked: RwSignal::default(), missed: StoredValue::default() };
        // A slash may be typed before the commands have arrived.
        let has_commands = Memo::new(move |_| !chat.live.transcript.controls.read().commands.is_empty());
        let is_focused = move || node.get_untracked().is_some_and(|field| field.matches(":focus") == Ok(true));
        Effect::watch(move || has_commands.get(), move |_, _, _| is_focused().then(|| suggester.refresh()), false);
        suggester
    }

    /// Returns the part of the draft before the cursor, and the part after it.
    pub fn halves(self) -> (String, String) {
        let units: Vec<u16> = self.chat.draft.text().encode_utf16().collect();
        let cursor = self
            .node
            .get_untracked()
            .and_then(|node| node.selection_start().ok()?)
            .map_or(units.len(), |cursor| cursor as usize);
        let (before, after) = units.split_at(cursor.min(units.len()));
        (String::from_utf16_lossy(before), String::from_utf16_lossy(after))
    }

    /// Updates the suggestions after the user has typed.
    pub fn refresh(self) {
        let (before, _) = self.halves();
        let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
        let is_command = before == "/" || parse_command(&before).is_some();
        // A phone has no Tab, so what is plainly a path is completed unasked.
        let is_path = word.contains('/') && !word.contains("://");
        self.show(None);
        if is_command && word == before {
            self.show(Some(commands(&self.chat.live.transcript.controls.read_untracked(), &before[1..])));
            self.marked.set(Some(0));
        } else if word.starts_with('@') {
            self.fetch(true, move |completions| {
                self.show(Some(completions));
                self.marked.set(Some(0));
            });
        } else if is_command || is_path {
            self.fetch(is_path, move |completions| self.show(Some(completions)));
        }
    }

    fn show(self, offers: Option<Completions>) {
        self.marked.set(None);
        self.chat.offers.set(offers.filter(|offers| !offers.choices.is_empty()));
    }

    /// Asks the server for completions. An answer that comes after further typing is dropped.
    fn fetch(self, paths: bool, then: impl FnOnce(Completions) + 'static) {
        let chat = self.chat;
        let (before, _) = self.halves();
        let asking =
            api::sessions::complete(chat.id.get_untracked(), chat.folder.get_untracked(), before.clone(), paths);
        spawn_local(async move {
            let completions = asking.await.unwrap_or_default();
            if !self.marked.is_disposed() && self.halves().0 == before {
                then(completions);
            }
        });
    }

    fn insert(self, from: usize, value: &str) {
        let (before, after) = self.halves();
        let before = format!("{}{value}", before.get(..from).unwrap_or(&before));
        self.chat.draft.set(format!("{before}{after}"));
        if let Some(node) = self.node.get_untracked() {
            let cursor = before.encode_utf16().count() as u32;
            node.set_value(&self.chat.draft.text());
            let _ = node.set_selection_range(cursor, cursor);
        }
    }

    pub fn accept(self, index: usize) {
        if let Some(Completions { from, choices }) =
            self.chat.offers.get_untracked().filter(|offers| index < offers.choices.len())
        {
            let value = &choices[index].value;
            self.insert(from, &format!("{value}{}", if value.ends_with('/') { "" } else { " " }));
            self.refresh();
        }
    }

    /// Takes the keys that are for the list, by preventing their default.
    pub fn key_down(self, event: &KeyboardEvent) {
        let offers = self.chat.offers.get_untracked();
        let marked = self.marked.get_untracked();
        let (before, _) = self.halves();
        let chosen = offers.as_ref().zip(marked).and_then(|(offers, index)| Some((index, offers.choices.get(index)?)));
        match (event.key().as_str(), chosen) {
            _ if event.shift_key() => return,
            ("Enter", Some((_, choice)))
                if choice.value == before || before.ends_with(&format!("@{}", choice.value)) =>
            {
                return;
            }
            ("Enter" | "Tab", Some((index, _))) => self.accept(index),
            ("Tab", None) if offers.is_none() && (before.is_empty() || before.ends_with(char::is_whitespace)) => return,
            ("Tab", None) if self.missed.read_value().as_ref() == Some(&before) => return,
            ("Tab", None) => self.fetch(true, move |completions| self.complete(before, completions)),
            _ => {
                if let Some(next) = offers.as_ref().and_then(|offers| moved(event, marked, offers.choices.len())) {
                    self.marked.set(Some(next));
                }
                return;
            }
        }
        event.prevent_default();
    }

    /// Accepts the only choice, or else inserts the start that all choices share, or else marks the first in the list.
    fn complete(self, before: String, completions: Completions) {
        let values = completions.choices.iter().map(|choice| choice.value.as_str());
        let Some(common) = values
            .reduce(|common, value| &common[..perch_protocol::Patch::between(common, value).keep])
            .map(str::to_owned)
        else {
            return self.missed.set_value(Some(before));
        };
        let from = completions.from;
        let count = completions.choices.len();
        self.show(Some(completions));
        if count == 1 {
            self.accept(0);
        } else if from + common.len() > before.len() {
            self.insert(from, &common);
        } else {
            self.marked.set(Some(0));
        }
    }
}

/// Returns the commands that start with `typed`, with an exact match first. If none does, it returns fuzzy matches.
fn commands(controls: &Controls, typed: &str) -> Completions {
    let named: Vec<_> = controls
        .commands
        .iter()
        .flat_map(|command| std::iter::once(&command.name).chain(&command.aliases).map(move |name| (name, command)))
        .collect();
    let mut fitting = fuzzy(typed, named.iter().map(|(name, _)| (*name).clone()));
    fitting.sort_by_key(|index| (named[*index].0 != typed, !named[*index].0.starts_with(typed)));
    if fitting.first().is_some_and(|index| named[*index].0.starts_with(typed)) {
        fitting.retain(|index| named[*index].0.starts_with(typed));
    }
    let choice = |index: usize| {
        let (name, command) = named[index];
        let note = if command.source == "built-in" {
            command.description.clone()
        } else {
            format!("{} · Lua", command.description)
        };
        Choice { value: format!("/{name}"), label: format!("/{name}"), note }
    };
    Completions { from: 0, choices: fitting.into_iter().map(choice).collect() }
}
