//! Remembers the files as they were before each agent's last turn.
//!
//! A pane's turn is only seen once it has begun, when the agent may have written already. So its files are kept when it
//! comes to rest, and count as the start of the turn that follows.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use perch_git::{Repo, Snapshot};
use perch_host::{Host, Run, nonce};
use perch_panes::STEADY_REST;
use perch_protocol::{Card, Problem, SessionId, Timestamp, TurnFiles, Workplace, is_rebuilt_folder, limits};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::Repositories;

const BETWEEN_ROUNDS: Duration = Duration::from_millis(100);
const REMOVAL_DEADLINE: Duration = Duration::from_secs(30);
/// A snapshot's folder is removed after a week, so it is no longer offered a little before.
const KEPT: Duration = Duration::from_secs(6 * 86_400);

#[derive(Clone)]
pub struct Turns {
    repositories: Repositories,
    known: Arc<Mutex<HashMap<Workplace, Known>>>,
    /// When Perch starts, all its agents are found at rest at once.
    one_at_a_time: Arc<Semaphore>,
}

#[derive(Default)]
struct Known {
    turn: Option<Taken>,
    /// This is for the next turn of a pane.
    rest: Option<Taken>,
    /// This is when the pane was seen to come to rest, for as long as it rests.
    rests_since: Option<Instant>,
    /// The agent's own record says that this rest is the end of a turn, however short it is.
    has_ended_turn: bool,
    /// A chat's turn has begun, and what it has changed has not been noted yet.
    is_in_turn: bool,
    was_shared: bool,
}

/// Its folder is removed when this is dropped, unless it is needed.
struct Taken {
    host: Arc<dyn Host>,
    root: String,
    snapshot: Snapshot,
    at: Timestamp,
    /// A chat's log refers to it, so it stays for its week.
    is_needed: bool,
}

impl Drop for Taken {
    fn drop(&mut self) {
        if self.is_needed {
            return;
        }
        let host = self.host.clone();
        let removal = Run::new(["rm", "-rf", "--", &self.snapshot.folder], REMOVAL_DEADLINE);
        // What is not removed now, as when Perch ends, goes after a week.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { host.run(removal).await.ok() });
        }
    }
}

impl Turns {
    pub fn new(repositories: Repositories) -> Self {
        Self { repositories, known: Arc::default(), one_at_a_time: Arc::new(Semaphore::new(1)) }
    }

    pub(crate) fn start_of_last_turn(&self, of: &Workplace, repo: &Repo) -> Option<Snapshot> {
        let known = self.known.lock();
        let turn = known.get(of)?.turn.as_ref()?;
        (turn.root == repo.root() && Timestamp::now().since(turn.at) < KEPT).then(|| turn.snapshot.clone())
    }

    pub(crate) fn with_last_turn(&self, of: &Workplace, repo: Repo) -> Repo {
        let turn = self.start_of_last_turn(of, &repo);
        repo.with_turn(turn)
    }

    /// A chat's turn waits for this, so its snapshot is exact.
    pub async fn before_turn_of(&self, chat: &SessionId, cwd: &str) {
        if !Path::new(cwd).ancestors().any(|folder| folder.join(".git").exists()) {
            return;
        }
        let of = Workplace::Session(chat.clone());
        let turn = self.take(&of).await;
        let mut known = self.known.lock();
        known.retain(|_, one| one.rests_since.is_some() || one.turn.as_ref().is_none_or(is_recent));
        let root = turn.as_ref().map(|turn| turn.root.clone());
        known.insert(of, Known { turn, is_in_turn: true, ..Known::default() });
        note_sharing(&mut known, root.as_deref());
    }

    /// Gives what has changed during the turn that a chat has just ended, if anything may have.
    pub async fn after_turn_of(&self, chat: &SessionId) -> Result<Option<TurnFiles>, Problem> {
        let of = Workplace::Session(chat.clone());
        let Some((start, was_shared)) = self.end_turn(&of) else { return Ok(None) };
        let Some(start) = start else { return Ok(Some(TurnFiles::default())) };
        let mut files = self.repositories.site(&of).await?.repo.changed_since(&start).await?;
        if files.len() > limits::CHANGED_FILES {
            files.retain(|file| !file.path.split('/').rev().skip(1).any(is_rebuilt_folder));
        }
        if files.is_empty() || files.len() > limits::CHANGED_FILES {
            return Ok((!files.is_empty()).then(TurnFiles::default));
        }
        if let Some(turn) = self.known.lock().get_mut(&of).and_then(|known| known.turn.as_mut()) {
            turn.is_needed = true;
        }
        Ok(Some(TurnFiles { folder: start.folder, tree: start.tree, files, was_shared }))
    }

    /// Gives the turn's snapshot, and whether it has shared its worktree. Gives `None` if no turn has begun.
    fn end_turn(&self, of: &Workplace) -> Option<(Option<Snapshot>, bool)> {
        let mut all = self.known.lock();
        let root = all.get(of)?.turn.as_ref().map(|turn| turn.root.clone());
        note_sharing(&mut all, root.as_deref());
        let known = all.get_mut(of).filter(|known| known.is_in_turn)?;
        known.is_in_turn = false;
        Some((known.turn.as_ref().map(|turn| turn.snapshot.clone()), known.was_shared))
    }

    /// Follows the agents in panes until it is dropped.
    pub async fn follow_panes(self) {
        let mut boards = self.repositories.panes.board();
        loop {
            let board = boards.borrow_and_update().clone();
            let is_open = |of: &Workplace| !matches!(of, Workplace::Pane(pane) if !board.cards.contains_key(pane));
            self.known.lock().retain(|of, _| is_open(of));
            for card in board.cards.values().filter(|card| card.is_agent() && !card.lost && !card.dead) {
                self.note_state(card);
            }
            sleep(BETWEEN_ROUNDS).await;
            if boards.changed().await.is_err() {
                return;
            }
        }
    }

    fn note_state(&self, card: &Card) {
        let of = Workplace::Pane(card.id.clone());
        let mut all = self.known.lock();
        let known = all.entry(of.clone()).or_default();
        known.has_ended_turn |= card.is_at_rest() && card.outcome.is_some();
        match (known.rests_since, card.is_at_rest()) {
            (None, true) => {
                known.rests_since = Some(Instant::now());
                tokio::spawn(self.clone().keep_resting_files(of));
            }
            (Some(since), false) => {
                known.rests_since = None;
                let rest = known.rest.take();
                // Agents blink idle between two tools, which begins no new turn.
                if std::mem::take(&mut known.has_ended_turn) || since.elapsed() >= STEADY_REST || known.turn.is_none() {
                    known.turn = rest;
                }
            }
            _ => {}
        }
    }

    /// This is also called after the user has changed the files through Perch, which is no part of the next turn.
    pub(crate) async fn keep_resting_files(self, of: Workplace) {
        let rests_since = || self.known.lock().get(&of).and_then(|known| known.rests_since);
        let _turn = self.one_at_a_time.acquire().await;
        let Some(since) = rests_since() else { return };
        let rest = self.take(&of).await;
        if let Some(known) = self.known.lock().get_mut(&of).filter(|known| known.rests_since == Some(since)) {
            known.rest = rest;
        }
    }

    async fn take(&self, of: &Workplace) -> Option<Taken> {
        let taken = async {
            let Some(site) = self.repositories.site_if_any(of).await? else { return Ok(None) };
            let host = site.repo.host().clone();
            let folder = format!("{}/.cache/perch/turns/{}", host.machine().home, nonce());
            let root = site.repo.root().to_owned();
            let snapshot = site.repo.snapshot(&folder).await?;
            Ok::<_, Problem>(snapshot.map(|snapshot| Taken {
                host,
                root,
                snapshot,
                at: Timestamp::now(),
                is_needed: false,
            }))
        };
        taken.await.inspect_err(|problem| tracing::debug!("cannot keep the files before a turn: {problem}")).ok()?
    }
}

/// Marks the chats and panes that are at work in a worktree, if there are several.
fn note_sharing(all: &mut HashMap<Workplace, Known>, root: Option<&str>) {
    let is_at_work_there = |(of, known): &(&Workplace, &mut Known)| {
        let is_at_work = known.is_in_turn || matches!(of, Workplace::Pane(_)) && known.rests_since.is_none();
        is_at_work && known.turn.as_ref().is_some_and(|turn| Some(turn.root.as_str()) == root)
    };
    let there: Vec<_> = all.iter_mut().filter(is_at_work_there).collect();
    let is_shared = there.len() > 1;
    there.into_iter().for_each(|(_, known)| known.was_shared |= is_shared);
}

fn is_recent(taken: &Taken) -> bool {
    Timestamp::now().since(taken.at) < KEPT
}
