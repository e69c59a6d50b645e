//! What must outlive a restart of each pane: its state, its history, and the reader model's use.

use perch_protocol::{Note, PaneId, Timestamp};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;
use crate::database::{Database, WriteTo};

/// What the reader model used on one day.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ReaderDay {
    pub reads: u32,
    pub tokens: u32,
    pub cost: f64,
}

#[derive(Clone)]
pub struct PaneStore {
    pub(crate) database: Database,
}

impl PaneStore {
    pub async fn state<T: DeserializeOwned>(&self, pane: &PaneId) -> Result<Option<T>> {
        let state: Option<String> = sqlx::query_scalar("SELECT state FROM panes WHERE id = ?")
            .bind(pane.as_str())
            .fetch_optional(&self.database.pool)
            .await?;
        Ok(state.map(|state| serde_json::from_str(&state)).transpose()?)
    }

    /// The pane's keystrokes wait for this, as they do for [`Self::add_notes`], so it soon gives up.
    pub async fn save_state(&self, pane: &PaneId, state: &(impl Serialize + Sync)) -> Result<()> {
        let state = serde_json::to_string(state)?;
        let mut tx = self.database.write_in_haste().await?;
        let insert = sqlx::query("INSERT OR REPLACE INTO panes (id, state) VALUES (?, ?)");
        insert.bind(pane.as_str()).bind(state).execute(&mut *tx).await?;
        Ok(tx.commit().await?)
    }

    /// Drops the state of every other pane of this host, whose name and a dot start their ids. Their notes stay
    /// until they are old.
    pub async fn retain(&self, host: Option<&str>, open: &[PaneId]) -> Result<()> {
        let mut tx = self.database.write_in_haste().await?;
        sqlx::query(
            "DELETE FROM panes WHERE substr(id, 1, instr(id, '.')) = ? AND id NOT IN (SELECT value FROM json_each(?))",
        )
        .bind(host.map(|name| format!("{name}.")).unwrap_or_default())
        .bind(serde_json::to_string(open)?)
        .execute(&mut *tx)
        .await?;
        Ok(tx.commit().await?)
    }

    pub async fn add_notes(&self, pane: &PaneId, notes: &[Note]) -> Result<()> {
        let mut tx = self.database.write_in_haste().await?;
        for note in notes {
            let row = sqlx::query("INSERT INTO pane_notes (pane, at, body) VALUES (?, ?, ?)")
                .bind(pane.as_str())
                .bind(note.at.0)
                .bind(serde_json::to_string(&note.body)?)
                .execute(&mut *tx)
                .await?;
            crate::search::add_pane_note(&mut tx, row.last_insert_rowid(), &note.body).await?;
        }
        Ok(tx.commit().await?)
    }

    /// The newest `limit` notes, oldest first.
    pub async fn notes(&self, pane: &PaneId, limit: u32) -> Result<Vec<Note>> {
        let rows: Vec<(i64, String)> =
            sqlx::query_as("SELECT at, body FROM pane_notes WHERE pane = ? ORDER BY id DESC LIMIT ?")
                .bind(pane.as_str())
                .bind(limit)
                .fetch_all(&self.database.pool)
                .await?;
        rows.into_iter()
            .rev()
            .map(|(at, body)| Ok(Note { at: Timestamp(at), body: serde_json::from_str(&body)? }))
            .collect()
    }

    pub async fn prune_notes(&self, before: Timestamp) -> Result<()> {
        sqlx::query("DELETE FROM pane_notes WHERE at < ?").bind(before.0).write_to(&self.database).await?;
        Ok(())
    }

    pub async fn reader_day(&self, day: i64) -> Result<ReaderDay> {
        let row = sqlx::query_as("SELECT reads, tokens, cost FROM reader_days WHERE day = ?")
            .bind(day)
            .fetch_optional(&self.database.pool)
            .await?;
        Ok(row.map(|(reads, tokens, cost)| ReaderDay { reads, tokens, cost }).unwrap_or_default())
    }

    pub async fn add_to_reader_day(&self, day: i64, used: ReaderDay) -> Result<()> {
        sqlx::query(
            "INSERT INTO reader_days (day, reads, tokens, cost) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (day) DO UPDATE SET reads = reads + ?2, tokens = tokens + ?3, cost = cost + ?4",
        )
        .bind(day)
        .bind(used.reads)
        .bind(used.tokens)
        .bind(used.cost)
        .write_to(&self.database)
        .await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use perch_protocol::{ActivityKind, NoteBody};

    use super::*;
    use crate::Store;

    #[tokio::test]
    async fn one_hosts_sweep_leaves_the_others_panes_alone() {
        let folder = tempfile::tempdir().unwrap();
        let (store, panes) = (Store::open(folder.path()).await.unwrap(), ["1-1", "a.1-1", "ab.1-1"].map(PaneId::new));
        for pane in &panes {
            store.panes.save_state(pane, &1).await.unwrap();
        }
        store.panes.retain(None, &[]).await.unwrap();
        store.panes.retain(Some("a"), &[]).await.unwrap();
        for (pane, state) in panes.iter().zip([None, None, Some(1)]) {
            assert_eq!(store.panes.state(pane).await.unwrap(), state);
        }
    }

    #[tokio::test]
    async fn notes_outlive_their_pane_until_they_are_old() {
        let folder = tempfile::tempdir().unwrap();
        let (store, pane) = (Store::open(folder.path()).await.unwrap(), PaneId::new("a"));
        let notes = [1, 2].map(|at| Note {
            at: Timestamp(at),
            body: NoteBody::Activity { kind: ActivityKind::Step, text: "x".into() },
        });
        store.panes.add_notes(&pane, &notes).await.unwrap();
        store.panes.retain(None, &[]).await.unwrap();
        store.panes.prune_notes(Timestamp(2)).await.unwrap();
        assert_eq!(store.panes.notes(&pane, 10).await.unwrap(), notes[1..]);
    }
}
