//! Stores whole chats of any size, in steps between which other processes get to write.
//!
//! Until its last step, the first chat is its own parent, which keeps it out of every list.

use std::fs::File;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use crate::database::{self, WriteTo};
use crate::log::append_whole;
use crate::{ChatLog, LogStore, Result, StoreError, chats};

/// One import runs at a time, and holds this file's lock.
const LOCK_FILE: &str = "import.lock";
const STEP: Duration = Duration::from_millis(250);
/// SQLite lets a writer that waits sleep for up to 25 ms at first, so a shorter gap would pass it by.
const BETWEEN_STEPS: Duration = Duration::from_millis(30);

impl LogStore {
    /// Creates a chat and its children, all or none. They bring nothing to run.
    pub async fn import(&self, mut logs: Vec<ChatLog>) -> Result<()> {
        let Some(first) = logs.first_mut() else { return Ok(()) };
        let id = first.header.id.clone();
        first.header.parent = Some(id.clone());
        let path = self.database.beside(LOCK_FILE);
        let _alone = database::lock(&path).await.map_err(|source| StoreError::Open { path, source })?;
        self.discard_unfinished().await?;
        if let Err(error) = self.store_in_steps(logs, STEP).await {
            self.discard_unfinished().await?;
            return Err(error);
        }
        let finish = sqlx::query("UPDATE sessions SET parent = NULL WHERE id = ?").bind(id.as_str());
        finish.write_to(&self.database).await.map(drop)
    }

    /// Deletes what imports that were killed have left, unless one is running.
    pub async fn prune_unfinished_imports(&self) -> Result<()> {
        // Without the file, there has been no import.
        match File::open(self.database.beside(LOCK_FILE)) {
            Ok(lock) if lock.try_lock().is_ok() => self.discard_unfinished().await,
            _ => Ok(()),
        }
    }

    async fn store_in_steps(&self, logs: Vec<ChatLog>, step: Duration) -> Result<()> {
        let mut tx = self.database.write().await?;
        let mut began = Instant::now();
        for ChatLog { header, created_at, events } in logs {
            chats::insert(&mut tx, &header, created_at).await?;
            for event in events {
                append_whole(&mut tx, &header.id, event).await?;
                if began.elapsed() >= step {
                    tx.commit().await?;
                    sleep(BETWEEN_STEPS).await;
                    tx = self.database.write().await?;
                    began = Instant::now();
                }
            }
        }
        Ok(tx.commit().await?)
    }

    async fn discard_unfinished(&self) -> Result<()> {
        sqlx::query("DELETE FROM sessions WHERE parent = id").write_to(&self.database).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use perch_protocol::{ChatHeader, Event, EventBody, SessionId, Timestamp};

    use super::*;
    use crate::Store;

    fn log(id: &str, parent: Option<&str>) -> ChatLog {
        let header = ChatHeader { id: SessionId::new(id), parent: parent.map(SessionId::new), ..ChatHeader::default() };
        let event = Event { seq: 1, at: Timestamp(1), body: EventBody::Context { text: "kept".to_owned() } };
        ChatLog { header, created_at: Timestamp(1), events: vec![event] }
    }

    #[tokio::test]
    async fn another_process_gets_to_write_between_the_steps_of_an_import() {
        let folder = tempfile::tempdir().unwrap();
        let importer = Store::open_briefly(folder.path()).await.unwrap();
        let server = Store::open(folder.path()).await.unwrap();
        let mut long = log("long", Some("long"));
        long.events = vec![long.events[0].clone(); 10_000];

        let writing = async {
            let has_begun = async || server.chats.get(&SessionId::new("long")).await.ok();
            perch_testkit::eventually("the first step", has_begun).await;
            server.log.create_chats(vec![log("other", None)]).await
        };
        tokio::select! {
            ended = importer.log.store_in_steps(vec![long], Duration::ZERO) => panic!("it kept the lock: {ended:?}"),
            written = writing => written.unwrap(),
        }
    }

    #[tokio::test]
    async fn an_import_that_was_cut_off_is_not_listed_and_the_next_replaces_it() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).await.unwrap();
        store.log.store_in_steps(vec![log("a", Some("a")), log("b", Some("a"))], STEP).await.unwrap();
        assert_eq!(store.chats.list(None, 9).await.unwrap(), []);

        store.log.import(vec![log("a", None), log("b", Some("a"))]).await.unwrap();
        let again = store.log.import(vec![log("a", None)]).await;
        assert!(matches!(again, Err(StoreError::SessionExists(_))));
        assert_eq!(store.log.whole(&SessionId::new("a")).await.unwrap(), log("a", None));
        assert_eq!(store.chats.children(&SessionId::new("a")).await.unwrap(), [SessionId::new("b")]);

        store.log.store_in_steps(vec![log("c", Some("c"))], STEP).await.unwrap();
        store.log.prune_unfinished_imports().await.unwrap();
        assert!(matches!(store.chats.get(&SessionId::new("c")).await, Err(StoreError::NoSuchSession)));
    }
}
