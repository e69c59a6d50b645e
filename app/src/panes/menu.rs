//! The menu of what can be done to a pane besides typing into it.

use std::sync::Arc;

use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use leptos_router::hooks::use_navigate;
use perch_protocol::{Card, Key, PaneState, ReadBy};

use super::keys::Keyboard;
use crate::api;
use crate::routes::{file_href, pane_href};
use crate::state::use_live;
use crate::ui::{Dialog, Status, icon, kept, text_input};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Deed {
    Rename,
    Restart,
    Close,
}

impl Deed {
    fn verb(self) -> &'static str {
        match self {
            Self::Rename => "Rename",
            Self::Restart => "Restart",
            Self::Close => "Close",
        }
    }
}

#[component]
pub fn Menu(card: Signal<Arc<Card>>, keyboard: Keyboard, in_worktree: Signal<bool>) -> impl IntoView {
    let status = Status::default();
    let asked = RwSignal::new(None);
    let mute = move |_| {
        let muting = api::panes::mute(card.read().id.clone(), !card.read().muted);
        status.attempt(async { muting.await.map(|()| String::new()) });
    };
    let deeds = [(Deed::Rename, "edit"), (Deed::Restart, "retry"), (Deed::Close, "close")].map(|(deed, symbol)| {
        view! {
            <button class="row" popovertarget="pane-menu" popovertargetaction="hide" on:click=move |_| asked.set(Some(deed))>{icon(symbol)}{deed.verb()}</button>
        }
    });
    let corrections =
        [(PaneState::Waiting, "It needs me"), (PaneState::Running, "It is running"), (PaneState::Idle, "It is idle")]
            .map(|(state, text)| {
                let save = move |_| {
                    let saving = api::panes::save_case(card.read().id.clone(), state);
                    status.attempt(async { saving.await.map(|path| format!("Saved as {path}")) });
                };
                view! { <button class="row" on:click=save>{text}</button> }
            });
    let on_close = Callback::new(move |()| asked.set(None));
    // Two Escapes open an agent's history, but would wipe a draft or interrupt its work.
    let can_rewind =
        move || card.with(|card| card.is_agent() && card.is_at_rest() && card.draft.is_none() && !card.dead);
    let navigate = use_navigate();
    let open_files = move |_| navigate(&(pane_href(&card.read().id) + &file_href("")), Default::default());
    let rewind = move |_| keyboard.press(&[Key::Escape, Key::Escape]);
    view! {
        <button class="icon-button" aria-label="Pane actions" popovertarget="pane-menu">{icon("more")}</button>
        <div class="menu" id="pane-menu" popover="auto">
            <p class="meta menu-about">{move || about(&card.read())}</p>
            <button class="row" popovertarget="pane-menu" popovertargetaction="hide" on:click=open_files>{icon("folder")}"Files"</button>
            <button class="row" on:click=mute>{icon("muted")}{move || if card.read().muted { "Unmute" } else { "Mute" }}</button>
            <Show when=can_rewind>
                <button class="row" popovertarget="pane-menu" popovertargetaction="hide" disabled=move || keyboard.is_off() on:click=rewind>{icon("back")}"Rewind"</button>
            </Show>
            {deeds}
            <p class="section-title">"Misread? Save this screen as a test case"</p>
            {corrections}
            <div class="menu-outcome">{status.view()}</div>
        </div>
        {move || asked.get().map(|deed| view! { <Confirm deed card=card.get_untracked() in_worktree on_close /> })}
    }
}

fn about(card: &Card) -> String {
    let source = match card.read_by {
        ReadBy::Agent => "Perch reads the agent's own record.",
        ReadBy::Model => "The reader model reads its screen.",
        ReadBy::Shape => "Perch reads its screen.",
        ReadBy::Lua => "An extension describes it.",
    };
    format!("{} in {}, at {} in tmux. {source}", card.tool_name, card.folder, card.place)
}

#[component]
fn Confirm(deed: Deed, card: Arc<Card>, in_worktree: Signal<bool>, on_close: Callback<()>) -> impl IntoView {
    let live = use_live();
    let navigate = use_navigate();
    let status = Status::default();
    let typed = kept(format!("name-{}", card.id), card.label.clone());
    let name = *typed;
    let with_worktree = RwSignal::new(false);
    let pane = card.id.clone();
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let pane = pane.clone();
        let navigate = navigate.clone();
        let name = name.get();
        let with_worktree = with_worktree.get();
        let here = pane_href(&pane);
        status.attempt(async move {
            match deed {
                Deed::Rename => api::launch::rename(pane, name).await?,
                Deed::Restart => api::launch::restart(pane).await?,
                Deed::Close => api::launch::close(pane, with_worktree).await?,
            }
            typed.forget();
            on_close.try_run(());
            if deed == Deed::Close && window().location().pathname().is_ok_and(|path| path == here) {
                navigate("/panes", Default::default());
            }
            Ok(String::new())
        });
    };
    let body = match deed {
        Deed::Rename => text_input("Name", "", name),
        Deed::Restart => view! { <p>"This ends what runs there, and starts the pane's first command again."</p> }.into_any(),
        Deed::Close => view! {
            <p>"This ends what runs there, and closes the pane in tmux."</p>
            <Show when=move || in_worktree.get()>
                <label class="choice"><input type="checkbox" bind:checked=with_worktree />"Also remove its worktree. Ignored files, such as .env, are kept beside it"</label>
            </Show>
        }
        .into_any(),
    };
    view! {
        <Dialog title=format!("{} {}", deed.verb(), card.title()) on_close>
            <form class="form" on:submit=submit>
                {body}
                {status.view()}
                <div class="actions">
                    <button type="button" class="button" on:click=move |_| on_close.run(())>"Cancel"</button>
                    <button class=if deed == Deed::Rename { "button is-primary" } else { "button is-danger" } disabled=move || status.is_working() || live.is_offline()>{format!("{} pane", deed.verb())}</button>
                </div>
            </form>
        </Dialog>
    }
}
