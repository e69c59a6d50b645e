//! Follows the tmux server: which panes there are, and which of them may have changed unheard.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use perch_protocol::{PaneId, TmuxStatus};
use tokio::time::{Instant, sleep, timeout};

use super::Board;
use super::pane::Handle;
use super::server::Shared;
use crate::TmuxError;
use crate::tmux::{Beat, Listed, Pulse};

/// A sweep only catches what prints nothing, such as a new name. That matters only to somebody who looks at the cards,
/// and they ask for a sweep sooner.
const BETWEEN_SWEEPS: Duration = Duration::from_secs(12);
/// Where terminals are heard, one that opens or closes brings a sweep at once. Otherwise the one that comes each minute,
/// when the pulse is started again, is enough.
const BETWEEN_SWEEPS_WHEN_HEARD: Duration = Duration::from_secs(70);
const WITHOUT_TMUX: Duration = Duration::from_secs(1);
/// Over SSH that pause doubles up to these, while there is no server and while the host is lost.
const WITHOUT_REMOTE_TMUX: Duration = Duration::from_secs(8);
const WHILE_LOST: Duration = Duration::from_secs(60);

/// While the terminals are heard, the pulse only catches what is written through `/dev/tty`, such as a password prompt.
const PULSE_WHEN_HEARD: Duration = Duration::from_millis(1500);
const PULSE_HERE: Duration = Duration::from_millis(300);
const PULSE_OVER_SSH: Duration = Duration::from_millis(600);
/// A pulse that is silent for this long may mean that the host is lost.
const PULSE_SILENCE: Duration = Duration::from_secs(5);

/// At start-up, how long the first cards are waited for before the list is shown without them.
const FIRST_CARDS: Duration = Duration::from_secs(5);
/// Gathers a burst of changes into one sweep.
const GATHER: Duration = Duration::from_millis(20);

pub(super) async fn run(shared: Arc<Shared>) {
    let mut sweeper = Sweeper { shared, pulse: None, panes: HashMap::new(), stored: None, checked_at: None, misses: 0 };
    loop {
        let pause = sweeper.sweep().await;
        sweeper.shared.swept.notify_waiters();
        *sweeper.shared.swept_at.lock() = sweeper.pulse.is_some().then(Instant::now);
        if timeout(pause, sweeper.until_change()).await.is_ok() {
            sleep(GATHER).await;
        }
    }
}

struct Sweeper {
    shared: Arc<Shared>,
    /// The running pulse and its interval.
    pulse: Option<(Pulse, Duration)>,
    /// The panes as the last sweep found them.
    panes: HashMap<PaneId, Listed>,
    /// The panes whose state the store has been told to keep.
    stored: Option<Vec<PaneId>>,
    /// Output before this second has been noticed. tmux counts activity in whole seconds.
    checked_at: Option<i64>,
    /// Sweeps in a row that have found no pane.
    misses: u32,
}

impl Sweeper {
    /// Returns how long to wait before the next sweep.
    async fn sweep(&mut self) -> Duration {
        let shared = self.shared.clone();
        let tmux = &shared.tmux;
        let began = Instant::now();
        let listed = async {
            tmux.host().connect().await?;
            tmux.list().await
        };
        let rows = match listed.await {
            Ok(rows) => rows,
            Err(TmuxError::NoServer) => Vec::new(),
            Err(error) => {
                // The panes may well be there still, so their cards stay.
                shared.set_status(TmuxStatus::Failed { reason: error.to_string() });
                if matches!(error, TmuxError::Timeout) {
                    tmux.host().disconnect();
                }
                return self.back_off(WHILE_LOST);
            }
        };
        let panes: HashMap<PaneId, Listed> = rows.into_iter().map(|row| (row.id.clone(), row)).collect();
        let hears_all = shared.hearing.as_ref().is_some_and(|hearing| hearing.follow(panes.values()));
        // The list is as old as the call took, and another machine's clock is known only to a second.
        let listed_at = tmux.now() - began.elapsed().as_secs().cast_signed() - 1;
        self.follow(panes, listed_at);
        self.forget_closed().await;
        if self.panes.is_empty() {
            shared.set_status(TmuxStatus::NotRunning { start_with: tmux.start_command() });
            return self.back_off(WITHOUT_REMOTE_TMUX);
        }

        self.misses = 0;
        self.keep_pulse(match (hears_all, tmux.host().is_remote()) {
            (true, _) => PULSE_WHEN_HEARD,
            (false, false) => PULSE_HERE,
            (false, true) => PULSE_OVER_SSH,
        });
        if shared.status() == TmuxStatus::Starting {
            let has_all = |board: &Board| self.panes.keys().all(|id| board.cards.contains_key(id));
            let _ = timeout(FIRST_CARDS, shared.board.subscribe().wait_for(has_all)).await;
        }
        shared.set_status(TmuxStatus::Watching);
        match self.pulse {
            Some(_) if hears_all => BETWEEN_SWEEPS_WHEN_HEARD,
            Some(_) => BETWEEN_SWEEPS,
            None => WITHOUT_TMUX,
        }
    }

    fn back_off(&mut self, longest: Duration) -> Duration {
        self.pulse = None;
        let doubled = WITHOUT_TMUX.saturating_mul(2_u32.saturating_pow(self.misses));
        self.misses += u32::from(self.shared.tmux.host().is_remote());
        doubled.min(longest)
    }

    fn keep_pulse(&mut self, interval: Duration) {
        if self.pulse.as_ref().is_none_or(|(_, current)| *current != interval) {
            self.pulse = self.shared.tmux.pulse(interval).ok().map(|pulse| (pulse, interval));
        }
    }

    /// Follows the pulse until there is a reason to sweep. It is safe to cancel.
    async fn until_change(&mut self) {
        let shared = self.shared.clone();
        loop {
            let Some((pulse, _)) = &mut self.pulse else { return shared.sweep_now.notified().await };
            let beat = tokio::select! {
                () = shared.sweep_now.notified() => return,
                beat = timeout(PULSE_SILENCE, pulse.next()) => beat,
            };
            match beat {
                Ok(Some(beat)) if self.has_same_windows(&beat) => self.nudge_active(&beat),
                Ok(Some(_)) => return,
                Ok(None) | Err(_) => {
                    self.pulse = None;
                    // A pulse that ends as soon as it starts must not make the sweep spin.
                    return sleep(PULSE_HERE).await;
                }
            }
        }
    }

    fn has_same_windows(&self, beat: &Beat) -> bool {
        let known: BTreeMap<_, _> = self.panes.values().map(|row| (&row.window, &row.layout)).collect();
        known.into_iter().eq(beat.windows.iter().map(|(id, window)| (id, &window.layout)))
    }

    fn nudge_active(&mut self, beat: &Beat) {
        let since = self.checked_at.replace(beat.now).unwrap_or(beat.now);
        let is_active = |row: &&Listed| beat.windows.get(&row.window).is_some_and(|window| window.activity >= since);
        let handles = self.shared.panes.lock();
        for handle in self.panes.values().filter(is_active).filter_map(|row| handles.get(&row.tmux_pane)) {
            handle.signals.nudge.notify_one();
        }
    }

    /// Gives each pane a task, and nudges those that may have changed. `listed_at` is not later than the list.
    fn follow(&mut self, panes: HashMap<PaneId, Listed>, listed_at: i64) {
        let since = self.checked_at.unwrap_or(listed_at);
        self.checked_at = Some(since.max(listed_at));
        let before = std::mem::replace(&mut self.panes, panes);

        let mut handles = self.shared.panes.lock();
        handles.retain(|_, handle| self.panes.contains_key(&handle.id) && !handle.has_ended());
        self.shared.board.send_if_modified(|board| {
            let count = board.cards.len();
            board.cards.retain(|id, card| !self.shared.owns(card) || self.panes.contains_key(id));
            board.cards.len() != count
        });
        for row in self.panes.values() {
            let handle =
                handles.entry(row.tmux_pane.clone()).or_insert_with(|| Handle::spawn(self.shared.clone(), row));
            // A pane that was known and has no card has had its first look fail.
            let has_changed = before.get(&row.id).is_some_and(|old| {
                old.silent_state != row.silent_state || !self.shared.board.borrow().cards.contains_key(&row.id)
            });
            if has_changed || row.activity >= since {
                handle.signals.nudge.notify_one();
            }
        }
    }

    async fn forget_closed(&mut self) {
        let mut open: Vec<PaneId> = self.panes.keys().cloned().collect();
        open.sort();
        if self.stored.as_ref() != Some(&open) {
            match self.shared.store.retain(self.shared.tmux.name(), &open).await {
                Ok(()) => self.stored = Some(open),
                Err(error) => tracing::warn!("cannot drop the state of closed panes: {error}"),
            }
        }
    }
}
