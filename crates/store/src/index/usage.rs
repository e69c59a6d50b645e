//! The calls of models that agents have recorded, and their plans' quotas.

use perch_protocol::{Quota, Timestamp, Usage};
use sqlx::SqliteConnection;

use super::IndexStore;
use super::Result;
use crate::Spent;
use crate::spending::QUARTER_MS;

/// The time at which one allowance resets wanders by some seconds from one report to the next.
const SAME_RESET_MS: i64 = 5 * 60 * 1000;

/// One call of a model. A later one with the same key takes its place.
pub struct Call {
    pub key: String,
    pub spent: Spent,
}

type SpentRow = (i64, String, String, String, u64, u64, u64, u64, Option<f64>);

pub(super) async fn add_call(db: &mut SqliteConnection, call: &Call) -> Result<()> {
    let Spent { at, tool, project, model, usage, cost } = &call.spent;
    let counts = [usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens];
    let insert = sqlx::query("INSERT OR REPLACE INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    let insert = insert.bind(&call.key).bind(at.0).bind(tool).bind(project).bind(model);
    let insert = counts.into_iter().fold(insert, |insert, count| insert.bind(count.cast_signed()));
    insert.bind(cost).execute(db).await?;
    Ok(())
}

impl IndexStore {
    pub async fn spent(&self, since: Timestamp) -> Result<Vec<Spent>> {
        let rows: Vec<SpentRow> = sqlx::query_as(
            "SELECT at / ?2 * ?2, tool, project, model, sum(input), sum(output), sum(cache_read), sum(cache_write), sum(cost)
             FROM calls WHERE at >= ?1 GROUP BY 1, 2, 3, 4, cost IS NULL",
        )
        .bind(since.0)
        .bind(QUARTER_MS)
        .fetch_all(&self.pool)
        .await?;
        let spent = |row: SpentRow| {
            let (at, tool, project, model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost) =
                row;
            let usage =
                Usage { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens: 0 };
            Spent { at: Timestamp(at), tool, project, model, usage, cost }
        };
        Ok(rows.into_iter().map(spent).collect())
    }

    pub async fn forget_calls(&self, before: Timestamp) -> Result<()> {
        sqlx::query("DELETE FROM calls WHERE at < ?").bind(before.0).execute(&self.pool).await?;
        Ok(())
    }

    /// An agent that has rested repeats an old figure as if it were new. But use only grows until the next reset, so
    /// such a figure is known by being lower, or by an earlier reset.
    pub async fn note_quota(&self, host: Option<&str>, quota: &Quota) -> Result<()> {
        sqlx::query(
            "INSERT INTO quotas VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT DO UPDATE SET used_percent = ?4, resets_at = ?5, at = ?6
             WHERE ?5 > resets_at + ?7 OR ?5 >= resets_at - ?7 AND (?4, ?6) > (used_percent, at)",
        )
        .bind(host.unwrap_or_default())
        .bind(&quota.tool)
        .bind(quota.window_minutes)
        .bind(quota.used_percent)
        .bind(quota.resets_at.0)
        .bind(quota.at.0)
        .bind(SAME_RESET_MS)
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Hosts whose allowance resets at the same moment share a plan, so only the latest of their figures is given.
    pub async fn quotas(&self, since: Timestamp) -> Result<Vec<Quota>> {
        let rows: Vec<(String, String, u32, u8, i64, i64)> = sqlx::query_as(
            "SELECT host, tool, window_minutes, used_percent, resets_at, max(at) FROM quotas
             WHERE at >= ? AND window_minutes > 0
             GROUP BY tool, window_minutes, resets_at / ? ORDER BY tool, host, window_minutes",
        )
        .bind(since.0)
        .bind(SAME_RESET_MS)
        .fetch_all(&self.pool)
        .await?;
        let quota = |(host, tool, window_minutes, used_percent, resets_at, at): (String, _, _, _, _, _)| Quota {
            tool,
            host: Some(host).filter(|name| !name.is_empty()),
            window_minutes,
            used_percent,
            resets_at: Timestamp(resets_at),
            at: Timestamp(at),
        };
        Ok(rows.into_iter().map(quota).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_old_figure_that_is_repeated_later_does_not_replace_a_newer_one() {
        let folder = tempfile::tempdir().unwrap();
        let index = IndexStore::open(folder.path()).unwrap();
        let hour = 3_600_000;
        let reports = [(40, 5, 40), (60, 5, 60), (40, 5, 60), (3, 10, 3), (90, 5, 3)];
        for (at, (used_percent, reset_hour, expected)) in (1..).zip(reports) {
            let resets_at = Timestamp(reset_hour * hour);
            let quota = Quota { window_minutes: 300, used_percent, resets_at, at: Timestamp(at), ..Quota::default() };
            index.note_quota(None, &quota).await.unwrap();
            assert_eq!(index.quotas(Timestamp(0)).await.unwrap()[0].used_percent, expected);
        }
    }
}
