//! The files that go with a message.

use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{Image, SessionId, Upload, limits};
use web_sys::{File, FileList};

use super::state::Chat;
use crate::api::ApiError;
use crate::device;
use crate::ui::icon;

/// Returns whether there were any files.
pub fn attach(chat: Chat, files: Option<FileList>) -> bool {
    let files: Vec<File> =
        files.iter().flat_map(|files| (0..files.length()).filter_map(|index| files.get(index))).collect();
    if files.is_empty() {
        return false;
    }
    if let Some(large) = files.iter().find(|file| file.size() > limits::FILE_BYTES as f64) {
        chat.fail(format!("{} is larger than 25 MiB.", large.name()));
    } else if chat.id.get_untracked().is_none() {
        chat.held_files.write().extend(files);
    } else {
        chat.with(async move |id| {
            for file in files {
                match upload(chat, &id, &file).await? {
                    Upload::Image(image) => chat.add_image(&id, image),
                    Upload::Path(path) if chat.id.try_get_untracked().flatten().as_ref() == Some(&id) => {
                        chat.draft.set(format!("{} {path} ", chat.draft.text().trim_end()).trim_start().to_owned());
                    }
                    Upload::Path(_) => {}
                }
            }
            Ok(())
        });
    }
    true
}

/// Brings back a new chat's attachments after a reload or a visit to another page, and stores each change to them.
pub fn keep_held_files(chat: Chat) {
    let store = move |files: &Vec<File>, _: Option<&Vec<File>>, _| {
        let files = files.clone();
        spawn_local(async move {
            let has_any = !files.is_empty();
            if device::hold_files(files).await.is_falsy() && has_any {
                chat.fail("This browser could not store the attachments, so send them before you leave this page.");
            }
        });
    };
    Effect::watch(move || chat.held_files.get(), store, false);
    Effect::new(move || {
        spawn_local(async move {
            let stored = js_sys::Array::from(&device::held_files().await);
            if stored.length() > 0 {
                chat.held_files.try_update(|files| _ = files.splice(..0, stored.iter().map(File::from)));
            }
        });
    });
}

pub async fn upload(chat: Chat, id: &SessionId, file: &File) -> Result<Upload, ApiError> {
    let name = file.name();
    let url =
        format!("/api/v1/sessions/attach?session={id}&name={}", String::from(js_sys::encode_uri_component(&name)));
    chat.uploads.try_update(|count| *count += 1);
    let uploaded = device::upload(&url, file, move |percent| chat.say(format!("Uploading {name}: {percent}%"))).await;
    chat.uploads.try_update(|count| *count -= 1);
    chat.notice.try_set(None);
    Ok(uploaded?)
}

/// Shows what the next message will carry.
pub fn attached(chat: Chat) -> AnyView {
    let pictures = chat.images.get().into_iter().map(|image| thumbnail(chat, image));
    let names: Vec<String> =
        chat.held_files.read().iter().filter(|_| chat.id.read().is_none()).map(File::name).collect();
    let held = names.into_iter().enumerate().map(|(index, name)| {
        let label = format!("Remove {name}");
        let remove = move |_| _ = chat.held_files.write().remove(index);
        view! { <span class="thumbnail"><span class="clip">{name}</span><button class="icon-button" aria-label=label on:click=remove>{icon("close")}</button></span> }.into_any()
    });
    pictures.chain(held).collect_view().into_any()
}

fn thumbnail(chat: Chat, image: Image) -> AnyView {
    let id = chat.id.get_untracked().unwrap_or_default();
    let picture = crate::rows::picture(&id, &image.id, "", "An attached picture");
    let remove = move |_| {
        chat.set_images(&id, chat.images.get_untracked().into_iter().filter(|other| *other != image).collect())
    };
    view! { <span class="thumbnail">{picture}<button class="icon-button" aria-label="Remove the picture" on:click=remove>{icon("close")}</button></span> }
        .into_any()
}
