//! The asks that are on the screens of panes. An answer is typed there.

use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::BoxStream;
use perch_panes::{Action, Message, PaneError, Panes, Recipient};
use perch_protocol::{Answer, Ask, Card, Device, Problem, ProblemCode, Receipt, one_line};
use perch_tasks::{ticks, to_the_end};

use super::{AskSource, OpenAsk};
use crate::audit::describe_answer;
use crate::{PaneInput, Timing};

#[derive(Clone)]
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
        let Answer::Refusal { reason, .. } = answer.clone() else {
            return self.input.act(device, card, what, Action::Answer { ask: ask.id, answer }).await;
        };
        // Anything else would leave the words to a shell.
        if !card.is_agent() {
            return Err(ProblemCode::BadRequest.because("Only an agent takes a `reason`."));
        }
        let (asks, device) = (self.clone(), device.clone());
        to_the_end(async move {
            let action = Action::Answer { ask: ask.id.clone(), answer };
            let receipt = asks.input.act(&device, card.clone(), what, action).await?;
            asks.give_reason(&device, card, &ask, reason).await.map_err(|cause| {
                ProblemCode::Incomplete.because(format!("The refusal arrived, but its reason did not. {cause}"))
            })?;
            Ok::<_, Problem>(receipt)
        })
        .await
    }
}

impl PaneAsks {
    /// Some refusals open a field for the reason. After the others, it is the agent's next message.
    async fn give_reason(&self, device: &Device, card: Card, refused: &Ask, text: String) -> Result<Receipt, Problem> {
        let present = self.panes.card(&card.id).await?.ask;
        let is_its_field =
            |ask: &Ask| ask.takes_text && (&ask.prompt, &ask.subject) == (&refused.prompt, &refused.subject);
        if let Some(field) = present.filter(is_its_field) {
            let answer = Answer::Text(one_line(&text));
            let what = describe_answer(&field, &answer);
            return self.input.act(device, card, what, Action::Answer { ask: field.id, answer }).await;
        }
        let message =
            Message { text, submit: true, recipient: Recipient::Program(card.program.clone()), ..Message::default() };
        self.input.send_message(device, card, message, None, Timing::AtRest).await
    }
}

fn ask_of(card: &Card) -> Option<OpenAsk> {
    Some(OpenAsk { ask: card.ask.clone()?, asker: card.title(), may_push: !card.muted && !card.lost })
}
