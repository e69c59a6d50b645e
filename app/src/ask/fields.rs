//! The ways to answer that are no single option: words, a secret, boxes to tick, keys, and an extension's own view.

use leptos::ev::MouseEvent;
use leptos::html::{Input, Textarea};
use leptos::prelude::*;
use perch_protocol::{Answer, Ask, Key};

use super::form::{AnswerForm, draft_key};
use super::options::label;
use crate::routes::terminal_href;
use crate::state::{Answers, use_live};
use crate::ui::{Deed, Draft, Field, KeyQueue, icon, kept, text_area};
use crate::{api, device};

#[component]
pub(super) fn ExtensionView(ask: Memo<Ask>, locked: Signal<bool>, html: String) -> impl IntoView {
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
pub(super) fn Payload(ask: Memo<Ask>, locked: Signal<bool>, payload: String) -> impl IntoView {
    let answers = expect_context::<Answers>();
    let text = kept(format!("payload-{}", ask.read_untracked().id), payload);
    let label = move |index: usize| ask.read_untracked().options.get(index).map(|option| option.label.clone());
    view! {
        <div class="form">{text_area("Edit it before you approve", *text)}</div>
        <div class="options">
            <button class="option" disabled=locked on:click=move |_| answers.send(ask.get(), Answer::Text(text.get()), move || text.forget())>{label(0)}</button>
            <button class="option" disabled=locked on:click=move |_| answers.send(ask.get(), Answer::Options(vec![1]), move || text.forget())>{label(1)}</button>
        </div>
    }
}

/// Shows keys that move through a picker, since it may hold more entries than fit on its screen. Where Perch has made out
/// no options, they are the only way to answer.
#[component]
pub(super) fn PickerKeys(ask: Memo<Ask>, locked: Signal<bool>) -> impl IntoView {
    let queue = KeyQueue::default();
    let Ask { id, pane, options, partial, .. } = ask.get_untracked();
    let about = StoredValue::new((pane.unwrap_or_default(), id));
    let key = move |(key, spoken, text): (Key, &'static str, &'static str)| {
        let press = move |_| about.with_value(|(pane, id)| queue.press(pane, Some(id), &[key]));
        view! { <button class="key" aria-label=spoken disabled=locked on:click=press>{text}</button> }
    };
    let moving = [(Key::Up, "Move up", "↑"), (Key::Down, "Move down", "↓")].map(key);
    let choosing =
        options.is_empty().then(|| [(Key::Char(' '), "Space", "Space"), (Key::Enter, "Enter", "Enter")].map(key));
    let deed = Deed::new();
    let ways_out = (options.is_empty() && !partial).then(|| {
        view! {
            <div class="buttons">
                <a class="button" href=terminal_href(&about.read_value().0)>"Open terminal"</a>
                <button class="button is-quiet" disabled=move || deed.is_blocked() on:click=move |_| deed.run(api::panes::dismiss(about.get_value().0))>"It needs nothing"</button>
            </div>
        }
    });
    view! {
        <div class="picker-keys">{moving}{choosing}{key((Key::Escape, "Close the picker", "Esc"))}</div>
        {ways_out}{queue.failure()}{deed.failure()}
    }
}

#[component]
pub(super) fn Ticks(ask: Memo<Ask>, locked: Signal<bool>) -> impl IntoView {
    let answers = expect_context::<Answers>();
    let options = ask.get_untracked().options;
    let ticked = RwSignal::new(options.iter().map(|option| option.checked == Some(true)).collect::<Vec<_>>());
    let boxes = options.iter().enumerate().filter(|(_, option)| option.checked.is_some()).map(|(index, option)| {
        let toggle = move |event| ticked.write()[index] = event_target_checked(&event);
        view! { <label class="option is-tick"><input type="checkbox" name="option" value=index data-key=index + 1 checked=option.checked == Some(true) on:change=toggle />{label(option)}</label> }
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
pub fn Reply(ask: Memo<Ask>, locked: Signal<bool>, #[prop(optional)] takes_focus: bool) -> impl IntoView {
    let answers = expect_context::<Answers>();
    let draft = Draft::new(move || ask.with(reply_key));
    let card = use_live().card(move || ask.read().pane.clone());
    // An empty line is an answer only in a terminal, where it takes the default.
    let takes_lines = Signal::derive(move || card.read().as_ref().is_none_or(|card| card.asks_in_prose()));
    let is_locked = Signal::derive(move || locked.get() || takes_lines.get() && draft.is_empty() && draft.has_loaded());
    let send = Callback::new(move |()| {
        if !is_locked.get_untracked() {
            answers.send(ask.get_untracked(), Answer::Text(draft.text()), draft.remover());
        }
    });
    let node = NodeRef::<Textarea>::new();
    Effect::new(move || _ = node.get().filter(|_| takes_focus).map(|field| field.focus()));
    view! {
        <AnswerForm ask class="entry" on_submit=send>
            <input type="hidden" data-pane=move || ask.read().pane.as_ref().map(ToString::to_string) />
            <Field draft node label="Your answer" placeholder="Your answer" on_enter=send breaks_lines=takes_lines verbatim=true />
            <button class="icon-button is-send" aria-label="Send the answer" disabled=is_locked>{icon("send")}</button>
        </AnswerForm>
    }
}

pub fn reply_key(ask: &Ask) -> String {
    format!("reply-{}", draft_key(ask))
}

/// The text lives in the input element alone, and is gone from there once it is sent.
#[component]
pub(super) fn Secret(ask: Memo<Ask>, locked: Signal<bool>) -> impl IntoView {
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
