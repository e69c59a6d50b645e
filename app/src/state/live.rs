//! The browser's copy of the server's state. Pages read it; the socket keeps it current.

use std::collections::BTreeMap;
use std::sync::Arc;

use leptos::prelude::*;
use perch_protocol::{
    Ask, Card, ChatSetup, ChatSummary, Detail, DeviceId, HostInfo, Inbox, Looks, Note, Overview, PaneId, PaneState,
    ReaderUsage, ScreenView, ServerMessage, SessionId, Timestamp, TmuxStatus,
};

use super::boot::Boot;
use super::conversation::PaneConversation;
use super::order::in_order;
use super::signal::set_if_changed;
use super::transcript::Transcript;
use crate::browser;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Connecting,
    Live,
    Offline,
}

#[derive(Clone, Copy)]
pub struct Live {
    pub device: StoredValue<DeviceId>,
    build: StoredValue<String>,
    pub has_bundle: bool,
    pub link: RwSignal<Link>,
    /// This follows the server's clock, since the device's may be wrong.
    pub now: RwSignal<Timestamp>,
    clock_skew_ms: StoredValue<i64>,
    /// A person last touched this page at about this time, by the browser's clock.
    pub(super) touched_at: RwSignal<Timestamp>,
    pub tmux: RwSignal<TmuxStatus>,
    pub hosts: RwSignal<Vec<HostInfo>>,
    cards_by_id: RwSignal<BTreeMap<PaneId, Arc<Card>>>,
    /// This stands for the idle cards that the page came with, so that the first socket need not bring them again.
    pub(super) idle_mark: StoredValue<Option<String>>,
    /// Waiting cards come first, then running ones, then idle ones.
    pub cards: Memo<Vec<Arc<Card>>>,
    pub inbox: RwSignal<Inbox>,
    /// This joins the asks on the panes' cards with those in `inbox`.
    pub asks: Memo<Vec<Ask>>,
    pub reader: RwSignal<ReaderUsage>,
    pub chats: RwSignal<Vec<ChatSummary>>,
    pub chat_setup: RwSignal<ChatSetup>,
    pub looks: RwSignal<Looks>,
    /// The server sends the screen and the notes of this pane alone.
    pub(super) watched: RwSignal<Option<PaneId>>,
    pub screen: RwSignal<Option<ScreenView>>,
    pub notes: RwSignal<Option<Vec<Note>>>,
    /// The server sends the transcript of this chat alone.
    pub(super) followed: RwSignal<Option<SessionId>>,
    pub transcript: Transcript,
    pub conversation: PaneConversation,
    /// Only a page that shows a pane or a chat sets this, which keeps its code out of the first load.
    take_detail: StoredValue<fn(Live, &str)>,
}

pub fn use_live() -> Live {
    expect_context()
}

impl Live {
    pub fn new(boot: Boot) -> Self {
        let overview = boot.overview;
        let cards_by_id = RwSignal::new(BTreeMap::new());
        add_cards(&mut cards_by_id.write_untracked(), overview.cards);
        let inbox = RwSignal::new(overview.inbox);
        Self {
            device: StoredValue::new(boot.device.id),
            build: StoredValue::new(boot.build),
            has_bundle: boot.has_bundle,
            link: RwSignal::new(Link::Connecting),
            now: RwSignal::new(overview.now),
            clock_skew_ms: StoredValue::new(0),
            touched_at: RwSignal::default(),
            tmux: RwSignal::new(overview.tmux),
            hosts: RwSignal::new(overview.hosts),
            cards_by_id,
            idle_mark: StoredValue::new(Some(overview.idle_mark)),
            cards: Memo::new(move |_| in_order(cards_by_id.read().values().cloned(), |card| card.sort_key())),
            inbox,
            asks: Memo::new(move |_| {
                let of_panes: Vec<Ask> = cards_by_id.read().values().filter_map(|card| card.ask.clone()).collect();
                [of_panes, inbox.read().asks.clone()].concat()
            }),
            reader: RwSignal::new(overview.reader),
            chats: RwSignal::new(overview.chats),
            chat_setup: RwSignal::new(overview.chat_setup),
            looks: RwSignal::new(overview.looks),
            watched: RwSignal::new(None),
            screen: RwSignal::new(None),
            notes: RwSignal::new(None),
            followed: RwSignal::new(None),
            transcript: Transcript::default(),
            conversation: PaneConversation::default(),
            take_detail: StoredValue::new(|_, _| {}),
        }
    }

    pub fn card(self, id: impl Fn() -> Option<PaneId> + Send + Sync + 'static) -> Memo<Option<Arc<Card>>> {
        Memo::new(move |_| self.cards_by_id.read().get(&id()?).cloned())
    }

    pub fn is_asked_by(self, chat: &SessionId) -> bool {
        let inbox = self.inbox.read();
        inbox.asks.iter().any(|ask| ask.agent.as_ref().is_some_and(|agent| agent.session.as_ref() == Some(chat)))
    }

    pub fn is_lost(self, pane: &PaneId) -> bool {
        self.cards_by_id.read().get(pane).is_some_and(|card| card.lost)
    }

    pub fn is_offline(self) -> bool {
        self.link.get() == Link::Offline
    }

    /// An open tab does not prove that anybody is there, so this asks for a touch within the last minute.
    pub fn is_attended(self) -> bool {
        browser::now().since(self.touched_at.get()).as_secs() < 60
    }

    /// Every page says which pane's screen and which chat's transcript it shows, or else calls [`Self::show_neither`].
    pub fn show(self, pane: Signal<Option<PaneId>>, chat: Signal<Option<SessionId>>) {
        self.take_detail.set_value(Self::decode_and_apply_detail);
        Effect::new(move || self.turn_to(pane.get(), chat.get()));
    }

    pub fn show_neither(self) {
        Effect::new(move || self.turn_to(None, None));
    }

    fn turn_to(self, pane: Option<PaneId>, chat: Option<SessionId>) {
        if set_if_changed(self.watched, pane) {
            self.screen.set(None);
            self.notes.set(None);
        }
        if set_if_changed(self.followed, chat) {
            self.transcript.clear();
        }
    }

    pub(super) fn tick(self) {
        self.now.set(Timestamp(browser::now().0 + self.clock_skew_ms.get_value()));
    }

    /// Takes a message from the socket.
    pub(super) fn receive(self, json: &str) {
        match serde_json::from_str(json) {
            Ok(message) => self.apply(message),
            Err(_) => self.take_detail.get_value()(self, json),
        }
    }

    fn apply(self, message: ServerMessage) {
        match message {
            ServerMessage::Build(build) if build != self.build.get_value() => _ = window().location().reload(),
            ServerMessage::Overview(overview) => self.reset(*overview),
            ServerMessage::Panes { tmux, hosts, changed, gone } => {
                set_if_changed(self.hosts, hosts);
                set_if_changed(self.tmux, tmux);
                let mut cards = self.cards_by_id.write();
                add_cards(&mut cards, changed);
                cards.retain(|id, _| !gone.contains(id));
            }
            ServerMessage::Inbox(inbox) => self.inbox.set(inbox),
            ServerMessage::Reader(usage) => self.reader.set(usage),
            ServerMessage::Chats { changed, gone } => update_chats(&mut self.chats.write(), changed, &gone),
            ServerMessage::ChatSetup(setup) => self.chat_setup.set(setup),
            ServerMessage::Looks(looks) => _ = set_if_changed(self.looks, looks),
            ServerMessage::Build(_) | ServerMessage::Pong | ServerMessage::Detail(_) => {}
        }
    }

    fn decode_and_apply_detail(self, json: &str) {
        let Ok(detail) = serde_json::from_str(json) else { return };
        let is_watched = |pane: &PaneId| self.watched.read_untracked().as_ref() == Some(pane);
        let is_read = |pane: &PaneId| self.conversation.pane.read_untracked().as_ref() == Some(pane);
        let is_followed = |chat: &SessionId| self.followed.read_untracked().as_ref() == Some(chat);
        match detail {
            Detail::Screen { pane, screen } if is_watched(&pane) => self.screen.set(Some(screen)),
            Detail::History { pane, notes } if is_watched(&pane) => self.notes.set(Some(notes)),
            Detail::Conversation { pane, update } if is_read(&pane) => self.conversation.apply(update),
            Detail::Transcript(update) if is_followed(&update.session) => self.transcript.apply(*update),
            Detail::Controls { session, controls } if is_followed(&session) => {
                _ = set_if_changed(self.transcript.controls, controls)
            }
            Detail::NoSuchChat(chat) if is_followed(&chat) => {
                self.transcript.clear();
                self.transcript.missing.set(true);
            }
            // This was on its way when the page moved on.
            _ => {}
        }
    }

    fn reset(self, overview: Overview) {
        self.clock_skew_ms.set_value(overview.now.0 - browser::now().0);
        self.now.set(overview.now);
        set_if_changed(self.tmux, overview.tmux);
        set_if_changed(self.hosts, overview.hosts);
        let keeps_idle = self.idle_mark.write_value().take() == Some(overview.idle_mark);
        self.cards_by_id.update(|cards| {
            cards.retain(|_, card| keeps_idle && card.state == PaneState::Idle);
            add_cards(cards, overview.cards);
        });
        self.inbox.set(overview.inbox);
        self.reader.set(overview.reader);
        self.chats.set(overview.chats);
        set_if_changed(self.chat_setup, overview.chat_setup);
        set_if_changed(self.looks, overview.looks);
        self.link.set(Link::Live);
    }
}

/// Keeps the server's order, in which the chat that was last modified comes first.
fn update_chats(chats: &mut Vec<ChatSummary>, changed: Vec<ChatSummary>, gone: &[SessionId]) {
    chats.retain(|old| !gone.contains(&old.id) && changed.iter().all(|new| new.id != old.id));
    for new in changed {
        let place =
            chats.partition_point(|old| (old.modified_at, old.id.as_str()) > (new.modified_at, new.id.as_str()));
        chats.insert(place, new);
    }
}

fn add_cards(by_id: &mut BTreeMap<PaneId, Arc<Card>>, cards: Vec<Card>) {
    for card in cards {
        by_id.insert(card.id.clone(), Arc::new(card));
    }
}
