//! The folders in which work was started of late, for each host.

use perch_protocol::Timestamp;

use crate::Result;
use crate::database::Database;

/// This many folders are kept for each host.
const KEPT: u32 = 20;

#[derive(Clone)]
pub struct FolderStore {
    pub(crate) database: Database,
}

impl FolderStore {
    pub async fn remember(&self, host: Option<&str>, path: &str) -> Result<()> {
        let host = host.unwrap_or_default();
        let mut tx = self.database.write().await?;
        sqlx::query("INSERT OR REPLACE INTO recent_folders (host, path, used_at) VALUES (?, ?, ?)")
            .bind(host)
            .bind(path)
            .bind(Timestamp::now().0)
            .execute(&mut *tx)
            .await?;
        sqlx::query(
            "DELETE FROM recent_folders WHERE host = ?1 AND path NOT IN
             (SELECT path FROM recent_folders WHERE host = ?1 ORDER BY used_at DESC LIMIT ?2)",
        )
        .bind(host)
        .bind(KEPT)
        .execute(&mut *tx)
        .await?;
        Ok(tx.commit().await?)
    }

    /// Lists a host's folders, latest first.
    pub async fn recent(&self, host: Option<&str>) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT path FROM recent_folders WHERE host = ? ORDER BY used_at DESC");
        Ok(query.bind(host.unwrap_or_default()).fetch_all(&self.database.pool).await?)
    }
}
