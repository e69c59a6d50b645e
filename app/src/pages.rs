//! The code of each page but the inbox is a file of its own, which is fetched on first use. So is that of the palette,
//! and of what a desktop shows beside the inbox.
#![allow(unsafe_code, reason = "`wasm_split` declares each function as a foreign one")]

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_split_helpers::{SplitLoaderError, wasm_split};

use crate::routes::Section;
use crate::shell::Shell;
use crate::state::use_live;
use crate::ui::{loading, problem};

type Fetch = Result<fn() -> AnyView, SplitLoaderError>;
type Fetching = Pin<Box<dyn Future<Output = Fetch>>>;

#[wasm_split(panes, fallible)]
fn panes() -> Fetch {
    Ok(|| crate::panes::PanesPage().into_any())
}

#[wasm_split(chats, fallible)]
fn chats() -> Fetch {
    Ok(|| crate::chat::ChatsPage().into_any())
}

#[wasm_split(settings, fallible)]
fn settings() -> Fetch {
    Ok(|| crate::settings::SettingsPage().into_any())
}

#[wasm_split(context, fallible)]
fn inbox_context() -> Fetch {
    Ok(|| crate::inbox::context::Context().into_any())
}

#[wasm_split(palette, fallible)]
fn palette_sheet() -> Fetch {
    Ok(|| crate::palette::PaletteSheet().into_any())
}

fn fetch(section: Section) -> Fetching {
    Box::pin(async move {
        match section {
            Section::Inbox => Ok((|| view! { <crate::inbox::InboxPage context /> }.into_any()) as _),
            Section::Panes => panes().await,
            Section::Chats => chats().await,
            Section::Settings => settings().await,
        }
    })
}

/// Fetches the code of the page at `path`, which hydration needs at once. Returns whether the code is there.
pub async fn prepare(path: &str) -> bool {
    let section = match path.split('/').nth(1) {
        Some("panes") => Section::Panes,
        Some("chats") => Section::Chats,
        Some("settings") => Section::Settings,
        _ => Section::Inbox,
    };
    fetch(section).await.is_ok()
}

pub fn page(section: Section) -> AnyView {
    let frame = move |wait: AnyView| {
        view! { <Shell section><section class="list" aria-label="Loading">{wait}</section></Shell> }.into_any()
    };
    once_fetched(Box::new(move || fetch(section)), Box::new(frame))
}

fn context() -> AnyView {
    once_fetched(Box::new(|| Box::pin(inbox_context())), Box::new(|wait| wait))
}

pub fn palette() -> AnyView {
    once_fetched(Box::new(|| Box::pin(palette_sheet())), Box::new(crate::palette::while_loading))
}

/// Shows a page once its code has been fetched. Until then, `frame` is shown around a note on the wait.
fn once_fetched(fetch: Box<dyn Fn() -> Fetching>, frame: Box<dyn Fn(AnyView) -> AnyView + Send>) -> AnyView {
    if let Poll::Ready(Ok(page)) = fetch().as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        return page();
    }
    let live = use_live();
    let code = RwSignal::new(None);
    let failed = RwSignal::new(false);
    Effect::new(move || {
        live.link.track();
        if code.read_untracked().is_none() {
            let fetching = fetch();
            spawn_local(async move {
                match fetching.await {
                    Ok(page) => _ = code.try_maybe_update(|code| (code.replace(page).is_none(), ())),
                    Err(_) => _ = failed.try_set(true),
                }
            });
        }
    });
    let wait = move || match failed.get() && !live.is_offline() {
        true => problem("This page did not load. Reload it."),
        false => loading("this page"),
    };
    (move || code.get().map_or_else(|| frame(wait.into_any()), untrack)).into_any()
}
