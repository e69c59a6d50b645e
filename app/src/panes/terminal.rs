//! The live screen. It is only a picture of the pane, so it never changes the pane's size.

use std::sync::Arc;

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{Card, Colour, Key, ScreenView, Span, Timestamp, limits};

use crate::state::use_live;
use crate::ui::{KeyQueue, StickToEnd, loading, problem};
use crate::{api, browser};

const PAN_KEY: &str = "pan";

#[component]
pub fn Terminal(card: Signal<Arc<Card>>) -> impl IntoView {
    let wrap = RwSignal::new(true);
    let direct = RwSignal::new(false);
    let scrollback = RwSignal::new(None::<(ScreenView, Timestamp)>);
    let error = RwSignal::new(None::<String>);
    Effect::new(move || wrap.set(browser::load(PAN_KEY).is_none()));
    let toggle_wrap = move |_| {
        wrap.update(|wrap| *wrap = !*wrap);
        browser::store(PAN_KEY, if wrap.get_untracked() { "" } else { "yes" });
    };
    let toggle_scrollback = move |_| {
        let pane = card.read_untracked().id.clone();
        if scrollback.write().take().is_none() {
            spawn_local(async move {
                match api::panes::scrollback(pane, true).await {
                    Ok(rows) => _ = scrollback.try_set(Some((rows, browser::now()))),
                    Err(failure) => _ = error.try_set(Some(failure.message.clone())),
                }
            });
        }
    };
    let keys = KeyQueue::default();
    let key_down = move |event: KeyboardEvent| {
        if event.shift_key() && event.key() == "Escape" {
            direct.set(false);
        } else if let Some(key) = key_of(&event)
            && direct.get_untracked()
        {
            event.prevent_default();
            card.with_untracked(|card| keys.press(&card.id, card.ask.as_ref().map(|ask| &ask.id), &[key]));
        }
    };
    let pressed = |on: Signal<bool>| move || on.get().to_string();
    view! {
        <div class="terminal-view" class:is-wrapped=wrap class:is-direct=direct on:keydown=key_down>
            {move || scrollback.get().map_or_else(|| view! { <Screen /> }.into_any(), |(lines, at)| still(&lines, at))}
            {move || error.get().map(problem)}
            {keys.failure()}
            <div class="terminal-tools">
                <button class="key" aria-pressed=pressed(wrap.into()) on:click=toggle_wrap>"Wrap"</button>
                <button class="key" aria-pressed=pressed(Signal::derive(move || scrollback.read().is_some())) on:click=toggle_scrollback>"Scrollback"</button>
                <button class="key desktop-only" aria-pressed=pressed(direct.into()) on:click=move |_| direct.update(|on| *on = !*on)>"Direct keys"</button>
                <span class="meta" role="status">{move || direct.get().then_some("Keys go straight to the pane. Shift+Esc ends that.")}</span>
            </div>
        </div>
    }
}

/// Shows the watched pane's screen.
#[component]
pub fn Screen() -> impl IntoView {
    let screen = use_live().screen;
    view! {
        <StickToEnd class="terminal" label="Screen" follow=Callback::new(move |()| screen.track())>
            {move || screen.read().as_ref().map_or_else(|| loading("the screen"), rows)}
        </StickToEnd>
    }
}

/// Shows the scrollback as a still picture, with the screen of the same moment. Above a live screen, lines would go
/// missing between the two.
fn still(lines: &ScreenView, at: Timestamp) -> AnyView {
    let start = (lines.rows.len() > limits::SCROLLBACK_LINES)
        .then(|| view! { <p class="terminal-note">"Any earlier lines are not shown."</p> });
    let lines = rows(lines);
    let end = format!("As it was at {}. Switch Scrollback off for the live screen.", browser::clock(at));
    view! {
        <StickToEnd class="terminal" label="Screen" follow=Callback::new(|()| {})>
            {start}{lines}<p class="terminal-note">{end}</p>
        </StickToEnd>
    }
    .into_any()
}

fn rows(screen: &ScreenView) -> AnyView {
    let is_rule =
        |row: &[Span]| row.iter().flat_map(|span| span.text.chars()).filter(|ch| ('─'..='▟').contains(ch)).count() > 20;
    let rows = screen
        .rows
        .iter()
        .map(|row| view! { <div class:is-rule=is_rule(row)>{row.iter().map(span).collect_view()}</div> });
    rows.collect_view().into_any()
}

fn span(span: &Span) -> impl IntoView + use<> {
    let style = span.style;
    let css = |colour: Option<Colour>| {
        colour.map(|colour| match colour {
            Colour::Palette(index) => format!("var(--ansi-{index})"),
            Colour::Rgb(r, g, b) => format!("rgb({r} {g} {b})"),
        })
    };
    let (fg, bg) = match (css(style.fg), css(style.bg)) {
        (fg, bg) if style.reverse => (bg.unwrap_or("var(--term)".into()), fg.unwrap_or("var(--term-ink)".into())),
        (fg, bg) => (fg.unwrap_or("inherit".into()), bg.unwrap_or("transparent".into())),
    };
    let flags = [
        (style.bold, "bold"),
        (style.dim, "dim"),
        (style.italic, "italic"),
        (style.underline, "underline"),
        (style.struck, "struck"),
        (span.wide, "wide"),
    ];
    let class = flags.iter().filter(|(on, _)| *on).map(|(_, name)| *name).collect::<Vec<_>>().join(" ");
    view! { <span class=class style:color=fg style:background-color=bg>{span.text.clone()}</span> }
}

fn key_of(event: &KeyboardEvent) -> Option<Key> {
    match event.key() {
        _ if event.meta_key() || event.is_composing() => None,
        _ if event.ctrl_key() && !event.alt_key() && event.shift_key() => None,
        // AltGr arrives as both Ctrl and Alt, and types an ordinary character.
        name if event.ctrl_key() && !event.alt_key() => format!("C-{name}").parse().ok(),
        name if name == "Tab" && event.shift_key() => Some(Key::ShiftTab),
        name => name.parse().ok(),
    }
}
