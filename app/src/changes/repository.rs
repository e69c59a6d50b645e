//! Follows the changes in the repository that a pane or a chat works in.

use std::time::Duration;

use leptos::prelude::*;
use perch_protocol::{Against, Changes, Standing, Workplace};

use crate::api;
use crate::state::Live;
use crate::ui::{Fetched, every};

const BETWEEN_LOOKS: Duration = Duration::from_secs(5);

/// This lives outside the Changes tab, since the tab's name counts the files even while another tab is shown.
#[derive(Clone, Copy)]
pub struct Repository {
    pub(super) of: StoredValue<Workplace>,
    pub(super) against: RwSignal<Against>,
    /// The answer is `None` for a folder that is not in a repository.
    pub(super) changes: Fetched<Option<Changes>>,
    /// This is notified when the agent's work may have moved on.
    activity: Trigger,
}

/// Where the work stands, for as long as the changes are in view.
#[derive(Clone, Copy)]
pub(super) struct Progress(Fetched<Option<Standing>>);

impl Progress {
    pub fn with<R>(self, read: impl FnOnce(&Standing) -> R) -> Option<R> {
        self.0.with(|standing| standing.as_ref().map(read))?
    }

    /// Names the files as they are shown now. Before they are known, no files go by the name that this gives.
    pub fn version(self) -> String {
        untrack(|| self.with(|standing| standing.version.clone())).unwrap_or_default()
    }

    pub fn refresh(self) {
        self.0.refresh();
    }
}

impl Repository {
    /// It looks again whenever a signal that `activity` reads changes.
    pub fn follow(of: Workplace, activity: impl Fn() + 'static) -> Self {
        let of = StoredValue::new(of);
        let against = RwSignal::new(Against::Head);
        let changes = Fetched::new(move || api::changes::list(of.get_value(), against.get()));
        let this = Self { of, against, changes, activity: Trigger::new() };
        let look_again = move |(): &(), _: Option<&()>, _| {
            changes.refresh();
            this.activity.notify();
        };
        Effect::watch(activity, look_again, false);
        this
    }

    /// Looks again and again for as long as the caller is drawn. The list and its diffs follow each new version.
    pub(super) fn keep_fresh(self) -> Progress {
        let standing = Fetched::new(move || {
            self.activity.track();
            api::finish::standing(self.of.get_value())
        });
        let progress = Progress(standing);
        let compared = Memo::new(move |_| progress.with(|own| (own.version.clone(), own.turn.clone(), own.ahead)));
        Effect::new(move || {
            // A memo that is tracked but never read follows nothing.
            compared.with(|_| ());
            self.changes.refresh();
        });
        every(BETWEEN_LOOKS, move || {
            standing.refresh_if_idle();
            if standing.has_failed() || self.changes.has_failed() {
                self.changes.refresh_if_idle();
            }
        });
        progress
    }

    /// Gives the name of its host, unless that is Perch's own machine.
    pub(super) fn host(self, live: Live) -> Option<String> {
        match self.of.get_value() {
            Workplace::Pane(pane) => live.cards.read_untracked().iter().find(|card| card.id == pane)?.host.clone(),
            Workplace::Session(_) => None,
            Workplace::Folder { host, .. } => host,
        }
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
