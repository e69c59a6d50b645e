//! Tells extensions and schedules what happens in panes, and which asks open.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use perch_panes::{Action, Board, Refinement};
use perch_protocol::{Ask, AskId, Card, PaneId, PaneState, ReadBy};
use serde_json::json;
use tokio::time::{sleep, timeout};

use crate::Hub;
use crate::held::is_at_rest;

const BETWEEN_ROUNDS: Duration = Duration::from_millis(100);
/// Agents blink idle between two tools, and take a moment to start on a message.
const STEADY_REST: Duration = Duration::from_secs(2);

/// Runs for as long as the hub exists.
pub(crate) fn spawn(hub: &Hub) {
    let (mut boards, mut inbox, parts) = (hub.0.panes.board(), hub.0.inbox.subscribe(), Arc::downgrade(&hub.0));
    tokio::spawn(async move {
        let (mut before, mut known_asks) = (Board::default(), HashSet::<AskId>::new());
        while let Some(hub) = parts.upgrade().map(Hub) {
            let board = boards.borrow_and_update().clone();
            let mut asks = inbox.borrow_and_update().asks.clone();
            asks.extend(board.cards.values().filter_map(|card| card.ask.clone()));
            for card in board.cards.values() {
                hub.card_changed(before.cards.get(&card.id).map(Arc::as_ref), card);
            }
            for ask in asks.iter().filter(|ask| !known_asks.contains(&ask.id)) {
                hub.ask_opened(ask, &board);
            }
            (before, known_asks) = (board, asks.into_iter().map(|ask| ask.id).collect());
            drop(hub);
            sleep(BETWEEN_ROUNDS).await;
            tokio::select! {
                _ = boards.changed() => {}
                _ = inbox.changed() => {}
            }
        }
    });
}

impl Hub {
    fn card_changed(&self, old: Option<&Card>, card: &Arc<Card>) {
        let ask_of = |card: &Card| card.ask.as_ref().map(|ask| ask.id.clone());
        // A hook's own refinement is no news to it.
        let is_same = |old: &Card| {
            let is_refined = card.read_by == ReadBy::Lua;
            (old.state, ask_of(old)) == (card.state, ask_of(card))
                && (is_refined || (&old.headline, old.read_by) == (&card.headline, card.read_by))
        };
        if !old.is_some_and(is_same) && self.0.chats.has_global_hook("pane") {
            let (hub, card) = (self.clone(), card.clone());
            tokio::spawn(async move {
                let values = hub.0.chats.global_event("pane", json!(card)).await;
                if let Some(refinement) =
                    values.into_iter().rev().find_map(|value| serde_json::from_value::<Refinement>(value).ok())
                {
                    let _ = hub.0.panes.act(&card.id, Action::Refine(Box::new((Card::clone(&card), refinement)))).await;
                }
            });
        }
        let ran_a_command =
            |old: &Card| old.command != card.command && card.command.as_ref().is_some_and(|command| command.finished);
        if is_at_rest(card) && old.is_some_and(|old| old.state == PaneState::Running || ran_a_command(old)) {
            let (hub, card) = (self.clone(), card.clone());
            tokio::spawn(async move {
                sleep(STEADY_REST).await;
                let Ok(now) = hub.card(&card.id).await else { return };
                if is_at_rest(&now)
                    && now.since == card.since
                    && let Err(problem) = hub.fire_for_pane(&now).await
                {
                    tracing::warn!("cannot fire a schedule: {problem}");
                }
            });
        }
    }

    fn ask_opened(&self, ask: &Ask, board: &Board) {
        if self.0.chats.has_global_hook("ask") {
            let (chats, mut payload) = (self.0.chats.clone(), json!(ask));
            payload["card"] = json!(ask.pane.as_ref().and_then(|pane| board.cards.get(pane)));
            tokio::spawn(async move { chats.global_event("ask", payload).await });
        }
    }

    /// Until it has steadily rested or asked something, or has closed.
    pub(crate) async fn until_pane_rests(&self, pane: &PaneId) {
        let mut board = self.0.panes.board();
        let has_stopped = |card: &Card| !card.lost && (card.state == PaneState::Idle || card.needs_user());
        let rests = |board: &Board| board.cards.get(pane).is_none_or(|card| has_stopped(card));
        while board.wait_for(rests).await.is_ok()
            && timeout(STEADY_REST, board.wait_for(|board| !rests(board))).await.is_ok()
        {}
    }
}
