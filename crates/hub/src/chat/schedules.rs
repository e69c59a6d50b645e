//! The list of schedules. The server's scheduler fires them.

use perch_config::Timing;
use perch_protocol::{Problem, ProblemCode, Schedule, ScheduleSpec, SessionId, Timestamp, limits};
use tokio::sync::{MutexGuard, watch};

use super::Chats;
use crate::check_name;

impl Chats {
    pub async fn schedules(&self) -> Result<Vec<Schedule>, Problem> {
        Ok(self.0.store.schedules().await?)
    }

    /// Replaces one of that name. Without a `session`, its first fire creates one.
    pub async fn add_schedule(
        &self,
        name: &str,
        spec: ScheduleSpec,
        session: Option<SessionId>,
    ) -> Result<(), Problem> {
        let (name, refuse) =
            (name.trim().to_owned(), |cause: &str| ProblemCode::BadRequest.because(format!("Not added: {cause}.")));
        check_name("name", &name)?;
        crate::check_text(&spec.prompt)?;
        let timing = Timing::of(&spec).map_err(|cause| refuse(&cause))?;
        let next_at = timing.next(Timestamp::now());
        if next_at.is_none() && !matches!(timing, Timing::Pane) {
            return Err(refuse("it would never fire, as its time has passed"));
        }
        let config = self.setting_in(spec.cwd.as_deref())?.config;
        spec.agent.as_deref().map(|agent| config.persona(agent)).transpose()?;
        let _turn = self.lock_schedules().await;
        if self.schedules_beside(&name).await? >= limits::SCHEDULES {
            return Err(refuse("there are 200 schedules already"));
        }
        self.0.store.put_schedule(&Schedule { name, spec, from_config: false, session, next_at, last: None }).await?;
        self.0.schedules_changed.send_replace(());
        Ok(())
    }

    pub async fn remove_schedule(&self, name: &str) -> Result<(), Problem> {
        let _turn = self.lock_schedules().await;
        if self.schedules_beside(name).await? == self.schedules().await?.len() {
            return Err(ProblemCode::NotFound.because("There is no such schedule."));
        }
        Ok(self.0.store.delete_schedule(name).await?)
    }

    /// Counts the others, provided that this one may be changed.
    async fn schedules_beside(&self, name: &str) -> Result<usize, Problem> {
        let all = self.schedules().await?;
        if all.iter().any(|schedule| schedule.name == name && schedule.from_config) {
            return Err(ProblemCode::Conflict.because("That schedule is in the config. Change it there."));
        }
        Ok(all.iter().filter(|schedule| schedule.name != name).count())
    }

    pub(crate) async fn lock_schedules(&self) -> MutexGuard<'_, ()> {
        self.0.scheduling.lock().await
    }

    pub(crate) fn schedule_changes(&self) -> watch::Receiver<()> {
        self.0.schedules_changed.subscribe()
    }
}
