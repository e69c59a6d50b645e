//! Follows the changes in the repository that a pane or a chat works in.

use leptos::prelude::*;
use perch_protocol::{Against, Changes, Workplace};

use crate::api;
use crate::ui::Fetched;

/// This lives outside the Changes tab, since the tab's name counts the files even while another tab is shown.
#[derive(Clone, Copy)]
pub struct Repository {
    pub(super) of: StoredValue<Workplace>,
    pub(super) against: RwSignal<Against>,
    /// The answer is `None` for a folder that is not in a repository.
    pub(super) changes: Fetched<Option<Changes>>,
}

impl Repository {
    /// It looks again whenever a signal that `activity` reads changes.
    pub fn follow(of: Workplace, activity: impl Fn() + 'static) -> Self {
        let of = StoredValue::new(of);
        let against = RwSignal::new(Against::Head);
        let changes = Fetched::new(move || api::changes::list(of.get_value(), against.get()));
        Effect::watch(activity, move |(), _, _| changes.refresh(), false);
        Self { of, against, changes }
    }

    pub(super) fn with<R>(self, read: impl FnOnce(&Changes) -> R) -> Option<R> {
        self.changes.with(|changes| changes.as_ref().map(read))?
    }

    /// This is also true where git has failed, since there may be a repository all the same.
    pub fn exists(self) -> bool {
        self.with(|_| ()).is_some() || self.changes.has_failed() || self.against.get() == Against::Base
    }

    pub fn is_worktree(self) -> bool {
        self.with(|changes| changes.is_worktree) == Some(true)
    }

    /// Returns the tab's name, with the count of changed files.
    pub fn tab(self) -> AnyView {
        let count = move || self.with(|changes| changes.files.len() + changes.left_out).filter(|count| *count > 0);
        ("Changes", move || count().map(|count| view! { " "<span class="meta">{count}</span> })).into_any()
    }
}
