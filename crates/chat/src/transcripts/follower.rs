//! Follows one chat for one browser. It remembers what that browser has, and sends the difference to the present.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::stream::{self, BoxStream, StreamExt};
use perch_agent::{Agent, Live, Subscription};
use perch_protocol::{Cursor, Detail, Event, EventBody, Problem, ProblemCode, Row, ServerMessage, TranscriptUpdate};
use perch_render::Draft;
use perch_render::text::without_escapes;
use perch_store::LogStore;
use perch_tasks::BETWEEN_TICKS;
use tokio::time::sleep;

use super::{PAGE, rows_of};
use crate::Sessions;

const THINKING_LINES: usize = 6;
const THINKING_BYTES: usize = 1200;
const BYTES_PER_TOKEN: usize = 4;

pub(super) struct Follower {
    log: LogStore,
    agent: Agent,
    sessions: Sessions,
    subscription: Subscription,
    cursor: Cursor,
    /// This is the chat's count of changes at the last complete look at the store.
    seen_changes: Option<u64>,
    draft: Draft,
    sent_activities: Option<BTreeMap<u64, Row>>,
}

impl Follower {
    pub fn new(log: LogStore, agent: Agent, sessions: Sessions, cursor: Cursor) -> Self {
        let mut subscription = agent.subscribe(&cursor.session);
        subscription.live.mark_changed();
        let draft = Draft::default();
        Self { log, agent, sessions, subscription, cursor, seen_changes: None, draft, sent_activities: None }
    }

    pub fn into_updates(self) -> BoxStream<'static, Result<ServerMessage, Problem>> {
        let updates = stream::unfold((self, Duration::ZERO), async |(mut follower, pause)| {
            sleep(pause).await;
            follower.subscription.live.changed().await.ok()?;
            Some((follower.message().await, (follower, BETWEEN_TICKS)))
        });
        updates.boxed()
    }

    async fn message(&mut self) -> Result<ServerMessage, Problem> {
        match self.update().await {
            Ok(update) => Ok(Detail::Transcript(Box::new(update)).into()),
            Err(problem) if problem.code == ProblemCode::NotFound => {
                Ok(Detail::NoSuchChat(self.cursor.session.clone()).into())
            }
            Err(problem) => Err(problem),
        }
    }

    async fn update(&mut self) -> Result<TranscriptUpdate, Problem> {
        let session = self.cursor.session.clone();
        let mut live = self.subscription.live.borrow_and_update().clone();
        let from = match self.cursor.after {
            Some(after) => after,
            None => self.sessions.store.chats.get(&session).await?.last_seq.saturating_sub(PAGE.into()),
        };

        // Most updates are a few more tokens of the reply, and those need no look at the store.
        let mut events = Vec::new();
        let mut state = None;
        if self.seen_changes.replace(live.changes) != Some(live.changes) {
            events = self.log.events(&session, from, PAGE + 1).await?;
            state = Some((self.sessions.recent_status(&session).await?, self.agent.work(&session).await?));
        }
        let is_behind = events.len() > PAGE as usize;
        if is_behind {
            self.seen_changes = None;
            self.subscription.live.mark_changed();
        }
        // The live reply belongs after all stored events, and must not show twice.
        if is_behind || has_stored_the_reply(&events, &live) {
            live = Live { activities: live.activities, trouble: live.trouble, ..Live::default() };
        }

        let stored = rows_of(from, events).await?;
        self.cursor.after = Some(stored.to);
        Ok(TranscriptUpdate {
            session,
            stored,
            reply: self.draft.update(&live.reply),
            thinking: if live.reply.is_empty() { last_lines(&live.thinking) } else { String::new() },
            thinking_tokens: live.thinking.len().div_ceil(BYTES_PER_TOKEN) as u64,
            activities: self.if_changed(live.activities),
            state,
            heard_at: live.heard_at,
            trouble: live.trouble,
        })
    }

    fn if_changed(&mut self, activities: BTreeMap<u64, Row>) -> Option<Vec<Row>> {
        if self.sent_activities.as_ref() == Some(&activities) {
            return None;
        }
        let shown = |row: &Row| Row { details: without_escapes(&row.details), ..row.clone() };
        let rows = activities.values().map(shown).collect();
        self.sent_activities = Some(activities);
        Some(rows)
    }
}

/// Whether the reply that was still coming when `live` was read is among `events`, which were read later.
pub(crate) fn has_stored_the_reply(events: &[Event], live: &Live) -> bool {
    events.iter().any(|event| event.seq > live.settled && matches!(event.body, EventBody::Assistant(_)))
}

fn last_lines(text: &str) -> String {
    let start = text.ceil_char_boundary(text.len().saturating_sub(THINKING_BYTES));
    let lines: Vec<&str> = text[start..].lines().collect();
    lines[lines.len().saturating_sub(THINKING_LINES)..].join("\n")
}
