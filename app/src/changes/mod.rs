//! The Changes tab of a pane or a chat.

mod column;
mod file;
mod finish;
mod repository;
mod review;
mod tools;

use leptos::prelude::*;
use perch_protocol::{Against, ChangedFile, Changes, SessionId, Workplace, is_picture_name, plural};

pub use self::column::ChangesColumn;
pub use self::repository::Repository;
use self::review::{Review, ReviewBar};
use crate::api;
use crate::state::use_live;
use crate::ui::{Dialog, Empty, Status, counts, icon};

/// A change of no more lines than this is shown whole at once.
const SMALL_CHANGE_LINES: u32 = 400;
const SMALL_CHANGE_FILES: usize = 8;

#[component]
pub fn ChangesTab(repository: Repository) -> impl IntoView {
    let Repository { of, against, changes, .. } = repository;
    let live = use_live();
    let review = Review::load(of);
    let progress = repository.keep_fresh();
    let reverts = tools::Reverts::new(repository, progress);
    let last =
        Memo::new(move |last: Option<&Changes>| repository.with(Changes::clone).or(last.cloned()).unwrap_or_default());
    let compare_with = move |value: Against| {
        if against.get_untracked() != value {
            changes.clear();
            against.set(value);
        }
    };
    // A task's result is all that its branch has, so a worktree with commits opens on that.
    let has_chosen = StoredValue::new(against.get_untracked() != Against::Head);
    Effect::new(move || {
        if let Some(has_commits) = progress.with(|standing| standing.ahead > 0).filter(|_| repository.is_worktree())
            && !has_chosen.get_value()
        {
            has_chosen.set_value(true);
            compare_with(if has_commits { Against::Base } else { Against::Head });
        }
    });
    let side = move |value: Against, label: String| {
        let choose = move |_| {
            has_chosen.set_value(true);
            compare_with(value);
        };
        view! { <button aria-pressed=move || (against.get() == value).to_string() disabled=move || live.is_offline() on:click=choose>{label}</button> }
    };
    let has_turn = Memo::new(move |_| progress.with(|standing| standing.turn.is_some()) == Some(true));
    let about = Memo::new(move |_| {
        last.with(|changes| {
            let detached = (!changes.folder.is_empty()).then(|| "Detached HEAD".to_owned());
            (changes.branch.clone().or(detached), changes.base.clone())
        })
    });
    let head = move || {
        let (branch, base) = about.get();
        view! {
            <span class="branch">{icon("fork")}<b class="clip">{branch}</b></span>
            <span class="changes-against switch" role="group" aria-label="Compare">
                {base.map(|base| side(Against::Base, format!("Since {base}")))}
                {side(Against::Head, "Uncommitted".to_owned())}
                {move || has_turn.get().then(|| side(Against::Turn, "Last turn".to_owned()))}
            </span>
        }
    };
    let totals = move || {
        let (count, left_out, (added, removed)) = repository
            .with(|changes| (changes.files.len(), changes.left_out, changes.lines()))
            .filter(|(count, ..)| *count > 0)?;
        let more = (left_out > 0).then(|| format!(", and {left_out} more that are not listed"));
        Some(
            view! { <p class="changes-total meta">{plural(count, "file")}{more}{counts(added, removed)}</p><p class="changes-hint meta">"Choose a line to comment on it."</p> },
        )
    };
    let state = changes.view("the changes", move |changes| {
        let Some(changes) = changes else {
            return view! { <Empty title="No repository"><p>"This folder is not in a git repository."</p></Empty> }
                .into_any();
        };
        if let Some(note) = changes.uncompared.clone() {
            return view! { <p class="changes-hint meta" role="note">{note}</p> }.into_any();
        }
        let hint = (against.get_untracked() == Against::Head).then_some("Everything is committed.");
        changes.files.is_empty().then(|| view! { <Empty title="No changes"><p>{hint}</p></Empty> }).into_any()
    });
    let file = move |file: ChangedFile| {
        let is_small = last.with_untracked(|all| {
            all.files.len() <= SMALL_CHANGE_FILES
                && all.files.iter().map(|file| file.added + file.removed).sum::<u32>() <= SMALL_CHANGE_LINES
        });
        let open = is_small && (file.added + file.removed > 0 || file.binary && is_picture_name(&file.path));
        view! { <file::FileDiff repository review reverts file open /> }
    };
    let worktree = move || match of.get_value() {
        Workplace::Session(session) if repository.is_worktree() => {
            Some(view! { <RemoveWorktree session repository /> })
        }
        _ => None,
    };
    view! {
        <div class="scroll pane-body" tabindex="0" role="region" aria-label="Changed files">
            <div class="panel">
                <div class="changes">
                    <Show when=move || repository.exists()>
                        <header class="changes-head">{head}</header>
                    </Show>
                    <tools::Tools repository progress />
                    {reverts.view()}
                    {state}
                    {totals}
                    <For each=move || repository.with(|changes| changes.files.clone()).unwrap_or_default() key=|file| file.path.clone() children=file />
                    {worktree}
                    <ReviewBar review />
                </div>
            </div>
        </div>
        <finish::FinishBar repository progress />
    }
}

#[component]
fn RemoveWorktree(session: SessionId, repository: Repository) -> impl IntoView {
    let live = use_live();
    let session = StoredValue::new(session);
    let status = Status::default();
    let is_asking = RwSignal::new(false);
    let remove = move |_| {
        let removing = api::changes::remove_worktree(session.get_value());
        status.attempt(async move {
            removing.await?;
            repository.changes.refresh();
            Ok("Removed.".to_owned())
        });
    };
    view! {
        <button class="button is-quiet" on:click=move |_| is_asking.set(true)>"Remove this worktree…"</button>
        <Show when=move || is_asking.get()>
            <Dialog title="Remove this worktree" on_close=Callback::new(move |()| is_asking.set(false))>
                <div class="form">
                    <p>"It goes only if its work is committed and merged. Ignored files, such as .env, are kept beside it. Its branch stays, and this chat can no longer work."</p>
                    {status.view()}
                    <div class="actions">
                        <button class="button" on:click=move |_| is_asking.set(false)>"Cancel"</button>
                        <button class="button is-danger" disabled=move || status.is_working() || live.is_offline() on:click=remove>"Remove worktree"</button>
                    </div>
                </div>
            </Dialog>
        </Show>
    }
}
