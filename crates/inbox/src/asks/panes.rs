//! The asks that are on the screens of panes. An answer is typed there.

use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::BoxStream;
use perch_panes::{Action, PaneError, Panes};
use perch_protocol::{Answer, Ask, Card, Device, Problem, Receipt};
use perch_tasks::ticks;

use super::{AskSource, OpenAsk};
use crate::PaneInput;
use crate::audit::describe_answer;

pub struct PaneAsks {
    pub panes: Arc<Panes>,
    pub input: PaneInput,
}

#[async_trait]
impl AskSource for PaneAsks {
    fn open(&self) -> Vec<OpenAsk> {
        self.panes.board().borrow().cards.values().filter_map(|card| ask_of(card)).collect()
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        ticks(self.panes.board())
    }

    async fn catch_up(&self) {
        self.panes.settled_board().await;
    }

    async fn answer(&self, device: &Device, ask: Ask, answer: Answer) -> Result<Receipt, Problem> {
        let pane = ask.pane.as_ref().ok_or(PaneError::Stale)?;
        let card = self.panes.card(pane).await.map_err(|_| PaneError::Stale)?;
        let what = describe_answer(&ask, &answer);
        self.input.act(device, card, what, Action::Answer { ask: ask.id, answer }).await
    }
}

fn ask_of(card: &Card) -> Option<OpenAsk> {
    Some(OpenAsk { ask: card.ask.clone()?, asker: card.title(), may_push: !card.muted && !card.lost })
}
