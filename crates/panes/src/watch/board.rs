//! The cards of all panes, and waiting for one of them to come to rest.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use perch_protocol::{Card, HostInfo, PaneId, TmuxStatus};
use tokio::sync::watch;
use tokio::time::timeout;

/// Agents blink idle between two tools, and take a moment to start on a message.
pub const STEADY_REST: Duration = Duration::from_secs(2);

/// Every card. Cards are shared, so comparing pointers finds the ones that changed.
#[derive(Clone, Debug, Default)]
pub struct Board {
    /// The status of Perch's own server, which has no name.
    pub tmux: TmuxStatus,
    pub hosts: Vec<HostInfo>,
    pub cards: BTreeMap<PaneId, Arc<Card>>,
}

impl Board {
    /// Those that wait come first, then those that run, then the idle ones.
    pub fn sorted_cards(&self) -> Vec<Card> {
        let mut cards: Vec<Card> = self.cards.values().map(|card| Card::clone(card)).collect();
        cards.sort_by_cached_key(Card::sort_key);
        cards
    }

    pub fn status_of(&self, host: Option<&str>) -> Option<&TmuxStatus> {
        let Some(name) = host else { return Some(&self.tmux) };
        self.hosts.iter().find(|host| host.name == name).map(|host| &host.tmux)
    }

    pub(super) fn status_mut(&mut self, host: Option<&str>) -> Option<&mut TmuxStatus> {
        let Some(name) = host else { return Some(&mut self.tmux) };
        self.hosts.iter_mut().find(|host| host.name == name).map(|host| &mut host.tmux)
    }

    pub(super) fn is_lost(&self, host: Option<&str>) -> bool {
        host.is_some() && matches!(self.status_of(host), Some(TmuxStatus::Failed { .. }))
    }
}

/// Waits until `holds` has been true without a break for long enough to be believed, or the watcher has stopped.
pub async fn until_steady(mut boards: watch::Receiver<Board>, holds: impl Fn(&Board) -> bool) {
    while boards.wait_for(&holds).await.is_ok() {
        let was_broken = timeout(STEADY_REST, boards.wait_for(|board| !holds(board))).await.is_ok();
        if !was_broken {
            return;
        }
    }
}
