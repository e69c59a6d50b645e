//! Follows the changes in the repository that a pane or a chat works in.

use std::time::Duration;

use leptos::prelude::*;
use perch_protocol::{Against, Changes, Workplace};

use crate::ui::Fetched;
use crate::{api, browser};

const BETWEEN_LOOKS: Duration = Duration::from_secs(5);

/// This lives outside the Changes tab, since the tab's name counts the files even while another tab is shown.
#[derive(Clone, Copy)]
pub struct Repository {
    pub(super) of: StoredValue<Workplace>,
    pub(super) against: RwSignal<Against>,
    /// The answer is `None` for a folder that is not in a repository.
    pub(super) changes: Fetched<Option<Changes>>,
    is_fetching: StoredValue<bool>,
}

impl Repository {
    /// It looks again whenever a signal that `activity` reads changes.
    pub fn follow(of: Workplace, activity: impl Fn() + 'static) -> Self {
        let of = StoredValue::new(of);
        let against = RwSignal::new(Against::Head);
        let is_fetching = StoredValue::new(false);
        let changes = Fetched::new(move || {
            is_fetching.set_value(true);
            let listing = api::changes::list(of.get_value(), against.get());
            async move {
                let answer = listing.await;
                is_fetching.try_set_value(false);
                answer
            }
        });
        Effect::watch(activity, move |(), _, _| changes.refresh(), false);
        Self { of, against, changes, is_fetching }
    }

    /// Looks now, and then again and again for as long as the caller is drawn and the app is in view.
    pub(super) fn keep_fresh(self) {
        Effect::new(move || {
            self.changes.refresh();
            let look = move || {
                if browser::is_visible() && self.is_fetching.try_get_value() == Some(false) {
                    self.changes.refresh();
                }
            };
            let timer = set_interval_with_handle(look, BETWEEN_LOOKS).ok();
            on_cleanup(move || timer.into_iter().for_each(|timer| timer.clear()));
        });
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
