//! Reads a chat for those who show it: a browser that follows it, or a script that streams its events.

mod follower;

use std::future::ready;

use async_trait::async_trait;
use futures::stream::{self, BoxStream, StreamExt};
use perch_agent::{Agent, Subscription};
use perch_api::TranscriptsApi;
use perch_protocol::{
    Cursor, Detail, Event, EventBody, ExportFormat, ExportPreview, Problem, Rows, ServerMessage, SessionId,
};
use perch_render::rows;
use perch_store::LogStore;
use perch_tasks::isolated;
use serde_json::{Value, json};

use self::follower::Follower;
pub(crate) use self::follower::has_stored_the_reply;
use crate::announcer::Announcer;
use crate::commands::ControlPanel;
use crate::{Export, Exports, Sessions};

/// A chat opens with this many of its last events, however many it has.
const PAGE: u32 = 100;
const MOST_EVENTS_AT_ONCE: u64 = 2000;
const PREVIEW_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub struct Transcripts {
    pub(crate) log: LogStore,
    pub(crate) agent: Agent,
    pub(crate) sessions: Sessions,
    pub(crate) exports: Exports,
    pub(crate) panel: ControlPanel,
    pub(crate) announcer: Announcer,
}

impl Transcripts {
    /// Gives a browser the chat from its cursor on, and the chat's controls, each time that they change.
    pub fn follow(&self, cursor: Cursor) -> BoxStream<'static, Result<ServerMessage, Problem>> {
        let controls = self.controls(cursor.session.clone());
        let follower = Follower::new(self.log.clone(), self.agent.clone(), self.sessions.clone(), cursor);
        stream::select(follower.into_updates(), controls).boxed()
    }

    fn controls(&self, session: SessionId) -> BoxStream<'static, Result<ServerMessage, Problem>> {
        let panel = self.panel.clone();
        let controls = self.announcer.controls_now_and_on_change().then(move |()| {
            let panel = panel.clone();
            let session = session.clone();
            async move {
                ServerMessage::from(Detail::Controls { controls: panel.controls(Some(&session), None).await, session })
            }
        });
        // Every turn may have changed them, and few have. With many skills they are long.
        let mut sent = None;
        let is_new = move |message: &ServerMessage| ready(sent.replace(message.clone()).as_ref() != Some(message));
        controls.filter(is_new).map(Ok).boxed()
    }

    /// Gives each event after `after` as it is stored, with its number. The stream ends when the chat is deleted.
    pub async fn events(&self, session: SessionId, after: u64) -> Result<BoxStream<'static, (u64, Value)>, Problem> {
        self.sessions.store.chats.get(&session).await?;
        let reader =
            EventReader { subscription: self.agent.subscribe(&session), transcripts: self.clone(), session, after };
        let pages = stream::unfold(reader, async |mut reader| Some((stream::iter(reader.next_page().await?), reader)));
        let with_rows = |event: Event| {
            let rows = rows::of_event(&event);
            (event.seq, json!({"seq": event.seq, "at": event.at, "body": event.body, "rows": rows}))
        };
        Ok(pages.flatten().map(with_rows).boxed())
    }
}

#[async_trait]
impl TranscriptsApi for Transcripts {
    async fn rows(&self, session: &SessionId, from: Option<u64>, to: u64) -> Result<Rows, Problem> {
        let from = from.unwrap_or(to.saturating_sub(PAGE.into()));
        let from = from.clamp(to.saturating_sub(MOST_EVENTS_AT_ONCE), to);
        rows_of(from, self.log.events(session, from, (to - from) as u32).await?).await
    }

    async fn system_prompt(&self, session: &SessionId) -> Result<String, Problem> {
        for event in self.log.events(session, 0, u32::MAX).await?.into_iter().rev() {
            if let EventBody::Prefix { system, .. } = event.body {
                return Ok(system);
            }
        }
        let (prompt, _warnings) = self.sessions.contexts.of(session).await?.system_prompt(None);
        Ok(prompt)
    }

    async fn preview_export(&self, session: &SessionId, format: ExportFormat) -> Result<ExportPreview, Problem> {
        let Export { name, text } = self.exports.export(session, format).await?;
        let start = text[..text.floor_char_boundary(PREVIEW_BYTES)].to_owned();
        Ok(ExportPreview { name, bytes: text.len(), start })
    }
}

struct EventReader {
    transcripts: Transcripts,
    subscription: Subscription,
    session: SessionId,
    after: u64,
}

impl EventReader {
    /// Waits until there are more events. Gives `None` once the chat is gone or cannot be read.
    async fn next_page(&mut self) -> Option<Vec<Event>> {
        loop {
            let seen = self.subscription.live.borrow_and_update().changes;
            let events = self.transcripts.log.events(&self.session, self.after, PAGE).await.ok()?;
            if let Some(last) = events.last() {
                self.after = last.seq;
                return Some(events);
            }
            self.transcripts.sessions.store.chats.get(&self.session).await.ok()?;
            self.subscription.live.wait_for(|live| live.changes != seen).await.ok()?;
        }
    }
}

/// `events` are those after `from`. They are rendered on another thread, since highlighting takes its time.
async fn rows_of(from: u64, events: Vec<Event>) -> Result<Rows, Problem> {
    let Some(to) = events.last().map(|event| event.seq) else { return Ok(Rows { from, to: from, rows: Vec::new() }) };
    Ok(Rows { from, to, rows: isolated(move || rows::of_events(&events)).await? })
}
