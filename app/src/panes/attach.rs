//! Sends files to a pane, one after another, and says what became of each.

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{Attached, Card, ProblemCode, limits};
use web_sys::FileList;

use crate::device;
use crate::ui::problem;

#[derive(Clone, Default)]
enum Status {
    #[default]
    Quiet,
    Uploading(String, u32),
    Done(String),
    Failed(String),
}

#[derive(Clone, Copy)]
pub struct Attacher {
    card: Memo<Option<Arc<Card>>>,
    status: RwSignal<Status>,
}

impl Attacher {
    pub fn new(card: Memo<Option<Arc<Card>>>) -> Self {
        let (pane, status) =
            (Memo::new(move |_| card.read().as_ref().map(|card| card.id.clone())), RwSignal::<Status>::default());
        Effect::watch(move || pane.get(), move |_, _, _| status.set(Status::Quiet), false);
        Self { card, status }
    }

    /// Returns whether there were any files.
    pub fn attach(self, files: Option<FileList>) -> bool {
        let files: Vec<_> =
            files.iter().flat_map(|files| (0..files.length()).filter_map(|index| files.get(index))).collect();
        let Some(card) = self.card.get_untracked().filter(|_| !files.is_empty()) else { return false };
        let set = move |status| _ = self.status.try_set(status);
        spawn_local(async move {
            for file in files {
                let name = file.name();
                if file.size() > limits::FILE_BYTES as f64 {
                    return set(Status::Failed(format!("{name} is larger than 25 MiB.")));
                }
                let url = format!(
                    "/api/v1/panes/attach?pane={}&name={}",
                    card.id,
                    String::from(js_sys::encode_uri_component(&name))
                );
                set(Status::Uploading(name.clone(), 0));
                match device::upload::<Attached>(&url, &file, move |percent| {
                    set(Status::Uploading(name.clone(), percent))
                })
                .await
                {
                    Ok(attached) => set(Status::Done(attached.message)),
                    Err(problem) if problem.code == ProblemCode::Draft => {
                        return set(Status::Failed(format!("{problem} Send or clear that first.")));
                    }
                    Err(problem) => return set(Status::Failed(problem.message)),
                }
            }
        });
        true
    }
}

#[component]
pub fn AttachStatus(attacher: Attacher) -> impl IntoView {
    let status = move || {
        match attacher.status.get() {
        Status::Quiet => ().into_any(),
        Status::Uploading(name, percent) => view! {
            <span class="meta clip">{name}</span><progress class="meter is-wide" max="100" value=percent aria-label="Upload"></progress>
        }
        .into_any(),
        Status::Done(message) => view! { <span class="meta">{message}</span> }.into_any(),
        Status::Failed(message) => problem(message),
    }
    };
    view! { <div class="send-status" role="status">{status}</div> }
}
