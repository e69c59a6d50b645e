use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos_router::hooks::use_location;
use perch_protocol::{Answer, Ask, EntryId, Origin, SessionId, Switch, format_duration};

use super::row;
use super::state::Chat;
use crate::api::{self, ApiError};
use crate::ask::AskBody;
use crate::device;
use crate::state::Answers;
use crate::ui::{Dialog, Empty, StickToEnd, icon, loading, problem};

/// A shorter silence is usual.
const SILENCE_SECS: u64 = 10;

#[component]
pub fn TranscriptView(id: SessionId) -> impl IntoView {
    let chat = expect_context::<Chat>();
    let id = StoredValue::new(id);
    let transcript = chat.live.transcript;
    let is_loaded = Memo::new(move |_| transcript.span.read().is_some());
    let pending = Memo::new(move |_| pending(chat, &id.read_value()));
    let drawn = Trigger::new();
    let follow = Callback::new(move |()| {
        transcript.span.track();
        drawn.track();
        transcript.thinking.track();
        transcript.trouble.track();
        transcript.activities.track();
        chat.asks.track();
        pending.track();
        // These take room from the transcript, so they can push its end out of view.
        chat.images.track();
        chat.notice.track();
        chat.queue_is_open.track();
        transcript.work.track();
        chat.draft.is_empty();
    });
    jump_to_hit(chat, id, is_loaded);
    // Earlier rows get a list of their own, since putting rows at the head of a list moves all its others in the page.
    let opened_at = Memo::new(move |old: Option<&Option<u64>>| {
        transcript.span.get().map(|(first, _)| old.copied().flatten().unwrap_or(first))
    });
    let rows = move |earlier: bool| {
        let part = move || {
            transcript
                .rows
                .read()
                .iter()
                .filter(|row| (Some(row.seq) <= opened_at.get()) == earlier)
                .cloned()
                .collect::<Vec<_>>()
        };
        view! { <For each=part key=|row| (row.seq, row.kind) children=move |own| row::stored(chat, own) /> }
    };
    let has_earlier = move || chat.cleared.get() > 0 || transcript.span.get().is_some_and(|(first, _)| first > 0);
    let show_earlier = move |_| {
        if chat.cleared.get() > 0 {
            chat.cleared.set(0)
        } else {
            chat.with(async move |id| load_earlier(chat, id, None).await.map(drop))
        }
    };
    // A button of an extension's view runs the command that is its action.
    let pressed = move |event: leptos::ev::MouseEvent| {
        if let Some((action, values)) = device::action_of(&event).filter(|(action, _)| action.starts_with('/')) {
            chat.run(&if values == "{}" { action } else { format!("{action} {values}") });
        }
    };
    let go_on = move |again| chat.with(move |id| api::sessions::go_on(id, Some(again)));
    let is_working = move || {
        !transcript.work.read().running.is_empty()
            && transcript.activities.read().is_empty()
            && chat.asks.read().is_empty()
    };
    let silence = move || {
        let silent_for = chat.live.now.get().since(transcript.heard_at.get()?);
        (silent_for.as_secs() >= SILENCE_SECS)
            .then(|| format!("The provider has been silent for {}", format_duration(silent_for)))
    };
    view! {
        <StickToEnd class="scroll" label="Transcript" follow stick=chat.acted>
            <div class="transcript" on:click=pressed>
                {move || match (transcript.missing.get(), is_loaded.get()) {
                    (true, _) => view! { <Empty title="There is no such chat"><a class="button" href="/chats/new">"Start a new one"</a></Empty> }.into_any(),
                    (false, false) => loading("the chat"),
                    (false, true) => ().into_any(),
                }}
                <Show when=has_earlier><button class="button is-quiet earlier" on:click=show_earlier>"Show earlier"</button></Show>
                {rows(true)}
                {rows(false)}
                <SystemPrompt id />
                <Show when=move || !transcript.thinking.read().is_empty() && chat.preferences.is_on(Switch::VerboseThinking)>
                    <p class="thinking is-streaming">{transcript.thinking}</p>
                </Show>
                <Show when=move || !transcript.reply.read().is_empty()><ReplyInProgress drawn /></Show>
                {move || transcript.activities.get().into_iter().map(|own| row::running(chat, own)).collect_view()}
                {move || pending.get().into_iter().map(|own| pending_message(chat, own)).collect_view()}
                <For each=move || chat.asks.get() key=|ask| ask.id.clone() children=ask />
                <Show when=is_working><p class="state" role="status">{icon("running")}"Working"<span class="meta" aria-live="off">{silence}</span></p></Show>
                {move || transcript.trouble.get().map(problem)}
                <Show when=move || transcript.work.read().paused>
                    <div class="buttons">
                        <button class="button is-primary" on:click=move |_| go_on(true)>"Try again"</button>
                        <button class="button" on:click=move |_| go_on(false)>"Skip to the next"</button>
                    </div>
                </Show>
                {move || transcript.rows.read().is_empty().then(|| transcript.controls.get().problems.into_iter().map(problem).collect_view())}
            </div>
        </StickToEnd>
    }
}

/// It is drawn by `public/reply.js`, which leaves alone what has not changed, so that a selection lasts.
#[component]
fn ReplyInProgress(drawn: Trigger) -> impl IntoView {
    let reply = expect_context::<Chat>().live.transcript.reply;
    let node = NodeRef::<leptos::html::Div>::new();
    reply.write_untracked().forget_what_is_drawn();
    // A slow device gets several words at a time.
    let is_resting = RwSignal::new(false);
    Effect::new(move || {
        if is_resting.get() {
            return;
        }
        reply.track();
        let Some(node) = node.get() else { return };
        let Some((first, pieces)) = reply.write_untracked().take_undrawn() else { return };
        let rest_ms = device::draw_reply(&node, first, pieces);
        drawn.notify();
        if rest_ms > 0 {
            is_resting.set(true);
            set_timeout(move || _ = is_resting.try_set(false), Duration::from_millis(rest_ms.into()));
        }
    });
    view! { <div class="markdown is-streaming" node_ref=node></div> }
}

/// A message of the user's whose turn has not begun.
#[derive(Clone, PartialEq)]
struct Pending {
    text: String,
    reason: &'static str,
    /// It has none until the server has it.
    entry: Option<EntryId>,
}

fn pending(chat: Chat, id: &SessionId) -> Vec<Pending> {
    let work = chat.live.transcript.work.read();
    let waiting = work.waiting.iter().filter(|entry| entry.origin == Origin::User).map(|entry| Pending {
        text: entry.text.clone(),
        reason: if entry.steer { "Steers at the next step" } else { "Waiting" },
        entry: Some(entry.entry.clone()),
    });
    let outbox = chat.outbox.messages.read();
    let reason = if chat.live.is_offline() { "Sends when Perch is back" } else { "Sending" };
    let unsent = outbox.iter().filter(|message| message.session == *id && message.refusal.is_none());
    waiting.chain(unsent.map(|message| Pending { text: message.draft.text.clone(), reason, entry: None })).collect()
}

fn pending_message(chat: Chat, Pending { text, reason, entry }: Pending) -> AnyView {
    let edit = entry.map(|entry| view! {
        <span class="message-actions">
            <button class="icon-button" aria-label="Edit this waiting message" on:click=move |_| chat.edit_waiting(entry.clone())>{icon("edit")}</button>
        </span>
    });
    view! { <div class="message is-pending">{text}<small>{reason}</small>{edit}</div> }.into_any()
}

/// Shows an ask in the transcript, or over the whole page if it is an extension's view.
fn ask(ask: Ask) -> AnyView {
    let answers = expect_context::<Answers>();
    let id = ask.id.clone();
    let about = ask.agent.clone().unwrap_or_default();
    if about.html.is_none() {
        let who = about.child.map_or_else(|| "Needs you".to_owned(), |child| format!("{child} needs you"));
        return view! { <article class="card ask"><p class="state is-needs">{icon("needs")}<span class="clip">{who}</span></p><AskBody id /></article> }.into_any();
    }
    let title = ask.prompt.clone();
    let is_closing = RwSignal::new(false);
    let own = id.clone();
    // A view that has just been drawn again takes no answer for a moment.
    Effect::new(move || {
        if is_closing.get() && answers.can_answer(&own) {
            is_closing.set(false);
            answers.send(ask.clone(), Answer::Options(vec![0]), || {});
        }
    });
    let close = Callback::new(move |()| is_closing.set(true));
    view! { <Dialog title class="is-full" on_close=close><div class="scroll ask" tabindex="0"><AskBody id framed=true /></div></Dialog> }.into_any()
}

#[component]
fn SystemPrompt(id: StoredValue<SessionId>) -> impl IntoView {
    let chat = expect_context::<Chat>();
    let text = RwSignal::new(None);
    let is_wanted = Memo::new(move |_| chat.preferences.is_on(Switch::VerboseSystem));
    Effect::new(move || {
        text.set(None);
        if is_wanted.get() {
            let fetching = api::sessions::system_prompt(id.get_value());
            spawn_local(async move {
                if text.try_set(Some(fetching.await.unwrap_or_else(|error| error.message.clone()))).is_none() {
                    chat.acted.notify();
                }
            });
        }
    });
    move || {
        text.get().map(|text| view! { <section class="card note system-prompt"><h3>"System prompt"</h3><pre class="code" tabindex="0">{text}</pre></section> })
    }
}

/// Loads earlier rows, and returns the number of the event before the first that is now here.
async fn load_earlier(chat: Chat, id: SessionId, from: Option<u64>) -> Result<u64, ApiError> {
    let transcript = chat.live.transcript;
    let rows =
        api::sessions::rows(id.clone(), from, transcript.span.get_untracked().map_or(0, |(first, _)| first)).await?;
    if chat.id.try_get_untracked() != Some(Some(id)) {
        return Ok(0);
    }
    let first = rows.from;
    device::keep_place();
    transcript.prepend(rows);
    Ok(first)
}

/// Goes to the event that the search has found, which the address names with `?at=N`.
fn jump_to_hit(chat: Chat, id: StoredValue<SessionId>, is_loaded: Memo<bool>) {
    let query = use_location().query;
    Effect::new(move || {
        let Some(seq) = query.read().get_str("at").and_then(|seq| seq.parse::<u64>().ok()) else { return };
        if !is_loaded.get() {
            return;
        }
        let id = id.get_value();
        let mut first = chat.live.transcript.span.get_untracked().map_or(0, |(first, _)| first);
        chat.cleared.set(0);
        spawn_local(async move {
            while first >= seq.max(1) {
                first = load_earlier(chat, id.clone(), Some(seq.saturating_sub(10))).await.unwrap_or(0);
            }
            device::show_hit(&seq.to_string());
        });
    });
}
