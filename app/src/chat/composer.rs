use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos_router::hooks::use_navigate;
use perch_protocol::{ChatSetup, ChatSummary, EventBody, SessionId};

use super::outbox::Outgoing;
use super::transcript::is_running;
use super::{Outbox, href};
use crate::api;
use crate::live::use_live;
use crate::ui::{Draft, Field, icon, problem, short_count};

#[component]
pub fn Composer(id: Memo<Option<SessionId>>, chat: Memo<Option<ChatSummary>>) -> impl IntoView {
    let (live, outbox) = (use_live(), expect_context::<Outbox>());
    let draft = Draft::new(move || format!("chat-{}", id.get().unwrap_or_default()));
    let (creating, error) = (RwSignal::new(false), RwSignal::new(None::<String>));
    let running = Memo::new(move |_| is_running(&live.transcript.events.read()));
    let model = move || match live.chat_setup.get() {
        _ if chat.read().as_ref().is_some_and(|chat| chat.model.is_some()) => chat.get()?.model,
        ChatSetup::Ready { model } => Some(model),
        ChatSetup::NoModel { .. } | ChatSetup::Broken { .. } => None,
    };
    let can_send = move || !draft.is_empty() && !creating.get() && (id.read().is_some() || model().is_some());

    let (opened, navigate) = (RwSignal::new(None), use_navigate());
    Effect::new(move || _ = opened.read().as_ref().map(|id| navigate(&href(id), Default::default())));
    let send = move || {
        let (text, remove_sent) = (draft.text(), draft.remover());
        if !untrack(can_send) || text.trim().is_empty() {
            return;
        }
        error.set(None);
        if let Some(id) = id.get_untracked() {
            outbox.send(id, text);
            return remove_sent();
        }
        // The text leaves the draft only once there is a chat to keep it for.
        creating.set(true);
        spawn_local(async move {
            match api::sessions::create(None, None, None).await {
                Ok(created) => {
                    outbox.send(created.id.clone(), text);
                    remove_sent();
                    opened.try_set(Some(created.id));
                }
                Err(failure) => _ = error.try_set(Some(failure.message.clone())),
            }
            creating.try_set(false);
        });
    };
    let stop = move || {
        let Some(id) = id.get_untracked().filter(|_| running.get_untracked()) else { return };
        spawn_local(async move {
            _ = error.try_set(api::sessions::stop(id).await.err().map(|failure| failure.message.clone()))
        });
    };
    let refused = move |message: Outgoing| {
        let reason = message.refusal.clone().filter(|_| Some(&message.session) == id.read().as_ref())?;
        let take_back = move |_| {
            draft.set(message.text.clone() + &draft.text());
            outbox.remove(&message.client_id);
        };
        Some(
            view! { <div class="refusal">{problem(format!("Not sent. {reason}"))}<button class="button" on:click=take_back>"Edit"</button></div> },
        )
    };
    let tokens = move || {
        let events = live.transcript.events.read();
        let usage = events.iter().filter_map(|shown| {
            if let EventBody::Assistant { usage, .. } = shown.event.body { Some(usage) } else { None }
        });
        let total: u64 = usage.map(|usage| usage.input_tokens + usage.output_tokens).sum();
        (total > 0).then(|| view! { <span>{format!("{} tok", short_count(total))}</span> })
    };
    view! {
        <div class="composer" on:keydown=move |event| if event.key() == "Escape" { stop() }>
            {move || error.get().map(problem)}
            {move || outbox.messages.get().into_iter().map(refused).collect_view()}
            <div class="entry">
                <Field draft label="Message" placeholder="Message" on_enter=Callback::new(move |()| send()) />
                <Show when=move || running.get()>
                    <button class="icon-button is-stop" aria-label="Stop" on:click=move |_| stop()>{icon("stop")}</button>
                </Show>
                <button class="icon-button is-send" aria-label="Send" disabled=move || !can_send() on:click=move |_| send()>{icon("send")}</button>
            </div>
            <footer class="footer">
                <span><b>{move || model().unwrap_or_else(|| "No model".to_owned())}</b></span>
                {tokens}
                <Show when=move || running.get()><span class="end desktop-only"><kbd>"Esc"</kbd>"stop"</span></Show>
            </footer>
        </div>
    }
}
