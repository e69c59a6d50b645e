//! The live watcher: one task follows each tmux server, and one more follows each pane.

mod answer;
mod board;
mod checkouts;
mod hearing;
mod keys;
mod lookout;
mod message;
mod mode;
mod own_draft;
mod pane;
mod pauses;
mod recorder;
mod rhythm;
mod schedule;
mod send;
mod server;
mod start;
mod sweep;
mod typist;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use perch_config::{Config, HostSettings, Places};
use perch_host::{Host, HostError};
use perch_protocol::limits::SCROLLBACK_LINES;
use perch_protocol::{
    Answer, AskId, Card, Delivery, HostInfo, Key, ModeKind, PaneId, ReaderUsage, ScreenView, Timestamp, TmuxStatus,
};
use perch_screen::eval::Case;
use perch_screen::program::{Kind, Program};
use perch_screen::{Cursor, Facts, Screen, mark_links};
use perch_store::{PaneStore, StoreError};
use perch_transcripts::Report;
use tokio::sync::{oneshot, watch};
use tokio::time::Instant;

pub use self::board::{Board, STEADY_REST, until_steady};
pub use self::message::{Message, Recipient};
use self::pane::{Handle, Request};
pub use self::recorder::Reports;
use self::server::{Common, Server, Shared};
use crate::reader::{Caller, Reader};
use crate::tmux::Look;
use crate::{PaneError, Refinement, Tmux, TmuxError, Window};

const SWEEP_DEADLINE: Duration = Duration::from_secs(30);
/// A new pane has this long to get its card.
const CARD_SECONDS: usize = 30;
const READY_DEADLINE: Duration = Duration::from_secs(6);

/// Something to do to a pane.
pub enum Action {
    /// Brings the card and the screen up to date, and nothing more.
    Look,
    Send(Message),
    /// Presses keys, provided the open ask is still `ask`.
    Keys {
        keys: Vec<Key>,
        ask: Option<AskId>,
    },
    Answer {
        ask: AskId,
        answer: Answer,
    },
    /// Presses Ctrl-V, with the same care as for a message.
    PasteClipboard {
        add_to_draft: bool,
        recipient: Recipient,
    },
    SwitchMode {
        mode: ModeKind,
        recipient: Recipient,
    },
    Mute(bool),
    MarkSeen,
    /// Takes it out of the inbox, with a question that blocks nothing.
    Dismiss,
    Focus,
    Rename(String),
    Restart,
    Close,
    /// Holds for as long as the card would otherwise read like this one.
    Refine(Box<(Card, Refinement)>),
}

/// Wakes when a pane's screen, its stored notes or its agent's record change.
pub struct PaneFeed {
    pub screen: watch::Receiver<Snapshot>,
    pub notes: watch::Receiver<()>,
    pub reports: Reports,
}

/// The last look at a pane.
#[derive(Clone, Default)]
pub struct Snapshot(Arc<Look>);

impl Snapshot {
    pub fn view(&self) -> ScreenView {
        let facts = &self.0.facts;
        ScreenView {
            cursor_row: facts.cursor.map(|cursor| cursor.row),
            ..view_of(&self.0.capture, facts, facts.visible_cursor())
        }
    }
}

fn view_of(capture: &str, facts: &Facts, cursor: Option<Cursor>) -> ScreenView {
    let mut view = Screen::parse(capture).view(cursor.map(|cursor| (cursor.col, cursor.row)));
    view.columns = facts.cols.unwrap_or(0);
    view.is_full_screen = facts.alternate_screen;
    mark_links(&mut view);
    view
}

/// Stops watching when dropped.
pub struct Panes {
    common: Common,
    own: Server,
    /// The other servers, by their names under `[hosts]`.
    hosts: Mutex<BTreeMap<String, Server>>,
}

impl Panes {
    pub const FRESH: Duration = Duration::from_secs(4);

    pub async fn start(
        tmux: Tmux,
        store: PaneStore,
        llm: perch_llm::Client,
        places: &Places,
        config: &Config,
    ) -> Result<Self, StoreError> {
        let reader = Arc::new(Reader::new(Caller::new(llm, places), store.clone()).await?);
        reader.configure(config);
        let common = Common { store, reader, board: watch::Sender::default() };
        let own = Server::start(common.clone(), tmux, HostSettings::default(), config.panes.poll);
        let panes = Self { common, own, hosts: Mutex::default() };
        panes.follow_hosts(config);
        Ok(panes)
    }

    /// Stops watching, for a process that ends without dropping this.
    pub fn stop(&self) {
        self.own.stop();
        self.hosts.lock().values().for_each(Server::stop);
    }

    /// Applies the reader's settings, and `[hosts]`.
    pub fn configure(&self, config: &Config) {
        self.common.reader.configure(config);
        self.follow_hosts(config);
        self.servers().iter().for_each(|server| server.nudge_all());
    }

    fn follow_hosts(&self, config: &Config) {
        let mut hosts = self.hosts.lock();
        hosts.retain(|name, server| config.hosts.get(name) == Some(&server.settings));
        self.common.board.send_modify(|board| {
            board.cards.retain(|_, card| card.host.as_ref().is_none_or(|name| hosts.contains_key(name)));
            let status =
                |name: &String| if hosts.contains_key(name) { board.status_of(Some(name)).cloned() } else { None };
            let info = |name: &String| HostInfo { name: name.clone(), tmux: status(name).unwrap_or_default() };
            board.hosts = config.hosts.keys().map(info).collect();
        });
        for (name, settings) in &config.hosts {
            hosts.entry(name.clone()).or_insert_with(|| {
                Server::start(self.common.clone(), Tmux::of_host(name, settings), settings.clone(), config.panes.poll)
            });
        }
    }

    fn servers(&self) -> Vec<Arc<Shared>> {
        std::iter::once(&self.own).chain(self.hosts.lock().values()).map(|server| server.shared.clone()).collect()
    }

    fn server(&self, host: Option<&str>) -> Result<Arc<Shared>, PaneError> {
        let Some(name) = host else { return Ok(self.own.shared.clone()) };
        let server = self.hosts.lock().get(name).map(|server| server.shared.clone());
        server.ok_or_else(|| PaneError::NoSuchHost(perch_protocol::clip(name, 40)))
    }

    /// Connects to a server's machine and returns it. Without a name, that is Perch's own machine.
    pub async fn host(&self, name: Option<&str>) -> Result<Arc<dyn Host>, PaneError> {
        let server = self.server(name)?;
        let swept = server.swept.notified();
        if server.status() != TmuxStatus::Watching {
            server.sweep_now.notify_one();
        }
        // Callers share the sweep's attempt, rather than queue up with one each.
        if server.tmux.host().is_remote() && matches!(server.status(), TmuxStatus::Failed { .. }) {
            let _ = tokio::time::timeout(SWEEP_DEADLINE, swept).await;
            if let TmuxStatus::Failed { reason } = server.status() {
                return Err(TmuxError::from(HostError::Unreachable(reason)).into());
            }
        }
        server.tmux.host().connect().await.map_err(TmuxError::from)?;
        Ok(server.tmux.host().clone())
    }

    /// Lists the machine of every server, whether it is connected or not.
    pub fn hosts(&self) -> Vec<Arc<dyn Host>> {
        self.servers().iter().map(|server| server.tmux.host().clone()).collect()
    }

    /// Opens a window, and returns once its pane has a card.
    pub async fn open_window(&self, host: Option<&str>, window: &Window) -> Result<PaneId, PaneError> {
        let server = self.server(host)?;
        let mut board = self.board();
        let id = server.tmux.windows().open(window).await?;
        server.sweep_now.notify_one();
        for _ in 0..CARD_SECONDS {
            let shown = board.wait_for(|board| board.cards.contains_key(&id));
            if tokio::time::timeout(Duration::from_secs(1), shown).await.is_ok() {
                return Ok(id);
            }
            match server.tmux.list().await {
                Ok(rows) if rows.iter().any(|row| row.id == id) => {}
                Ok(_) | Err(TmuxError::NoServer) => {
                    return Err(PaneError::Incomplete("The pane was opened, and its program ended at once."));
                }
                Err(_) => break,
            }
        }
        Err(PaneError::Incomplete("The pane was opened, and cannot be read yet. Nothing was typed into it."))
    }

    pub fn board(&self) -> watch::Receiver<Board> {
        self.common.board.subscribe()
    }

    /// Says that somebody is looking, so that a change which prints nothing shows within [`Self::FRESH`].
    pub fn freshen(&self) {
        for server in self.servers() {
            if server.swept_at.lock().take_if(|at| at.elapsed() >= Self::FRESH / 2).is_some() {
                server.sweep_now.notify_one();
            }
        }
    }

    /// The board, after a short wait if Perch has only just started.
    pub async fn settled_board(&self) -> Board {
        self.freshen();
        let mut board = self.board();
        let _ = tokio::time::timeout(READY_DEADLINE, board.wait_for(|board| board.tmux != TmuxStatus::Starting)).await;
        board.borrow().clone()
    }

    /// Every card: those that wait first, then those that run, then the idle ones.
    pub async fn cards(&self) -> Vec<Card> {
        self.settled_board().await.sorted_cards()
    }

    pub async fn card(&self, pane: &PaneId) -> Result<Card, PaneError> {
        let board = self.settled_board().await;
        board.cards.get(pane).map(|card| Card::clone(card)).ok_or(PaneError::NoSuchPane)
    }

    pub fn reader_usage(&self) -> ReaderUsage {
        self.common.reader.state().borrow().usage(Timestamp::now())
    }

    pub fn reader_changes(&self) -> watch::Receiver<impl Send + Sync + use<>> {
        self.common.reader.state()
    }

    /// Each pane does one thing at a time, and finishes it even if the caller goes away.
    pub async fn act(&self, pane: &PaneId, action: Action) -> Result<Delivery, PaneError> {
        self.reachable_server_of(pane)?;
        let (reply, result) = oneshot::channel();
        let if_it_has_gone = match action {
            Action::Close => Ok(Delivery::Confirmed),
            _ => Err(PaneError::Incomplete("The pane closed meanwhile.")),
        };
        let request = Request { action, reply, made: Instant::now() };
        self.with_handle(pane, |handle| handle.requests.try_send(request).map_err(|_| PaneError::Busy))??;
        result.await.unwrap_or(if_it_has_gone)
    }

    pub fn feed(&self, pane: &PaneId) -> Result<PaneFeed, PaneError> {
        self.with_handle(pane, |handle| {
            // The pane is looked at more often while it has a feed.
            let feed =
                PaneFeed { screen: handle.look.clone(), notes: handle.notes.clone(), reports: handle.reports.clone() };
            handle.signals.nudge.notify_one();
            feed
        })
    }

    /// Gives what the pane's agent has recorded of itself, if its session is certain.
    pub fn report(&self, pane: &PaneId) -> Result<Option<Arc<Report>>, PaneError> {
        self.with_handle(pane, |handle| handle.reports.borrow().clone())
    }

    /// Whether the pane is known to have closed. Its card may also be missing because its host has yet to answer.
    pub fn has_closed(&self, pane: &PaneId) -> bool {
        let Ok(server) = self.server_of(pane) else { return true };
        let is_listed = matches!(server.status(), TmuxStatus::Watching | TmuxStatus::NotRunning { .. });
        is_listed && self.with_handle(pane, |_| ()).is_err()
    }

    /// Whom a message is for that is held now, for the card's `program`. Only a plain command, such as a build, is
    /// expected to give way to its shell first.
    pub fn recipient_at_rest(&self, pane: &PaneId, program: String) -> Result<Recipient, PaneError> {
        let facts = &self.last_look(pane)?.facts;
        let is_plain_command = facts.line_mode() && Program::identify(facts).kind == Kind::Other;
        let is_current =
            self.common.board.borrow().cards.get(pane).is_some_and(|card| card.program == program && !card.is_agent());
        Ok(if is_plain_command && is_current {
            Recipient::ProgramOrShell(program)
        } else {
            Recipient::Program(program)
        })
    }

    pub async fn scrollback(&self, pane: &PaneId) -> Result<ScreenView, PaneError> {
        let look = self.last_look(pane)?;
        if look.facts.scrolled == 0 {
            return Ok(ScreenView::default());
        }
        let server = self.reachable_server_of(pane)?;
        Ok(view_of(&server.tmux.scrollback(&look.info.tmux_pane, SCROLLBACK_LINES).await?, &look.facts, None))
    }

    /// The screen and the lines above it, as they are at one moment.
    pub async fn screen_with_scrollback(&self, pane: &PaneId) -> Result<ScreenView, PaneError> {
        let look = self.last_look(pane)?;
        let server = self.reachable_server_of(pane)?;
        Ok(view_of(
            &server.tmux.screen_with_scrollback(&look.info.tmux_pane, SCROLLBACK_LINES).await?,
            &look.facts,
            None,
        ))
    }

    /// Gives the id of the pane's first process, on the pane's host.
    pub fn process_id(&self, pane: &PaneId) -> Option<u32> {
        Some(self.last_look(pane).ok()?.info.first_process.as_ref()?.pid)
    }

    /// Whether the user keeps this pane from every model.
    pub fn is_excluded(&self, pane: &PaneId) -> bool {
        self.last_look(pane).map_or(true, |look| self.common.reader.excludes(&look))
    }

    /// Opens a window in which `editor`, a shell command, edits a file.
    pub async fn open_editor(&self, editor: &str, path: &str) -> Result<(), PaneError> {
        Ok(self.own.shared.tmux.windows().open_editor(editor, path).await?)
    }

    /// When a person last pressed a key in a tmux client that shows this pane.
    pub async fn last_human_input(&self, pane: &PaneId) -> Result<Option<Timestamp>, PaneError> {
        Ok(self.reachable_server_of(pane)?.tmux.last_human_input(&self.last_look(pane)?.info.tmux_pane).await?)
    }

    /// The pane as it was last read, as a case for `perch screen eval`.
    pub fn case(&self, pane: &PaneId) -> Result<Case, PaneError> {
        Ok(crate::replay::case_of(&*self.last_look(pane)?))
    }

    fn last_look(&self, pane: &PaneId) -> Result<Arc<Look>, PaneError> {
        self.with_handle(pane, |handle| handle.look.borrow().0.clone())
    }

    fn server_of(&self, pane: &PaneId) -> Result<Arc<Shared>, PaneError> {
        self.server(pane.as_str().split_once('.').map(|(host, _)| host)).map_err(|_| PaneError::NoSuchPane)
    }

    fn reachable_server_of(&self, pane: &PaneId) -> Result<Arc<Shared>, PaneError> {
        let server = self.server_of(pane)?;
        let lost = server.tmux.name().filter(|name| self.common.board.borrow().is_lost(Some(name)));
        lost.map_or(Ok(()), |name| Err(PaneError::HostLost(name.to_owned())))?;
        Ok(server)
    }

    fn with_handle<T>(&self, pane: &PaneId, with: impl FnOnce(&Handle) -> T) -> Result<T, PaneError> {
        let server = self.server_of(pane)?;
        server.panes.lock().values().find(|handle| handle.id == *pane).map(with).ok_or(PaneError::NoSuchPane)
    }
}
