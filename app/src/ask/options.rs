//! The options of an ask. Those of a permission run from the one-time option over standing grants to the refusal.

use leptos::ev::{KeyboardEvent, MouseEvent};
use leptos::prelude::*;
use perch_protocol::{Answer, Ask, AskKind, AskOption, Effect as Grant};

use super::form::{AnswerForm, draft_key};
use crate::state::{Answers, use_live};
use crate::ui::{Draft, Field, icon};

/// Options longer than this get a line each on a phone.
const SHORT_LABEL_CHARS: usize = 18;

/// What a tap on a shortened option has brought into view.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Opened {
    Nothing,
    Grants,
    Reason,
}

/// An ask whose options are being drawn.
#[derive(Clone, Copy)]
struct Buttons {
    ask: Memo<Ask>,
    locked: Signal<bool>,
    answers: Answers,
    /// These are the options of the answer that is in flight, if one is.
    in_flight: Memo<Option<Vec<usize>>>,
}

pub(super) fn label(option: &AskOption) -> AnyView {
    view! { <span>{option.label.clone()}{option.note.clone().map(|note| view! { <small>{note}</small> })}</span> }
        .into_any()
}

/// With `in_full`, no option is shortened or kept behind a tap.
#[component]
pub(super) fn Options(ask: Memo<Ask>, locked: Signal<bool>, in_full: bool) -> impl IntoView {
    let answers = expect_context::<Answers>();
    let in_flight = Memo::new(move |_| {
        answers.attempt(&ask.read().id).filter(|attempt| attempt.failure.is_none()).map(|attempt| attempt.chosen)
    });
    let buttons = Buttons { ask, locked, answers, in_flight };
    let first = ask.get_untracked();
    let card = use_live().card(move || ask.read().pane.clone());
    let takes_reason = first.agent.as_ref().is_some_and(|agent| agent.takes_reason)
        || card.read_untracked().as_ref().is_some_and(|card| card.is_agent());
    match first.kind {
        AskKind::Approval if takes_reason => permission(buttons, in_full),
        AskKind::Picker if first.pane.is_none() && first.options.len() > 2 => filtered(buttons),
        _ => {
            let all = move || (0..ask.read().options.len()).filter_map(|index| buttons.whole(index)).collect_view();
            view! { <AnswerForm ask class=layout_of(&first.options) on_submit=Callback::new(|()| {})>{all}</AnswerForm> }.into_any()
        }
    }
}

impl Buttons {
    /// Draws an option in its source's words.
    fn whole(self, index: usize) -> Option<AnyView> {
        let words = self.ask.with(|ask| ask.options.get(index).filter(|option| !ask.withholds(option)).map(label))?;
        Some(self.button(index, words, Callback::new(move |()| self.send(Answer::Options(vec![index])))))
    }

    fn send(self, answer: Answer) {
        self.answers.send(self.ask.get_untracked(), answer, || {});
    }

    /// Before any script has loaded, a tap chooses the option at once.
    fn button(self, index: usize, words: AnyView, on_tap: Callback<()>) -> AnyView {
        let is_chosen = self.in_flight.read().as_ref().is_some_and(|chosen| chosen.contains(&index));
        let is_default = self.in_flight.read().is_none() && self.ask.with(highlighted) == Some(index);
        let tap = move |event: MouseEvent| {
            event.prevent_default();
            on_tap.run(());
        };
        view! {
            <button class="option" class:is-default=is_default class:is-chosen=is_chosen name="option" value=index data-key=index + 1 disabled=self.locked on:click=tap>
                {if is_chosen { Some(icon("running")) } else { key_hint(index) }}{words}
            </button>
        }
        .into_any()
    }
}

/// The accent marks the one-time option, and never a standing grant, whatever the source has preselected.
fn highlighted(ask: &Ask) -> Option<usize> {
    match ask.kind {
        _ if ask.partial => None,
        AskKind::Approval => ask.options.iter().position(|option| option.effect == Grant::Once),
        _ => {
            ask.selected.filter(|index| ask.options.get(*index).is_some_and(|option| option.effect != Grant::Standing))
        }
    }
}

fn key_hint(index: usize) -> Option<AnyView> {
    (index < 9).then(|| view! { <kbd class="desktop-only" aria-hidden="true">{index + 1}</kbd> }.into_any())
}

fn layout_of(options: &[AskOption]) -> &'static str {
    let needs_own_line = |option: &AskOption| option.note.is_some() || option.label.chars().count() > SHORT_LABEL_CHARS;
    if options.iter().any(needs_own_line) { "options is-long" } else { "options" }
}

fn permission(buttons: Buttons, in_full: bool) -> AnyView {
    let ask = buttons.ask;
    let first = ask.get_untracked();
    let with = |effects: &[Grant]| -> Vec<usize> {
        let offered = first.options.iter().enumerate().filter(|(_, option)| !first.withholds(option));
        offered.filter(|(_, option)| effects.contains(&option.effect)).map(|(index, _)| index).collect()
    };
    let (once, grants, others, refusals) =
        (with(&[Grant::Once]), with(&[Grant::Standing]), with(&[Grant::Unknown]), with(&[Grant::Refuse]));
    // Where two options would get the same short words, or one fits none, all keep their own.
    let is_shortened = !in_full && first.pane.is_some() && once.len() == 1 && refusals.len() <= 1 && others.is_empty();
    let opened = RwSignal::new(Opened::Nothing);
    let toggle = move |what| opened.update(|now| *now = if *now == what { Opened::Nothing } else { what });
    let refusal = refusals.first().copied().filter(|_| refusals.len() == 1);
    let refusal_words = match refusal {
        Some(index) if first.options[index].label.chars().count() <= SHORT_LABEL_CHARS && first.pane.is_none() => {
            first.options[index].label.clone()
        }
        _ => "Deny".to_owned(),
    };
    let (plain, folded) =
        if is_shortened { (Vec::new(), grants) } else { ([once.clone(), others, grants].concat(), Vec::new()) };
    let plain = if refusal.is_some() { plain } else { [plain, refusals].concat() };
    let shown: Vec<AskOption> = plain.iter().map(|index| first.options[*index].clone()).collect();
    let class = if in_full { "options is-long" } else { layout_of(&shown) };

    let first_grant = folded.first().copied();
    let deny_words = format!("{refusal_words}…");
    let row = move || {
        let allow = once.first().copied().filter(|_| is_shortened).map(|index| {
            buttons.button(
                index,
                "Allow once".into_any(),
                Callback::new(move |()| buttons.send(Answer::Options(vec![index]))),
            )
        });
        let always = first_grant.map(|index| {
            let is_open = move || opened.get() == Opened::Grants;
            view! {
                <button type="button" class="option" data-key=move || (!is_open()).then_some(index + 1) aria-expanded=move || is_open().to_string() disabled=buttons.locked on:click=move |_| toggle(Opened::Grants)>
                    {key_hint(index)}"Always…"
                </button>
            }
        });
        let deny = refusal.filter(|_| !in_full).map(|index| {
            buttons.button(index, deny_words.clone().into_any(), Callback::new(move |()| toggle(Opened::Reason)))
        });
        (allow, plain.iter().filter_map(|index| buttons.whole(*index)).collect_view(), always, deny)
    };
    let below = move || match (opened.get(), refusal) {
        (Opened::Grants, _) => {
            let grants = folded.iter().filter_map(|index| buttons.whole(*index)).collect_view();
            view! { <div class="options is-long">{grants}</div> }.into_any()
        }
        (opened, Some(index)) if in_full || opened == Opened::Reason => {
            reason(buttons, index, refusal_words.clone(), !in_full)
        }
        _ => ().into_any(),
    };
    view! { <AnswerForm ask class on_submit=Callback::new(|()| {})>{row}</AnswerForm>{below} }.into_any()
}

/// Refuses, with words for the agent if the user has any.
fn reason(buttons: Buttons, option: usize, verb: String, takes_focus: bool) -> AnyView {
    let Buttons { ask, answers, locked, .. } = buttons;
    let draft = Draft::new(move || format!("reason-{}", ask.with(draft_key)));
    let send = Callback::new(move |()| {
        answers.send(ask.get_untracked(), Answer::Refusal { option, reason: draft.text() }, draft.remover());
    });
    let node = NodeRef::<leptos::html::Textarea>::new();
    // On a touch screen, the keyboard would cover the button for somebody who has nothing to say.
    Effect::new(move || {
        _ = node.get().filter(|_| takes_focus && !crate::browser::has_touch()).map(|field| field.focus())
    });
    view! {
        <AnswerForm ask class="entry" on_submit=send>
            <Field draft node name="reason" label="Reason (optional)" placeholder="Say what to change (optional)" on_enter=send breaks_lines=true />
            <button class="option is-fitted" name="option" value=option disabled=locked>{verb}</button>
        </AnswerForm>
    }
    .into_any()
}

/// An extension's picker may have a thousand choices.
fn filtered(buttons: Buttons) -> AnyView {
    let ask = buttons.ask;
    let query = RwSignal::new(String::new());
    let fitting = Memo::new(move |_| {
        // A fuzzy matcher here would be in every first load.
        let query = query.read().to_lowercase();
        let fits = |text: String| query.split_whitespace().all(|word| text.contains(word));
        let texts = ask.get().options.into_iter().map(|one| format!("{} {}", one.label, one.note.unwrap_or_default()));
        texts.enumerate().filter_map(|(index, text)| fits(text.to_lowercase()).then_some(index)).collect::<Vec<_>>()
    });
    let choose_best = move |event: KeyboardEvent| {
        if let Some(best) = fitting.read_untracked().first().filter(|_| event.key() == "Enter" && !event.is_composing())
        {
            buttons.send(Answer::Options(vec![*best]));
        }
    };
    view! {
        <label class="field filter">{icon("search")}<input aria-label="Filter" placeholder="Type to filter" autocomplete="off" bind:value=query on:keydown=choose_best /></label>
        <AnswerForm ask class="options is-long" on_submit=Callback::new(|()| {})>
            {move || fitting.get().into_iter().filter_map(|index| buttons.whole(index)).collect_view()}
        </AnswerForm>
    }
    .into_any()
}
