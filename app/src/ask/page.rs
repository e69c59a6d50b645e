//! A long ask on a page of its own. It is read from its start, above a bar that counts the lines still below.

use leptos::html::Div;
use leptos::prelude::*;
use perch_protocol::{Ask, AskId, plural};

use super::subject::{line_count, partial_note, subject};
use super::{Answering, Refusal};
use crate::api;
use crate::state::Answers;
use crate::ui::{Fetched, icon};

/// Rounding leaves a pixel or two, which is no line.
const SLACK_PX: i32 = 8;

#[component]
pub fn AskPage(id: AskId) -> impl IntoView {
    let current = expect_context::<Answers>().ask(id.clone());
    let Some(first) = current.get_untracked() else { return ().into_any() };
    let is_plan = first.is_plan;
    let ask = Memo::new(move |_| current.get().unwrap_or_else(|| first.clone()));
    let text = Memo::new(move |_| ask.read().subject.clone().unwrap_or_default());
    let plan = is_plan.then(|| {
        let id = id.clone();
        Fetched::new(move || {
            text.track();
            api::asks::plan(id.clone())
        })
    });

    let node = NodeRef::<Div>::new();
    let below = RwSignal::new(0);
    let measure = move || {
        let Some(node) = node.try_get_untracked().flatten() else { return };
        let unseen = node.scroll_height() - node.scroll_top() - node.client_height();
        let lines = ask.with_untracked(line_count);
        let share = (unseen.max(0) as usize * lines).div_ceil(node.scroll_height().max(1) as usize);
        below.set(if unseen > SLACK_PX { share } else { 0 });
    };
    // Until the plan has been drawn, and if that fails, its text is shown as it was written.
    let body = move || {
        let html = plan.and_then(Fetched::get);
        html.map_or_else(
            || subject(&text.read()),
            |html| view! { <div class="markdown" inner_html=html></div> }.into_any(),
        )
    };
    Effect::new(move || {
        text.track();
        plan.and_then(|plan| plan.with(|_| ()));
        request_animation_frame(measure);
        let listener = window_event_listener(leptos::ev::resize, move |_| measure());
        on_cleanup(move || listener.remove());
    });
    let read_on = move |_| {
        if let Some(node) = node.get_untracked() {
            node.set_scroll_top(node.scroll_top() + node.client_height() * 9 / 10);
        }
    };
    view! {
        <div class="scroll ask-text" node_ref=node tabindex="0" role="region" aria-label="What is asked" on:scroll=move |_| measure()>
            {move || ask.with(partial_note)}{body}
        </div>
        <div class="ask decision" role="group" aria-label="Decision">
            <div class="ask-line">
                <h2 class="ask-prompt grow">{move || ask.with(|ask: &Ask| ask.prompt.clone())}</h2>
                <Show when=move || { below.get() > 0 }>
                    <button class="more-lines" on:click=read_on>{icon("down")}{move || plural(below.get(), "more line")}</button>
                </Show>
            </div>
            <Answering ask in_full=true />
            <Refusal id />
        </div>
    }
    .into_any()
}
