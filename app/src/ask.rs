//! Shows one ask, which can be answered in place. It is a real form, so it works before any script has loaded.

use std::hash::{DefaultHasher, Hash, Hasher};

use leptos::ev::{MouseEvent, SubmitEvent};
use leptos::html::Input;
use leptos::prelude::*;
use perch_protocol::{Answer, Ask, AskId, AskKind, AskOption, Key};

use crate::device;
use crate::state::Answers;
use crate::ui::{Draft, Field, KeyQueue, fuzzy, icon, problem, text_area};

/// Options longer than this get a line each on a phone.
const SHORT_LABEL_CHARS: usize = 18;

#[component]
pub fn AskBody(
    id: AskId,
    /// Set this inside a sheet, which already shows the title and has a way to close the ask.
    #[prop(optional)]
    framed: bool,
) -> impl IntoView {
    let answers = expect_context::<Answers>();
    let current = answers.ask(id.clone());
    let Some(first) = current.get_untracked() else { return ().into_any() };
    let kind = first.kind;
    let has_options = !first.options.is_empty();
    let is_multiple = first.is_multiple();
    let about = StoredValue::new(first.agent.clone().unwrap_or_default());
    let ask = Memo::new(move |_| current.get().unwrap_or_else(|| first.clone()));
    let id = StoredValue::new(id);
    let failure = Memo::new(move |_| answers.attempt(&id.read_value()).and_then(|attempt| attempt.failure));
    let is_over = Memo::new(move |_| failure.read().is_some() && !answers.is_open(&id.read_value()));
    let locked = Signal::derive(move || !answers.can_answer(&id.read_value()));
    let takes_text = Memo::new(move |_| {
        ask.read().takes_text && about.with_value(|about| about.html.is_none() && about.payload.is_none())
    });
    view! {
        {move || ask.with(|ask| ask.partial.then(|| partial_note(ask)))}
        {(!framed).then(|| view! { <h2 class="ask-prompt">{move || ask.read().prompt.clone()}</h2> })}
        {move || ask.read().subject.as_deref().map(subject)}
        <Show when=move || !is_over.get()>
            {about.get_value().html.map(|html| view! { <ExtensionView ask locked html /> })}
            {match kind {
                _ if framed => ().into_any(),
                _ if about.read_value().payload.is_some() => view! { <Payload ask locked payload=about.get_value().payload.unwrap_or_default() /> }.into_any(),
                _ if is_multiple => view! { <Ticks ask locked /> }.into_any(),
                _ if has_options || kind == AskKind::Picker => view! { <Options ask locked /> }.into_any(),
                _ => ().into_any(),
            }}
            {move || takes_text.get().then(|| if kind == AskKind::Secret { view! { <Secret ask locked /> }.into_any() } else { view! { <Reply ask locked /> }.into_any() })}
        </Show>
        {move || failure.get().map(|message| view! {
            <div class="refusal">
                {problem(message)}
                <button class="button is-quiet" on:click=move |_| answers.dismiss(&id.read_value())>"Dismiss"</button>
            </div>
        })}
    }
    .into_any()
}

fn partial_note(ask: &Ask) -> AnyView {
    let text = match ask.kind {
        AskKind::Approval => {
            "Only part of this is in view. The rest could say anything, so it can be allowed once or refused."
        }
        _ => "Only part of this is in view. There is more in the pane.",
    };
    view! { <p class="ask-partial">{icon("warn")}<span>{text}</span></p> }.into_any()
}

/// Shows the whole command or diff, wrapped, since nobody should approve what they cannot see.
fn subject(text: &str) -> AnyView {
    let lines = text.lines().map(|line| {
        let without_number = line.trim_start_matches(|ch: char| ch == ' ' || ch.is_ascii_digit());
        let (sign, rest) = without_number.split_at_checked(1).unwrap_or_default();
        let is_diff = text.contains("\n+") || text.contains(" + ") || text.contains("@@");
        let class = match sign {
            "+" if !rest.starts_with('+') => "is-added",
            "-" if is_diff && !rest.starts_with('-') => "is-removed",
            _ => "",
        };
        view! { <span class=class>{format!("{line}\n")}</span> }
    });
    view! { <pre class="code subject">{lines.collect_view()}</pre> }.into_any()
}

#[component]
fn AnswerForm(ask: Memo<Ask>, class: &'static str, on_submit: Callback<()>, children: Children) -> impl IntoView {
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        on_submit.run(());
    };
    view! {
        <form class=class method="post" action="/answer" on:submit=submit>
            <input type="hidden" name="ask" value=ask.read_untracked().id.to_string() />
            {children()}
        </form>
    }
}

fn label(option: &AskOption) -> impl IntoView + use<> {
    view! { <span>{option.label.clone()}{option.note.clone().map(|note| view! { <small>{note}</small> })}</span> }
}

#[component]
fn Options(ask: Memo<Ask>, locked: Signal<bool>) -> impl IntoView {
    let answers = expect_context::<Answers>();
    let needs_own_line = |option: &AskOption| option.note.is_some() || option.label.chars().count() > SHORT_LABEL_CHARS;
    let is_long = ask.read_untracked().options.iter().any(needs_own_line);
    let in_flight = Memo::new(move |_| {
        answers.attempt(&ask.read().id).filter(|attempt| attempt.failure.is_none()).map(|attempt| attempt.chosen)
    });
    let button = move |(index, option): (usize, &AskOption)| {
        let chosen = in_flight.read().as_ref().is_some_and(|chosen| chosen.contains(&index));
        let is_default = in_flight.read().is_none() && ask.with(|ask| ask.selected == Some(index) && !ask.partial);
        let choose = move |event: MouseEvent| {
            event.prevent_default();
            answers.send(ask.get_untracked(), Answer::Options(vec![index]), || {});
        };
        view! {
            <button class="option" class:is-default=is_default class:is-chosen=chosen name="option" value=index disabled=locked on:click=choose>
                {chosen.then(|| icon("running"))}
                {(!chosen && index < 9).then(|| view! { <kbd class="desktop-only" aria-hidden="true">{index + 1}</kbd> })}
                {label(option)}
            </button>
        }
    };
    let query = RwSignal::new(String::new());
    let fitting = Memo::new(move |_| {
        let texts =
            ask.get().options.into_iter().map(|option| format!("{} {}", option.label, option.note.unwrap_or_default()));
        fuzzy(&query.read(), texts)
    });
    let choose_best = move |event: leptos::ev::KeyboardEvent| {
        if event.key() != "Enter" || event.is_composing() {
            return;
        }
        if let Some(best) = fitting.read_untracked().first() {
            answers.send(ask.get_untracked(), Answer::Options(vec![*best]), || {});
        }
    };
    let has_filter =
        ask.with_untracked(|ask| ask.kind == AskKind::Picker && ask.pane.is_none() && ask.options.len() > 2);
    view! {
        {has_filter.then(|| view! {
            <label class="field filter">{icon("search")}<input aria-label="Filter" placeholder="Type to filter" autocomplete="off" bind:value=query on:keydown=choose_best /></label>
        })}
        <AnswerForm ask class=if is_long || has_filter { "options is-long" } else { "options" } on_submit=Callback::new(|()| {})>
            {move || ask.with(|ask| {
                let fitting = fitting.read();
                let options = fitting.iter().filter_map(|index| Some((*index, ask.options.get(*index)?)));
                options.filter(|(_, option)| !ask.withholds(option)).map(button).collect_view()
            })}
        </AnswerForm>
        <Show when=move || ask.read().kind == AskKind::Picker && ask.read().pane.is_some()><PickerKeys ask locked /></Show>
    }
}

#[component]
fn ExtensionView(ask: Memo<Ask>, locked: Signal<bool>, html: String) -> impl IntoView {
    let answers = expect_context::<Answers>();
    let pressed = move |event: MouseEvent| {
        if let Some((action, values)) = device::action_of(&event) {
            event.stop_propagation();
            let answer =
                format!(r#"{{"action":{},"values":{values}}}"#, serde_json::to_string(&action).unwrap_or_default());
            answers.send(ask.get_untracked(), Answer::Text(answer), || {});
        }
    };
    view! { <fieldset class="markdown" disabled=locked inner_html=html on:click=pressed></fieldset> }
}

/// Shows text that can be edited before it is approved. The edited text is what gets approved.
#[component]
fn Payload(ask: Memo<Ask>, locked: Signal<bool>, payload: String) -> impl IntoView {
    let answers = expect_context::<Answers>();
    let text = RwSignal::new(payload);
    let label = move |index: usize| ask.read_untracked().options.get(index).map(|option| option.label.clone());
    view! {
        <div class="form">{text_area("Edit it before you approve", text)}</div>
        <div class="options">
            <button class="option" disabled=locked on:click=move |_| answers.send(ask.get(), Answer::Text(text.get()), || {})>{label(0)}</button>
            <button class="option" disabled=locked on:click=move |_| answers.send(ask.get(), Answer::Options(vec![1]), || {})>{label(1)}</button>
        </div>
    }
}

/// Shows keys that move through a picker and close it, since it may hold more entries than fit on its screen.
#[component]
fn PickerKeys(ask: Memo<Ask>, locked: Signal<bool>) -> impl IntoView {
    let queue = KeyQueue::default();
    let keys = [(Key::Up, "Move up", "↑"), (Key::Down, "Move down", "↓"), (Key::Escape, "Close the picker", "Close")]
        .map(|(key, spoken, text)| {
            let press = move |_| {
                ask.with_untracked(|ask| _ = ask.pane.as_ref().map(|pane| queue.press(pane, Some(&ask.id), &[key])))
            };
            view! { <button class="key" aria-label=spoken disabled=locked on:click=press>{text}</button> }
        });
    view! { <div class="picker-keys">{keys}</div>{queue.failure()} }
}

#[component]
fn Ticks(ask: Memo<Ask>, locked: Signal<bool>) -> impl IntoView {
    let answers = expect_context::<Answers>();
    let options = ask.get_untracked().options;
    let ticked = RwSignal::new(options.iter().map(|option| option.checked == Some(true)).collect::<Vec<_>>());
    let boxes = options.iter().enumerate().filter(|(_, option)| option.checked.is_some()).map(|(index, option)| {
        let toggle = move |event| ticked.write()[index] = event_target_checked(&event);
        view! { <label class="option is-tick"><input type="checkbox" name="option" value=index checked=option.checked == Some(true) on:change=toggle />{label(option)}</label> }
    });
    let boxes = boxes.collect_view();
    let submit = move |()| {
        let chosen =
            ticked.read_untracked().iter().enumerate().filter(|(_, on)| **on).map(|(index, _)| index).collect();
        answers.send(ask.get_untracked(), Answer::Options(chosen), || {});
    };
    view! {
        <AnswerForm ask class="options is-long" on_submit=Callback::new(submit)>
            {boxes}<button class="option is-default" disabled=locked>"Submit"</button>
        </AnswerForm>
    }
}

#[component]
fn Reply(ask: Memo<Ask>, locked: Signal<bool>) -> impl IntoView {
    let answers = expect_context::<Answers>();
    let draft = Draft::new(move || ask.with(reply_key));
    let send = Callback::new(move |()| answers.send(ask.get_untracked(), Answer::Text(draft.text()), draft.remover()));
    view! {
        <AnswerForm ask class="entry" on_submit=send>
            <Field draft label="Your answer" placeholder="Your answer" on_enter=send verbatim=true />
            <button class="icon-button is-send" aria-label="Send the answer" disabled=locked>{icon("send")}</button>
        </AnswerForm>
    }
}

/// Returns the key under which a reply's draft is stored. A pane's question gets a new id when it is redrawn, so its
/// key comes from its words, and no other question gets the draft.
fn reply_key(ask: &Ask) -> String {
    let Some(pane) = &ask.pane else { return format!("reply-{}", ask.id) };
    let mut hasher = DefaultHasher::new();
    let text = ask.prompt.chars().chain(ask.subject.iter().flat_map(|subject| subject.chars()));
    text.filter(|ch| !ch.is_whitespace()).for_each(|ch| ch.hash(&mut hasher));
    format!("reply-{pane}-{:x}", hasher.finish())
}

/// The text lives in the input element alone, and is gone from there once it is sent.
#[component]
fn Secret(ask: Memo<Ask>, locked: Signal<bool>) -> impl IntoView {
    let answers = expect_context::<Answers>();
    let input = NodeRef::<Input>::new();
    let send = move |()| {
        if let Some(input) = input.get_untracked() {
            answers.send(ask.get_untracked(), Answer::Text(input.value()), || {});
            input.set_value("");
        }
    };
    view! {
        <AnswerForm ask class="entry" on_submit=Callback::new(send)>
            <label class="field"><input type="password" name="text" node_ref=input aria-label="Secret" placeholder="Never stored or logged" autocomplete="off" /></label>
            <button class="icon-button is-send" aria-label="Send the secret" disabled=locked>{icon("send")}</button>
        </AnswerForm>
    }
}
