//! Watches for waits, and pushes those that the policy lets through.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use perch_panes::{Action, redact};
use perch_protocol::{Ask, Card, Problem, Timestamp};
use perch_push::{Notification, Policy, Topic, Wait, is_quiet};
use tokio::time::{sleep, timeout};

use crate::Hub;

/// A shorter turn ends before its user has walked away.
const LONG_WORK_SECS: u64 = 60;
/// Busy cards change many times a second, and nothing here is that urgent.
const BETWEEN_ROUNDS: Duration = Duration::from_millis(250);
/// A slow host must not hold up the pushes of the others.
const ASKING_TMUX: Duration = Duration::from_secs(1);
const AFTER_FAILURE: Duration = Duration::from_secs(10);
/// A pane may be out of sight for a while, as when tmux is slow, and still be asking.
const REMEMBER_PUSHED: Duration = Duration::from_secs(86_400);

/// Runs for as long as the hub exists.
pub(crate) async fn spawn(hub: &Hub) -> Result<(), perch_store::StoreError> {
    let mut policy = Policy::new(hub.0.store.pushed_tags().await?);
    let (mut board, mut inbox) = (hub.0.panes.board(), hub.0.inbox.subscribe());
    let (mut pages, mut config) = (hub.0.presence.pages.subscribe(), hub.0.config.subscribe());
    let parts = Arc::downgrade(&hub.0);
    tokio::spawn(async move {
        while let Some(hub) = parts.upgrade().map(Hub) {
            let again = hub.push_round(&mut policy).await.unwrap_or_else(|error| {
                tracing::warn!("cannot push: {error}");
                Some(Timestamp::now() + AFTER_FAILURE)
            });
            drop(hub);
            sleep(BETWEEN_ROUNDS).await;
            tokio::select! {
                _ = board.changed() => {}
                _ = inbox.changed() => {}
                _ = pages.changed() => {}
                _ = config.changed() => {}
                Some(()) = OptionFuture::from(again.map(|at| sleep(at.since(Timestamp::now())))) => {}
            }
        }
    });
    Ok(())
}

impl Hub {
    /// Returns when to look again, even if nothing changes.
    async fn push_round(&self, policy: &mut Policy) -> Result<Option<Timestamp>, Problem> {
        let waits = self.waits();
        let pending: Vec<&Wait> = waits.iter().filter(|wait| policy.is_pending(wait)).collect();
        let subscribers = if pending.is_empty() { Vec::new() } else { self.0.store.subscribers().await? };
        if subscribers.is_empty() {
            return Ok(None);
        }
        let mut at_the_desk = HashMap::new();
        for (wait, pane) in pending.iter().filter_map(|wait| Some((wait, wait.pane.as_ref()?))) {
            let input =
                timeout(ASKING_TMUX, self.0.panes.last_human_input(pane)).await.ok().and_then(Result::ok).flatten();
            at_the_desk.insert(&wait.tag, input);
            // Whoever has pressed a key with this pane in view since it finished has seen that.
            if matches!(wait.topic, Topic::Finished(_)) && input > Some(wait.since) {
                let _ = self.0.panes.act(pane, Action::MarkSeen).await;
            }
        }
        let (config, now, in_a_page) = (self.0.config.borrow().clone(), Timestamp::now(), self.0.presence.last_input());
        let last_input = |wait: &Wait| in_a_page.max(at_the_desk.get(&wait.tag).copied().flatten());
        let (batch, again) = policy.decide(&waits, is_quiet(&config.push, now), last_input, now);
        if batch.is_empty() {
            return Ok(again);
        }

        let (pushed, open): (Vec<&str>, Vec<&str>) =
            (batch.iter().map(|wait| &*wait.tag).collect(), waits.iter().map(|wait| &*wait.tag).collect());
        self.0.store.mark_pushed(&pushed, &open, now - REMEMBER_PUSHED).await?;
        policy.mark_pushed(&batch, now);
        let notification = Notification::of(&batch, config.push.hide_content);
        for subscriber in subscribers {
            tokio::spawn(self.clone().push_until_done(subscriber, notification.clone()));
        }
        Ok(again)
    }

    /// Oldest first, with likely secrets taken out.
    pub(crate) fn waits(&self) -> Vec<Wait> {
        let finished_too = self.0.config.borrow().push.finished;
        let mut waits: Vec<Wait> = self
            .0
            .panes
            .board()
            .borrow()
            .cards
            .values()
            .filter(|card| !card.muted && !card.lost)
            .filter_map(|card| of_card(card, finished_too))
            .collect();
        let inbox = self.0.inbox.borrow();
        waits.extend(
            inbox.asks.iter().map(|ask| of_ask(ask, ask.agent.as_ref().map_or("A script", |agent| &agent.name))),
        );
        waits.extend(inbox.notices.iter().map(|notice| Wait {
            tag: notice.tag(),
            since: notice.at,
            source: "Perch".to_owned(),
            pane: None,
            topic: Topic::Notice(notice.text.clone()),
        }));
        waits.sort_by_key(|wait| wait.since);
        waits
    }
}

fn of_card(card: &Card, finished_too: bool) -> Option<Wait> {
    if let Some(ask) = &card.ask {
        return Some(of_ask(ask, &card.title()));
    }
    let rest = card.unseen.filter(|rest| finished_too && rest.worked_secs >= LONG_WORK_SECS)?;
    let topic = Topic::Finished(redact(card.details.last_message.as_ref().unwrap_or(&card.headline), None));
    Some(Wait { tag: card.rest_tag()?, since: rest.at, source: card.title(), pane: Some(card.id.clone()), topic })
}

fn of_ask(ask: &Ask, source: &str) -> Wait {
    let shown = Ask {
        prompt: redact(&ask.prompt, None),
        subject: ask.subject.as_deref().map(|subject| redact(subject, None)),
        ..ask.clone()
    };
    // What has been blacked out or left out cannot be judged, so it is answered in the app.
    let has_more = ask.agent.as_ref().is_some_and(|agent| agent.payload.is_some() || agent.html.is_some());
    let shown =
        if shown == *ask && !has_more { shown } else { Ask { options: Vec::new(), takes_text: false, ..shown } };
    Wait {
        tag: ask.id.to_string(),
        since: ask.opened_at,
        source: source.to_owned(),
        pane: ask.pane.clone(),
        topic: Topic::Ask(Box::new(shown)),
    }
}

#[cfg(test)]
mod tests {
    use perch_protocol::{AskId, AskKind, AskOption, Effect, Rest};

    use super::*;

    #[test]
    fn only_long_work_that_ended_unseen_is_a_wait_and_only_by_the_setting() {
        let card = |worked_secs| Card {
            unseen: Some(Rest { at: Timestamp(1), worked_secs }),
            headline: "Built".into(),
            ..Card::default()
        };
        assert_eq!(of_card(&card(60), true).unwrap().topic, Topic::Finished("Built".into()));
        assert_eq!(
            [of_card(&card(59), true), of_card(&card(60), false), of_card(&Card::default(), true)],
            [None, None, None]
        );
    }

    #[test]
    fn a_secret_in_a_command_is_not_pushed_and_cannot_be_approved_blind() {
        let ask = Ask {
            id: AskId::new("a"),
            kind: AskKind::Approval,
            prompt: "Run it?".into(),
            subject: Some("DB_PASSWORD=hunter2 make".into()),
            partial: false,
            options: vec![AskOption { label: "Yes".into(), effect: Effect::Once, ..AskOption::default() }],
            selected: None,
            takes_text: false,
            pane: None,
            agent: None,
            opened_at: Timestamp(1),
        };
        let notification = Notification::of(&[&of_ask(&ask, "api")], false);
        assert_eq!(
            (notification.body.as_str(), notification.actions.len()),
            ("Run it?\nDB_PASSWORD=[redacted] make", 0)
        );
    }
}
