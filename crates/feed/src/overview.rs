//! What every page shows, whichever pane or chat is open.

use std::sync::Arc;

use futures::stream::{self, BoxStream, select_all};
use futures::{StreamExt, future};
use perch_api::SessionsApi;
use perch_chat::{Sessions, Transcripts};
use perch_config::{ConfigError, Configs, UserConfig};
use perch_inbox::{Asks, HeldMessages, Interrupted, Notices, Presence};
use perch_panes::{Board, Panes};
use perch_protocol::{ChatSetup, ChatSummary, Inbox, Overview, PaneState, Problem, ServerMessage, Timestamp};
use perch_store::PaneStore;
use perch_tasks::ticks;
use tokio::time::sleep;

use crate::{Feed, cards};

/// Everything that a browser is told of.
#[derive(Clone)]
pub struct Feeds {
    pub panes: Arc<Panes>,
    pub pane_store: PaneStore,
    pub asks: Asks,
    pub notices: Notices,
    pub held: HeldMessages,
    pub interrupted: Interrupted,
    pub presence: Presence,
    pub sessions: Sessions,
    pub transcripts: Transcripts,
    pub configs: Configs,
}

impl Feeds {
    pub async fn overview(&self) -> Result<Overview, Problem> {
        let board = self.panes.settled_board().await;
        Ok(self.overview_of(&board, self.sessions.list().await?))
    }

    /// Gives the overview, and then each change to it. Idle cards are left out if `idle_mark` shows that they are known.
    pub(crate) async fn overview_feed(self: &Arc<Self>, idle_mark: Option<&str>) -> Result<Feed, Problem> {
        // These are subscribed to first, so that nothing falls between the overview and the changes to it.
        let mut changes = vec![
            self.inbox_feed(),
            self.on_change(ticks(self.configs.subscribe()), |feeds| ServerMessage::ChatSetup(feeds.chat_setup())),
            self.on_change(ticks(self.configs.subscribe()), |feeds| {
                ServerMessage::Looks(feeds.configs.current().ui.looks())
            }),
            self.on_change(ticks(self.panes.reader_changes()), |feeds| {
                ServerMessage::Reader(feeds.panes.reader_usage())
            }),
            keep_cards_fresh(self.panes.clone()),
        ];
        let board = self.panes.settled_board().await;
        let (chats, changes_to_chats) = self.sessions.follow_list().await?;
        changes.push(changes_to_chats);
        let mut overview = self.overview_of(&board, chats);
        if idle_mark == Some(&overview.idle_mark) {
            overview.cards.retain(|card| card.state != PaneState::Idle);
        }
        changes.push(cards::changes_since(board, self.panes.board()));

        let first = ServerMessage::Overview(Box::new(overview));
        Ok(stream::once(future::ok(first)).chain(select_all(changes)).boxed())
    }

    fn overview_of(&self, board: &Board, chats: Vec<ChatSummary>) -> Overview {
        Overview {
            now: Timestamp::now(),
            tmux: board.tmux.clone(),
            hosts: board.hosts.clone(),
            cards: board.sorted_cards(),
            idle_mark: cards::idle_mark(board),
            inbox: self.inbox(),
            reader: self.panes.reader_usage(),
            chats,
            chat_setup: self.chat_setup(),
            looks: self.configs.current().ui.looks(),
        }
    }

    /// A pane's ask travels on its card, so that a browser never has the one without the other.
    fn inbox(&self) -> Inbox {
        let config = self.configs.current();
        Inbox {
            asks: self.asks.open().into_iter().map(|open| open.ask).filter(|ask| ask.pane.is_none()).collect(),
            notices: self.notices.list(),
            held: self.held.list(),
            suggest_setup: config.ui.checklist,
            suggest_reader: perch_setup::reader_offer(&config).filter(|offer| !offer.in_use && config.ui.offer_reader),
            interrupted: self.interrupted.list(),
        }
    }

    /// The list of asks wakes for every change of a card, so only an inbox that differs from the last is sent.
    fn inbox_feed(self: &Arc<Self>) -> Feed {
        let config = ticks(self.configs.subscribe());
        let changes = select_all([
            self.asks.changes(),
            self.notices.changes(),
            self.held.changes(),
            self.interrupted.changes(),
            config,
        ]);
        let feeds = self.clone();
        let mut sent = None;
        let inboxes = changes.filter_map(move |()| {
            let inbox = feeds.inbox();
            let is_new = sent.as_ref() != Some(&inbox);
            sent = Some(inbox.clone());
            future::ready(is_new.then_some(Ok(ServerMessage::Inbox(inbox))))
        });
        inboxes.boxed()
    }

    fn chat_setup(&self) -> ChatSetup {
        chat_setup(&self.configs.subscribe().borrow())
    }

    fn on_change(self: &Arc<Self>, changes: BoxStream<'static, ()>, message: fn(&Self) -> ServerMessage) -> Feed {
        let feeds = self.clone();
        changes.map(move |()| Ok(message(&feeds))).boxed()
    }
}

/// This has no messages of its own. It tells the watcher that somebody is looking, for as long as it is polled.
fn keep_cards_fresh(panes: Arc<Panes>) -> Feed {
    let never = async move {
        loop {
            sleep(Panes::FRESH).await;
            panes.freshen();
        }
    };
    stream::once(never).boxed()
}

fn chat_setup(user: &UserConfig) -> ChatSetup {
    if let Some(reason) = &user.fault {
        return ChatSetup::Broken { reason: reason.clone() };
    }
    match user.config.chat_models(None) {
        Ok((model, _)) => ChatSetup::Ready { model: model.name },
        Err(ConfigError::NoModel(_)) => {
            ChatSetup::NoModel { config_file: user.config.places.config_file().display().to_string() }
        }
        Err(error) => ChatSetup::Broken { reason: error.to_string() },
    }
}
