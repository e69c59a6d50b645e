//! The list of schedules. In a server, the [`Scheduler`] fires them.

mod scheduler;

use std::sync::Arc;

use async_trait::async_trait;
use perch_api::SchedulesApi;
use perch_config::Timing;
use perch_protocol::{Outcome, Problem, ProblemCode, Schedule, ScheduleSpec, SessionId, Timestamp, clip, limits};
use perch_store::ScheduleStore;
use tokio::sync::Mutex;

pub use self::scheduler::Scheduler;
use crate::Server;
use crate::announcer::Announcer;
use crate::contexts::Contexts;

#[derive(Clone)]
pub struct Schedules {
    store: ScheduleStore,
    contexts: Contexts,
    announcer: Announcer,
    server: Option<Server>,
    /// A schedule is read, changed and written back whole, so its writers take turns.
    writing: Arc<Mutex<()>>,
}

impl Schedules {
    pub(crate) fn new(store: ScheduleStore, contexts: Contexts, announcer: Announcer, server: Option<Server>) -> Self {
        Self { store, contexts, announcer, server, writing: Arc::default() }
    }

    /// Records how the turn of a schedule's fire has ended.
    pub(crate) async fn record_outcome(&self, name: &str, chat: &SessionId, outcome: &Outcome) -> Result<(), Problem> {
        if let Outcome::Failed { reason } = outcome {
            self.report_failure(&format!("The schedule “{name}” failed. {}", clip(reason, 1000)), Some(chat)).await?;
        }
        let result = match outcome {
            Outcome::Skipped => "Skipped",
            other => other.failure().unwrap_or("Done"),
        };
        let _turn = self.writing.lock().await;
        Ok(self.store.set_result(name, result).await?)
    }

    async fn report_failure(&self, text: &str, chat: Option<&SessionId>) -> Result<(), Problem> {
        match &self.server {
            Some(server) => server.people.report_failure(text, chat).await,
            None => Ok(()),
        }
    }
}

#[async_trait]
impl SchedulesApi for Schedules {
    async fn list(&self) -> Result<Vec<Schedule>, Problem> {
        Ok(self.store.list().await?)
    }

    async fn add(&self, name: &str, spec: ScheduleSpec, session: Option<SessionId>) -> Result<(), Problem> {
        let name = name.trim().to_owned();
        limits::check_name("name", &name)?;
        limits::check_text(&spec.prompt)?;
        let timing = Timing::of(&spec).map_err(|cause| not_added(&cause))?;
        let next_at = timing.next(Timestamp::now());
        if next_at.is_none() && !matches!(timing, Timing::Pane) {
            return Err(not_added("it would never fire, as its time has passed"));
        }
        let config = self.contexts.draft_in(spec.cwd.as_deref()).await?.config;
        if let Some(agent) = &spec.agent {
            config.persona(agent)?;
        }

        let _turn = self.writing.lock().await;
        let all = self.store.list().await?;
        let is_new = find_changeable(&all, &name)?.is_none();
        if is_new && all.len() >= limits::SCHEDULES {
            return Err(not_added(&format!("there are {} schedules already", limits::SCHEDULES)));
        }
        self.store.put(&Schedule { name, spec, from_config: false, session, next_at, last: None }).await?;
        self.announcer.schedules_changed();
        Ok(())
    }

    async fn remove(&self, name: &str) -> Result<(), Problem> {
        let _turn = self.writing.lock().await;
        if find_changeable(&self.store.list().await?, name)?.is_none() {
            return Err(ProblemCode::NotFound.because("There is no such schedule."));
        }
        Ok(self.store.delete(name).await?)
    }
}

/// Fails if the schedule of this name comes from the config, which would only bring it back.
fn find_changeable<'a>(all: &'a [Schedule], name: &str) -> Result<Option<&'a Schedule>, Problem> {
    let found = all.iter().find(|schedule| schedule.name == name);
    if found.is_some_and(|schedule| schedule.from_config) {
        return Err(ProblemCode::Conflict.because("That schedule is in the config. Change it there."));
    }
    Ok(found)
}

fn not_added(cause: &str) -> Problem {
    ProblemCode::BadRequest.because(format!("Not added: {cause}."))
}
