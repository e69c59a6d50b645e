//! Fires schedules. A fire is an entry in a chat's queue.

use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use perch_config::{Timing, matches_any};
use perch_protocol::{Card, Entry, Origin, PaneEvent, Problem, Schedule, Timestamp};
use tokio::time::sleep;

use crate::Hub;
use crate::chat::NewChat;

/// Timers stand still while a laptop sleeps, and know nothing of a clock that is set.
const LONGEST_SLEEP: Duration = Duration::from_secs(20);
/// A fire that is later than this has been missed.
const GRACE: Duration = Duration::from_secs(120);
const FIRED: &str = "Fired";

#[derive(Debug, PartialEq, Eq)]
enum Due {
    NotYet,
    Now,
    Missed,
}

/// With the next time. However many fires have passed, they count as one.
fn decide(timing: &Timing, at: Timestamp, now: Timestamp) -> (Due, Option<Timestamp>) {
    match timing {
        // The clock has been set back.
        Timing::Every(every) if at > now + *every => (Due::NotYet, timing.next(now)),
        _ if at > now => (Due::NotYet, Some(at)),
        _ if now.since(at) > GRACE => (Due::Missed, timing.next(now)),
        _ => (Due::Now, timing.next(at).filter(|next| *next > now).or_else(|| timing.next(now))),
    }
}

/// Runs for as long as the hub exists.
pub(crate) fn spawn(hub: &Hub) {
    let (mut changes, mut config, parts) =
        (hub.0.chats.schedule_changes(), hub.0.config.subscribe(), Arc::downgrade(&hub.0));
    tokio::spawn(async move {
        while let Some(hub) = parts.upgrade().map(Hub) {
            let next = hub.schedule_round().await.unwrap_or_else(|problem| {
                tracing::warn!("cannot look at the schedules: {problem}");
                Some(Timestamp::now() + LONGEST_SLEEP)
            });
            drop(hub);
            tokio::select! {
                _ = changes.changed() => {}
                _ = config.changed() => {}
                Some(()) = OptionFuture::from(next.map(|at| sleep(at.since(Timestamp::now()).min(LONGEST_SLEEP)))) => {}
            }
        }
    });
}

impl Hub {
    /// Returns when the next fire is due.
    async fn schedule_round(&self) -> Result<Option<Timestamp>, Problem> {
        let (_turn, mut earliest) = (self.0.chats.lock_schedules().await, None);
        self.follow_config().await?;
        for mut schedule in self.0.store.schedules().await? {
            let Some((timing, at)) = Timing::of(&schedule.spec).ok().zip(schedule.next_at) else { continue };
            let (due, next) = decide(&timing, at, Timestamp::now());
            earliest = earliest.into_iter().chain(next).min();
            match due {
                Due::NotYet if next == Some(at) => continue,
                Due::NotYet => {}
                Due::Now => self.fire(&mut schedule, at, "").await?,
                Due::Missed => schedule.last = Some("Missed while Perch was not running".to_owned()),
            }
            schedule.next_at = next;
            self.0.store.put_schedule(&schedule).await?;
            if due == Due::Missed {
                self.add_notice(&format!("The schedule “{}” was missed while Perch was not running.", schedule.name))
                    .await?;
            }
        }
        Ok(earliest)
    }

    async fn follow_config(&self) -> Result<(), Problem> {
        let (stored, config) = (self.0.store.schedules().await?, self.0.config.borrow().clone());
        for schedule in &stored {
            if schedule.from_config && !config.schedules.contains_key(&schedule.name) {
                self.0.store.delete_schedule(&schedule.name).await?;
            }
        }
        for (name, spec) in &config.schedules {
            let known = stored.iter().find(|schedule| schedule.name == *name);
            if known.is_none_or(|known| known.spec != *spec || !known.from_config) {
                let session = known
                    .filter(|known| (&known.spec.cwd, &known.spec.agent) == (&spec.cwd, &spec.agent))
                    .and_then(|known| known.session.clone());
                let next_at = Timing::of(spec).ok().and_then(|timing| timing.next(Timestamp::now()));
                self.0
                    .store
                    .put_schedule(&Schedule {
                        name: name.clone(),
                        spec: spec.clone(),
                        from_config: true,
                        session,
                        next_at,
                        last: None,
                    })
                    .await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn fire_for_pane(&self, card: &Card) -> Result<(), Problem> {
        let _turn = self.0.chats.lock_schedules().await;
        for mut schedule in self.0.store.schedules().await? {
            let patterns = Vec::from_iter(schedule.spec.pane.clone());
            let is_for_it =
                [card.id.as_str(), &card.tmux_pane, &card.label].iter().any(|name| matches_any(&patterns, name));
            // One in the config cannot be removed once it is spent.
            let is_spent = schedule.spec.once && schedule.from_config && schedule.last.is_some();
            if !is_spent && is_for_it && (schedule.spec.on == PaneEvent::Finished || card.failure().is_some()) {
                // Nothing from the screen goes in here, where it would read as the user's words.
                let how = card
                    .failure()
                    .map_or_else(|| "finished".to_owned(), |status| format!("failed with status {status}"));
                self.fire(&mut schedule, Timestamp::now(), &format!("\n\n(The pane {} has {how}.)", card.tmux_pane))
                    .await?;
                if schedule.spec.once && !schedule.from_config && schedule.last.as_deref() == Some(FIRED) {
                    self.0.store.delete_schedule(&schedule.name).await?;
                } else {
                    self.0.store.put_schedule(&schedule).await?;
                }
            }
        }
        Ok(())
    }

    /// `at` makes it one fire, however often a crash has this repeated.
    async fn fire(&self, schedule: &mut Schedule, at: Timestamp, more: &str) -> Result<(), Problem> {
        let (chats, origin) = (&self.0.chats, Origin::Schedule { name: schedule.name.clone() });
        let queue = async {
            let session = match schedule.session.clone() {
                Some(session) => session,
                None => {
                    chats
                        .create(NewChat {
                            agent: schedule.spec.agent.clone(),
                            cwd: schedule.spec.cwd.clone(),
                            ..NewChat::default()
                        })
                        .await?
                }
            };
            schedule.session = Some(session.clone());
            if self.0.store.open_entries(&session).await?.iter().any(|open| open.entry.origin == origin) {
                return Ok("Skipped, as the fire before had not ended");
            }
            let entry =
                Entry { text: format!("{}{more}", schedule.spec.prompt), origin: origin.clone(), ..Entry::default() };
            chats.agent().send(&session, &format!("fire-{}-{}", schedule.name, at.0), entry).await?;
            Ok::<_, Problem>(FIRED)
        };
        let queued = queue.await;
        let last = queued.map_or_else(|problem| format!("Failed: {problem}"), str::to_owned);
        if last.starts_with("Failed") && schedule.last.as_ref() != Some(&last) {
            self.add_notice(&format!("The schedule “{}” cannot fire. {last}", schedule.name)).await?;
        }
        schedule.last = Some(last);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fires_keep_their_pace_never_pile_up_and_survive_a_clock_that_is_set() {
        let (hourly, minute) = (Timing::Every(Duration::from_secs(3600)), |count: i64| Timestamp(count * 60_000));
        assert_eq!(decide(&hourly, minute(60), minute(59)), (Due::NotYet, Some(minute(60))));
        assert_eq!(decide(&hourly, minute(60), minute(61)), (Due::Now, Some(minute(120))));
        assert_eq!(decide(&hourly, minute(60), minute(1000)), (Due::Missed, Some(minute(1060))));
        assert_eq!(decide(&hourly, minute(1000), minute(10)), (Due::NotYet, Some(minute(70))));
        assert_eq!(decide(&Timing::Once(minute(60)), minute(60), minute(60)), (Due::Now, None));
        assert_eq!(decide(&Timing::Once(minute(60)), minute(60), minute(90)), (Due::Missed, None));
    }
}
