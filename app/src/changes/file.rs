//! One file's diff, which is fetched when it is opened, a page at a time.

use leptos::prelude::*;
use perch_protocol::{
    Against, ChangedFile, DiffLine, DiffPage, FileStatus, LineComment, LineKind, is_picture_name, limits, plural,
};

use super::repository::Repository;
use super::review::Review;
use super::tools::Reverts;
use crate::api;
use crate::files::{bytes_url, picture};
use crate::routes::file_href;
use crate::ui::{Fetched, counts, icon};

#[component]
pub fn FileDiff(
    repository: Repository,
    review: Review,
    reverts: Reverts,
    file: ChangedFile,
    open: bool,
) -> impl IntoView {
    let path = StoredValue::new(file.path.clone());
    let file = Memo::new(move |_| {
        let listed = repository.with(|changes| changes.files.iter().find(|own| own.path == file.path).cloned());
        listed.flatten().unwrap_or_else(|| file.clone())
    });
    let is_open = RwSignal::new(open);
    let pages = RwSignal::new(1);
    let head = move || {
        let ChangedFile { path, renamed_from, status, added, removed, binary } = file.get();
        let word = match status {
            FileStatus::New => Some("New".to_owned()),
            FileStatus::Deleted => Some("Deleted".to_owned()),
            FileStatus::Renamed => renamed_from.map(|old| format!("Renamed from {old}")),
            FileStatus::Changed => None,
        };
        let kind = if is_picture_name(&path) { "Picture" } else { "Binary" };
        let size = if binary { view! { <span class="meta">{kind}</span> }.into_any() } else { counts(added, removed) };
        view! { <span class="grow"><span class="file-path">{path}</span>{word.map(|word| view! { <span class="meta">{word}</span> })}</span>{size} }
    };
    let page = move |index: usize| {
        let fetched = Fetched::new(move || {
            // A line may change while the counts stay the same.
            repository.changes.track_fetches();
            file.track();
            let of = repository.of.get_value();
            let against = repository.against.get_untracked();
            let skip = index * limits::DIFF_LINES;
            api::changes::diff(of, against, path.get_value(), file.get_untracked().renamed_from, skip)
        });
        Effect::new(move || {
            fetched.with(|page: &DiffPage| {
                if index == 0 && page.more == 0 {
                    review.follow(&path.read_value(), &page.lines);
                }
            });
        });
        fetched.view("the diff", move |DiffPage { lines, more }| {
            let more = *more;
            let nothing = (lines.is_empty() && index == 0).then(|| view! { <p class="file-note meta">"No lines have changed."</p> });
            let rest = move || {
                (more > 0 && pages.get() == index + 1).then(|| {
                    view! { <button class="row file-more" on:click=move |_| pages.set(index + 2)>{format!("Show more ({} left)", plural(more, "line"))}</button> }
                })
            };
            let is_changed = |line: &DiffLine| matches!(line.kind, LineKind::Added | LineKind::Removed);
            let runs = lines.chunk_by(|a, b| is_changed(a) == is_changed(b)).map(|run| {
                view! { <div class="run">{run.iter().map(|line| draw(line, path, review)).collect_view()}</div> }
            });
            (nothing, runs.collect_view(), rest).into_any()
        })
    };
    let is_binary = Memo::new(move |_| file.read().binary);
    let body = move || match (is_open.get(), is_binary.get()) {
        (false, _) => ().into_any(),
        (true, true) if is_picture_name(&path.read_value()) => before_and_after(repository, &file.read()),
        (true, true) => view! { <p class="file-note meta">"A binary file has no lines to show."</p> }.into_any(),
        (true, false) => view! { <For each=move || 0..pages.get() key=|index| *index children=page /> }.into_any(),
    };
    let actions = move || {
        let href = move || file_href(&whole_path(repository, &path.read_value()));
        let read = (file.read().status != FileStatus::Deleted)
            .then(|| view! { <a class="button is-quiet" href=href>{icon("file")}"Read it"</a> });
        is_open.get().then(|| view! { <div class="file-actions">{read}{reverts.button(path)}</div> })
    };
    let is_one_sided = move || matches!(file.read().status, FileStatus::New | FileStatus::Deleted);
    view! {
        <section class="file" class:is-one-sided=is_one_sided>
            <button class="file-head" aria-expanded=move || is_open.get().to_string() on:click=move |_| is_open.set(!is_open.get())>{icon("next")}{head}</button>
            {body}
            {actions}
        </section>
    }
}

fn whole_path(repository: Repository, path: &str) -> String {
    format!("{}/{path}", repository.with(|changes| changes.folder.clone()).unwrap_or_default())
}

fn before_and_after(repository: Repository, file: &ChangedFile) -> AnyView {
    // A picture may change while its entry in the list stays the same.
    repository.changes.track_fetches();
    let of = repository.of.get_value();
    let against = match repository.against.get_untracked() {
        Against::Head => "head",
        Against::Base => "base",
        Against::Turn => "turn",
    };
    let old_path = file.renamed_from.as_ref().unwrap_or(&file.path);
    let sides = [
        ("Before", FileStatus::New, format!("{}&before={against}", bytes_url(&of, old_path))),
        ("After", FileStatus::Deleted, bytes_url(&of, &whole_path(repository, &file.path))),
    ];
    let figures = sides.into_iter().filter(|(_, lacking, _)| file.status != *lacking).map(|(caption, _, url)| {
        view! { <figure>{picture(url, format!("{caption}: {}", file.path))}<figcaption class="meta">{caption}</figcaption></figure> }
    });
    view! { <div class="before-and-after">{figures.collect_view()}</div> }.into_any()
}

/// Draws one line of a diff. An unchanged line is drawn once for each side, and a narrow screen hides the first.
fn draw(line: &DiffLine, path: StoredValue<String>, review: Review) -> AnyView {
    let (class, sign) = match line.kind {
        LineKind::Gap => return view! { <div class="line is-gap">"⋯ "{line.text.clone()}</div> }.into_any(),
        LineKind::Same => ("line is-same", ""),
        LineKind::Added => ("line is-added", "+"),
        LineKind::Removed => ("line is-removed", "−"),
    };
    let code = |number: Option<u32>| {
        view! { <span class="line-number">{number}</span><span class="line-sign">{sign}</span><code inner_html=line.html.clone()></code> }
    };
    let place = StoredValue::new(LineComment {
        path: path.get_value(),
        line: line.new.or(line.old).unwrap_or_default(),
        removed: line.kind == LineKind::Removed,
        code: line.text.clone(),
        text: String::new(),
    });
    view! {
        {(line.kind == LineKind::Same).then(|| view! { <div class="line is-before" aria-hidden="true"><div class="line-code">{code(line.old)}</div></div> })}
        <div class=class>
            <button class="line-code" title="Comment on this line" on:click=move |_| review.begin(place.get_value())>{code(line.new.or(line.old))}</button>
            {review.under(place)}
        </div>
    }
    .into_any()
}
