//! What Perch's own calls of models have used.

use perch_protocol::{Timestamp, Usage};

use crate::Result;
use crate::database::Database;

/// Calls are summed by the quarter of an hour, since every time zone's days begin at the start of one.
pub(crate) const QUARTER_MS: i64 = 15 * 60 * 1000;
const DAY_MS: i64 = 24 * 60 * 60 * 1000;

/// The calls of one model in one project within a quarter of an hour.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spent {
    pub at: Timestamp,
    pub tool: String,
    pub project: String,
    pub model: String,
    pub usage: Usage,
    /// This is `None` for calls whose cost was not recorded.
    pub cost: Option<f64>,
}

#[derive(Clone)]
pub struct SpendingStore {
    pub(crate) database: Database,
}

impl SpendingStore {
    /// A project is given by its folder. The events that a fork has copied are older than the fork, and are left out.
    pub async fn of_chats(&self, since: Timestamp) -> Result<Vec<Spent>> {
        let rows: Vec<(i64, String, u64, u64, Option<f64>)> = sqlx::query_as(
            "SELECT at / ?2 * ?2, project, coalesce(sum(body ->> '$.usage.input_tokens'), 0),
                    coalesce(sum(body ->> '$.usage.output_tokens'), 0), sum(body ->> 'cost' * 1.0)
             FROM sessions CROSS JOIN events ON events.session = sessions.id
             WHERE modified_at >= ?1 AND parent IS NULL AND at >= max(?1, created_at)
                   AND body ->> 'type' IN ('assistant', 'spent')
             GROUP BY 1, 2, body ->> 'cost' IS NULL",
        )
        .bind(since.0)
        .bind(QUARTER_MS)
        .fetch_all(&self.database.pool)
        .await?;
        let spent = |(at, project, input_tokens, output_tokens, cost)| {
            let usage = Usage { input_tokens, output_tokens, ..Usage::default() };
            Spent { at: Timestamp(at), project, usage, cost, ..Spent::default() }
        };
        Ok(rows.into_iter().map(spent).collect())
    }

    /// The reader's use is counted by the day in UTC, and is placed at that day's noon.
    pub async fn of_reader(&self, since: Timestamp) -> Result<Vec<Spent>> {
        let query = sqlx::query_as("SELECT day, tokens, cost FROM reader_days WHERE day >= ?");
        let rows: Vec<(i64, u64, f64)> = query.bind(since.0 / DAY_MS).fetch_all(&self.database.pool).await?;
        let spent = |(day, input_tokens, cost): (i64, u64, f64)| Spent {
            at: Timestamp(day * DAY_MS + DAY_MS / 2).min(Timestamp::now()),
            usage: Usage { input_tokens, ..Usage::default() },
            cost: (cost > 0.0).then_some(cost),
            ..Spent::default()
        };
        Ok(rows.into_iter().map(spent).collect())
    }
}
