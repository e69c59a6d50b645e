//! Sends files to a pane, one after another, and says what became of each.

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{Attached, Card, ProblemCode, limits};
use web_sys::{File, FileList};

use super::send::Sender;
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
    sender: Sender,
    status: RwSignal<Status>,
}

impl Attacher {
    pub fn new(card: Memo<Option<Arc<Card>>>, sender: Sender) -> Self {
        let pane = Memo::new(move |_| card.read().as_ref().map(|card| card.id.clone()));
        let status = RwSignal::<Status>::default();
        Effect::watch(move || pane.get(), move |_, _, _| status.set(Status::Quiet), false);
        Self { card, sender, status }
    }

    /// Uploads files to the pane, and returns whether there were any.
    pub fn attach(self, files: Option<FileList>) -> bool {
        let files: Vec<_> =
            files.iter().flat_map(|files| (0..files.length()).filter_map(|index| files.get(index))).collect();
        if files.is_empty() {
            return false;
        }
        let Some(card) = self.card.get_untracked() else { return false };
        self.sender.begin_upload();
        spawn_local(async move {
            let mut have_all_arrived = true;
            for file in files {
                let uploaded = self.upload(&card, &file).await;
                have_all_arrived = uploaded.is_ok();
                self.status.try_set(uploaded.map_or_else(Status::Failed, Status::Done));
                if !have_all_arrived {
                    break;
                }
            }
            self.sender.end_upload(have_all_arrived);
        });
        true
    }

    /// Uploads one file. Success and failure both give a message for the user.
    async fn upload(self, card: &Card, file: &File) -> Result<String, String> {
        let name = file.name();
        if file.size() > limits::FILE_BYTES as f64 {
            return Err(format!("{name} is larger than 25 MiB."));
        }
        let encoded = String::from(js_sys::encode_uri_component(&name));
        let url = format!("/api/v1/panes/attach?pane={}&program={}&name={encoded}", card.id, card.program);
        let show_progress = move |percent| _ = self.status.try_set(Status::Uploading(name.clone(), percent));
        show_progress(0);
        match device::upload::<Attached>(&url, file, show_progress).await {
            Ok(attached) => Ok(attached.message),
            Err(problem) if problem.code == ProblemCode::Draft => Err(format!("{problem} Send or clear that first.")),
            Err(problem) => Err(problem.message),
        }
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
