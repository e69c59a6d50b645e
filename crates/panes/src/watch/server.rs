//! One tmux server, and what its sweep and its panes' tasks share.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use perch_config::HostSettings;
use perch_protocol::{Card, TmuxStatus};
use perch_store::Store;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::pane::Handle;
use super::schedule::Turns;
use super::{Board, sweep};
use crate::Tmux;
use crate::reader::Reader;

/// What all servers have in common.
#[derive(Clone)]
pub(super) struct Common {
    pub store: Store,
    pub reader: Arc<Reader>,
    pub board: watch::Sender<Board>,
}

pub(super) struct Shared {
    pub tmux: Tmux,
    pub store: Store,
    pub reader: Arc<Reader>,
    pub board: watch::Sender<Board>,
    /// By tmux's `%N`.
    pub panes: Mutex<HashMap<String, Handle>>,
    pub sweep_now: Notify,
    pub swept: Notify,
    pub turns: Turns,
    /// Set while the sweep rests because all is heard.
    pub swept_at: Mutex<Option<Instant>>,
}

/// Stops watching when dropped.
pub(super) struct Server {
    pub settings: HostSettings,
    pub shared: Arc<Shared>,
    sweeper: AbortOnDropHandle<()>,
}

impl Server {
    pub fn start(common: Common, tmux: Tmux, settings: HostSettings, poll: bool) -> Self {
        let Common { store, reader, board } = common;
        let shared = Arc::new(Shared {
            tmux,
            store,
            reader,
            board,
            panes: Mutex::default(),
            sweep_now: Notify::new(),
            swept: Notify::new(),
            turns: Turns::default(),
            swept_at: Mutex::default(),
        });
        let sweeper = AbortOnDropHandle::new(tokio::spawn(sweep::run(shared.clone(), poll)));
        Self { settings, shared, sweeper }
    }

    pub fn stop(&self) {
        self.sweeper.abort();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.panes.lock().clear();
    }
}

impl Shared {
    pub fn wake_all(&self) {
        self.panes.lock().values().for_each(|handle| handle.wake.notify_one());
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
            self.wake_all();
        }
    }
}
