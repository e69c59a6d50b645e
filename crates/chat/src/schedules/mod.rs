//! The list of schedules. In a server, the [`Scheduler`] fires them.

mod scheduler;

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use perch_api::SchedulesApi;
use perch_config::Timing;
use perch_protocol::{
    FireResult, Outcome, Problem, ProblemCode, Schedule, ScheduleSpec, SessionId, Timestamp, clip, limits,
};
use perch_store::ScheduleStore;
use tokio::sync::Mutex;

pub use self::scheduler::Scheduler;
use crate::Server;
use crate::announcer::Announcer;
use crate::contexts::Contexts;

const TIMES_SHOWN: usize = 3;
const RESULTS_KEPT: usize = 5;

#[derive(Clone)]
pub struct Schedules {
    store: ScheduleStore,
    contexts: Contexts,
    announcer: Announcer,
    server: Option<Server>,
    /// A schedule is read, changed and written back whole, so its writers take turns.
    writing: Arc<Mutex<()>>,
    /// These are to fire in the scheduler's next round.
    wanted_now: Arc<parking_lot::Mutex<HashSet<String>>>,
}

impl Schedules {
    pub(crate) fn new(store: ScheduleStore, contexts: Contexts, announcer: Announcer, server: Option<Server>) -> Self {
        Self { store, contexts, announcer, server, writing: Arc::default(), wanted_now: Arc::default() }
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
        // It may have been removed, or set anew, since it fired.
        let Some(mut schedule) = self.named(name).await.ok().filter(|schedule| schedule.last.is_some()) else {
            return Ok(());
        };
        note_result(&mut schedule, result);
        Ok(self.store.put(&schedule).await?)
    }

    async fn named(&self, name: &str) -> Result<Schedule, Problem> {
        let found = self.store.list().await?.into_iter().find(|schedule| schedule.name == name);
        found.ok_or_else(|| ProblemCode::NotFound.because("There is no such schedule."))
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
        let mut all = self.store.list().await?;
        for schedule in all.iter_mut().filter(|schedule| !schedule.paused) {
            let Ok(timing) = Timing::of(&schedule.spec) else { continue };
            schedule.upcoming =
                std::iter::successors(schedule.next_at, |at| timing.next(*at)).take(TIMES_SHOWN).collect();
        }
        Ok(all)
    }

    async fn pause(&self, name: &str, paused: bool) -> Result<(), Problem> {
        let _turn = self.writing.lock().await;
        let mut schedule = self.named(name).await?;
        if schedule.paused != paused {
            schedule.paused = paused;
            schedule.next_at =
                Timing::of(&schedule.spec).ok().filter(|_| !paused).and_then(|timing| timing.next(Timestamp::now()));
            self.store.put(&schedule).await?;
            self.announcer.schedules_changed();
        }
        Ok(())
    }

    async fn run_now(&self, name: &str) -> Result<(), Problem> {
        let name = self.named(name).await?.name;
        self.wanted_now.lock().insert(name);
        self.announcer.schedules_changed();
        Ok(())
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
        let old = find_changeable(&all, &name)?;
        if old.is_none() && all.len() >= limits::SCHEDULES {
            return Err(not_added(&format!("there are {} schedules already", limits::SCHEDULES)));
        }
        let Schedule { paused, results, .. } = old.cloned().unwrap_or_default();
        let next_at = next_at.filter(|_| !paused);
        self.store.put(&Schedule { name, spec, session, next_at, paused, results, ..Schedule::default() }).await?;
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

fn note_result(schedule: &mut Schedule, text: &str) {
    schedule.last = Some(text.to_owned());
    schedule.results.insert(0, FireResult { at: Timestamp::now(), text: clip(text, 300) });
    schedule.results.truncate(RESULTS_KEPT);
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
