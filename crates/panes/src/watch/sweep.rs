//! Follows the tmux server: which panes there are, and which sessions have a control client.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use perch_protocol::{PaneId, TmuxStatus};
use tokio::time::{Instant, sleep, timeout};

use super::Board;
use super::pane::Handle;
use super::server::Shared;
use crate::tmux::{Listed, Listener, Notice};
use crate::{TmuxError, digest};

/// While every session is heard, a sweep only catches what prints nothing, such as a pane dying. That matters only to
/// somebody who looks at the cards, and they ask for a sweep sooner.
const WHEN_HEARD: Duration = Duration::from_secs(12);
const WHEN_POLLING: Duration = Duration::from_millis(300);
const WITHOUT_TMUX: Duration = Duration::from_secs(1);
/// Over SSH that pause doubles up to these, while there is no server and while the host is lost.
const WITHOUT_REMOTE_TMUX: Duration = Duration::from_secs(8);
const WHILE_LOST: Duration = Duration::from_secs(60);
/// tmux crashes, with all its panes, if it announces that a session or a client came or went during
/// the instant in which a control client connects. Such changes come in bursts, so Perch waits for calm.
const CALM: Duration = Duration::from_millis(1500);
/// At start-up, how long the first cards are waited for before the list is shown without them.
const FIRST_CARDS: Duration = Duration::from_secs(5);
/// Gathers a burst of notifications into one sweep.
const GATHER: Duration = Duration::from_millis(20);

pub(super) async fn run(shared: Arc<Shared>, poll: bool) {
    let mut sweeper = Sweeper {
        listener: listener(&shared),
        shared,
        poll,
        layout: (0, Instant::now()),
        seen: HashMap::new(),
        stored: None,
        swept_at: 0,
        misses: 0,
    };
    loop {
        let pause = sweeper.sweep().await;
        sweeper.shared.swept.notify_waiters();
        *sweeper.shared.swept_at.lock() = Some(Instant::now()).filter(|_| pause == WHEN_HEARD);
        if timeout(pause, sweeper.shared.sweep_now.notified()).await.is_ok() {
            sleep(GATHER).await;
        }
    }
}

fn listener(shared: &Arc<Shared>) -> Listener {
    let shared = Arc::downgrade(shared);
    Arc::new(move |notice| {
        let Some(shared) = shared.upgrade() else { return };
        match notice {
            Notice::Output { pane } => {
                shared.panes.lock().get(pane).into_iter().for_each(|handle| handle.wake.notify_one())
            }
            // One more sweep finds what was printed while the client was attaching.
            Notice::Attached | Notice::Changed => shared.sweep_now.notify_one(),
        }
    })
}

struct Sweeper {
    shared: Arc<Shared>,
    listener: Listener,
    poll: bool,
    /// A digest of all sessions and panes, and since when it has been so.
    layout: (u64, Instant),
    /// Each pane's silent state at the last sweep, and whether its output was being heard.
    seen: HashMap<PaneId, (u64, bool)>,
    /// The panes whose state the store has been told to keep.
    stored: Option<Vec<PaneId>>,
    /// In whole seconds, as tmux counts activity.
    swept_at: i64,
    /// Sweeps in a row that have found no pane.
    misses: u32,
}

impl Sweeper {
    /// Returns how long to wait before the next sweep.
    async fn sweep(&mut self) -> Duration {
        let tmux = &self.shared.tmux;
        // Another machine's clock is known only to a second.
        let started = tmux.now() - i64::from(tmux.host().is_remote());
        let listed = async {
            tmux.host().connect().await?;
            tmux.list().await
        };
        let (rows, status) = match listed.await {
            Ok(rows) if !rows.is_empty() => (rows, TmuxStatus::Watching),
            Ok(_) | Err(TmuxError::NoServer) => {
                (Vec::new(), TmuxStatus::NotRunning { start_with: tmux.start_command() })
            }
            Err(error) => {
                // The panes may well be there still, so their cards stay.
                self.shared.set_status(TmuxStatus::Failed { reason: error.to_string() });
                if matches!(error, TmuxError::Timeout) {
                    tmux.host().disconnect();
                }
                return self.back_off(WHILE_LOST);
            }
        };
        let sessions: BTreeSet<&str> =
            rows.iter().filter(|row| row.may_attach && !self.poll).map(|row| row.session.as_str()).collect();
        self.attach(&sessions, digest(rows.iter().flat_map(|row| [row.session.as_str(), row.id.as_str()])));

        let mut panes: BTreeMap<&PaneId, (&Listed, bool)> = BTreeMap::new();
        for row in &rows {
            panes.entry(&row.id).or_insert((row, false)).1 |= self.shared.tmux.hears(&row.session);
        }
        self.follow(&panes);
        self.swept_at = started;
        self.forget_closed(panes.keys().map(|id| (*id).clone()).collect()).await;

        if self.shared.status() == TmuxStatus::Starting {
            let has_all = |board: &Board| panes.keys().all(|id| board.cards.contains_key(id));
            let _ = timeout(FIRST_CARDS, self.shared.board.subscribe().wait_for(has_all)).await;
        }
        self.shared.set_status(status);
        if panes.is_empty() {
            return self.back_off(WITHOUT_REMOTE_TMUX);
        }
        self.misses = 0;
        if panes.values().all(|(_, heard)| *heard) { WHEN_HEARD } else { WHEN_POLLING }
    }

    fn back_off(&mut self, longest: Duration) -> Duration {
        let doubled = WITHOUT_TMUX.saturating_mul(2_u32.saturating_pow(self.misses));
        self.misses += u32::from(self.shared.tmux.host().is_remote());
        doubled.min(longest)
    }

    /// Sessions without a client are polled meanwhile.
    fn attach(&mut self, sessions: &BTreeSet<&str>, layout: u64) {
        let dropped = self.shared.tmux.keep_clients(sessions);
        if dropped || self.layout.0 != layout {
            self.layout = (layout, Instant::now());
        } else if self.layout.1.elapsed() >= CALM {
            self.shared.tmux.attach_next(sessions, &self.listener);
        }
    }

    fn follow(&mut self, panes: &BTreeMap<&PaneId, (&Listed, bool)>) {
        let mut handles = self.shared.panes.lock();
        handles.retain(|_, handle| panes.contains_key(&handle.id) && !handle.has_ended());
        self.seen.retain(|id, _| panes.contains_key(id));
        self.shared.board.send_if_modified(|board| {
            let before = board.cards.len();
            board.cards.retain(|id, card| !self.shared.owns(card) || panes.contains_key(id));
            board.cards.len() != before
        });
        for (row, heard) in panes.values() {
            let before = self.seen.insert(row.id.clone(), (row.silent_state, *heard));
            let handle =
                handles.entry(row.tmux_pane.clone()).or_insert_with(|| Handle::spawn(self.shared.clone(), row));
            let changed = before.is_some_and(|(state, was_heard)| {
                state != row.silent_state || !(was_heard && *heard) && row.activity >= self.swept_at
            });
            if changed {
                handle.wake.notify_one();
            }
        }
    }

    async fn forget_closed(&mut self, open: Vec<PaneId>) {
        if self.stored.as_ref() != Some(&open) {
            match self.shared.store.retain_panes(self.shared.tmux.name(), &open).await {
                Ok(()) => self.stored = Some(open),
                Err(error) => tracing::warn!("cannot drop the state of closed panes: {error}"),
            }
        }
    }
}
