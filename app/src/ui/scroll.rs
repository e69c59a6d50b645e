//! A scrolling region that keeps its newest content in view.

use leptos::html::Div;
use leptos::prelude::*;

/// A reader who is closer to the end than this counts as being at the end.
const NEAR_PX: i32 = 48;

/// Scrolls to its end whenever `follow` changes, unless the reader has scrolled back.
#[component]
pub fn StickToEnd(
    class: &'static str,
    label: &'static str,
    follow: Callback<()>,
    /// Notifying this takes the reader back to the end.
    #[prop(optional)]
    stick: Trigger,
    children: Children,
) -> impl IntoView {
    let node = NodeRef::<Div>::new();
    let stuck = StoredValue::new(true);
    let last_top = StoredValue::new(0);
    // A phone's keyboard hides the end when it opens. `device.js` sends a resize for that where the browser does not.
    let resized = Trigger::new();
    Effect::new(move || {
        let listener = window_event_listener(leptos::ev::resize, move |_| resized.notify());
        on_cleanup(move || listener.remove());
    });
    Effect::new(move || {
        stick.track();
        stuck.set_value(true);
        resized.notify();
    });
    Effect::new(move || {
        follow.run(());
        resized.track();
        request_animation_frame(move || {
            let Some(node) = node.try_get_untracked().flatten() else { return };
            if stuck.get_value() {
                node.set_scroll_top(node.scroll_height());
                // Content that has shrunk moves the top back too, and that was not the reader.
                last_top.set_value(node.scroll_top());
            }
        });
    });
    let scrolled = move |_| {
        let Some(node) = node.try_get_untracked().flatten() else { return };
        let top = node.scroll_top();
        let is_at_end = node.scroll_height() - top - node.client_height() < NEAR_PX;
        // Content that grows moves the end away too, but only the reader moves the top back.
        let stays_stuck = stuck.get_value() && top >= last_top.get_value();
        stuck.set_value(is_at_end || stays_stuck);
        last_top.set_value(top);
    };
    view! { <div class=class node_ref=node on:scroll=scrolled tabindex="0" role="region" aria-label=label>{children()}</div> }
}
