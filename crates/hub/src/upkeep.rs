//! The chores that no request starts: following edits to the config, and forgetting what is old.

use std::sync::Arc;
use std::time::Duration;

use perch_chat::Chats;
use perch_config::Configs;
use perch_inbox::AuditLog;
use perch_panes::Panes;
use perch_protocol::Timestamp;
use perch_store::{LogStore, PaneStore, StoreError};
use perch_tasks::blocking;
use tokio::time::sleep;

const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(86_400);

#[derive(Clone)]
pub(crate) struct Upkeep {
    pub configs: Configs,
    pub panes: Arc<Panes>,
    pub pane_store: PaneStore,
    pub log: LogStore,
    pub audit: AuditLog,
    pub chats: Chats,
}

impl Upkeep {
    pub async fn check_each_second(self) {
        loop {
            sleep(SECOND).await;
            self.configs.refresh().await;
            self.chats.drop_what_is_idle();
        }
    }

    /// While the file is broken, the last good config stays in force.
    pub async fn apply_config_changes(self) {
        let mut changes = self.configs.subscribe();
        // If this loop is started again after a panic, it must not miss what has changed meanwhile.
        changes.mark_changed();
        while changes.changed().await.is_ok() {
            let config = self.configs.current();
            self.panes.configure(&config);
            self.chats.configure(config);
        }
    }

    pub async fn prune_each_hour(self) {
        // The start of the server comes first.
        sleep(SECOND).await;
        loop {
            self.prune_files().await;
            if let Err(error) = self.prune_history().await {
                tracing::warn!("cannot forget old history: {error}");
            }
            sleep(HOUR).await;
        }
    }

    async fn prune_files(&self) {
        for host in self.panes.hosts() {
            // A host that is out of reach must not hold up the others.
            tokio::spawn(async move {
                if let Err(error) = host.prune_staged().await {
                    tracing::warn!("cannot remove old attachments: {error}");
                }
            });
        }
        self.configs.off_the_runtime(perch_setup::keep_reserve).await;
        blocking(perch_chat::prune_temporary_folders).await;
        self.configs.off_the_runtime(perch_permit::sandbox::prune_caches).await;
    }

    async fn prune_history(&self) -> Result<(), StoreError> {
        let days = self.configs.current().panes.history_days;
        self.pane_store.prune_notes(Timestamp::now() - DAY * days.into()).await?;
        self.log.prune_unfinished_imports().await?;
        self.audit.forget_old_rows().await
    }
}
