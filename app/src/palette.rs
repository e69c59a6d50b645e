//! Jumps to any chat, pane or command, and searches what was said.

use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos_router::hooks::{use_location, use_navigate};
use perch_protocol::{Choice, Hit, HitPlace};

use crate::api;
use crate::routes::{chat_href, pane_href};
use crate::state::{Palette, use_live};
use crate::ui::{Dialog, Selector, chord, icon, problem};

/// A choice's value starts with this if it is a command rather than an address.
const COMMAND: &str = "!";

/// Shows `sheet` while the palette is open. The caller supplies it, since its code is fetched on first use.
#[component]
pub fn PaletteHost(sheet: fn() -> AnyView) -> impl IntoView {
    let palette = expect_context::<Palette>();
    let path = use_location().pathname;
    Effect::new(move || {
        let listener = window_event_listener(ev::keydown, move |event| {
            // The chats page has its own table of keys.
            if chord(&event) == "ctrl+k" && !path.read_untracked().starts_with("/chats") {
                event.prevent_default();
                palette.is_open.set(true);
            }
        });
        on_cleanup(move || listener.remove());
    });
    let fresh_sheet = move || {
        palette.query.set(String::new());
        sheet()
    };
    view! { <Show when=move || palette.is_open.get()>{fresh_sheet()}</Show> }
}

/// Stands in for the sheet until its code has come, and keeps what is typed meanwhile.
pub fn while_loading(wait: AnyView) -> AnyView {
    let query = expect_context::<Palette>().query;
    let field = view! {
        <label class="field">{icon("search")}<input aria-label="Text to find" autofocus on:input=move |event| query.set(event_target_value(&event)) /></label>
    };
    frame((field, wait).into_any())
}

fn frame(body: AnyView) -> AnyView {
    let is_open = expect_context::<Palette>().is_open;
    view! { <Dialog title="Jump to, or search" class="is-selector" on_close=Callback::new(move |()| is_open.set(false))>{body}</Dialog> }.into_any()
}

#[component]
pub fn PaletteSheet() -> impl IntoView {
    let live = use_live();
    let palette = expect_context::<Palette>();
    let query = palette.query;
    let found = RwSignal::<Vec<Choice>>::default();
    let failure = RwSignal::new(None);
    if live.transcript.controls.read_untracked().commands.is_empty() {
        spawn_local(async move {
            _ = api::sessions::controls(None, None).await.map(|controls| live.transcript.controls.set(controls))
        });
    }
    Effect::new(move || {
        let asked = query.get();
        found.write().clear();
        spawn_local(async move {
            let hits =
                if asked.trim().is_empty() { Ok(Vec::new()) } else { api::sessions::search(asked.clone()).await };
            if query.try_get_untracked() == Some(asked) {
                failure.set(hits.as_ref().err().map(|error| error.message.clone()));
                found.set(hits.into_iter().flatten().map(of_hit).collect());
            }
        });
    });
    let choices = Signal::derive(move || {
        let choice = |value: String, label: &str, note: String| Choice { value, label: label.to_owned(), note };
        let chats = live.chats.read();
        let cards = live.cards.read();
        let controls = live.transcript.controls.read();
        let chats = chats
            .iter()
            .filter(|chat| !chat.title.is_empty())
            .map(|chat| choice(chat_href(&chat.id), &chat.title, "Chat".to_owned()));
        let cards =
            cards.iter().map(|card| choice(pane_href(&card.id), &card.label, format!("Pane · {}", card.tool_name)));
        let commands = controls.commands.iter().map(|command| {
            choice(format!("{COMMAND}/{}", command.name), &format!("/{}", command.name), command.description.clone())
        });
        chats.chain(cards).chain(commands).collect()
    });
    let navigate = use_navigate();
    let path = use_location().pathname;
    let pick = move |value: String| {
        palette.command.set(value.strip_prefix(COMMAND).map(str::to_owned));
        if !value.starts_with(COMMAND) {
            navigate(&value, Default::default());
        } else if !path.read_untracked().starts_with("/chats") {
            navigate("/chats/new", Default::default());
        }
        palette.is_open.set(false);
    };
    frame(
        view! { <Selector choices found query on_pick=Callback::new(pick) />{move || failure.get().map(problem)} }
            .into_any(),
    )
}

fn of_hit(hit: Hit) -> Choice {
    let value = match &hit.place {
        HitPlace::Chat { session, seq } => format!("{}?at={seq}", chat_href(session)),
        HitPlace::Pane { pane } => pane_href(pane),
    };
    Choice { value, label: hit.title, note: hit.excerpt.replace("**", "") }
}
