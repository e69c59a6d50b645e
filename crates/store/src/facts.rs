//! What Perch knows of repositories and worktrees.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;
use crate::database::{Database, WriteTo};

/// Something of which a folder has at most one. It is stored as JSON, so its kind and its fields' names must stay.
pub trait Fact: Serialize + DeserializeOwned + Sync {
    const KIND: &'static str;
}

/// A folder on a host. Where that is `None`, the machine is Perch's own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FolderKey {
    pub host: Option<String>,
    pub path: String,
}

#[derive(Clone)]
pub struct FactStore {
    pub(crate) database: Database,
}

impl FactStore {
    pub async fn get<T: Fact>(&self, of: &FolderKey) -> Result<Option<T>> {
        let value: Option<String> =
            sqlx::query_scalar("SELECT value FROM work_facts WHERE host = ? AND path = ? AND kind = ?")
                .bind(of.host.as_deref().unwrap_or_default())
                .bind(&of.path)
                .bind(T::KIND)
                .fetch_optional(&self.database.pool)
                .await?;
        Ok(value.as_deref().map(serde_json::from_str).transpose()?)
    }

    pub async fn set<T: Fact>(&self, of: &FolderKey, fact: &T) -> Result<()> {
        sqlx::query("INSERT OR REPLACE INTO work_facts (host, path, kind, value) VALUES (?, ?, ?, ?)")
            .bind(of.host.as_deref().unwrap_or_default())
            .bind(&of.path)
            .bind(T::KIND)
            .bind(serde_json::to_string(fact)?)
            .write_to(&self.database)
            .await?;
        Ok(())
    }

    /// Forgets all about a folder that has gone, so that none of it is taken for true of the next by that name.
    pub async fn forget(&self, of: &FolderKey) -> Result<()> {
        sqlx::query("DELETE FROM work_facts WHERE host = ? AND path = ?")
            .bind(of.host.as_deref().unwrap_or_default())
            .bind(&of.path)
            .write_to(&self.database)
            .await?;
        Ok(())
    }
}
