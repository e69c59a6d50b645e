use std::collections::BTreeMap;
use std::sync::Arc;

use perch_protocol::{Card, HostInfo, PaneId, TmuxStatus};

/// Every card. Cards are shared, so comparing pointers finds the ones that changed.
#[derive(Clone, Debug, Default)]
pub struct Board {
    /// Of Perch's own server, which has no name.
    pub tmux: TmuxStatus,
    pub hosts: Vec<HostInfo>,
    pub cards: BTreeMap<PaneId, Arc<Card>>,
}

impl Board {
    pub(super) fn status_of(&self, host: Option<&str>) -> Option<&TmuxStatus> {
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
