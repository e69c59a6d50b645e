//! The live screen. It is only a picture of the pane, so it never changes the pane's size.

use std::sync::Arc;

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{AskId, Card, Colour, Key, PaneId, ScreenView, Span, limits};

use crate::live::use_live;
use crate::ui::{StickToEnd, loading, problem};
use crate::{api, browser};

const PAN_KEY: &str = "pan";

#[component]
pub fn Terminal(card: Signal<Arc<Card>>) -> impl IntoView {
    let (wrap, direct) = (RwSignal::new(true), RwSignal::new(false));
    let (scrollback, error) = (RwSignal::new(None::<ScreenView>), RwSignal::new(None::<String>));
    Effect::new(move || wrap.set(browser::load(PAN_KEY).is_none()));
    let toggle_wrap = move |_| {
        wrap.update(|wrap| *wrap = !*wrap);
        browser::store(PAN_KEY, if wrap.get_untracked() { "" } else { "yes" });
    };
    let toggle_scrollback = move |_| {
        let pane = card.read_untracked().id.clone();
        if scrollback.write().take().is_none() {
            spawn_local(async move {
                match api::panes::scrollback(pane).await {
                    Ok(rows) => _ = scrollback.try_set(Some(rows)),
                    Err(failure) => _ = error.try_set(Some(failure.message.clone())),
                }
            });
        }
    };
    let keys = DirectKeys { waiting: StoredValue::new(None), error };
    let key_down = move |event: KeyboardEvent| {
        if event.shift_key() && event.key() == "Escape" {
            direct.set(false);
        } else if let Some(key) = key_of(&event).filter(|_| direct.get_untracked()) {
            event.prevent_default();
            keys.press(&card.read_untracked(), key);
        }
    };
    let pressed = |on: Signal<bool>| move || on.get().to_string();
    view! {
        <div class="terminal-view" class:is-wrapped=wrap class:is-direct=direct on:keydown=key_down>
            <Screen>{move || scrollback.read().as_ref().map(rows)}</Screen>
            {move || error.get().map(problem)}
            <div class="terminal-tools">
                <button class="key" aria-pressed=pressed(wrap.into()) on:click=toggle_wrap>"Wrap"</button>
                <button class="key" aria-pressed=pressed(Signal::derive(move || scrollback.read().is_some())) on:click=toggle_scrollback>"Scrollback"</button>
                <button class="key desktop-only" aria-pressed=pressed(direct.into()) on:click=move |_| direct.update(|on| *on = !*on)>"Direct keys"</button>
                <span class="meta" role="status">{move || direct.get().then_some("Keys go straight to the pane. Shift+Esc ends that.")}</span>
            </div>
        </div>
    }
}

/// The watched pane's screen, under `children`.
#[component]
pub fn Screen(#[prop(optional)] children: Option<Children>) -> impl IntoView {
    let screen = use_live().screen;
    view! {
        <StickToEnd class="terminal" label="Screen" follow=Callback::new(move |()| screen.track())>
            {children.map(|children| children())}
            {move || screen.read().as_ref().map_or_else(|| loading("the screen"), rows)}
        </StickToEnd>
    }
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
        // AltGr arrives as both, and types an ordinary character.
        name if event.ctrl_key() && !event.alt_key() => format!("C-{name}").parse().ok().filter(|_| !event.shift_key()),
        name if name == "Tab" && event.shift_key() => Some(Key::ShiftTab),
        name => name.parse().ok(),
    }
}

/// Sends keys in order, one request at a time. After a failure the rest are dropped, never replayed.
#[derive(Clone, Copy)]
struct DirectKeys {
    /// `Some` while a request is in flight. Each key has the ask that was shown when it was pressed.
    waiting: StoredValue<Option<Vec<(Option<AskId>, Key)>>>,
    error: RwSignal<Option<String>>,
}

impl DirectKeys {
    fn press(self, card: &Card, key: Key) {
        let mut waiting = self.waiting.write_value();
        if waiting.is_none() {
            spawn_local(self.drain(card.id.clone()));
        }
        waiting.get_or_insert_default().push((card.ask.as_ref().map(|ask| ask.id.clone()), key));
    }

    async fn drain(self, pane: PaneId) {
        while let Some((ask, names)) = self.waiting.try_update_value(next_batch).flatten() {
            let failure = api::panes::keys(pane.clone(), names, ask).await.err();
            if failure.is_some() {
                self.waiting.try_set_value(Some(Vec::new()));
            }
            self.error.try_set(failure.map(|failure| failure.message.clone()));
        }
    }
}

fn next_batch(waiting: &mut Option<Vec<(Option<AskId>, Key)>>) -> Option<(Option<AskId>, Vec<String>)> {
    waiting.take_if(|keys| keys.is_empty());
    let keys = waiting.as_mut()?;
    let ask = keys.first()?.0.clone();
    let count = keys.iter().take_while(|(shown, _)| *shown == ask).take(limits::KEYS).count();
    Some((ask, keys.drain(..count).map(|(_, key)| key.to_string()).collect()))
}
