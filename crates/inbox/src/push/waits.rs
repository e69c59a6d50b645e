//! Everything that could be worth a notification: asks, notices, and long work that has ended unseen.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::{BoxStream, select_all};
use perch_config::Configs;
use perch_panes::Panes;
use perch_protocol::{Ask, Card, ChatSummary, Notice, SessionId, WorkOutcome};
use perch_push::{Topic, Wait};
use perch_screen::redact;
use perch_tasks::ticks;
use tokio::sync::watch;

use crate::{Asks, Notices};

/// A shorter turn ends before its user has walked away.
const LONG_WORK_SECS: u64 = 60;

#[derive(Clone)]
pub struct Waits {
    pub asks: Asks,
    pub notices: Notices,
    pub panes: Arc<Panes>,
    pub configs: Configs,
    pub chats: EndedChats,
}

/// The chats whose long turn has ended, and that nobody has looked at since.
#[derive(Clone, Default)]
pub struct EndedChats(watch::Sender<HashMap<SessionId, Wait>>);

impl EndedChats {
    pub fn add(&self, chat: &ChatSummary, worked: Duration, failure: Option<&str>) {
        let Some(tag) = chat.end_tag().filter(|_| worked.as_secs() >= LONG_WORK_SECS) else { return };
        let text = redact(failure.unwrap_or(&chat.preview), None);
        let topic = Topic::ChatEnded { chat: chat.id.clone(), has_failed: failure.is_some(), text };
        let wait = Wait { tag, since: chat.modified_at, source: redact(&chat.title, None), pane: None, topic };
        self.0.send_modify(|waits| _ = waits.insert(chat.id.clone(), wait));
    }

    pub fn remove(&self, chat: &SessionId) {
        self.0.send_if_modified(|waits| waits.remove(chat).is_some());
    }
}

impl Waits {
    /// Gives them oldest first, with likely secrets taken out.
    pub(super) fn all(&self) -> Vec<Wait> {
        let asks = self.asks.open().into_iter().filter(|open| open.may_push);
        let mut waits: Vec<Wait> = asks.map(|open| of_ask(&open.ask, &open.asker)).collect();
        waits.extend(self.notices.list().iter().map(of_notice));

        let pushes_finished = self.configs.current().push.finished;
        let board = self.panes.board();
        waits.extend(board.borrow().cards.values().filter_map(|card| of_finished_work(card, pushes_finished)));
        waits.extend(self.chats.0.borrow().values().filter(|_| pushes_finished).cloned());
        waits.sort_by_key(|wait| wait.since);
        waits
    }

    pub(super) fn changes(&self) -> BoxStream<'static, ()> {
        let cards = ticks(self.panes.board());
        let config = ticks(self.configs.subscribe());
        select_all([self.asks.changes(), self.notices.changes(), cards, config, ticks(self.chats.0.subscribe())])
            .boxed()
    }
}

fn of_ask(ask: &Ask, asker: &str) -> Wait {
    let mut shown = Ask {
        prompt: redact(&ask.prompt, None),
        subject: ask.subject.as_deref().map(|subject| redact(subject, None)),
        ..ask.clone()
    };
    // What has been blacked out or left out cannot be judged, so it is answered in the app.
    let has_more = ask
        .agent
        .as_ref()
        .is_some_and(|agent| agent.payload.is_some() || agent.html.is_some() || agent.preview_html.is_some());
    if has_more || shown != *ask {
        shown.options.clear();
        shown.takes_text = false;
    }
    Wait {
        tag: ask.id.to_string(),
        since: ask.opened_at,
        source: asker.to_owned(),
        pane: ask.pane.clone(),
        topic: Topic::Ask(Box::new(shown)),
    }
}

fn of_notice(notice: &Notice) -> Wait {
    let topic = Topic::Notice(notice.text.clone());
    Wait { tag: notice.tag(), since: notice.at, source: "Perch".to_owned(), pane: None, topic }
}

fn of_finished_work(card: &Card, pushes_finished: bool) -> Option<Wait> {
    if !pushes_finished || card.muted || card.lost || card.ask.is_some() {
        return None;
    }
    let has_failed = card.outcome == Some(WorkOutcome::Failed);
    // An agent that fails at once, as on a usage limit, may have been started from afar.
    let rest = card.unseen.filter(|rest| rest.worked_secs >= LONG_WORK_SECS || has_failed && card.is_agent())?;
    let last_words = redact(card.details.last_message.as_ref().unwrap_or(&card.headline), None);
    let topic = if has_failed { Topic::Failed(last_words) } else { Topic::Finished(last_words) };
    Some(Wait { tag: card.rest_tag()?, since: rest.at, source: card.title(), pane: Some(card.id.clone()), topic })
}

#[cfg(test)]
mod tests {
    use perch_protocol::{AskId, AskKind, AskOption, Effect, Rest, Timestamp};
    use perch_push::Notification;

    use super::*;

    #[test]
    fn only_long_work_that_ended_unseen_is_a_wait_and_only_by_the_setting() {
        let card = |worked_secs| Card {
            unseen: Some(Rest { at: Timestamp(1), worked_secs }),
            headline: "Built".into(),
            ..Card::default()
        };
        assert_eq!(of_finished_work(&card(60), true).unwrap().topic, Topic::Finished("Built".into()));
        assert_eq!(of_finished_work(&card(59), true), None);
        assert_eq!(of_finished_work(&card(60), false), None);
        assert_eq!(of_finished_work(&Card::default(), true), None);
    }

    #[test]
    fn a_chats_long_turn_is_a_wait_until_it_is_seen() {
        let chats = EndedChats::default();
        let (id, title, preview) = (SessionId::new("c"), "Fix it".into(), "Fixed".into());
        let chat = ChatSummary { id, title, preview, unread: true, ..ChatSummary::default() };
        chats.add(&chat, Duration::from_secs(59), None);
        chats.add(&ChatSummary { unread: false, ..chat.clone() }, Duration::from_secs(60), None);
        assert!(chats.0.borrow().is_empty());

        chats.add(&chat, Duration::from_secs(60), None);
        let Notification { title, body, path, .. } = Notification::of(&[&chats.0.borrow()[&chat.id]], false);
        assert_eq!([title, body, path], ["Fix it has finished", "Fixed", "/chats/c"]);
        chats.remove(&chat.id);
        assert!(chats.0.borrow().is_empty());
    }

    #[test]
    fn an_agent_that_fails_at_once_is_pushed_as_a_failure() {
        let card = Card {
            tool: "claude".into(),
            outcome: Some(WorkOutcome::Failed),
            unseen: Some(Rest { at: Timestamp(1), worked_secs: 0 }),
            headline: "No credit".into(),
            ..Card::default()
        };
        assert_eq!(of_finished_work(&card, true).unwrap().topic, Topic::Failed("No credit".into()));
    }

    #[test]
    fn a_secret_in_a_command_is_not_pushed_and_cannot_be_approved_blind() {
        let ask = Ask {
            subject: Some("DB_PASSWORD=hunter2 make".into()),
            options: vec![AskOption { label: "Yes".into(), effect: Effect::Once, ..AskOption::default() }],
            ..Ask::new(AskId::new("a"), AskKind::Approval, "Run it?".into(), Timestamp(1))
        };
        let notification = Notification::of(&[&of_ask(&ask, "api")], false);
        assert_eq!(notification.body, "Run it?\nDB_PASSWORD=[redacted] make");
        assert!(notification.actions.is_empty());
    }
}
