//! The first screen: what needs the user, what has failed, what has finished, and what is at work.

mod asks;
pub mod context;
mod failed;
mod keyboard;
mod notices;
mod offers;
mod sorting;
mod work;

use leptos::prelude::*;
use leptos_router::NavigateOptions;
use leptos_router::hooks::{use_navigate, use_params_map, use_query_map};
use perch_protocol::AskId;

use self::asks::{AskCard, Questions};
use self::sorting::Sorted;
use crate::ask::{AskPage, is_long};
use crate::browser;
use crate::routes::Section;
use crate::shell::Shell;
use crate::state::{Answers, use_live};
use crate::ui::icon;

/// The ask that the keyboard acts on, and that a desktop shows beside the list.
#[derive(Clone, Copy)]
struct Selection {
    current: Memo<Option<AskId>>,
    chosen: RwSignal<Option<AskId>>,
}

/// `context` draws what led to the current ask. Only a desktop shows it, so only a desktop fetches its code.
#[component]
pub fn InboxPage(context: fn() -> AnyView) -> impl IntoView {
    let live = use_live();
    let answers = expect_context::<Answers>();
    let params = use_params_map();
    // A notification leads to one ask, which then stands first.
    let linked = Memo::new(move |_| params.read().get("ask").map(AskId::new));
    let sorted = Sorted::new(live, answers, linked);
    let ids = Memo::new(move |_| [sorted.asks.get(), sorted.questions.get()].concat());
    let chosen = RwSignal::new(None::<AskId>);
    Effect::watch(move || linked.get(), move |linked, _, _| chosen.set(linked.clone()), true);
    let current =
        Memo::new(move |_| chosen.get().filter(|id| ids.read().contains(id)).or_else(|| ids.read().first().cloned()));
    provide_context(Selection { current, chosen });
    Effect::new(move || keyboard::listen(ids, current, chosen));

    let is_wide = RwSignal::new(false);
    Effect::new(move || {
        is_wide.set(browser::is_wide());
        let listener = window_event_listener(leptos::ev::resize, move |_| is_wide.set(browser::is_wide()));
        on_cleanup(move || listener.remove());
    });
    let long =
        move |id: Option<AskId>| id.filter(|id| answers.shown.read().iter().any(|ask| ask.id == *id && is_long(ask)));
    let on_page = Memo::new(move |_| long(if is_wide.get() { current.get() } else { linked.get() }));
    let opened = Memo::new(move |_| long(linked.get()));
    let back = way_back(opened);
    let has_context = Memo::new(move |_| is_wide.get() && on_page.read().is_none());
    live.show_neither();

    let was_gone = linked.read_untracked().as_ref().is_some_and(|id| !ids.read_untracked().contains(id));
    view! {
        <Shell section=Section::Inbox detail=Signal::derive(move || opened.read().is_some())>
            <section class="list" aria-label="Inbox">
                <header class="bar">
                    <div class="bar-title"><h1>"Inbox"</h1></div>
                    {crate::ui::call_button()}
                    <a class="icon-button phone-only" href="/settings" aria-label="Settings">{icon("settings")}</a>
                </header>
                <p class="tally">{move || sorted.summary()}</p>
                <div class="scroll">
                    <Show when=move || was_gone && linked.read().as_ref().is_some_and(|id| !ids.read().contains(id))>
                        <p class="card note" role="status">"That question is no longer open."</p>
                    </Show>
                    {move || sorted.all_clear()}
                    <div class="stack"><For each=move || sorted.asks.get() key=AskId::clone let:id><AskCard id /></For></div>
                    <failed::Failed sorted />
                    <Questions ids=sorted.questions />
                    <notices::Notices />
                    <work::Finished ids=sorted.finished />
                    <work::Working sorted />
                    <offers::Offers />
                </div>
                <footer class="shortcuts desktop-only">
                    <span><kbd>"J"</kbd><kbd>"K"</kbd>"move"</span>
                    <span><kbd>"1"</kbd>"–"<kbd>"9"</kbd>"answer"</span>
                    <span><kbd>"R"</kbd>"reply"</span>
                    <span><kbd>"O"</kbd>"open pane"</span>
                </footer>
            </section>
            <section class="detail" aria-label=move || if on_page.read().is_some() { "The whole ask" } else { "What led here" }>
                <For each=move || on_page.get() key=AskId::clone let:id>{asks::page_header(id.clone(), back)}<AskPage id /></For>
                {move || has_context.get().then(context)}
            </section>
        </Shell>
    }
}

/// Gives the page from which a long ask was opened, and goes there once that ask is over.
fn way_back(opened: Memo<Option<AskId>>) -> Memo<String> {
    let query = use_query_map();
    let is_own = |path: &String| path.starts_with("/panes/") || path.starts_with("/chats/");
    let back = Memo::new(move |_| query.read().get("from").filter(is_own).unwrap_or_else(|| "/".to_owned()));
    let navigate = use_navigate();
    let leave = move |now: &Option<AskId>, before: Option<&Option<AskId>>, _| {
        let is_still_here = window().location().pathname().is_ok_and(|path| path.starts_with("/inbox/"));
        if now.is_none() && before.is_some_and(Option::is_some) && is_still_here {
            navigate(&back.get_untracked(), NavigateOptions { replace: true, ..NavigateOptions::default() });
        }
    };
    Effect::watch(move || opened.get(), leave, false);
    back
}
