//! Messages that wait for a pane. Each has the id of its row in the audit log.

use perch_protocol::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;
use crate::database::{Database, WriteTo};

#[derive(Clone)]
pub struct HeldStore {
    pub(crate) database: Database,
}

impl HeldStore {
    pub async fn hold(&self, id: i64, message: &(impl Serialize + Sync)) -> Result<()> {
        let mut tx = self.database.write().await?;
        sqlx::query("UPDATE typed SET delivery = 'held' WHERE id = ?").bind(id).execute(&mut *tx).await?;
        let insert = sqlx::query("INSERT OR REPLACE INTO held_messages (id, message) VALUES (?, ?)");
        insert.bind(id).bind(serde_json::to_string(message)?).execute(&mut *tx).await?;
        Ok(tx.commit().await?)
    }

    /// Marks a held message as being typed. If Perch ends now, it is not typed a second time.
    pub async fn begin_typing(&self, id: i64) -> Result<()> {
        sqlx::query("UPDATE typed SET delivery = 'failed' WHERE id = ?").bind(id).write_to(&self.database).await?;
        Ok(())
    }

    /// `notice` takes the message's place in one step, so that its words are never in neither.
    pub async fn release(&self, id: i64, notice: Option<&str>) -> Result<()> {
        let mut tx = self.database.write().await?;
        sqlx::query("DELETE FROM held_messages WHERE id = ?").bind(id).execute(&mut *tx).await?;
        if let Some(text) = notice {
            let insert = sqlx::query("INSERT INTO notices (at, text) VALUES (?, ?)");
            insert.bind(Timestamp::now().0).bind(text).execute(&mut *tx).await?;
        }
        Ok(tx.commit().await?)
    }

    /// Lists messages oldest first, each with its id and whether it is still held. The others were being typed when
    /// Perch ended.
    pub async fn list<T: DeserializeOwned>(&self) -> Result<Vec<(i64, bool, T)>> {
        let query = "SELECT id, delivery = 'held', message FROM held_messages JOIN typed USING (id) ORDER BY id";
        let rows: Vec<(i64, bool, String)> = sqlx::query_as(query).fetch_all(&self.database.pool).await?;
        rows.into_iter().map(|(id, is_held, message)| Ok((id, is_held, serde_json::from_str(&message)?))).collect()
    }

    /// Turns what is held without its whole text, as in a backup, into notices.
    pub async fn abandon_those_without_text(&self) -> Result<()> {
        let mut tx = self.database.write().await?;
        sqlx::query(
            "INSERT INTO notices (at, text)
             SELECT ?, 'Perch restarted before it could type this into ' || target || ': ' || what
             FROM typed WHERE delivery = 'held' AND id NOT IN (SELECT id FROM held_messages)",
        )
        .bind(Timestamp::now().0)
        .execute(&mut *tx)
        .await?;
        sqlx::query(
            "UPDATE typed SET delivery = 'failed', reason = 'Perch restarted while it was held.'
             WHERE delivery = 'held' AND id NOT IN (SELECT id FROM held_messages)",
        )
        .execute(&mut *tx)
        .await?;
        Ok(tx.commit().await?)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Claim, Store, Typing};

    #[tokio::test]
    async fn a_backup_has_no_held_message_to_type_again_and_says_so() {
        let (folder, backup) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let store = Store::open(folder.path()).await.unwrap();
        let typing = Typing::begun("phone", None, "api", "Go");
        let Claim::New(id) = store.audit.claim(&typing).await.unwrap() else { panic!("the row is new") };
        store.held.hold(id, &"Go, with hunter2").await.unwrap();
        store.copy_to(backup.path()).await.unwrap();
        store.held.abandon_those_without_text().await.unwrap();
        assert_eq!(store.held.list::<String>().await.unwrap(), [(id, true, "Go, with hunter2".to_owned())]);
        assert_eq!(store.notices.list().await.unwrap(), []);

        assert!(!String::from_utf8_lossy(&std::fs::read(Store::path(backup.path())).unwrap()).contains("hunter2"));
        let restored = Store::open(backup.path()).await.unwrap();
        restored.held.abandon_those_without_text().await.unwrap();
        assert_eq!(restored.held.list::<String>().await.unwrap(), []);
        assert!(restored.notices.list().await.unwrap()[0].text.ends_with("api: Go"));
    }
}
