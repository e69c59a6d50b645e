//! The sessions that agents in panes have open.

use perch_protocol::PaneId;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;
use crate::database::{Database, WriteTo};

#[derive(Clone)]
pub struct RunningStore {
    pub(crate) database: Database,
}

impl RunningStore {
    pub async fn list<T: DeserializeOwned>(&self) -> Result<Vec<(PaneId, T)>> {
        let rows: Vec<(String, String)> =
            sqlx::query_as("SELECT pane, agent FROM running_agents").fetch_all(&self.database.pool).await?;
        rows.into_iter().map(|(pane, agent)| Ok((PaneId::new(pane), serde_json::from_str(&agent)?))).collect()
    }

    pub async fn set(&self, pane: &PaneId, agent: &(impl Serialize + Sync)) -> Result<()> {
        let insert = sqlx::query("INSERT OR REPLACE INTO running_agents (pane, agent) VALUES (?, ?)");
        insert.bind(pane.as_str()).bind(serde_json::to_string(agent)?).write_to(&self.database).await?;
        Ok(())
    }

    pub async fn remove(&self, pane: &PaneId) -> Result<()> {
        let delete = sqlx::query("DELETE FROM running_agents WHERE pane = ?");
        delete.bind(pane.as_str()).write_to(&self.database).await?;
        Ok(())
    }
}
