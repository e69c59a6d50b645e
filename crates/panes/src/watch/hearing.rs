//! Tells each pane's task at once when its program prints, on a machine whose kernel can say so.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use perch_host::{TerminalEvent, Terminals, WatchId};
use tokio::time::sleep;

use super::server::Shared;
use crate::tmux::Listed;

/// During this pause the kernel joins writes into one event, so a flood costs no more than a spinner would.
const BETWEEN_READS: Duration = Duration::from_millis(10);

pub(super) struct Hearing {
    terminals: Terminals,
    /// The `%N` of each watched terminal's pane.
    panes: Mutex<HashMap<WatchId, String>>,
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
                Ok(id) => _ = panes.insert(id, row.tmux_pane.clone()),
                Err(_) => hears_all = false,
            }
        }
        for id in before.into_keys().filter(|id| !panes.contains_key(id)) {
            self.terminals.unwatch(id);
        }
        hears_all
    }

    fn pass_on(&self, event: TerminalEvent, shared: &Shared) {
        match event {
            TerminalEvent::Changed => shared.sweep_now.notify_one(),
            TerminalEvent::Output(id) => {
                let Some(tmux_pane) = self.panes.lock().get(&id).cloned() else { return };
                if let Some(handle) = shared.panes.lock().get(&tmux_pane) {
                    handle.signals.output.notify_one();
                }
            }
        }
    }
}

pub(super) async fn run(shared: Arc<Shared>) {
    let Some(hearing) = &shared.hearing else { return };
    loop {
        match hearing.terminals.events().await {
            Ok(events) => events.into_iter().for_each(|event| hearing.pass_on(event, &shared)),
            Err(error) => return tracing::warn!("cannot hear the panes' terminals, so cards will lag: {error}"),
        }
        sleep(BETWEEN_READS).await;
    }
}
