//! One tmux server, and what its sweep and its panes' tasks share.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use perch_config::HostSettings;
use perch_protocol::{Card, TmuxStatus};
use perch_store::PaneStore;
use perch_tasks::supervise;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::checkouts::Checkouts;
use super::hearing::{self, Hearing};
use super::lookout::{self, Lookout};
use super::pane::Handle;
use super::{Board, sweep};
use crate::Tmux;
use crate::reader::Reader;

/// What all servers have in common.
#[derive(Clone)]
pub(super) struct Common {
    pub store: PaneStore,
    pub reader: Arc<Reader>,
    pub board: watch::Sender<Board>,
}

pub(super) struct Shared {
    pub tmux: Tmux,
    pub store: PaneStore,
    pub reader: Arc<Reader>,
    pub board: watch::Sender<Board>,
    /// The key is tmux's pane id, `%N`.
    pub panes: Mutex<HashMap<String, Handle>>,
    pub sweep_now: Notify,
    pub swept: Notify,
    pub lookout: Lookout,
    pub checkouts: Checkouts,
    /// Terminals are heard only on this machine, if its kernel can do so and the user has not chosen `poll`.
    pub hearing: Option<Hearing>,
    pub started: Instant,
    /// The time of the last sweep. It is set while the sweep rests and follows the pulse.
    pub swept_at: Mutex<Option<Instant>>,
}

/// Stops watching when dropped.
pub(super) struct Server {
    pub settings: HostSettings,
    pub shared: Arc<Shared>,
    tasks: [AbortOnDropHandle<()>; 3],
}

impl Server {
    pub fn start(common: Common, tmux: Tmux, settings: HostSettings, poll: bool) -> Self {
        let Common { store, reader, board } = common;
        let hearing = if poll { None } else { tmux.host().terminals().map(Hearing::new) };
        let shared = Arc::new(Shared {
            tmux,
            store,
            reader,
            board,
            panes: Mutex::default(),
            sweep_now: Notify::new(),
            swept: Notify::new(),
            lookout: Lookout::default(),
            checkouts: Checkouts::default(),
            hearing,
            started: Instant::now(),
            swept_at: Mutex::default(),
        });
        let tasks = [
            supervise("the sweep of panes", shared.clone(), sweep::run),
            supervise("the looks at panes", shared.clone(), lookout::run),
            supervise("the watch on terminals", shared.clone(), hearing::run),
        ];
        Self { settings, shared, tasks }
    }

    pub fn stop(&self) {
        self.tasks.iter().for_each(AbortOnDropHandle::abort);
        self.shared.tmux.host().disconnect();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.panes.lock().clear();
    }
}

impl Shared {
    pub fn nudge_all(&self) {
        self.panes.lock().values().for_each(|handle| handle.signals.nudge.notify_one());
    }

    pub fn owns(&self, card: &Card) -> bool {
        card.host.as_deref() == self.tmux.name()
    }

    pub fn status(&self) -> TmuxStatus {
        self.board.borrow().status_of(self.tmux.name()).cloned().unwrap_or_default()
    }

    /// Marks a lost host's cards, and looks at all of them again once it is back.
    pub fn set_status(&self, status: TmuxStatus) {
        let mut recovered = false;
        self.board.send_if_modified(|board| {
            let Some(known) = board.status_mut(self.tmux.name()).filter(|known| **known != status) else {
                return false;
            };
            recovered = matches!(known, TmuxStatus::Failed { .. }) && status == TmuxStatus::Watching;
            *known = status;
            if board.is_lost(self.tmux.name()) {
                let cards = board.cards.values_mut().filter(|card| self.owns(card) && !card.lost);
                cards.for_each(|card| Arc::make_mut(card).lost = true);
            }
            true
        });
        if recovered {
            self.nudge_all();
        }
    }
}
