//! Shows a web app that runs in a pane, on an origin of its own.
//!
//! The app is code that an agent has written, so it must never run as a page of Perch. It is served by a second
//! listener, which has none of Perch's routes. A device sees one app at a time there, and none before a tap.

mod grants;
mod headers;
mod origin;
mod ports;
mod proxy;
mod upstream;

use std::sync::Arc;

use async_trait::async_trait;
use perch_access::Devices;
use perch_api::PreviewsApi;
use perch_config::ServerSettings;
use perch_inbox::AuditLog;
use perch_panes::Panes;
use perch_protocol::{Device, DeviceId, OpenPort, PaneId, Preview, Problem};
use tokio_util::sync::CancellationToken;

use self::grants::Grants;
pub use self::origin::PreviewOrigin;
use self::ports::{Ports, Target};
pub use self::proxy::{HEALTH_ANSWER, HEALTH_PATH};
use self::upstream::Upstream;

#[derive(Clone)]
pub struct Previews {
    pub origin: Arc<PreviewOrigin>,
    ports: Ports,
    grants: Grants,
    devices: Devices,
    audit: AuditLog,
}

impl Previews {
    /// The settings have the addresses that Perch really listens on. Without `preview_listen`, there are no previews.
    pub fn new(settings: &ServerSettings, panes: Arc<Panes>, devices: Devices, audit: AuditLog) -> Self {
        let origin = Arc::new(PreviewOrigin::new(settings));
        Self { ports: Ports { panes, own: origin.own_ports() }, origin, grants: Grants::default(), devices, audit }
    }

    /// This is for the second listener alone.
    pub fn router(&self) -> axum::Router {
        proxy::router(self.grants.clone(), self.origin.clone())
    }

    /// Revoking the device or closing the pane ends a preview, with the connections that are open.
    async fn end_with_device_or_pane(self, device: DeviceId, pane: PaneId, ended: CancellationToken) {
        let mut board = self.ports.panes.board();
        tokio::select! {
            _ = self.devices.until_revoked(&device) => {}
            _ = board.wait_for(|board| board.cards.get(&pane).is_none_or(|card| card.dead)) => {}
            () = ended.cancelled() => {}
        }
        ended.cancel();
    }
}

#[async_trait]
impl PreviewsApi for Previews {
    async fn ports(&self) -> Vec<OpenPort> {
        self.ports.of_all_panes().await
    }

    async fn open(&self, device: &Device, origin: &str, pane: &PaneId, port: u16) -> Result<Preview, Problem> {
        let title = self.ports.panes.card(pane).await?.title();
        let opening = async {
            let preview_origin = self.origin.for_page_at(origin)?;
            let target = Target { pane: pane.clone(), port };
            self.ports.address_of(&target).await?;
            if let Some(preview) = self.grants.more_tickets(&device.id, &target, origin) {
                return Ok(preview);
            }
            let upstream = Upstream::new(self.ports.clone(), target);
            tokio::spawn(self.clone().end_with_device_or_pane(device.id.clone(), pane.clone(), upstream.ended.clone()));
            Ok(self.grants.replace(&device.id, upstream, preview_origin, origin))
        };
        self.audit.record(device, &title, &format!("Open a preview of port {port}"), opening).await
    }
}
