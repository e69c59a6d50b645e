//! Fires schedules, at their times and when panes finish. A fire is an entry in a chat's queue.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use parking_lot::Mutex;
use perch_agent::Agent;
use perch_api::{NewChat, SessionsApi};
use perch_config::{Timing, matches_any};
use perch_protocol::{
    Card, Entry, Origin, Outcome, PaneEvent, Problem, Reaction, Schedule, ScheduleSpec, SessionId, Timestamp,
};
use perch_store::QueueStore;
use tokio::time::sleep;

use super::{Schedules, note_result};
use crate::commands::Done;
use crate::{Commands, Sessions};

/// Timers stand still while a laptop sleeps, and know nothing of a clock that is set.
const LONGEST_SLEEP: Duration = Duration::from_secs(20);
/// A fire that is later than this has been missed.
const GRACE: Duration = Duration::from_secs(120);
/// No other command is run for a schedule. The agent's tool refuses a prompt that starts so.
const WORKFLOW: &str = "/workflow:";
const FRESH: &str = "--fresh";

#[derive(Clone)]
pub struct Scheduler {
    pub(crate) schedules: Schedules,
    pub(crate) sessions: Sessions,
    pub(crate) agent: Agent,
    pub(crate) queue: QueueStore,
    pub(crate) commands: Commands,
    /// These are the names of the schedules whose workflows are running.
    pub(crate) in_workflow: Arc<Mutex<HashSet<String>>>,
}

/// What came of one fire. Its words are stored as the schedule's last result.
enum Fire {
    Queued,
    Skipped,
    Failed(Problem),
}

impl fmt::Display for Fire {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Queued => write!(formatter, "Fired"),
            Self::Skipped => write!(formatter, "Skipped, as the fire before had not ended"),
            Self::Failed(problem) => write!(formatter, "Failed: {problem}"),
        }
    }
}

impl Scheduler {
    /// Never returns.
    pub async fn run(self) {
        let mut changes = self.schedules.announcer.schedule_changes();
        loop {
            let next_at = self.round().await.unwrap_or_else(|problem| {
                tracing::warn!("cannot look at the schedules: {problem}");
                Some(Timestamp::now() + LONGEST_SLEEP)
            });
            let timer = next_at.map(|at| sleep(at.since(Timestamp::now()).min(LONGEST_SLEEP)));
            tokio::select! {
                _ = changes.changed() => {}
                Some(()) = OptionFuture::from(timer) => {}
            }
        }
    }

    /// Fires the schedules that wait for this pane to finish.
    pub async fn fire_for_pane(&self, card: &Card) -> Result<(), Problem> {
        let store = &self.schedules.store;
        let _turn = self.schedules.writing.lock().await;
        for mut schedule in store.list().await? {
            // One from the config cannot be removed once it is spent, so it is passed over.
            let is_spent = schedule.spec.once && schedule.from_config && schedule.last.is_some();
            if is_spent || schedule.paused || !waits_for(&schedule.spec, card) {
                continue;
            }
            let fire = self.fire(&mut schedule, Timestamp::now(), &news_of(card)).await?;
            if schedule.spec.once && !schedule.from_config && matches!(fire, Fire::Queued) {
                store.delete(&schedule.name).await?;
            } else {
                store.put(&schedule).await?;
            }
        }
        Ok(())
    }

    /// Fires what is due, and returns when the next fire is.
    async fn round(&self) -> Result<Option<Timestamp>, Problem> {
        let _turn = self.schedules.writing.lock().await;
        self.follow_config().await?;
        let mut next_times = Vec::new();
        let wanted_now = std::mem::take(&mut *self.schedules.wanted_now.lock());
        for mut schedule in self.schedules.store.list().await? {
            if wanted_now.contains(&schedule.name) {
                self.fire(&mut schedule, Timestamp::now(), "").await?;
                self.schedules.store.put(&schedule).await?;
            }
            next_times.extend(self.advance(schedule).await?);
        }
        Ok(next_times.into_iter().min())
    }

    /// Fires one schedule if it is due, and returns its next time.
    async fn advance(&self, mut schedule: Schedule) -> Result<Option<Timestamp>, Problem> {
        let (Ok(timing), Some(at)) = (Timing::of(&schedule.spec), schedule.next_at) else { return Ok(None) };
        let (due, next_at) = decide(&timing, at, Timestamp::now());
        match due {
            Due::NotYet if next_at == Some(at) => return Ok(next_at),
            Due::NotYet => {}
            Due::Now => _ = self.fire(&mut schedule, at, "").await?,
            Due::Missed => note_result(&mut schedule, "Missed while Perch was not running"),
        }
        schedule.next_at = next_at;
        self.schedules.store.put(&schedule).await?;
        if due == Due::Missed {
            self.schedules
                .report_failure(
                    &format!("The schedule “{}” was missed while Perch was not running.", schedule.name),
                    None,
                )
                .await?;
        }
        Ok(next_at)
    }

    /// Makes the stored schedules agree with those in the config.
    async fn follow_config(&self) -> Result<(), Problem> {
        let store = &self.schedules.store;
        let stored = store.list().await?;
        let config = self.schedules.contexts.configs.current();
        for schedule in &stored {
            if schedule.from_config && !config.schedules.contains_key(&schedule.name) {
                store.delete(&schedule.name).await?;
            }
        }
        for (name, spec) in &config.schedules {
            let known = stored.iter().find(|schedule| schedule.name == *name);
            if known.is_some_and(|known| known.from_config && known.spec == *spec) {
                continue;
            }
            // An edited schedule keeps its chat, unless it now runs in another folder or as another agent.
            let in_same_chat = known.filter(|known| known.spec.cwd == spec.cwd && known.spec.agent == spec.agent);
            let Schedule { paused, results, .. } = known.cloned().unwrap_or_default();
            let schedule = Schedule {
                name: name.clone(),
                spec: spec.clone(),
                from_config: true,
                session: in_same_chat.and_then(|known| known.session.clone()),
                next_at: Timing::of(spec).ok().filter(|_| !paused).and_then(|timing| timing.next(Timestamp::now())),
                paused,
                results,
                ..Schedule::default()
            };
            store.put(&schedule).await?;
        }
        Ok(())
    }

    /// Sets the schedule's chat and its last result, for the caller to store.
    async fn fire(&self, schedule: &mut Schedule, at: Timestamp, news: &str) -> Result<Fire, Problem> {
        let fire = self.enqueue(schedule, at, news).await.unwrap_or_else(Fire::Failed);
        let result = fire.to_string();
        // A schedule that fails in the same way each time is reported once.
        if matches!(fire, Fire::Failed(_)) && schedule.last.as_ref() != Some(&result) {
            self.schedules
                .report_failure(&format!("The schedule “{}” cannot fire. {result}", schedule.name), None)
                .await?;
        }
        match fire {
            Fire::Queued => schedule.last = Some(result),
            Fire::Skipped | Fire::Failed(_) => note_result(schedule, &result),
        }
        Ok(fire)
    }

    async fn enqueue(&self, schedule: &mut Schedule, at: Timestamp, news: &str) -> Result<Fire, Problem> {
        let session = self.chat_of(schedule).await?;
        if schedule.spec.prompt.starts_with(WORKFLOW) {
            let command = self.workflow_command(&schedule.spec.prompt, &session).await?;
            return Ok(self.start_workflow(schedule, session, command));
        }
        let origin = Origin::Schedule { name: schedule.name.clone() };
        if self.queue.open_entries(&session).await?.iter().any(|open| open.entry.origin == origin) {
            return Ok(Fire::Skipped);
        }
        // With its time in its id it is one fire, however often a crash has this repeated.
        let client_id = format!("fire-{}-{}", schedule.name, at.0);
        let entry = Entry { text: format!("{}{news}", schedule.spec.prompt), origin, ..Entry::default() };
        self.agent.send(&session, &client_id, entry).await?;
        Ok(Fire::Queued)
    }

    /// The news of a pane is no part of this, since a workflow may type its input into a shell.
    async fn workflow_command(&self, prompt: &str, session: &SessionId) -> Result<String, Problem> {
        let (command, input) = prompt.split_once(char::is_whitespace).unwrap_or((prompt, ""));
        let config = self.sessions.contexts.of(session).await?.config.clone();
        let workflows = perch_tasks::blocking(move || config.workflows().items).await;
        let name = command.trim_start_matches(WORKFLOW);
        // One that is written in Lua knows no such flag.
        if !workflows.iter().any(|workflow| workflow.name.eq_ignore_ascii_case(name)) {
            return Ok(prompt.to_owned());
        }
        // A fire must not pass on the results of an earlier one that has failed half way.
        Ok(format!("{command} {FRESH} {}", input.trim().trim_start_matches(FRESH)))
    }

    fn start_workflow(&self, schedule: &Schedule, session: SessionId, command: String) -> Fire {
        if !self.in_workflow.lock().insert(schedule.name.clone()) {
            return Fire::Skipped;
        }
        let scheduler = self.clone();
        let name = schedule.name.clone();
        tokio::spawn(async move {
            let outcome = match scheduler.commands.execute(&session, &command).await {
                // A command of Lua's says nothing in this way, unless it was stopped.
                Ok(Done::React(Reaction::Say(_))) => Outcome::Stopped,
                Ok(_) => Outcome::Done,
                Err(problem) => Outcome::Failed { reason: problem.message },
            };
            scheduler.in_workflow.lock().remove(&name);
            if let Err(problem) = scheduler.schedules.record_outcome(&name, &session, &outcome).await {
                tracing::warn!("cannot record how a schedule's workflow ended: {problem}");
            }
            scheduler.agent.announce_list_change(&session);
        });
        Fire::Queued
    }

    /// The first fire creates the chat.
    async fn chat_of(&self, schedule: &mut Schedule) -> Result<SessionId, Problem> {
        if let Some(session) = &schedule.session {
            return Ok(session.clone());
        }
        let new = NewChat { agent: schedule.spec.agent.clone(), cwd: schedule.spec.cwd.clone(), ..NewChat::default() };
        let session = self.sessions.create(new).await?;
        schedule.session = Some(session.clone());
        Ok(session)
    }
}

fn waits_for(spec: &ScheduleSpec, card: &Card) -> bool {
    let is_named = card.names().iter().any(|name| matches_any(spec.pane.as_slice(), name));
    is_named && (spec.on == PaneEvent::Finished || card.failure().is_some())
}

/// Nothing from the screen goes in here, where it would read as the user's own words.
fn news_of(card: &Card) -> String {
    let how = match card.failure() {
        Some(status) => format!("failed with status {status}"),
        None => "finished".to_owned(),
    };
    format!("\n\n(The pane {} has {how}.)", card.address())
}

#[derive(Debug, PartialEq, Eq)]
enum Due {
    NotYet,
    Now,
    Missed,
}

/// Says whether the fire for `at` is due, and when the next one is. However many have passed, they count as one.
fn decide(timing: &Timing, at: Timestamp, now: Timestamp) -> (Due, Option<Timestamp>) {
    match timing {
        // The clock has been set back.
        Timing::Every(every) if at > now + *every => (Due::NotYet, timing.next(now)),
        _ if at > now => (Due::NotYet, Some(at)),
        _ if now.since(at) > GRACE => (Due::Missed, timing.next(now)),
        _ => (Due::Now, timing.next(at).filter(|next| *next > now).or_else(|| timing.next(now))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fires_keep_their_pace_never_pile_up_and_survive_a_clock_that_is_set() {
        let hourly = Timing::Every(Duration::from_secs(3600));
        let minute = |count: i64| Timestamp(count * 60_000);
        assert_eq!(decide(&hourly, minute(60), minute(59)), (Due::NotYet, Some(minute(60))));
        assert_eq!(decide(&hourly, minute(60), minute(61)), (Due::Now, Some(minute(120))));
        assert_eq!(decide(&hourly, minute(60), minute(1000)), (Due::Missed, Some(minute(1060))));
        assert_eq!(decide(&hourly, minute(1000), minute(10)), (Due::NotYet, Some(minute(70))));
        assert_eq!(decide(&Timing::Once(minute(60)), minute(60), minute(60)), (Due::Now, None));
        assert_eq!(decide(&Timing::Once(minute(60)), minute(60), minute(90)), (Due::Missed, None));
    }

    #[test]
    fn a_pane_on_another_host_is_named_with_its_host() {
        let here = Card { tmux_pane: "%3".into(), ..Card::default() };
        let there = Card { host: Some("build".into()), ..here.clone() };
        let spec = |pane: &str| ScheduleSpec { pane: Some(pane.into()), ..ScheduleSpec::default() };

        assert!(waits_for(&spec("%3"), &here));
        assert!(!waits_for(&spec("%3"), &there));
        assert!(waits_for(&spec("build:%3"), &there));
        assert!(!waits_for(&spec("build:%3"), &here));
        assert_eq!(news_of(&there), "\n\n(The pane build:%3 has finished.)");
    }
}
