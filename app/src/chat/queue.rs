//! Shows what the chat is doing: the counters, and the list behind them.

use leptos::prelude::*;
use perch_protocol::{EntryId, Origin, Work, WorkEntry, format_duration};

use super::state::Chat;
use crate::api;
use crate::routes::chat_href;
use crate::ui::{Status, icon, text_area};

/// Gives each group that has entries: its title, its icon, its entries and, if they are numbered, the first number.
fn groups(work: Work) -> impl Iterator<Item = (&'static str, &'static str, Vec<WorkEntry>, Option<usize>)> {
    let after_waiting = work.waiting.len() + 1;
    let groups = [
        ("Running", "running", work.running, None),
        ("Waiting", "clock", work.waiting, Some(1)),
        ("Arriving", "arrive", work.arriving, None),
        ("From here", "fork", work.from_here, Some(after_waiting)),
    ];
    groups.into_iter().filter(|(_, _, entries, _)| !entries.is_empty())
}

#[component]
pub fn Counters() -> impl IntoView {
    let chat = expect_context::<Chat>();
    let work = chat.live.transcript.work;
    let counter = |(title, sign, entries, _): (&str, _, Vec<_>, _)| view! { <span class="state">{icon(sign)}{format!("{} {}", entries.len(), title.to_lowercase())}</span> };
    view! {
        <Show when=move || *work.read() != Work::default()>
            <button class="counters" title="Show the queue" on:click=move |_| chat.queue_is_open.update(|is_open| *is_open = !*is_open)>
                {move || groups(work.get()).map(counter).collect_view()}
            </button>
        </Show>
    }
}

#[component]
pub fn Queue() -> impl IntoView {
    let chat = expect_context::<Chat>();
    let work = chat.live.transcript.work;
    let group = move |(title, sign, entries, first): (&'static str, _, Vec<WorkEntry>, Option<usize>)| {
        let count = entries.len();
        let entries =
            entries.into_iter().enumerate().map(|(index, own)| entry(chat, own, first.map(|first| first + index)));
        view! { <h3 class="section-title">{icon(sign)}{title}" "<span class="meta">{count}</span></h3><ul class="card rows">{entries.collect_view()}</ul> }
    };
    view! {
        <section class="queue" aria-label="Queue">
            <header class="bar">
                <h2 class="grow">"Queue"</h2>
                <button class="icon-button" aria-label="Close the queue" on:click=move |_| chat.queue_is_open.set(false)>{icon("close")}</button>
            </header>
            <div class="scroll" tabindex="0">
                <Show when=move || *work.read() == Work::default()><p class="loading meta">"Nothing runs or waits."</p></Show>
                {move || groups(work.get()).map(group).collect_view()}
            </div>
        </section>
    }
}

fn entry(chat: Chat, entry: WorkEntry, number: Option<usize>) -> AnyView {
    let is_here = chat.id.read().as_ref() == Some(&entry.session);
    let stops_the_turn = entry.started && is_here;
    let (label, sign) = match number {
        _ if stops_the_turn => ("Interrupt this turn".to_owned(), "stop"),
        Some(number) if entry.started => (format!("Stop entry {number}"), "stop"),
        Some(number) => (format!("Remove entry {number}"), "close"),
        None => ("Remove this result".to_owned(), "close"),
    };
    let origin = if matches!(entry.origin, Origin::Question { .. }) && !is_here {
        "Question to another chat".to_owned()
    } else {
        entry.origin.label()
    };
    let about = move || {
        format!(
            "{origin}{} · {}",
            if entry.steer { " · steers" } else { "" },
            format_duration(chat.live.now.get().since(entry.queued_at))
        )
    };
    let own = entry.entry.clone();
    let remove = move |_| {
        let id = entry.entry.clone();
        if stops_the_turn {
            chat.stop()
        } else {
            chat.with(async move |session| {
                api::sessions::remove(session, id).await.map(|removal| chat.removed(removal))
            })
        }
    };
    view! {
        <li class="queue-entry">
            {number.map(|number| view! { <span class="queue-number">{number}</span> })}
            <a class="grow" href=(!is_here).then(|| chat_href(&entry.session))><span class="clip">{entry.text}</span><span class="meta">{about}</span></a>
            {number.filter(|_| is_here && !entry.started).map(|number| rearrange(chat, own, entry.origin == Origin::User, number))}
            <button class="icon-button" aria-label=label on:click=remove>{icon(sign)}</button>
        </li>
    }
    .into_any()
}

/// Gives the buttons that move a waiting entry up, and that edit a message of the user's own.
fn rearrange(chat: Chat, entry: EntryId, is_own: bool, number: usize) -> AnyView {
    let before = number
        .checked_sub(2)
        .and_then(|index| Some(chat.live.transcript.work.read_untracked().waiting.get(index)?.entry.clone()));
    let moved = entry.clone();
    let up = before.map(|before| {
        let move_up = move |_| {
            let entry = moved.clone();
            let before = before.clone();
            chat.with(move |session| api::sessions::move_entry(session, entry, Some(before)));
        };
        view! { <button class="icon-button" aria-label=format!("Move entry {number} up") on:click=move_up>{icon("up")}</button> }
    });
    let edit = is_own.then(|| {
        view! { <button class="icon-button" aria-label=format!("Edit entry {number}") on:click=move |_| chat.edit_waiting(entry.clone())>{icon("edit")}</button> }
    });
    (up, edit).into_any()
}

/// The text stays in the form if the message has started meanwhile.
pub fn edit(chat: Chat, entry: EntryId, text: String) -> AnyView {
    let status = Status::default();
    let text = RwSignal::new(text);
    let save = move |_| {
        let saving = api::sessions::edit(chat.id.get().unwrap_or_default(), entry.clone(), Some(text.get()));
        status.attempt(async move {
            saving.await?;
            chat.sheet.try_set(None);
            Ok(String::new())
        });
    };
    view! { <div class="form">{text_area("Text", text)}{status.view()}<button class="button is-primary" on:click=save>"Save"</button></div> }.into_any()
}
