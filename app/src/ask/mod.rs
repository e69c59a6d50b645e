//! Shows one ask. A short one is answered in place, and a long one leads to a page of its own.

mod fields;
mod form;
mod live_view;
mod options;
mod page;
mod subject;

use leptos::prelude::*;
use leptos_router::hooks::use_location;
use perch_protocol::{Ask, AskId, AskKind, plural};

use self::fields::{ExtensionView, Payload, PickerKeys, Secret, Ticks};
pub use self::fields::{Reply, reply_key};
use self::live_view::LiveView;
use self::options::Options;
pub use self::page::AskPage;
pub use self::subject::is_long;
use self::subject::{line_count, partial_note, subject};
use crate::state::Answers;
use crate::ui::{icon, problem};

#[component]
pub fn AskBody(
    id: AskId,
    /// Set this inside a sheet, which already shows the title and has a way to close the ask.
    #[prop(optional)]
    framed: bool,
) -> impl IntoView {
    let current = expect_context::<Answers>().ask(id.clone());
    let Some(first) = current.get_untracked() else { return ().into_any() };
    let ask = Memo::new(move |_| current.get().unwrap_or_else(|| first.clone()));
    let needs_a_page = Memo::new(move |_| ask.with(is_long));
    let prompt = move || view! { <h2 class="ask-prompt">{move || ask.read().prompt.clone()}</h2> };
    let body = move || {
        match needs_a_page.get() {
        true => view! { <div class="ask-line"><div class="grow">{prompt()}{move || size_of(&ask.read())}</div>{page_link(ask)}</div> }.into_any(),
        false => view! {
            {(!framed).then(prompt)}
            {move || ask.read().subject.as_deref().map(subject)}
            <Answering ask framed />
        }
        .into_any(),
    }
    };
    view! { {move || ask.with(partial_note)}{body}<Refusal id /> }.into_any()
}

fn size_of(ask: &Ask) -> AnyView {
    let Some(subject) = &ask.subject else { return ().into_any() };
    let start = subject.lines().next().unwrap_or_default();
    let words = format!("{} · {}", plural(line_count(ask), "line"), start.trim_start_matches(['#', ' ']));
    view! { <span class="meta clip">{words}</span> }.into_any()
}

fn page_link(ask: Memo<Ask>) -> AnyView {
    let here = use_location().pathname;
    let href = move || format!("/inbox/{}?from={}", ask.read().id, here.get());
    let words = move || match &*ask.read() {
        Ask { is_plan: true, .. } => "Read the plan",
        Ask { partial: true, .. } => "Read it",
        _ => "Read it all",
    };
    view! { <a class="button is-needs" href=href>{words}{icon("next")}</a> }.into_any()
}

/// Shows the ways to answer, for as long as the ask may still take an answer.
#[component]
fn Answering(ask: Memo<Ask>, #[prop(optional)] framed: bool, #[prop(optional)] in_full: bool) -> impl IntoView {
    let answers = expect_context::<Answers>();
    let id = StoredValue::new(ask.read_untracked().id.clone());
    let has_failed = move || answers.attempt(&id.read_value()).is_some_and(|attempt| attempt.failure.is_some());
    let is_over = Memo::new(move |_| has_failed() && !answers.is_open(&id.read_value()));
    let locked = Signal::derive(move || !answers.can_answer(&id.read_value()));
    // A dialog keeps its id while the reader model or the agent's record tells more of it.
    let form = Memo::new(move |_| {
        let ask = ask.read();
        (is_over.get(), ask.kind, ask.partial, ask.options.iter().map(|option| option.effect).collect::<Vec<_>>())
    });
    let about = StoredValue::new(ask.get_untracked().agent.unwrap_or_default());
    let takes_text = Memo::new(move |_| {
        let has_own_form = about.with_value(|about| about.html.is_some() || about.payload.is_some());
        ask.read().takes_text && !has_own_form && !is_over.get()
    });
    let choices = move || {
        let (is_over, kind, ..) = form.get();
        let (is_multiple, has_options, is_of_a_pane) =
            ask.with_untracked(|ask| (ask.is_multiple(), !ask.options.is_empty(), ask.pane.is_some()));
        let preview = about.get_value().preview_html.map(|html| view! { <div class="markdown" inner_html=html></div> });
        let view = about.get_value().html.map(|html| match about.read_value().is_live {
            true => view! { <LiveView ask /> }.into_any(),
            false => view! { <ExtensionView ask locked html /> }.into_any(),
        });
        let options = match about.get_value().payload {
            _ if framed => ().into_any(),
            Some(payload) => view! { <Payload ask locked payload /> }.into_any(),
            None if is_multiple => view! { <Ticks ask locked /> }.into_any(),
            None => has_options.then(|| view! { <Options ask locked in_full /> }).into_any(),
        };
        let keys = (kind == AskKind::Picker && is_of_a_pane).then(|| view! { <PickerKeys ask locked /> });
        (!is_over).then_some((preview, view, options, keys))
    };
    let words = move || {
        let is_secret = ask.read_untracked().kind == AskKind::Secret;
        takes_text.get().then(|| {
            if is_secret {
                view! { <Secret ask locked /> }.into_any()
            } else {
                view! { <Reply ask locked /> }.into_any()
            }
        })
    };
    (choices, words)
}

/// Says why the last answer to the ask has failed.
#[component]
pub fn Refusal(id: AskId) -> impl IntoView {
    let answers = expect_context::<Answers>();
    let id = StoredValue::new(id);
    let failure = Memo::new(move |_| answers.attempt(&id.read_value()).and_then(|attempt| attempt.failure));
    let dismiss = move |_| answers.dismiss(&id.read_value());
    move || {
        let message = problem(failure.get()?);
        Some(
            view! { <div class="refusal">{message}<button class="button is-quiet" on:click=dismiss>"Dismiss"</button></div> },
        )
    }
}
