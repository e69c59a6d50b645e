//! The schedules, with the time of the next fire and the result of the last.

use perch_protocol::{Schedule, SessionId, Timestamp};

use crate::Result;
use crate::database::{Database, WriteTo};

type ScheduleRow = (String, String, bool, Option<String>, Option<i64>, Option<String>, bool, String);

#[derive(Clone)]
pub struct ScheduleStore {
    pub(crate) database: Database,
}

impl ScheduleStore {
    /// Lists the schedules in the order of their names.
    pub async fn list(&self) -> Result<Vec<Schedule>> {
        let query = sqlx::query_as(
            "SELECT name, spec, from_config, session, next_at, last, paused, results FROM schedules ORDER BY name",
        );
        let schedule = |(name, spec, from_config, session, next_at, last, paused, results): ScheduleRow| {
            let session = session.map(SessionId::new);
            let next_at = next_at.map(Timestamp);
            let spec = serde_json::from_str(&spec)?;
            let results = serde_json::from_str(&results)?;
            Ok(Schedule { name, spec, from_config, session, next_at, last, paused, results, upcoming: Vec::new() })
        };
        query.fetch_all(&self.database.pool).await?.into_iter().map(schedule).collect()
    }

    pub async fn put(&self, schedule: &Schedule) -> Result<()> {
        sqlx::query("INSERT OR REPLACE INTO schedules (name, spec, from_config, session, next_at, last, paused, results) VALUES (?, ?, ?, ?, ?, ?, ?, ?)")
            .bind(&schedule.name)
            .bind(serde_json::to_string(&schedule.spec)?)
            .bind(schedule.from_config)
            .bind(schedule.session.as_ref().map(SessionId::as_str))
            .bind(schedule.next_at.map(|at| at.0))
            .bind(&schedule.last)
            .bind(schedule.paused)
            .bind(serde_json::to_string(&schedule.results)?)
            .write_to(&self.database)
            .await?;
        Ok(())
    }

    pub async fn delete(&self, name: &str) -> Result<()> {
        sqlx::query("DELETE FROM schedules WHERE name = ?").bind(name).write_to(&self.database).await?;
        Ok(())
    }
}
