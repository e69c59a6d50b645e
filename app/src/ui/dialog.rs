//! A modal sheet, and the fuzzy list that several of them hold.

use leptos::ev::KeyboardEvent;
use leptos::html;
use leptos::prelude::*;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use perch_protocol::Choice;

use super::icons::icon;
use crate::device;

const LISTED: usize = 60;

/// Shows a modal sheet for as long as it is mounted. The browser keeps the focus inside, and closes it on Escape.
#[component]
pub fn Dialog(
    #[prop(into)] title: String,
    on_close: Callback<()>,
    #[prop(optional)] class: &'static str,
    children: Children,
) -> impl IntoView {
    let node = NodeRef::<html::Dialog>::new();
    Effect::new(move || {
        // One sheet that follows another has the same element, and only opening it moves the focus.
        _ = node.get().inspect(|dialog| dialog.close()).map(|dialog| dialog.show_modal());
        on_cleanup(device::focus_composer);
    });
    let cancel = move |event: web_sys::Event| {
        event.prevent_default();
        on_close.run(());
    };
    view! {
        <dialog
            class=format!("sheet {class}")
            node_ref=node
            aria-label=title.clone()
            on:cancel=cancel
            on:click=move |event| if event.target() == event.current_target() { on_close.run(()) }
        >
            <header class="bar">
                <div class="bar-title"><h2 class="clip">{title.clone()}</h2></div>
                <button class="icon-button" aria-label="Close" on:click=move |_| on_close.run(())>{icon("close")}</button>
            </header>
            {children()}
        </dialog>
    }
}

/// Returns the indices of the texts that fit the query, best first.
pub fn fuzzy(query: &str, texts: impl Iterator<Item = String>) -> Vec<usize> {
    let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let mut matcher = Matcher::new(Config::DEFAULT);
    let mut buffer = Vec::new();
    let mut score = |text: String| pattern.score(Utf32Str::new(&text, &mut buffer), &mut matcher);
    let scored = texts.enumerate().filter_map(|(index, text)| Some((u32::MAX - score(text)?, index)));
    scored.collect::<std::collections::BTreeSet<_>>().into_iter().map(|(_, index)| index).collect()
}

/// Returns where an arrow, or Ctrl with N or P, moves the mark in a list of `count` items.
pub fn moved(event: &KeyboardEvent, marked: Option<usize>, count: usize) -> Option<usize> {
    let next = match (event.key().as_str(), event.ctrl_key()) {
        ("ArrowDown", _) | ("n", true) => marked.map_or(0, |marked| marked + 1),
        ("ArrowUp", _) | ("p", true) => (marked.unwrap_or(0) + count).saturating_sub(1),
        _ => return None,
    };
    event.prevent_default();
    next.checked_rem(count)
}

/// Shows a list of choices. Each item's id is `id`, a dash and the item's index.
#[component]
pub fn ChoiceList(
    id: &'static str,
    label: &'static str,
    #[prop(into)] choices: Signal<Vec<Choice>>,
    #[prop(into)] marked: Signal<Option<usize>>,
    on_pick: Callback<usize>,
) -> impl IntoView {
    Effect::new(move || _ = marked.get().map(|index| device::reveal(&format!("{id}-{index}"), "nearest")));
    let item = move |(index, choice): (usize, Choice)| {
        view! {
            <li
                role="option"
                id=format!("{id}-{index}")
                aria-selected=move || (marked.get() == Some(index)).to_string()
                on:mousedown=|event| event.prevent_default()
                on:click=move |_| on_pick.run(index)
            >
                <span class="choice-label clip">{choice.label}</span><span class="meta clip grow">{choice.note}</span>
            </li>
        }
    };
    view! { <ul class="choices" id=id role="listbox" aria-label=label tabindex="0">{move || choices.get().into_iter().enumerate().map(item).collect_view()}</ul> }
}

/// Shows the `choices` that fit the query, followed by all of `found`, whatever the query is. Where both have the same
/// address, apart from its query, the one that was found takes the place of the other.
#[component]
pub fn Selector(
    #[prop(into)] choices: Signal<Vec<Choice>>,
    #[prop(optional, into)] found: Signal<Vec<Choice>>,
    #[prop(optional)] query: RwSignal<String>,
    on_pick: Callback<String>,
) -> impl IntoView {
    let marked = RwSignal::new(0);
    let shown = Memo::new(move |_| {
        let all = choices.read();
        let words = query.read().to_lowercase();
        // A note counts only if it holds the query as typed, since a fuzzy match fits almost any sentence.
        let text = |choice: &Choice| {
            if choice.note.to_lowercase().contains(&words) {
                format!("{} {}", choice.label, choice.note)
            } else {
                choice.label.clone()
            }
        };
        let fitting = fuzzy(&words, all.iter().map(text));
        let mut found = found.get();
        let mut shown = Vec::new();
        for choice in fitting.into_iter().take(LISTED).map(|index| &all[index]) {
            let twin = found.iter().position(|hit| hit.value.split('?').next() == Some(&choice.value));
            shown.push(twin.map_or_else(|| choice.clone(), |index| found.remove(index)));
        }
        shown.extend(found);
        shown
    });
    let pick = move |index: usize| _ = shown.get_untracked().get(index).map(|choice| on_pick.run(choice.value.clone()));
    let key_down = move |event: KeyboardEvent| match moved(&event, Some(marked.get()), shown.read().len()) {
        Some(next) => marked.set(next),
        None if event.key() == "Enter" && !event.is_composing() => {
            event.prevent_default();
            pick(marked.get());
        }
        None => {}
    };
    let type_in = move |event| {
        query.set(event_target_value(&event));
        marked.set(0);
    };
    view! {
        <label class="field">
            {icon("search")}
            <input
                role="combobox"
                aria-label="Filter"
                aria-expanded="true"
                aria-controls="selector"
                aria-activedescendant=move || (!shown.read().is_empty()).then(|| format!("selector-{}", marked.get()))
                placeholder="Type to filter"
                autocomplete="off"
                autocapitalize="off"
                autofocus
                prop:value=query.get_untracked()
                on:input=type_in
                on:keydown=key_down
            />
        </label>
        <ChoiceList id="selector" label="Choices" choices=shown marked=Signal::derive(move || Some(marked.get())) on_pick=Callback::new(pick) />
        <Show when=move || shown.read().is_empty()><p class="loading meta" role="status">"Nothing fits."</p></Show>
    }
}
