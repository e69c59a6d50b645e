//! Remembers which sessions agents have open in panes, and offers them again once their tmux server has ended.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::stream::BoxStream;
use perch_panes::{Board, Panes};
use perch_protocol::{Card, EarlierSession, InterruptedAgent, PaneId, RecordStatus, TmuxStatus};
use perch_screen::redact;
use perch_store::{RunningStore, StoreError};
use perch_tasks::ticks;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep, timeout};

const BETWEEN_ROUNDS: Duration = Duration::from_millis(500);
/// When a machine shuts down, an agent may end a moment before tmux does.
const ENDED_FOR_SURE: Duration = Duration::from_secs(5);

/// This is stored as JSON, so the names of its fields must stay.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Running {
    agent: InterruptedAgent,
    program: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    /// It runs, or its host cannot say.
    MayRun,
    /// It was ended while tmux went on, and so on purpose.
    Ended,
    Interrupted,
}

#[derive(Clone)]
pub struct Interrupted {
    store: RunningStore,
    panes: Arc<Panes>,
    running: Arc<Mutex<BTreeMap<PaneId, Running>>>,
    offered: watch::Sender<Vec<InterruptedAgent>>,
}

impl Interrupted {
    pub async fn load(store: RunningStore, panes: Arc<Panes>) -> Result<Self, StoreError> {
        let running = Arc::new(Mutex::new(store.list().await?.into_iter().collect()));
        Ok(Self { store, panes, running, offered: watch::Sender::default() })
    }

    pub fn list(&self) -> Vec<InterruptedAgent> {
        self.offered.borrow().clone()
    }

    pub fn changes(&self) -> BoxStream<'static, ()> {
        ticks(self.offered.subscribe())
    }

    /// Stops offering a session.
    pub async fn forget(&self, id: &str) -> Result<(), StoreError> {
        self.remove(&mut *self.running.lock().await, |_, running| running.agent.id == id).await?;
        self.offered.send_modify(|offered| offered.retain(|agent| agent.id != id));
        Ok(())
    }

    /// The user has closed this pane, which may have been the server's last.
    pub async fn forget_pane(&self, pane: &PaneId) -> Result<(), StoreError> {
        let session = self.running.lock().await.get(pane).map(|running| running.agent.id.clone());
        match session {
            Some(id) => self.forget(&id).await,
            None => Ok(()),
        }
    }

    pub async fn follow(self) {
        let mut boards = self.panes.board();
        let mut ended_since = BTreeMap::new();
        loop {
            let board = boards.borrow_and_update().clone();
            let ended = self.take_stock(&board, &ended_since).await.unwrap_or_else(|error| {
                tracing::warn!("cannot note which agents run: {error}");
                BTreeSet::new()
            });
            ended_since.retain(|pane, _| ended.contains(pane));
            for pane in ended {
                ended_since.entry(pane).or_insert_with(Instant::now);
            }
            sleep(BETWEEN_ROUNDS).await;
            if ended_since.is_empty() {
                let _ = boards.changed().await;
            } else {
                let _ = timeout(ENDED_FOR_SURE, boards.changed()).await;
            }
        }
    }

    /// Gives the panes whose agents seem to have been ended on purpose.
    async fn take_stock(
        &self,
        board: &Board,
        ended_since: &BTreeMap<PaneId, Instant>,
    ) -> Result<BTreeSet<PaneId>, StoreError> {
        let mut all = self.running.lock().await;
        for card in board.cards.values().filter(|card| card.record == Some(RecordStatus::Read)) {
            let Some(present) = self.running_in(card).filter(|present| all.get(&card.id) != Some(present)) else {
                continue;
            };
            // The session may have been brought back in this pane.
            self.remove(&mut all, |pane, other| *pane != card.id && other.agent.id == present.agent.id).await?;
            self.store.set(&card.id, &present).await?;
            all.insert(card.id.clone(), present);
        }
        let has_ended = |pane: &PaneId, running: &Running| fate(pane, running, board) == Fate::Ended;
        let is_sure = |pane: &PaneId| ended_since.get(pane).is_some_and(|since| since.elapsed() >= ENDED_FOR_SURE);
        self.remove(&mut all, |pane, running| has_ended(pane, running) && is_sure(pane)).await?;

        let interrupted = all.iter().filter(|(pane, running)| fate(pane, running, board) == Fate::Interrupted);
        let offered: Vec<InterruptedAgent> = interrupted.map(|(_, running)| running.agent.clone()).collect();
        self.offered.send_if_modified(|known| std::mem::replace(known, offered) != *known);
        Ok(all.iter().filter(|(pane, running)| has_ended(pane, running)).map(|(pane, _)| pane.clone()).collect())
    }

    fn running_in(&self, card: &Card) -> Option<Running> {
        let report = self.panes.report(&card.id).ok()??;
        let agent = InterruptedAgent {
            id: EarlierSession::id_of(card.host.as_deref(), report.conversation.key()?),
            host: card.host.clone(),
            tool_name: card.tool_name.clone(),
            tool_mark: card.tool_mark.clone(),
            task: redact(report.task.as_deref().unwrap_or(&card.tool_name), None),
            folder: card.folder.clone(),
        };
        Some(Running { agent, program: card.program.clone() })
    }

    async fn remove(
        &self,
        all: &mut BTreeMap<PaneId, Running>,
        is_meant: impl Fn(&PaneId, &Running) -> bool,
    ) -> Result<(), StoreError> {
        let panes: Vec<PaneId> =
            all.iter().filter(|(pane, running)| is_meant(pane, running)).map(|(pane, _)| pane.clone()).collect();
        for pane in panes {
            self.store.remove(&pane).await?;
            all.remove(&pane);
        }
        Ok(())
    }
}

fn fate(pane: &PaneId, running: &Running, board: &Board) -> Fate {
    match (board.status_of(running.agent.host.as_deref()), board.cards.get(pane)) {
        // Its host has been taken out of the config.
        (None, _) => Fate::Ended,
        (Some(TmuxStatus::Starting | TmuxStatus::Failed { .. }), _) => Fate::MayRun,
        (_, Some(card)) if card.program == running.program && !card.dead => Fate::MayRun,
        _ if board.cards.keys().any(|other| server_of(other) == server_of(pane)) => Fate::Ended,
        _ => Fate::Interrupted,
    }
}

/// A pane's id is that of one run of its server, followed by its own number.
fn server_of(pane: &PaneId) -> Option<&str> {
    pane.as_str().rsplit_once('-').map(|(server, _)| server)
}
