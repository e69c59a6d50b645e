//! Tells each pane's task at once when its program prints, on a machine whose kernel can say so.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use futures::future::OptionFuture;
use parking_lot::Mutex;
use perch_host::{TerminalEvent, Terminals, WatchId};
use tokio::time::{Instant, sleep, sleep_until};

use super::pauses::{self, Pauses};
use super::server::Shared;
use crate::tmux::Listed;

pub(super) struct Hearing {
    terminals: Terminals,
    /// The `%N` of each watched terminal's pane.
    panes: Mutex<HashMap<WatchId, Heard>>,
}

#[derive(Clone)]
struct Heard {
    tmux_pane: String,
    tty: String,
}

impl Hearing {
    pub fn new(terminals: Terminals) -> Self {
        Self { terminals, panes: Mutex::default() }
    }

    /// Watches the terminals of these panes and no others. Returns whether all of them could be watched.
    ///
    /// Every terminal is named anew each time, since a respawned pane may have a new one under the old name.
    pub fn follow<'a>(&self, rows: impl Iterator<Item = &'a Listed>) -> bool {
        let mut panes = self.panes.lock();
        let before = std::mem::take(&mut *panes);
        let mut hears_all = true;
        for (row, tty) in rows.filter_map(|row| Some((row, row.tty.as_ref()?))) {
            match self.terminals.watch(tty) {
                Ok(id) => _ = panes.insert(id, Heard { tmux_pane: row.tmux_pane.clone(), tty: tty.clone() }),
                Err(_) => hears_all = false,
            }
        }
        for id in before.into_keys().filter(|id| !panes.contains_key(id)) {
            self.terminals.unwatch(id);
        }
        hears_all
    }

    /// Gives the terminal that has printed, if that is what has happened.
    fn pass_on(&self, event: TerminalEvent, shared: &Shared) -> Option<String> {
        let TerminalEvent::Output(id) = event else {
            shared.sweep_now.notify_one();
            return None;
        };
        let Heard { tmux_pane, tty } = self.panes.lock().get(&id)?.clone();
        if let Some(handle) = shared.panes.lock().get(&tmux_pane) {
            handle.signals.output.notify_one();
        }
        Some(tty)
    }
}

pub(super) async fn run(shared: Arc<Shared>) {
    let Some(hearing) = &shared.hearing else { return };
    let mut pauses = Pauses::default();
    loop {
        let events = tokio::select! {
            events = hearing.terminals.events() => events,
            Some(()) = OptionFuture::from(pauses.next_end().map(sleep_until)) => Ok(Vec::new()),
        };
        let events = match events {
            Ok(events) => events,
            Err(error) => return tracing::warn!("cannot hear the panes' terminals, so cards will lag: {error}"),
        };
        let printing: BTreeSet<String> =
            events.into_iter().filter_map(|event| hearing.pass_on(event, &shared)).collect();
        let mut are_all_floods = true;
        for tty in printing {
            // The kernel's report of each write would slow a flood by a quarter.
            hearing.terminals.mute(&tty);
            are_all_floods &= pauses.begin(tty, Instant::now());
        }
        // What other terminals print meanwhile is read in one go, so that many spinners cost little more than one.
        if !are_all_floods {
            sleep(pauses::SHORT).await;
        }
        for tty in pauses.end_those_due(Instant::now()) {
            // A terminal that has closed meanwhile brings a sweep.
            let _ = hearing.terminals.watch(&tty);
        }
    }
}
