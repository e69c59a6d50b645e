//! The action that runs in each worktree, or has just ended there. A check has a place beside the others.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use perch_protocol::{Finished, Job, PaneId, Problem, ProblemCode, WorkAction};
use perch_store::FolderKey;
use tokio::sync::watch;
use tokio::time::Instant;

use super::describe;
use crate::repositories::Site;

/// A phone that has lost its answer can still learn the end for this long.
const ENDING_KEPT: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Default)]
pub(super) struct Board(Arc<Mutex<HashMap<(FolderKey, Lane), Entry>>>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Lane {
    Check,
    Other,
}

#[derive(Clone)]
pub(super) struct Entry {
    action: WorkAction,
    state: watch::Receiver<State>,
}

#[derive(Clone, Default)]
struct State {
    pane: Option<PaneId>,
    ending: Option<(Instant, Result<Finished, Problem>)>,
}

pub(super) enum Place {
    Free(Slot),
    /// The same action runs already.
    Taken(Entry),
}

/// The right to act in a worktree. If it is dropped without an ending, the action was refused and leaves no trace.
pub(super) struct Slot(watch::Sender<State>);

impl Board {
    pub fn begin(&self, site: &Site, action: &WorkAction) -> Result<Place, Problem> {
        let key = (site.key(), if *action == WorkAction::Check { Lane::Check } else { Lane::Other });
        let mut entries = self.0.lock();
        entries.retain(|_, entry| entry.is_running() || entry.has_just_ended());
        match entries.get(&key).filter(|entry| entry.is_running()) {
            Some(entry) if entry.action == *action => Ok(Place::Taken(entry.clone())),
            Some(entry) => {
                let busy = format!("“{}” is still running here. Wait for its end.", describe(&entry.action));
                Err(ProblemCode::Conflict.because(busy))
            }
            None => {
                let (sender, state) = watch::channel(State::default());
                entries.insert(key, Entry { action: action.clone(), state });
                Ok(Place::Free(Slot(sender)))
            }
        }
    }

    pub fn is_checking(&self, site: &Site) -> bool {
        self.0.lock().get(&(site.key(), Lane::Check)).is_some_and(Entry::is_running)
    }

    /// A check is given only while it runs, since its result is kept elsewhere.
    pub fn job_in(&self, site: &Site, lane: Lane) -> Option<Job> {
        let entries = self.0.lock();
        let is_news = |entry: &&Entry| entry.is_running() || lane == Lane::Other && entry.has_just_ended();
        let entry = entries.get(&(site.key(), lane)).filter(is_news)?;
        let State { pane, ending } = entry.state.borrow().clone();
        let result = ending.map(|(_, result)| result);
        Some(Job {
            title: describe(&entry.action),
            pane,
            output: String::new(),
            done: result.clone().and_then(Result::ok),
            failure: result.and_then(Result::err),
        })
    }
}

impl Entry {
    fn is_running(&self) -> bool {
        let has_slot = self.state.has_changed().is_ok();
        has_slot && self.state.borrow().ending.is_none()
    }

    fn has_just_ended(&self) -> bool {
        self.state.borrow().ending.as_ref().is_some_and(|(at, _)| at.elapsed() < ENDING_KEPT)
    }

    pub async fn ending(mut self) -> Result<Finished, Problem> {
        let state = self.state.wait_for(|state| state.ending.is_some()).await.ok();
        let ending = state.and_then(|state| state.ending.clone()).map(|(_, result)| result);
        ending.unwrap_or_else(|| Err(ProblemCode::Stale.because("Nothing was done. Look at the changes again.")))
    }
}

impl Slot {
    pub fn show_pane(&self, pane: Option<PaneId>) {
        self.0.send_modify(|state| state.pane = pane);
    }

    pub fn end(&self, result: &Result<Finished, Problem>) {
        self.0.send_replace(State { pane: None, ending: Some((Instant::now(), result.clone())) });
    }
}
