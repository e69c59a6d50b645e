//! Follows one chat from a cursor, for a browser or for a script.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::stream::{self, BoxStream, StreamExt};
use perch_agent::{Live, Subscription};
use perch_protocol::{
    Cursor, Event, EventBody, Patch, Problem, ProblemCode, Row, Rows, ServerMessage, SessionId, TranscriptUpdate,
};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::Chats;
use crate::live::{BREATH, Feed, ticks};
use crate::render::{markdown, rows};

/// A chat opens with its last few events, however many it has.
const PAGE: u32 = 100;
const THINKING_LINES: usize = 6;
const THINKING_BYTES: usize = 1200;

impl Chats {
    pub(crate) fn feed(&self, cursor: Cursor) -> Feed {
        let (chats, session) = (self.clone(), cursor.session.clone());
        let mut changes = self.0.controls_changed.subscribe();
        changes.mark_changed();
        let controls = ticks(changes).filter_map(move |()| {
            let (chats, session) = (chats.clone(), session.clone());
            async move {
                Some(Ok(ServerMessage::Controls {
                    controls: chats.controls(Some(&session), None).await.ok()?,
                    session,
                }))
            }
        });
        let mut subscription = self.0.agent.subscribe(&cursor.session);
        subscription.live.mark_changed();
        let follower =
            Follower { chats: self.clone(), subscription, cursor, seen: None, reply: String::new(), activities: None };
        let updates = stream::unfold((follower, Duration::ZERO), async |(mut follower, pause)| {
            sleep(pause).await;
            Some((follower.next().await?, (follower, BREATH)))
        });
        stream::select(updates, controls).boxed()
    }

    /// The rows just before event `to` and with it; or from `from` on, if that is not too far back.
    pub async fn rows(&self, session: &SessionId, from: Option<u64>, to: u64) -> Result<Rows, Problem> {
        let from = from.unwrap_or(to.saturating_sub(PAGE.into())).clamp(to.saturating_sub(20 * u64::from(PAGE)), to);
        rows_of(from, self.0.store.events(session, from, (to - from) as u32).await?).await
    }

    /// Each event after `after`, as it is stored, with its rows. It ends when the chat is deleted.
    pub async fn events(&self, session: SessionId, after: u64) -> Result<BoxStream<'static, (u64, Value)>, Problem> {
        self.0.store.chat(&session).await?;
        let state = (self.0.store.clone(), self.0.agent.subscribe(&session), session, after);
        let pages = stream::unfold(state, async |(store, mut subscription, session, after)| {
            loop {
                let seen = subscription.live.borrow_and_update().changes;
                let events = store.events(&session, after, PAGE).await.ok()?;
                if let Some(last) = events.last().map(|event| event.seq) {
                    return Some((stream::iter(events), (store, subscription, session, last)));
                }
                store.chat(&session).await.ok()?;
                subscription.live.wait_for(|live| live.changes != seen).await.ok()?;
            }
        });
        let shown = |event: Event| {
            (event.seq, json!({"seq": event.seq, "at": event.at, "body": event.body, "rows": rows::of_event(&event)}))
        };
        Ok(pages.flatten().map(shown).boxed())
    }
}

/// Off the async workers, since highlighting takes its time.
async fn rows_of(from: u64, events: Vec<Event>) -> Result<Rows, Problem> {
    let to = events.last().map_or(from, |event| event.seq);
    let rows = if events.is_empty() {
        Ok(Vec::new())
    } else {
        tokio::task::spawn_blocking(move || rows::of_events(&events)).await
    };
    Ok(Rows { from, to, rows: rows.map_err(|error| ProblemCode::Internal.because(error))? })
}

struct Follower {
    chats: Chats,
    subscription: Subscription,
    cursor: Cursor,
    /// The count of changes at the last complete look at the store.
    seen: Option<u64>,
    /// These two are as the client has them.
    reply: String,
    activities: Option<BTreeMap<u64, Row>>,
}

impl Follower {
    async fn next(&mut self) -> Option<Result<ServerMessage, Problem>> {
        self.subscription.live.changed().await.ok()?;
        Some(match self.update().await {
            Err(problem) if problem.code == ProblemCode::NotFound => {
                Ok(ServerMessage::NoSuchChat(self.cursor.session.clone()))
            }
            other => other.map(|update| ServerMessage::Transcript(Box::new(update))),
        })
    }

    async fn update(&mut self) -> Result<TranscriptUpdate, Problem> {
        let (store, session) = (&self.chats.0.store, self.cursor.session.clone());
        let mut live = self.subscription.live.borrow_and_update().clone();
        let from = match self.cursor.after {
            Some(after) => after,
            None => store.chat(&session).await?.last_seq.saturating_sub(PAGE.into()),
        };
        let (mut events, mut state) = (Vec::new(), None);
        if self.seen.replace(live.changes) != Some(live.changes) {
            events = store.events(&session, from, PAGE + 1).await?;
            state = Some((self.chats.status(&session).await?, self.chats.work(&session).await?));
        }
        let is_behind = events.len() > PAGE as usize;
        // The reply may have been stored since `live` was read, and must not show twice.
        let is_overtaken = |event: &Event| event.seq > live.settled && matches!(event.body, EventBody::Assistant(_));
        if is_behind || events.iter().any(is_overtaken) {
            live = Live { activities: live.activities, ..Live::default() };
        }
        if is_behind {
            self.seen = None;
            self.subscription.live.mark_changed();
        }
        let stored = rows_of(from, events).await?;
        self.cursor.after = Some(stored.to);
        let reply = markdown::render_draft(&live.reply);
        let activities =
            (self.activities.as_ref() != Some(&live.activities)).then(|| live.activities.values().cloned().collect());
        self.activities = Some(live.activities);
        Ok(TranscriptUpdate {
            session,
            stored,
            reply: Patch::between(&std::mem::replace(&mut self.reply, reply), &self.reply),
            thinking: if live.reply.is_empty() { last_lines(&live.thinking) } else { String::new() },
            thinking_tokens: live.thinking.len().div_ceil(4) as u64,
            activities,
            state,
            trouble: live.trouble,
        })
    }
}

fn last_lines(text: &str) -> String {
    let lines: Vec<&str> = text[text.ceil_char_boundary(text.len().saturating_sub(THINKING_BYTES))..].lines().collect();
    lines[lines.len().saturating_sub(THINKING_LINES)..].join("\n")
}
