//! Gathers the looks that are due on one server, and takes them with one call to tmux.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use perch_protocol::TmuxStatus;
use tokio::sync::{Notify, oneshot};
use tokio::time::sleep;

use super::server::Shared;
use crate::tmux::Look;

/// tmux does nothing else while it captures these, and the person at the desk must not feel that.
const PANES_IN_A_CALL: usize = 50;
/// Panes whose timers ran out together get this long to join the call.
const GATHER: Duration = Duration::from_millis(1);
/// However many panes print, this keeps the number of calls low.
const BETWEEN_CALLS: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Lookout {
    /// Each pane waits for one look at a time, which bounds this.
    waiting: Mutex<Vec<(String, oneshot::Sender<Look>)>>,
    wanted: Notify,
}

impl Lookout {
    /// Gives `None` if the pane has gone or tmux has failed. The sweep reports both.
    pub async fn look(&self, tmux_pane: &str) -> Option<Look> {
        let (sender, look) = oneshot::channel();
        self.waiting.lock().push((tmux_pane.to_owned(), sender));
        self.wanted.notify_one();
        look.await.ok()
    }

    async fn next_batch(&self) -> Vec<(String, oneshot::Sender<Look>)> {
        while self.waiting.lock().is_empty() {
            self.wanted.notified().await;
        }
        sleep(GATHER).await;
        let mut waiting = self.waiting.lock();
        let count = waiting.len().min(PANES_IN_A_CALL);
        waiting.drain(..count).collect()
    }
}

pub(super) async fn run(shared: Arc<Shared>) {
    loop {
        let batch = shared.lookout.next_batch().await;
        let targets: Vec<&str> = batch.iter().map(|(tmux_pane, _)| tmux_pane.as_str()).collect();
        let mut looks = shared.tmux.look_at_all(&targets).await.unwrap_or_default();
        if looks.len() < batch.len() && shared.status() == TmuxStatus::Watching {
            shared.sweep_now.notify_one();
        }
        for (tmux_pane, sender) in batch {
            if let Some(index) = looks.iter().position(|look| look.info.tmux_pane == tmux_pane) {
                // The pane's task may have ended meanwhile.
                let _ = sender.send(looks.swap_remove(index));
            }
        }
        sleep(BETWEEN_CALLS).await;
    }
}
