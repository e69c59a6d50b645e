//! The live watcher: one task follows the tmux server, and one more follows each pane.

mod answer;
mod pane;
mod schedule;
mod sweep;
mod typist;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use perch_config::{Config, Places};
use perch_protocol::{Answer, AskId, Card, Delivery, Key, PaneId, ReaderUsage, ScreenView, Timestamp, TmuxStatus};
use perch_store::{Store, StoreError};
use tokio::sync::{Notify, oneshot, watch};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use self::pane::{Handle, Request};
use crate::reader::{Caller, Reader};
use crate::tmux::Look;
use crate::{Host, PaneError, Refinement, Screen, Tmux};

const SCROLLBACK_LINES: usize = 2000;
const READY_DEADLINE: Duration = Duration::from_secs(6);

/// Every card. Cards are shared, so comparing pointers finds the ones that changed.
#[derive(Clone, Debug, Default)]
pub struct Board {
    pub tmux: TmuxStatus,
    pub cards: BTreeMap<PaneId, Arc<Card>>,
}

/// Something to do to a pane.
pub enum Action {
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
    },
    Mute(bool),
    MarkSeen,
    Focus,
    /// Holds for as long as the card would otherwise read like this one.
    Refine(Box<(Card, Refinement)>),
}

#[derive(Clone, Default)]
pub struct Message {
    pub text: String,
    pub submit: bool,
    /// The sender has seen that a draft stands there, and wants the text added to it.
    pub add_to_draft: bool,
    /// The sender has seen this ask, and wants the text typed even so.
    pub despite_ask: Option<AskId>,
}

/// Wakes when a pane's screen or its stored notes change.
pub struct PaneFeed {
    pub screen: watch::Receiver<Snapshot>,
    pub notes: watch::Receiver<()>,
}

/// The last look at a pane.
#[derive(Clone, Default)]
pub struct Snapshot(Arc<Look>);

impl Snapshot {
    pub fn view(&self) -> ScreenView {
        Screen::parse(&self.0.capture).view(self.0.facts.visible_cursor().map(|cursor| (cursor.col, cursor.row)))
    }
}

/// Stops watching, and detaches from tmux, when dropped.
pub struct Panes {
    shared: Arc<Shared>,
    sweeper: AbortOnDropHandle<()>,
}

struct Shared {
    tmux: Tmux,
    store: Store,
    reader: Reader,
    board: watch::Sender<Board>,
    /// By tmux's `%N`.
    panes: Mutex<HashMap<String, Handle>>,
    sweep_now: Notify,
}

impl Panes {
    pub async fn start(
        tmux: Tmux,
        store: Store,
        llm: perch_llm::Client,
        places: &Places,
        config: &Config,
    ) -> Result<Self, StoreError> {
        let reader = Reader::new(Caller::new(llm, places), store.clone()).await?;
        reader.configure(config);
        let shared = Arc::new(Shared {
            tmux,
            store,
            reader,
            board: watch::Sender::default(),
            panes: Mutex::default(),
            sweep_now: Notify::new(),
        });
        let sweeper = tokio::spawn(sweep::run(shared.clone(), config.panes.poll));
        Ok(Self { shared, sweeper: AbortOnDropHandle::new(sweeper) })
    }

    /// For a process that ends without dropping this.
    pub async fn detach(&self) {
        self.sweeper.abort();
        self.shared.tmux.detach().await;
    }

    /// Applies the reader's settings.
    pub fn configure(&self, config: &Config) {
        self.shared.reader.configure(config);
        self.shared.wake_all();
    }

    pub fn host(&self) -> &dyn Host {
        self.shared.tmux.host()
    }

    pub fn board(&self) -> watch::Receiver<Board> {
        self.shared.board.subscribe()
    }

    /// The board, after a short wait if Perch has only just started.
    pub async fn settled_board(&self) -> Board {
        let mut board = self.board();
        let _ = tokio::time::timeout(READY_DEADLINE, board.wait_for(|board| board.tmux != TmuxStatus::Starting)).await;
        board.borrow().clone()
    }

    pub fn reader_usage(&self) -> ReaderUsage {
        self.shared.reader.state().borrow().usage(Timestamp::now())
    }

    pub fn reader_changes(&self) -> watch::Receiver<impl Send + Sync + use<>> {
        self.shared.reader.state()
    }

    /// Each pane does one thing at a time, and finishes it even if the caller goes away.
    pub async fn act(&self, pane: &PaneId, action: Action) -> Result<Delivery, PaneError> {
        let (reply, result) = oneshot::channel();
        let request = Request { action, reply, made: Instant::now() };
        self.with_handle(pane, |handle| handle.requests.try_send(request).map_err(|_| PaneError::Busy))??;
        result.await.map_err(|_| PaneError::Incomplete("The pane closed meanwhile."))?
    }

    pub fn feed(&self, pane: &PaneId) -> Result<PaneFeed, PaneError> {
        self.with_handle(pane, |handle| PaneFeed { screen: handle.look.clone(), notes: handle.notes.clone() })
    }

    pub async fn scrollback(&self, pane: &PaneId) -> Result<ScreenView, PaneError> {
        let look = self.last_look(pane)?;
        if look.facts.scrolled == 0 {
            return Ok(ScreenView::default());
        }
        Ok(Screen::parse(&self.shared.tmux.scrollback(&look.info.tmux_pane, SCROLLBACK_LINES).await?).view(None))
    }

    /// Whether the user keeps this pane from every model.
    pub fn is_excluded(&self, pane: &PaneId) -> bool {
        self.last_look(pane).map_or(true, |look| self.shared.reader.excludes(&look))
    }

    /// Opens a window in which `editor`, a shell command, edits a file.
    pub async fn open_editor(&self, editor: &str, path: &str) -> Result<(), PaneError> {
        Ok(self.shared.tmux.open_editor(editor, path).await?)
    }

    /// When a person last pressed a key in a tmux client that shows this pane.
    pub async fn last_human_input(&self, pane: &PaneId) -> Result<Option<Timestamp>, PaneError> {
        Ok(self.shared.tmux.last_human_input(&self.last_look(pane)?.info.tmux_pane).await?)
    }

    /// The pane as it was last read, as a case for `perch screen eval`.
    pub fn case(&self, pane: &PaneId) -> Result<crate::eval::Case, PaneError> {
        Ok(crate::eval::Case::from_look(&*self.last_look(pane)?, None))
    }

    fn last_look(&self, pane: &PaneId) -> Result<Arc<Look>, PaneError> {
        self.with_handle(pane, |handle| handle.look.borrow().0.clone())
    }

    fn with_handle<T>(&self, pane: &PaneId, with: impl FnOnce(&Handle) -> T) -> Result<T, PaneError> {
        self.shared.panes.lock().values().find(|handle| handle.id == *pane).map(with).ok_or(PaneError::NoSuchPane)
    }
}

impl Drop for Panes {
    fn drop(&mut self) {
        self.shared.panes.lock().clear();
    }
}

impl Shared {
    fn wake_all(&self) {
        self.panes.lock().values().for_each(|handle| handle.wake.notify_one());
    }
}
