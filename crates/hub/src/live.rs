//! What one browser is told over its socket.
//!
//! Nothing is queued for a client. Each feed remembers what it last sent and, when the socket has
//! room, sends the difference to the present. So a slow client costs no memory and misses nothing.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt};
use perch_panes::{Board, Panes};
use perch_protocol::{Card, ClientMessage, PaneId, PaneState, Problem, ServerMessage};
use tokio::sync::watch;
use tokio::time::sleep;

use crate::Hub;
use crate::presence::Page;

/// The least time between two messages of one feed.
pub(crate) const BREATH: Duration = Duration::from_millis(15);
const NOTES_SHOWN: u32 = 300;

pub(crate) type Feed = BoxStream<'static, Result<ServerMessage, Problem>>;

pub struct Connection {
    hub: Hub,
    page: Page,
    overview: Feed,
    pane: Feed,
    chat: Feed,
}

impl Hub {
    /// `idle_mark` is from the last overview that the client has, if it has applied no change since.
    pub async fn connect(&self, idle_mark: Option<&str>) -> Result<Connection, Problem> {
        // Subscribed first, so that nothing falls between the overview and the changes to it.
        let (chats, setup, reader) =
            (self.0.chats.agent().list_changes(), self.0.chat_setup.subscribe(), self.0.panes.reader_changes());
        let (inbox, config) = (self.0.inbox.subscribe(), self.0.config.subscribe());
        let board = self.0.panes.settled_board().await;
        let mut overview = self.overview_of(&board).await?;
        if idle_mark == Some(&overview.idle_mark) {
            overview.cards.retain(|card| card.state != PaneState::Idle);
        }
        let overview = ServerMessage::Overview(Box::new(overview));
        let changes = stream::select_all([
            card_changes(self.0.panes.board(), board),
            self.keep_cards_fresh(),
            self.on_change(inbox, async |hub: Hub| Ok(ServerMessage::Inbox(hub.0.inbox.borrow().clone()))),
            self.on_change(chats, async |hub: Hub| Ok(ServerMessage::Chats(hub.0.chats.list().await?))),
            self.on_change(setup, async |hub: Hub| Ok(ServerMessage::ChatSetup(hub.0.chat_setup.borrow().clone()))),
            self.on_change(config, async |hub: Hub| Ok(ServerMessage::Looks(hub.0.config.borrow().ui.looks()))),
            self.on_change(reader, async |hub: Hub| Ok(ServerMessage::Reader(hub.0.panes.reader_usage()))),
        ]);
        let overview = stream::iter([Ok(overview)]).chain(changes).boxed();
        Ok(Connection {
            hub: self.clone(),
            page: self.0.presence.new_page(),
            overview,
            pane: stream::empty().boxed(),
            chat: stream::empty().boxed(),
        })
    }

    /// It has no messages of its own.
    fn keep_cards_fresh(&self) -> Feed {
        let hub = self.clone();
        let never = async move {
            loop {
                sleep(Panes::FRESH).await;
                hub.0.panes.freshen();
            }
        };
        stream::once(never).boxed()
    }

    fn on_change<T, F>(&self, changes: watch::Receiver<T>, message: impl Fn(Hub) -> F + Send + 'static) -> Feed
    where
        T: Send + Sync + 'static,
        F: Future<Output = Result<ServerMessage, Problem>> + Send + 'static,
    {
        let hub = self.clone();
        ticks(changes).then(move |()| message(hub.clone())).boxed()
    }

    fn pane_feed(&self, pane: PaneId) -> Feed {
        let Ok(mut feed) = self.0.panes.feed(&pane) else { return stream::empty().boxed() };
        feed.screen.mark_changed();
        feed.notes.mark_changed();
        let (hub, id) = (self.clone(), pane.clone());
        let history = ticks(feed.notes).then(move |()| {
            let (store, pane) = (hub.0.store.clone(), id.clone());
            async move { Ok(ServerMessage::History { notes: store.notes(&pane, NOTES_SHOWN).await?, pane }) }
        });
        let latest = feed.screen.clone();
        let screens = ticks(feed.screen)
            .map(move |()| Ok(ServerMessage::Screen { pane: pane.clone(), screen: latest.borrow().view() }));
        stream::select(screens, history).boxed()
    }
}

impl Connection {
    /// Returns the reply, if the message has one.
    pub fn handle(&mut self, message: ClientMessage) -> Option<ServerMessage> {
        match message {
            ClientMessage::Watch(pane) => {
                self.pane = pane.map_or_else(|| stream::empty().boxed(), |pane| self.hub.pane_feed(pane))
            }
            ClientMessage::Follow(cursor) => {
                self.chat = cursor.map_or_else(|| stream::empty().boxed(), |cursor| self.hub.0.chats.feed(cursor))
            }
            ClientMessage::Looking(true) => self.page.touched(),
            ClientMessage::Looking(false) => self.page.hidden(),
            ClientMessage::Ping => return Some(ServerMessage::Pong),
        }
        None
    }

    /// Safe to cancel. After an error the client should connect again.
    pub async fn next(&mut self) -> Result<ServerMessage, Problem> {
        tokio::select! {
            message = next_of(&mut self.overview) => message,
            message = next_of(&mut self.pane) => message,
            message = next_of(&mut self.chat) => message,
        }
    }
}

/// A feed that has ended falls silent.
async fn next_of(feed: &mut Feed) -> Result<ServerMessage, Problem> {
    if let Some(message) = feed.next().await {
        return message;
    }
    *feed = stream::pending().boxed();
    std::future::pending().await
}

/// One item for each change, or for each burst of them.
pub(crate) fn ticks<T: Send + Sync + 'static>(changes: watch::Receiver<T>) -> impl Stream<Item = ()> + Send + 'static {
    stream::unfold((changes, Duration::ZERO), async |(mut changes, pause)| {
        sleep(pause).await;
        changes.changed().await.ok().map(|()| ((), (changes, BREATH)))
    })
}

fn card_changes(mut boards: watch::Receiver<Board>, mut sent: Board) -> Feed {
    boards.mark_changed();
    let changes =
        ticks(boards.clone()).filter_map(move |()| {
            let board = boards.borrow().clone();
            let is_new = |card: &&Arc<Card>| sent.cards.get(&card.id).is_none_or(|old| !Arc::ptr_eq(old, card));
            let changed: Vec<Card> = board.cards.values().filter(is_new).map(|card| Card::clone(card)).collect();
            let gone: Vec<PaneId> = sent.cards.keys().filter(|id| !board.cards.contains_key(id)).cloned().collect();
            let differs =
                !changed.is_empty() || !gone.is_empty() || (&board.tmux, &board.hosts) != (&sent.tmux, &sent.hosts);
            sent = board;
            std::future::ready(differs.then(|| {
                Ok(ServerMessage::Panes { tmux: sent.tmux.clone(), hosts: sent.hosts.clone(), changed, gone })
            }))
        });
    changes.boxed()
}

/// Most cards are idle, and a page has just been given them when it opens its socket.
pub(crate) fn idle_mark(board: &Board) -> String {
    let idle: Vec<&Card> = board.cards.values().map(Arc::as_ref).filter(|card| card.state == PaneState::Idle).collect();
    let mut hasher = DefaultHasher::new();
    serde_json::to_string(&idle).unwrap_or_default().hash(&mut hasher);
    format!("{:x}", hasher.finish())
}
