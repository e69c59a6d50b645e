//! The sheet that lists the sessions which agents have left, reads one, and resumes it.

use std::sync::Arc;

use leptos::prelude::*;
use leptos_router::hooks::use_navigate;
use perch_protocol::{ConversationPage, EarlierSession, Row, Timestamp};

use crate::api;
use crate::hosts::OWN_HOST;
use crate::routes::pane_href;
use crate::rows::{self, RowContext};
use crate::state::use_live;
use crate::ui::{Dialog, Empty, Fetched, Status, StickToEnd, ago, icon, select_input, tile, two_lines};

#[component]
pub fn Earlier(on_close: Callback<()>) -> impl IntoView {
    let live = use_live();
    let navigate = use_navigate();
    let status = Status::default();
    let resume = Callback::new(move |id: String| {
        let navigate = navigate.clone();
        status.attempt(async move {
            let pane = api::launch::resume(id).await?.id;
            if on_close.try_run(()).is_some() {
                navigate(&pane_href(&pane), Default::default());
            }
            Ok(String::new())
        });
    });
    let host_name = RwSignal::new(OWN_HOST.to_owned());
    let query = RwSignal::new(String::new());
    let opened = RwSignal::new(None::<EarlierSession>);
    let sessions = Fetched::new(move || {
        let host = Some(host_name.get()).filter(|name| name != OWN_HOST);
        api::history::list(host, Some(query.get()))
    });
    Effect::new(move || {
        host_name.track();
        sessions.clear();
    });

    let names: Vec<String> = live.hosts.read_untracked().iter().map(|host| host.name.clone()).collect();
    let hosts =
        (!names.is_empty()).then(|| select_input("Host", [vec![OWN_HOST.to_owned()], names].concat(), host_name));
    let list = sessions.view("the sessions", move |sessions| match sessions.is_empty() {
        true if query.read().trim().is_empty() => view! {
            <Empty title="No earlier sessions"><p>"Those of Claude Code, Codex, Gemini CLI, opencode and pi are listed here."</p></Empty>
        }
        .into_any(),
        true => view! { <Empty title="No session matches" /> }.into_any(),
        false => {
            let now = live.now.get_untracked();
            let group = |sessions: &[EarlierSession]| {
                let title = period_of(sessions[0].at, now);
                let rows = sessions.iter().map(|session| session_row(session, opened, resume, status)).collect_view();
                view! { <h3 class="section-title">{title}</h3><ul class="card rows" aria-label=title>{rows}</ul> }
            };
            let groups = sessions.chunk_by(|one, next| period_of(one.at, now) == period_of(next.at, now)).map(group);
            view! { <div role="group" aria-label="Sessions">{groups.collect_view()}</div> }.into_any()
        }
    });
    let on_back = Callback::new(move |()| opened.set(None));
    view! {
        <Dialog title="Earlier" class="earlier-sessions" on_close>
            <div class="form" hidden=move || opened.read().is_some()>
                {hosts}
                <search><label class="field">
                    {icon("search")}
                    <input type="search" aria-label="Search sessions" placeholder="Search titles and messages" bind:value=query />
                </label></search>
                {move || opened.read().is_none().then(|| status.view())}
                {list}
            </div>
            {move || opened.get().map(|session| view! { <Session session on_back resume status /> })}
        </Dialog>
    }
}

fn period_of(at: Timestamp, now: Timestamp) -> &'static str {
    match now.since(at).as_secs() / 86_400 {
        0 => "Past day",
        1..7 => "Past week",
        7..30 => "Past month",
        _ => "Older",
    }
}

fn session_row(
    session: &EarlierSession,
    opened: RwSignal<Option<EarlierSession>>,
    resume: Callback<String>,
    status: Status,
) -> AnyView {
    let live = use_live();
    let (own, id) = (session.clone(), session.id.clone());
    let about = (session.folder.clone(), " · ", ago(session.at)).into_any();
    let action = match session.live {
        true => view! { <span class="meta">"Open"</span> }.into_any(),
        false => view! {
            <button class="button" aria-label=format!("Resume {}", session.title) disabled=move || status.is_working() || live.is_offline() on:click=move |_| resume.run(id.clone())>"Resume"</button>
        }
        .into_any(),
    };
    view! {
        <li class="earlier-row">
            <button class="row" on:click=move |_| opened.set(Some(own.clone()))>{two_lines(tile("tile", &session.tool_mark, &session.tool_name), &session.title, about)}</button>
            {action}
            {session.excerpt.clone().map(|excerpt| view! { <p class="meta excerpt">{excerpt}</p> })}
        </li>
    }
    .into_any()
}

#[component]
fn Session(session: EarlierSession, on_back: Callback<()>, resume: Callback<String>, status: Status) -> impl IntoView {
    let live = use_live();
    let id = StoredValue::new(session.id);
    let latest = Fetched::new(move || api::history::conversation(id.get_value(), None));
    // These are the pages before the latest, the earliest first.
    let earlier = RwSignal::new(Vec::<ConversationPage>::new());
    let with_first = move |read: fn(&ConversationPage) -> Option<u64>| match earlier.read().first() {
        Some(page) => read(page),
        None => latest.with(read).flatten(),
    };
    let before = Memo::new(move |_| with_first(|page| page.rows.first().filter(|_| page.more).map(|row| row.seq)));
    let show_earlier = move |_| {
        let fetching = api::history::conversation(id.get_value(), before.get());
        status.attempt(async move {
            let page = fetching.await?;
            crate::device::keep_place();
            earlier.try_update(|pages| pages.insert(0, page));
            Ok(String::new())
        });
    };

    let context = RowContext { preferences: expect_context(), chat: None, opens_files: false };
    let draw = move |rows: &[Row]| rows.iter().map(|row| rows::if_shown(context, Arc::new(row.clone()))).collect_view();
    let cannot_act = move || status.is_working() || live.is_offline();
    view! {
        <p class="meta clip">{format!("{} · {}", session.tool_name, session.folder)}</p>
        <StickToEnd class="scroll earlier-conversation" label="Conversation" follow=Callback::new(move |()| _ = latest.with(|_| ()))>
            <div class="transcript">
                <Show when=move || before.get().is_some()>
                    <button class="button is-quiet earlier" disabled=cannot_act on:click=show_earlier>"Show earlier"</button>
                </Show>
                <For each=move || earlier.get() key=|page| page.rows.first().map(|row| row.seq) children=move |page| draw(&page.rows) />
                {latest.view("the conversation", move |page| draw(&page.rows).into_any())}
            </div>
        </StickToEnd>
        {status.view()}
        {session.live.then(|| view! { <p class="meta">"An agent has this session open, so it cannot be resumed."</p> })}
        <div class="actions">
            <button class="button" on:click=move |_| on_back.run(())>"All sessions"</button>
            <button class="button is-primary" disabled=move || session.live || cannot_act() on:click=move |_| resume.run(id.get_value())>"Resume"</button>
        </div>
    }
}
