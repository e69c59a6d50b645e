//! Which pane listens on which port. The system is asked, and never a pane's screen.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use futures::future::join_all;
use perch_host::{Host, listening_ports};
use perch_panes::Panes;
use perch_protocol::{OpenPort, PaneId, Problem, ProblemCode};

#[derive(Clone)]
pub(crate) struct Ports {
    pub panes: Arc<Panes>,
    /// Perch may itself run in a pane, and a host may be this very machine. So these are offered nowhere.
    pub own: [Option<u16>; 2],
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Target {
    pub pane: PaneId,
    pub port: u16,
}

impl Ports {
    /// A host that does not answer has none.
    pub async fn of_all_panes(&self) -> Vec<OpenPort> {
        let mut by_host: BTreeMap<Option<String>, Vec<PaneId>> = BTreeMap::new();
        for card in self.panes.cards().await.into_iter().filter(|card| !card.lost && !card.dead) {
            by_host.entry(card.host).or_default().push(card.id);
        }
        let on_hosts = join_all(by_host.iter().map(|(host, panes)| self.on_host(host.as_deref(), panes))).await;
        let found = on_hosts.into_iter().flatten().flat_map(|(_, found)| found);
        found.map(|(pane, address)| OpenPort { pane, port: address.port() }).collect()
    }

    pub async fn address_of(&self, target: &Target) -> Result<(Arc<dyn Host>, SocketAddr), Problem> {
        let card = self.panes.card(&target.pane).await?;
        let (host, found) = self.on_host(card.host.as_deref(), &[card.id]).await?;
        let address = found.into_iter().map(|(_, address)| address).find(|address| address.port() == target.port);
        let silent = || ProblemCode::NotFound.because(format!("Nothing in this pane listens on port {}.", target.port));
        Ok((host, address.ok_or_else(silent)?))
    }

    async fn on_host(
        &self,
        host: Option<&str>,
        panes: &[PaneId],
    ) -> Result<(Arc<dyn Host>, Vec<(PaneId, SocketAddr)>), Problem> {
        let host = self.panes.host(host).await?;
        let (panes, processes): (Vec<&PaneId>, Vec<u32>) =
            panes.iter().filter_map(|pane| Some((pane, self.panes.process_id(pane)?))).unzip();
        // An agent's own port, such as that of Codex, is no app.
        let cards = self.panes.cards().await;
        let agents: Vec<&str> = cards.iter().filter(|card| card.is_agent()).map(|card| card.tool.as_str()).collect();
        let mut found = Vec::new();
        for (pane, addresses) in panes.into_iter().zip(listening_ports(&*host, &processes, &agents).await?) {
            let offered = addresses.into_iter().filter(|address| !self.own.contains(&Some(address.port())));
            found.extend(offered.map(|address| (pane.clone(), address)));
        }
        Ok((host, found))
    }
}
