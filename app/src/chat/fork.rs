//! Goes on in a copy of the chat from before a message, and offers to put the files back too.

use leptos::prelude::*;
use perch_protocol::{FileToPutBack, SessionId, plural};

use super::state::{Chat, Sheet, draft_key};
use crate::api::{self, ApiError};
use crate::routes::chat_href;
use crate::ui::{Draft, Status};

#[derive(Clone, Copy, PartialEq)]
pub struct Forking {
    pub seq: u64,
    /// Otherwise the message is put up for editing.
    pub sends_again: bool,
}

pub fn offer_fork(chat: Chat, forking: Forking) {
    // A second click must not make a second copy.
    if std::mem::replace(&mut *chat.is_forking.write(), true) {
        return;
    }
    chat.with(async move |id| {
        let offering = async {
            let files = api::sessions::files_to_put_back(id.clone(), forking.seq).await?;
            if files.is_empty() {
                return fork(chat, id, forking, files).await;
            }
            chat.sheet.try_set(Some(Sheet::PutBack(forking, files)));
            Ok(())
        };
        let result = offering.await;
        chat.is_forking.try_set(false);
        result
    });
}

async fn fork(chat: Chat, id: SessionId, forking: Forking, files: Vec<FileToPutBack>) -> Result<(), ApiError> {
    let fork = api::sessions::fork(id, forking.seq, Some(files)).await?;
    if forking.sends_again {
        chat.outbox.send(fork.id.clone(), fork.draft, false);
    } else {
        Draft::store(&draft_key(Some(fork.id.clone())), &fork.draft.text);
        chat.set_images(&fork.id, fork.draft.images);
    }
    chat.sheet.try_set(None);
    chat.go(chat_href(&fork.id));
    Ok(())
}

/// A file that somebody else has changed since is not ticked at first.
pub fn put_back(chat: Chat, forking: Forking, files: Vec<FileToPutBack>) -> AnyView {
    let status = Status::default();
    let files: Vec<_> = files.into_iter().map(|file| (RwSignal::new(!file.changed_by_others), file)).collect();
    let choices = files.iter().map(|(is_ticked, file)| {
        let warning = file.changed_by_others.then(|| view! { <small>"Somebody else may have changed it too. That would go with it."</small> });
        view! { <label class="choice"><input type="checkbox" bind:checked=*is_ticked /><span class="put-back"><span class="mono">{file.path.clone()}</span>{warning}</span></label> }
    });
    let choices = choices.collect_view();
    let chosen = Memo::new(move |_| {
        files.iter().filter(|(is_ticked, _)| is_ticked.get()).map(|(_, file)| file.clone()).collect::<Vec<_>>()
    });
    let go = move |files: Vec<FileToPutBack>| {
        if let Some(id) = chat.id.get_untracked().filter(|_| !status.is_working()) {
            status.attempt(async move { fork(chat, id, forking, files).await.map(|()| String::new()) });
        }
    };
    view! {
        <div class="form">
            <p>"These files have changed in this chat's turns since that message. You can undo this in Changes."</p>
            {choices}
            <div class="buttons is-sticky">
                {status.view()}
                <button class="button" on:click=move |_| go(Vec::new())>"Leave the files"</button>
                <button class="button is-primary" disabled=move || chosen.read().is_empty() on:click=move |_| go(chosen.get())>
                    {move || format!("Put back {}", plural(chosen.read().len(), "file"))}
                </button>
            </div>
        </div>
    }
    .into_any()
}
