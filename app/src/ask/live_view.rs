//! An extension's view that stays open, and is drawn again as it takes keys and taps.

use std::collections::VecDeque;

use leptos::ev::{self, KeyboardEvent, MouseEvent};
use leptos::html::Div;
use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::Ask;

use crate::state::use_live;
use crate::ui::{chord, problem};
use crate::{api, device};

/// These keep the page usable: they move the focus, close the view, or are held for another key.
const LEFT_ALONE: [&str; 6] = ["Tab", "Escape", "Shift", "Control", "Alt", "Meta"];

#[component]
pub(super) fn LiveView(ask: Memo<Ask>) -> impl IntoView {
    let live = use_live();
    let node = NodeRef::<Div>::new();
    let html = Memo::new(move |_| ask.read().agent.as_ref().and_then(|about| about.html.clone()));
    let failure = RwSignal::new(None);
    let waiting = StoredValue::new(VecDeque::<String>::new());
    // They go one at a time, so that they arrive in their order.
    let send = move |event: String| {
        waiting.write_value().push_back(event);
        if waiting.read_value().len() > 1 {
            return;
        }
        let id = ask.read_untracked().id.clone();
        spawn_local(async move {
            while let Some(Some(event)) = waiting.try_with_value(|waiting| waiting.front().cloned()) {
                failure.try_set(
                    api::sessions::tell_view(id.clone(), event).await.err().map(|error| error.message.clone()),
                );
                waiting.try_update_value(VecDeque::pop_front);
            }
        });
    };
    let quoted = |text: &str| serde_json::to_string(text).unwrap_or_default();
    let pressed = move |event: MouseEvent| {
        if let Some((action, values)) = device::action_of(&event) {
            event.stop_propagation();
            // What cannot be sent stays in its field.
            if !untrack(|| live.is_offline()) {
                device::reset_form_of(&event);
            }
            send(format!(r#"{{"action":{},"values":{values}}}"#, quoted(&action)));
        }
    };
    let key_down = move |event: KeyboardEvent| {
        let is_in = |selector| event_target::<web_sys::Element>(&event).matches(selector) == Ok(true);
        let is_on_top = node.get_untracked().is_some_and(|view| view.matches("dialog *, :focus-within") == Ok(true));
        let is_for_a_control =
            is_in("input, textarea, select") || is_in("button, a") && matches!(&*event.key(), "Enter" | " ");
        if is_on_top && !is_for_a_control && !LEFT_ALONE.contains(&&*event.key()) {
            if !event.ctrl_key() && !event.meta_key() {
                event.prevent_default();
            }
            send(format!(r#"{{"key":{}}}"#, quoted(&chord(&event))));
        }
    };
    Effect::new(move || {
        let listener = window_event_listener(ev::keydown, key_down);
        on_cleanup(move || listener.remove());
    });
    Effect::new(move || {
        if let (Some(node), Some(html)) = (node.get(), html.get()) {
            device::redraw_view(&node, &html);
        }
    });
    view! {
        <div class="markdown live-view" tabindex="0" autofocus node_ref=node on:click=pressed></div>
        {move || failure.get().map(problem)}
    }
}
