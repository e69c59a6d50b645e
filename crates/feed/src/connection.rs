//! One browser's connection, apart from the socket that carries it.

use std::sync::Arc;

use futures::{StreamExt, stream};
use perch_inbox::Page;
use perch_protocol::{ClientMessage, Cursor, PaneId, Problem, ServerMessage};

use crate::{Feed, Feeds, cards, conversation};

pub struct Connection {
    feeds: Arc<Feeds>,
    page: Page,
    overview: Feed,
    pane: Feed,
    conversation: Feed,
    chat: Feed,
}

impl Connection {
    /// `idle_mark` is from the last overview that the client has, if it has applied no change since.
    pub async fn open(feeds: Arc<Feeds>, idle_mark: Option<&str>) -> Result<Self, Problem> {
        let overview = feeds.overview_feed(idle_mark).await?;
        Ok(Self {
            page: feeds.presence.new_page(),
            feeds,
            overview,
            pane: silence(),
            conversation: silence(),
            chat: silence(),
        })
    }

    /// Returns the reply, if the message has one.
    pub fn handle(&mut self, message: ClientMessage) -> Option<ServerMessage> {
        match message {
            ClientMessage::Watch(pane) => self.pane = self.pane_feed(pane).unwrap_or_else(silence),
            ClientMessage::Read(pane) => self.conversation = self.conversation_feed(pane).unwrap_or_else(silence),
            ClientMessage::Follow(cursor) => self.chat = self.chat_feed(cursor).unwrap_or_else(silence),
            ClientMessage::Looking(true) => self.page.touched(),
            ClientMessage::Looking(false) => self.page.hidden(),
            ClientMessage::Ping => return Some(ServerMessage::Pong),
        }
        None
    }

    /// This is safe to cancel. After an error, the client should connect again.
    pub async fn next(&mut self) -> Result<ServerMessage, Problem> {
        tokio::select! {
            message = next_of(&mut self.overview) => message,
            message = next_of(&mut self.pane) => message,
            message = next_of(&mut self.conversation) => message,
            message = next_of(&mut self.chat) => message,
        }
    }

    fn pane_feed(&self, pane: Option<PaneId>) -> Option<Feed> {
        let pane = pane?;
        let feed = self.feeds.panes.feed(&pane).ok()?;
        Some(cards::screen_and_history(pane, feed, self.feeds.pane_store.clone()))
    }

    fn conversation_feed(&self, pane: Option<PaneId>) -> Option<Feed> {
        let pane = pane?;
        let reports = self.feeds.panes.feed(&pane).ok()?.reports;
        Some(conversation::follow(pane, reports))
    }

    fn chat_feed(&self, cursor: Option<Cursor>) -> Option<Feed> {
        Some(self.feeds.transcripts.follow(cursor?))
    }
}

fn silence() -> Feed {
    stream::pending().boxed()
}

/// A feed that has ended falls silent, and the others go on.
async fn next_of(feed: &mut Feed) -> Result<ServerMessage, Problem> {
    if let Some(message) = feed.next().await {
        return message;
    }
    *feed = silence();
    std::future::pending().await
}
