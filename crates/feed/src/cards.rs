//! Sends the cards that have changed, and what goes on in the one pane that a browser has open.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use futures::{StreamExt, future, stream};
use perch_panes::{Board, PaneFeed};
use perch_protocol::{Card, Detail, PaneId, PaneState, ServerMessage};
use perch_store::PaneStore;
use perch_tasks::ticks;
use tokio::sync::watch;

use crate::Feed;

const HISTORY_ENTRIES: u32 = 300;

pub(crate) fn changes_since(mut sent: Board, mut boards: watch::Receiver<Board>) -> Feed {
    boards.mark_changed();
    let changes = ticks(boards.clone()).filter_map(move |()| {
        let board = boards.borrow().clone();
        let message = difference(&sent, &board);
        sent = board;
        future::ready(message.map(Ok))
    });
    changes.boxed()
}

fn difference(sent: &Board, board: &Board) -> Option<ServerMessage> {
    let is_new = |card: &&Arc<Card>| sent.cards.get(&card.id).is_none_or(|old| !Arc::ptr_eq(old, card));
    let changed: Vec<Card> = board.cards.values().filter(is_new).map(|card| Card::clone(card)).collect();
    let gone: Vec<PaneId> = sent.cards.keys().filter(|id| !board.cards.contains_key(id)).cloned().collect();
    if changed.is_empty() && gone.is_empty() && board.tmux == sent.tmux && board.hosts == sent.hosts {
        return None;
    }
    Some(ServerMessage::Panes { tmux: board.tmux.clone(), hosts: board.hosts.clone(), changed, gone })
}

/// Most cards are idle, and a page has just been given them when it opens its socket. This stands for all of those.
pub(crate) fn idle_mark(board: &Board) -> String {
    let idle: Vec<&Card> = board.cards.values().map(Arc::as_ref).filter(|card| card.state == PaneState::Idle).collect();
    let mut hasher = DefaultHasher::new();
    serde_json::to_string(&idle).unwrap_or_default().hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

pub(crate) fn screen_and_history(pane: PaneId, mut feed: PaneFeed, store: PaneStore) -> Feed {
    feed.screen.mark_changed();
    feed.notes.mark_changed();

    let screens = ticks(feed.screen.clone()).map({
        let pane = pane.clone();
        move |()| Ok(Detail::Screen { pane: pane.clone(), screen: feed.screen.borrow().view() }.into())
    });
    let history = ticks(feed.notes).then(move |()| {
        let store = store.clone();
        let pane = pane.clone();
        async move { Ok(Detail::History { notes: store.notes(&pane, HISTORY_ENTRIES).await?, pane }.into()) }
    });
    stream::select(screens, history).boxed()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn put(board: &mut Board, id: &str, headline: &str) {
        let card = Card { id: PaneId::new(id), headline: headline.to_owned(), ..Card::default() };
        board.cards.insert(card.id.clone(), Arc::new(card));
    }

    #[tokio::test]
    async fn a_client_that_falls_behind_is_sent_only_the_difference_to_the_present() {
        let mut board = Board::default();
        for id in ["same", "busy", "closed"] {
            put(&mut board, id, "");
        }
        let boards = watch::Sender::new(board.clone());
        let feed = changes_since(board, boards.subscribe());
        for step in 0..100 {
            boards.send_modify(|board| put(board, "busy", &format!("step {step}")));
        }
        boards.send_modify(|board| _ = board.cards.remove(&PaneId::new("closed")));
        drop(boards);

        let messages: Vec<_> = feed.collect().await;
        let [Ok(ServerMessage::Panes { changed, gone, .. })] = &messages[..] else { panic!("{messages:?}") };
        assert_eq!(changed.iter().map(|card| card.headline.as_str()).collect::<Vec<_>>(), ["step 99"]);
        assert_eq!(gone, &[PaneId::new("closed")]);
    }
}
