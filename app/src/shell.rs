//! The frame around every page: navigation, the tab's title, and notices about the connection.

use leptos::prelude::*;

use crate::hosts::HostLinks;
use crate::routes::Section;
use crate::state::{Answers, Link, Palette, use_live};
use crate::ui::{Empty, icon, perch_tile};

/// `detail` says whether a phone shows the detail column instead of the list.
#[component]
pub fn Shell(section: Section, #[prop(optional, into)] detail: Signal<bool>, children: Children) -> impl IntoView {
    let live = use_live();
    let palette = expect_context::<Palette>();
    let waiting = expect_context::<Answers>().open_count;
    Effect::new(move || {
        let count =
            Some(waiting.get()).filter(|count| *count > 0).map(|count| format!("({count}) ")).unwrap_or_default();
        document().set_title(&format!("{count}{} · Perch", section.name()));
    });
    let class =
        move || format!("app is-{}{}", section.name().to_lowercase(), if detail.get() { " has-detail" } else { "" });
    let current = move |of: Section| (of == section).then_some("page");
    let link_word = move || match live.link.get() {
        Link::Connecting => "Connecting",
        Link::Live => "Live",
        Link::Offline => "Offline",
    };
    view! {
        <div class=class data-link=move || link_word().to_lowercase()>
            <Notices />
            <nav class="nav" aria-label="Main">
                <div class="brand desktop-only">{perch_tile("tile is-small")}"Perch"</div>
                <div class="nav-main">
                    <a href="/" aria-current=current(Section::Inbox)>
                        {icon("inbox")}"Inbox"
                        <Show when=move || { waiting.get() > 0 }>
                            <span class="count">{waiting}<span class="hidden-label">" need you"</span></span>
                        </Show>
                    </a>
                    <a href="/panes" aria-current=current(Section::Panes)>
                        {icon("panes")}"Panes"<span class="meta end desktop-only">{move || live.cards.read().len()}</span>
                    </a>
                    <a href="/chats" aria-current=current(Section::Chats)>
                        {icon("chat")}"Chats"<span class="meta end desktop-only">{move || live.chats.read().iter().filter(|chat| !chat.title.is_empty() && !chat.archived).count()}</span>
                    </a>
                </div>
                <HostLinks />
                <div class="nav-foot desktop-only">
                    <button class="nav-link" on:click=move |_| palette.is_open.set(true)>{icon("search")}"Jump to"<kbd class="end">"Ctrl K"</kbd></button>
                    <a class="nav-link" href="/settings" aria-current=current(Section::Settings)>
                        {icon("settings")}"Settings"<span class="state end">{icon("live")}{link_word}</span>
                    </a>
                </div>
            </nav>
            <main>{children()}</main>
        </div>
    }
}

#[component]
fn Notices() -> impl IntoView {
    let live = use_live();
    view! {
        <div class="notices" role="status">
            <Show when=move || !live.has_bundle>
                <p class="notice">
                    {icon("warn")}
                    <span>"This binary lacks the browser bundle, so pages do not update. Build it with "<code>"make run"</code>"."</span>
                </p>
            </Show>
            <Show when=move || live.is_offline()>
                <p class="notice">{icon("refused")}<span><b>"Offline."</b>" What you see may be old. Trying to reconnect…"</span></p>
            </Show>
        </div>
    }
}

#[component]
pub fn NotFound() -> impl IntoView {
    view! {
        <main class="gate">
            <Empty title="There is no such page"><a class="button" href="/">"Go to the inbox"</a></Empty>
        </main>
    }
}
