//! Tells a listener, such as the user's hooks and schedules, what happens in panes and which asks open.
//!
//! Nothing is queued for the listener. Only a few of its calls run at once, and each loop remembers what it has told.
//! When there is room again, it tells what differs by then. So a slow hook costs no memory, and ends up with the truth.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use perch_inbox::Asks;
use perch_panes::{Action, Board, Panes, Refinement, STEADY_REST};
use perch_protocol::{Ask, AskId, Card, PaneId, PaneState, ReadBy};
use perch_tasks::AbortOnDropHandle;
use tokio::time::sleep;

/// Busy cards change many times a second, and a listener needs few of those changes.
const BETWEEN_ROUNDS: Duration = Duration::from_millis(100);
/// This many calls for changes may run at once, and as many for asks.
const CALLS_AT_ONCE: usize = 32;

#[async_trait]
pub trait PaneListener: Send + Sync {
    fn wants_changes(&self) -> bool;

    /// A pane's state, ask or headline has changed. What is returned corrects its card.
    async fn pane_changed(&self, card: &Card) -> Option<Refinement>;

    fn wants_asks(&self) -> bool;

    /// There is a `card` if it is a pane that asks.
    async fn ask_opened(&self, ask: &Ask, card: Option<&Card>);

    /// A pane has come to rest after work, and has stayed at rest.
    async fn pane_finished(&self, card: &Card);
}

/// Each of its three loops runs until it is dropped.
#[derive(Clone)]
pub struct PaneEvents {
    pub panes: Arc<Panes>,
    pub asks: Asks,
    pub listener: Arc<dyn PaneListener>,
}

impl PaneEvents {
    pub async fn tell_of_changes(self) {
        let mut boards = self.panes.board();
        let mut told: BTreeMap<PaneId, Arc<Card>> = BTreeMap::new();
        let mut calls = Calls::new();
        loop {
            let board = boards.borrow_and_update().clone();
            let is_wanted = self.listener.wants_changes();
            told.retain(|pane, _| board.cards.contains_key(pane));
            for card in board.cards.values() {
                let is_news = is_wanted && told.get(&card.id).is_none_or(|old| differs_for_listener(old, card));
                if !is_news || calls.try_start(&card.id, self.clone().tell_of_change(card.clone())) {
                    told.insert(card.id.clone(), card.clone());
                }
            }
            calls.until_next_round(boards.changed()).await;
        }
    }

    async fn tell_of_change(self, card: Arc<Card>) {
        if let Some(refinement) = self.listener.pane_changed(&card).await {
            let refine = Action::Refine(Box::new((Card::clone(&card), refinement)));
            // If the pane has closed meanwhile, there is nothing to correct.
            let _ = self.panes.act(&card.id, refine).await;
        }
    }

    pub async fn tell_of_asks(self) {
        let mut changes = self.asks.changes();
        let mut told: HashSet<AskId> = HashSet::new();
        let mut calls = Calls::new();
        loop {
            let is_wanted = self.listener.wants_asks();
            let told_before = std::mem::take(&mut told);
            for open in self.asks.open() {
                let id = open.ask.id.clone();
                let is_news = is_wanted && !told_before.contains(&id);
                if !is_news || calls.try_start(&id, self.clone().tell_of_ask(open.ask)) {
                    told.insert(id);
                }
            }
            calls.until_next_round(changes.next()).await;
        }
    }

    async fn tell_of_ask(self, ask: Ask) {
        let card = ask.pane.as_ref().and_then(|pane| self.card_now(pane));
        self.listener.ask_opened(&ask, card.as_deref()).await;
    }

    pub async fn tell_of_finished_work(self) {
        let mut boards = self.panes.board();
        let mut before = Board::default();
        loop {
            let board = boards.borrow_and_update().clone();
            for card in board.cards.values() {
                if before.cards.get(&card.id).is_some_and(|old| has_finished(old, card)) {
                    tokio::spawn(self.clone().tell_if_still_at_rest(card.clone()));
                }
            }
            before = board;
            sleep(BETWEEN_ROUNDS).await;
            if boards.changed().await.is_err() {
                return;
            }
        }
    }

    async fn tell_if_still_at_rest(self, finished: Arc<Card>) {
        sleep(STEADY_REST).await;
        let Some(card) = self.card_now(&finished.id) else { return };
        if card.is_at_rest() && card.since == finished.since {
            self.listener.pane_finished(&card).await;
        }
    }

    fn card_now(&self, pane: &PaneId) -> Option<Arc<Card>> {
        self.panes.board().borrow().cards.get(pane).cloned()
    }
}

fn differs_for_listener(old: &Card, card: &Card) -> bool {
    let ask_of = |card: &Card| card.ask.as_ref().map(|ask| ask.id.clone());
    if old.state != card.state || ask_of(old) != ask_of(card) {
        return true;
    }
    // The listener's own correction is no news to it.
    card.read_by != ReadBy::Lua && (old.headline != card.headline || old.read_by != card.read_by)
}

fn has_finished(old: &Card, card: &Card) -> bool {
    // A short command may begin and end between two looks.
    let has_run_a_command =
        old.command != card.command && card.command.as_ref().is_some_and(|command| command.finished);
    card.is_at_rest() && (old.state == PaneState::Running || has_run_a_command)
}

/// The listener's calls that run now, at most one for each key. They end when this is dropped.
struct Calls<K> {
    running: Vec<(K, AbortOnDropHandle<()>)>,
    has_turned_one_away: bool,
}

impl<K: Clone + PartialEq> Calls<K> {
    fn new() -> Self {
        Self { running: Vec::new(), has_turned_one_away: false }
    }

    /// Returns whether there was room for the call.
    fn try_start(&mut self, key: &K, call: impl Future<Output = ()> + Send + 'static) -> bool {
        self.running.retain(|(_, task)| !task.is_finished());
        if self.running.len() >= CALLS_AT_ONCE || self.running.iter().any(|(other, _)| other == key) {
            self.has_turned_one_away = true;
            return false;
        }
        self.running.push((key.clone(), AbortOnDropHandle::new(tokio::spawn(call))));
        true
    }

    /// Waits for `change`, unless something is still to be told and so another round is due anyway.
    async fn until_next_round(&mut self, change: impl Future) {
        sleep(BETWEEN_ROUNDS).await;
        if !std::mem::take(&mut self.has_turned_one_away) {
            change.await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;

    #[tokio::test]
    async fn calls_that_hang_are_bounded_and_one_that_was_turned_away_needs_no_further_change() {
        let mut calls = Calls::new();
        assert!(calls.try_start(&0, pending()));
        assert!(!calls.try_start(&0, pending()));

        let started = (1..1000).filter(|key| calls.try_start(key, pending())).count();
        assert_eq!(started, CALLS_AT_ONCE - 1);
        calls.until_next_round(pending::<()>()).await;
    }

    #[test]
    fn a_correction_by_the_listener_is_no_news_to_it() {
        let old = Card { headline: "make".into(), ..Card::default() };
        let reworded = Card { headline: "Building".into(), ..old.clone() };
        assert!(differs_for_listener(&old, &reworded));
        assert!(!differs_for_listener(&old, &Card { read_by: ReadBy::Lua, ..reworded }));
    }

    #[test]
    fn work_has_not_finished_on_a_host_that_is_out_of_reach() {
        let running = Card { state: PaneState::Running, ..Card::default() };
        let idle = Card { state: PaneState::Idle, ..Card::default() };
        assert!(has_finished(&running, &idle));
        assert!(!has_finished(&idle, &idle));
        assert!(!has_finished(&running, &Card { lost: true, ..idle }));
    }
}
