//! The sheet that browses and reads the files of a pane, a chat or a folder. The address says which file it shows.

use leptos::html::Img;
use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos_router::NavigateOptions;
use leptos_router::hooks::{use_location, use_navigate};
use perch_protocol::{FileContent, FileView, Workplace, file_size, query_value, split_line_number};

use crate::routes::{file_href, with_file_links};
use crate::ui::{Dialog, Empty, Fetched, icon};
use crate::{api, device};

/// Gives the address of a file's bytes.
pub fn bytes_url(of: &Workplace, path: &str) -> String {
    let place = match of {
        Workplace::Pane(pane) => format!("pane={}", query_value(pane.as_str())),
        Workplace::Session(session) => format!("session={}", query_value(session.as_str())),
        Workplace::Folder { host: None, path } => format!("folder={}", query_value(path)),
        Workplace::Folder { host: Some(host), path } => format!("folder={}&host={host}", query_value(path)),
    };
    format!("/api/v1/files/download?{place}&path={}", query_value(path))
}

/// Shows a picture that may have changed since it was last fetched.
pub fn picture(url: String, alt: String) -> AnyView {
    let node = NodeRef::<Img>::new();
    node.on_load(move |image| device::show_fresh_picture(&image, &url));
    view! { <img node_ref=node class="file-picture" alt=alt /> }.into_any()
}

#[component]
pub fn FilesSheet(of: Workplace) -> impl IntoView {
    let location = use_location();
    let of = StoredValue::new(of);
    // The server never learns what follows the `#`, so the sheet opens only once the page has come alive.
    let wanted = RwSignal::new(None::<String>);
    Effect::new(move || {
        let hash = location.hash.get();
        let escaped = hash.trim_start_matches('#').strip_prefix("file=");
        wanted.set(escaped.and_then(|escaped| js_sys::decode_uri_component(escaped).ok()).map(String::from));
    });
    let navigate = use_navigate();
    let on_close = Callback::new(move |()| {
        let here = window().location();
        let address = here.pathname().unwrap_or_default() + &here.search().unwrap_or_default();
        navigate(&address, NavigateOptions { replace: true, scroll: false, ..NavigateOptions::default() });
    });
    view! {
        <Show when=move || wanted.read().is_some()>
            <Dialog title="Files" class="is-full files" on_close>
                {move || wanted.get().map(|place| view! { <File of place /> })}
            </Dialog>
        </Show>
    }
}

/// `place` is a path, which may end in a line's number.
#[component]
fn File(of: StoredValue<Workplace>, place: String) -> impl IntoView {
    let (path, line) = split_line_number(&place);
    let path = StoredValue::new(path.to_owned());
    let fetched = Fetched::new(move || api::projects::read_file(of.get_value(), path.get_value()));
    Effect::new(move || {
        if let Some(line) = line.filter(|_| fetched.with(|_| ()).is_some()) {
            request_animation_frame(move || device::show_line(line));
        }
    });
    let file = fetched.view("the file", move |file| {
        view! { {heading(of, file)}<div class="scroll" tabindex="0" role="region" aria-label="Contents">{contents(of, file)}</div> }.into_any()
    });
    let way_out =
        move || fetched.has_failed().then(|| view! { <a class="button" href=file_href("")>"Browse the folder"</a> });
    (file, way_out)
}

fn heading(of: StoredValue<Workplace>, file: &FileView) -> AnyView {
    let said = RwSignal::new(String::new());
    let path = StoredValue::new(file.path.clone());
    let download = move |_| {
        let path = path.get_value();
        let url = bytes_url(&of.read_value(), &path);
        said.set("Downloading…".to_owned());
        spawn_local(async move {
            let words = device::hand_over("download", &url, path.rsplit('/').next().unwrap_or_default()).await;
            said.try_set(words.as_string().unwrap_or_default());
        });
    };
    let is_file = !matches!(file.content, FileContent::Folder { .. });
    let label = format!("Download {}", file_size(file.bytes));
    view! {
        <div class="files-head">
            {file.parent.as_deref().map(|parent| view! { <a class="icon-button" aria-label="Up one folder" href=file_href(parent)>{icon("up")}</a> })}
            <span class="file-path grow">{file.path.clone()}</span>
            {is_file.then(|| view! { <button class="button" on:click=download>{label}</button> })}
            <p class="meta" role="status">{said}</p>
        </div>
    }
    .into_any()
}

fn contents(of: StoredValue<Workplace>, file: &FileView) -> AnyView {
    match &file.content {
        FileContent::Folder { names, .. } if names.is_empty() => {
            view! { <Empty title="This folder is empty" /> }.into_any()
        }
        FileContent::Folder { names, left_out } => {
            let row = |name: &String| {
                let sign = if name.ends_with('/') { "folder" } else { "file" };
                let name = name.trim_end_matches('/');
                view! { <li><a class="row" href=file_href(&format!("{}/{name}", file.path))>{icon(sign)}<span class="clip">{name.to_owned()}</span></a></li> }
            };
            let more =
                (*left_out > 0).then(|| view! { <p class="meta">{format!("{left_out} more are not listed.")}</p> });
            view! { <ul class="card rows">{names.iter().map(row).collect_view()}</ul>{more} }.into_any()
        }
        FileContent::Text { html, .. } if html.is_empty() => view! { <Empty title="This file is empty" /> }.into_any(),
        FileContent::Text { html, is_markdown, is_cut } => {
            let class = if *is_markdown { "markdown" } else { "code numbered" };
            let html = with_file_links(html, &format!("{}/", file.parent.as_deref().unwrap_or(".")));
            let more = is_cut.then(|| view! { <p class="meta">"This is its first MiB. Download it for the rest."</p> });
            view! { <div class=class inner_html=html></div>{more} }.into_any()
        }
        FileContent::Picture => picture(bytes_url(&of.read_value(), &file.path), file.path.clone()),
        FileContent::Binary => {
            view! { <Empty title="This is not text"><p>"Download it to open it elsewhere."</p></Empty> }.into_any()
        }
    }
}
