//! Background chores: following edits to the config, and forgetting old history and attachments.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use perch_config::{Config, Places};
use perch_protocol::{ChatSetup, Timestamp};
use tokio::time::{Instant, sleep};

use crate::{Hub, chat};

const CONFIG_CHECK: Duration = Duration::from_secs(1);
const PRUNE: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(86_400);
const AUDIT_DAYS: u32 = 90;

/// Runs for as long as the hub exists.
pub(crate) fn spawn(hub: &Hub) {
    let mut stamps = config_stamps(&hub.0.places);
    let parts = Arc::downgrade(&hub.0);
    tokio::spawn(async move {
        let mut prune_at = Instant::now();
        loop {
            sleep(CONFIG_CHECK).await;
            let Some(hub) = parts.upgrade().map(Hub) else { return };
            let now = config_stamps(&hub.0.places);
            if std::mem::replace(&mut stamps, now) != now {
                hub.reload_config();
            }
            hub.0.chats.drop_idle_states();
            if Instant::now() >= prune_at {
                prune_at = Instant::now() + PRUNE;
                if let Err(error) = hub.prune().await {
                    tracing::warn!("cannot forget old history: {error}");
                }
            }
        }
    });
}

impl Hub {
    /// A broken file is reported, and the last good settings stay in force.
    pub(crate) fn reload_config(&self) {
        let setup = match Config::load(&self.0.places) {
            Ok(config) => {
                self.0.panes.configure(&config);
                self.0.chats.start_mcp_servers(config.clone());
                let setup = chat::setup(&config, &self.0.places);
                self.0.inbox.send_modify(|inbox| inbox.suggest_setup = config.ui.checklist);
                self.0.config.send_replace(Arc::new(config));
                setup
            }
            Err(error) => {
                tracing::warn!("{error}");
                ChatSetup::Broken { reason: error.to_string() }
            }
        };
        self.0.chat_setup.send_replace(setup);
        self.0.chats.announce_any_change();
    }

    async fn prune(&self) -> perch_store::Result<()> {
        for host in self.0.panes.hosts() {
            tokio::spawn(async move {
                if let Err(error) = host.prune_staged().await {
                    tracing::warn!("cannot remove old attachments: {error}");
                }
            });
        }
        chat::prune_temporary_folders();
        let places = self.0.config.borrow().places.clone();
        tokio::task::spawn_blocking(move || perch_permit::sandbox::prune_caches(&places));
        let days = self.0.config.borrow().panes.history_days;
        self.0.store.prune_notes(Timestamp::now() - DAY * days.into()).await?;
        self.0.store.prune_typed(Timestamp::now() - DAY * AUDIT_DAYS).await
    }
}

fn config_stamps(places: &Places) -> [Option<(SystemTime, u64)>; 2] {
    [places.config_file(), places.models_file()].map(|path| {
        let file = path.metadata().ok()?;
        Some((file.modified().ok()?, file.len()))
    })
}
