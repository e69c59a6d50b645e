//! The Terminal tab: the screen at the width of the page, its zoom, and the lines above it.

use std::sync::Arc;

use leptos::ev::WheelEvent;
use leptos::html::Div;
use leptos::prelude::*;
use perch_protocol::{Card, ScreenView, Timestamp, limits};

use super::keys::Keyboard;
use super::screen::{LiveScreen, lines, used_columns};
use crate::ui::{Deed, StickToEnd, icon};
use crate::{api, browser};

/// A zoom is in percent of the size that fits the width.
const FITTED: i32 = 100;
const ZOOMED: i32 = 170;
const LARGEST: i32 = 500;

#[component]
pub fn Terminal(card: Memo<Option<Arc<Card>>>, keyboard: Keyboard) -> impl IntoView {
    let node = NodeRef::<Div>::new();
    let zoom = RwSignal::new(FITTED);
    let follow = Trigger::new();
    Effect::new(move || {
        if let Some(node) = node.get() {
            node.style(("--zoom", zoom.get().to_string()));
        }
        follow.notify();
    });
    // Browsers report a pinch on a trackpad in this way, and `page.js` does the same for one on the screen.
    let pinched = move |event: WheelEvent| {
        if event.ctrl_key() {
            event.prevent_default();
            let step = (event.delta_y() as i32).clamp(-25, 25);
            zoom.update(|zoom| *zoom = (*zoom - *zoom * step / 100).clamp(FITTED, LARGEST));
        }
    };

    let scrollback = RwSignal::new(None::<(ScreenView, Timestamp)>);
    let deed = Deed::new();
    let scroll_back = move |(): &(), _: Option<&()>, _| {
        let Some(card) = card.get_untracked().filter(|_| scrollback.read_untracked().is_none()) else { return };
        deed.run(async move {
            let rows = api::panes::scrollback(card.id.clone(), true).await?;
            Ok(scrollback.try_set(Some((rows, browser::now()))))
        });
    };
    Effect::watch(move || keyboard.scrolled_back.track(), scroll_back, false);
    let go_live = move || {
        scrollback.maybe_update(|shown| shown.take().is_some());
        follow.notify();
    };
    Effect::watch(move || keyboard.pressed.track(), move |(), _, _| go_live(), false);

    let is_still = move || scrollback.read().is_some();
    let is_fitted = move || zoom.get() == FITTED;
    view! {
        <div class="terminal-view" node_ref=node on:wheel=pinched>
            {move || scrollback.get().map_or_else(|| view! { <LiveScreen card follow /> }.into_any(), |(lines, at)| still(&lines, at))}
            <div class="terminal-tools" on:mousedown=|event| event.prevent_default()>
                <button aria-label="Scrollback" title="Scrollback" aria-pressed=move || is_still().to_string() disabled=move || deed.is_blocked() on:click=move |_| if is_still() { go_live() } else { keyboard.page_up() }>
                    {move || if is_still() { "Live".into_any() } else { icon("clock") }}
                </button>
                <button aria-label=move || if is_fitted() { "Zoom in" } else { "Fit width" } on:click=move |_| zoom.set(if is_fitted() { ZOOMED } else { FITTED })>
                    {move || icon(if is_fitted() { "zoom" } else { "fit" })}
                </button>
            </div>
        </div>
        {deed.failure()}
    }
}

/// Shows the scrollback as a still picture, with the screen of the same moment. Above a live screen, lines would go
/// missing between the two.
fn still(screen: &ScreenView, at: Timestamp) -> AnyView {
    let start = if screen.rows.len() > limits::SCROLLBACK_LINES {
        "Any earlier lines are not shown."
    } else {
        "This is where it starts."
    };
    let drawn = lines(screen, used_columns(screen), false);
    let end = format!("As it was at {}. Tap Live for the present screen.", browser::clock(at));
    view! {
        <StickToEnd class="terminal" label="Screen" follow=Callback::new(|()| {})>
            <p class="terminal-note">{start}</p>{drawn}<p class="terminal-note">{end}</p>
        </StickToEnd>
    }
    .into_any()
}
