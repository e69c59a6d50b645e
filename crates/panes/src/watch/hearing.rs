//! Tells each pane's task at once when its program prints, on a machine whose kernel can say so.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use perch_host::{TerminalEvent, Terminals, WatchId};
use tokio::time::sleep;

use super::server::Shared;
use crate::tmux::Listed;

/// Terminals that have just printed are not heard during this pause, so a flood costs no more than a spinner would.
const BETWEEN_READS: Duration = Duration::from_millis(10);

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
    loop {
        let events = match hearing.terminals.events().await {
            Ok(events) => events,
            Err(error) => return tracing::warn!("cannot hear the panes' terminals, so cards will lag: {error}"),
        };
        let printing: BTreeSet<String> =
            events.into_iter().filter_map(|event| hearing.pass_on(event, &shared)).collect();
        // The kernel's report of each write would slow a flood by a quarter. What is written during the pause is not
        // missed, since the looks that this output has earned come after it.
        printing.iter().for_each(|tty| hearing.terminals.mute(tty));
        sleep(BETWEEN_READS).await;
        for tty in printing {
            // A terminal that has closed meanwhile brings a sweep.
            let _ = hearing.terminals.watch(&tty);
        }
    }
}
