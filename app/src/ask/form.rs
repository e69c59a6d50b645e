//! The form that every answer is in. It is a real one, so it works before any script has loaded.

use std::hash::{DefaultHasher, Hash, Hasher};

use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use perch_protocol::Ask;

#[component]
pub(super) fn AnswerForm(
    ask: Memo<Ask>,
    class: &'static str,
    on_submit: Callback<()>,
    children: Children,
) -> impl IntoView {
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        on_submit.run(());
    };
    view! {
        <form class=class method="post" action="/answer" on:submit=submit>
            <input type="hidden" name="ask" value=ask.read_untracked().id.to_string() />
            {children()}
        </form>
    }
}

/// Gives what names the drafts for an ask. A pane's question gets a new id when it is redrawn, so its key comes from its
/// words, and no other question gets the draft.
pub(super) fn draft_key(ask: &Ask) -> String {
    let Some(pane) = &ask.pane else { return ask.id.to_string() };
    let mut hasher = DefaultHasher::new();
    let text = ask.prompt.chars().chain(ask.subject.iter().flat_map(|subject| subject.chars()));
    text.filter(|ch| !ch.is_whitespace()).for_each(|ch| ch.hash(&mut hasher));
    format!("{pane}-{:x}", hasher.finish())
}
