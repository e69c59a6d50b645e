use perch_protocol::{Schedule, SessionId, Timestamp};

use crate::{Result, Store};

type ScheduleRow = (String, String, bool, Option<String>, Option<i64>, Option<String>);

impl Store {
    /// By name.
    pub async fn schedules(&self) -> Result<Vec<Schedule>> {
        let query =
            sqlx::query_as("SELECT name, spec, from_config, session, next_at, last FROM schedules ORDER BY name");
        let schedule = |(name, spec, from_config, session, next_at, last): ScheduleRow| {
            let (session, next_at) = (session.map(SessionId::new), next_at.map(Timestamp));
            Ok(Schedule { name, spec: serde_json::from_str(&spec)?, from_config, session, next_at, last })
        };
        query.fetch_all(&self.pool).await?.into_iter().map(schedule).collect()
    }

    pub async fn put_schedule(&self, schedule: &Schedule) -> Result<()> {
        sqlx::query("INSERT OR REPLACE INTO schedules (name, spec, from_config, session, next_at, last) VALUES (?, ?, ?, ?, ?, ?)")
            .bind(&schedule.name)
            .bind(serde_json::to_string(&schedule.spec)?)
            .bind(schedule.from_config)
            .bind(schedule.session.as_ref().map(SessionId::as_str))
            .bind(schedule.next_at.map(|at| at.0))
            .bind(&schedule.last)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Not for one that has been set anew since it fired.
    pub async fn set_schedule_result(&self, name: &str, last: &str) -> Result<()> {
        sqlx::query("UPDATE schedules SET last = ? WHERE name = ? AND last IS NOT NULL")
            .bind(last)
            .bind(name)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn delete_schedule(&self, name: &str) -> Result<()> {
        sqlx::query("DELETE FROM schedules WHERE name = ?").bind(name).execute(&self.pool).await?;
        Ok(())
    }
}
