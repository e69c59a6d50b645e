use leptos::ev::KeyboardEvent;
use leptos::html::Textarea;
use leptos::prelude::*;
use perch_protocol::ChatSetup;

use super::attach::{attach, attached};
use super::footer::Footer;
use super::state::Chat;
use super::suggest::Suggester;
use crate::device;
use crate::state::Outgoing;
use crate::ui::{AttachButton, ChoiceList, Field, chord, icon, problem};

/// A first line that is shorter than this cannot have wrapped, so Up has nowhere else to go.
const UNWRAPPED_BYTES: usize = 30;

#[component]
pub fn Composer() -> impl IntoView {
    let chat = expect_context::<Chat>();
    let node = NodeRef::<Textarea>::new();
    let suggester = Suggester::new(chat, node);
    let has_model = move || {
        chat.id.read().is_some()
            || matches!(*chat.live.chat_setup.read(), ChatSetup::Ready { .. })
            || chat.folder.read().is_some()
    };
    let can_send = move || {
        let has_content = !chat.draft.is_empty()
            || !chat.images.read().is_empty()
            || chat.id.read().is_none() && !chat.held_files.read().is_empty();
        has_content
            && !chat.creating.get()
            && chat.uploads.get() == 0
            && (has_model() || chat.draft.text().starts_with('/'))
    };
    let send = move || _ = untrack(can_send).then(|| chat.submit(false));
    let key_down = move |event: KeyboardEvent| {
        super::keys::take_if_rebound(chat, &event);
        if !event.default_prevented() {
            suggester.key_down(&event);
        }
        if !event.default_prevented() {
            recall(chat, suggester, &event);
        }
    };
    Effect::new(move || {
        chat.id.track();
        chat.offers.set(None);
        device::focus_composer();
    });
    let offers = Signal::derive(move || chat.offers.get().map(|offers| offers.choices).unwrap_or_default());
    let active = Signal::derive(move || {
        chat.offers.read().as_ref().and(suggester.marked.get()).map(|index| format!("offers-{index}"))
    });
    let take = move |files| attach(chat, files);
    // A button that took the focus would close a phone's keyboard after each message.
    let keep_keyboard = |event: leptos::ev::MouseEvent| event.prevent_default();
    view! {
        <div
            class="composer"
            on:input=move |_| suggester.refresh()
            on:paste=move |event| if take(event.clipboard_data().and_then(|data| data.files())) { event.prevent_default() }
            on:dragover=|event| event.prevent_default()
            on:drop=move |event| if take(event.data_transfer().and_then(|data| data.files())) { event.prevent_default() }
        >
            <Show when=move || chat.offers.read().is_some()>
                <ChoiceList id="offers" label="Completions" choices=offers marked=suggester.marked on_pick=Callback::new(move |index| suggester.accept(index)) />
            </Show>
            <div class="composer-notice" role="status">
                {move || chat.notice.get().map(|notice| notice.map_or_else(problem, |text| view! { <p class="meta">{text}</p> }.into_any()))}
            </div>
            {move || chat.outbox.messages.get().into_iter().map(|message| refused(chat, message)).collect_view()}
            <div class="attached">{move || attached(chat)}</div>
            <div class="entry">
                <div class="message-field">
                    <AttachButton on_files=Callback::new(move |files| _ = take(files)) />
                    <Field draft=chat.draft label="Message" placeholder="Message Perch, or /command" node active on_key=Callback::new(key_down) on_enter=Callback::new(move |()| send()) breaks_lines=true />
                </div>
                <Show when=move || chat.is_busy.get() && can_send()>
                    <button class="icon-button is-stop" aria-label="Steer the turn with this" title="Send now, to steer the turn" on:mousedown=keep_keyboard on:click=move |_| chat.submit(true)>{icon("arrive")}</button>
                </Show>
                <Show when=move || chat.is_busy.get()>
                    <button class="icon-button is-stop" aria-label="Stop" on:click=move |_| chat.stop()>{icon("stop")}</button>
                </Show>
                <button class="icon-button is-send" aria-label="Send" disabled=move || !can_send() on:mousedown=keep_keyboard on:click=move |_| send()>{icon("send")}</button>
            </div>
            <Footer />
        </div>
    }
}

/// Recalls a sent message on Up or Down. It acts only at the edges of the text, so that arrows still move within it.
fn recall(chat: Chat, suggester: Suggester, event: &KeyboardEvent) {
    let (before, after) = suggester.halves();
    let text = chat.draft.text();
    let is_edge = |side: &str| !side.contains('\n') && (side.len() < UNWRAPPED_BYTES || chat.history.is_at(&text));
    let recalled = match chord(event).as_str() {
        "arrowup" if is_edge(&before) => chat.history.earlier(&text),
        "arrowdown" if is_edge(&after) => chat.history.later(&text),
        _ => None,
    };
    if let Some(text) = recalled {
        event.prevent_default();
        chat.draft.set(text);
    }
}

fn refused(chat: Chat, message: Outgoing) -> Option<AnyView> {
    let reason = message.refusal.clone()?;
    if Some(&message.session) != chat.id.read().as_ref() {
        return None;
    }
    let take_back = move |_| {
        chat.take_back(message.draft.clone());
        chat.outbox.remove(&message.client_id);
    };
    Some(view! { <div class="refusal">{problem(format!("Not sent. {reason}"))}<button class="button" on:click=take_back>"Edit"</button></div> }.into_any())
}
