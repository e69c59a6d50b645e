//! Sends a message to the agent that works in a pane or a chat.

use std::sync::Arc;

use perch_api::MessagesApi;
use perch_inbox::{PaneInput, Timing};
use perch_panes::{Message, PaneError, Panes, Recipient};
use perch_protocol::{Delivery, Device, Draft, PaneId, Problem, ProblemCode, Receipt, Workplace, limits};

#[derive(Clone)]
pub struct Messenger {
    pub panes: Arc<Panes>,
    pub input: PaneInput,
    /// Chats are built on this crate, so the parts that they use themselves have none.
    pub chat_messages: Option<Arc<dyn MessagesApi>>,
}

impl Messenger {
    /// An agent that is busy gets it when it is at rest.
    pub(crate) async fn send(
        &self,
        device: &Device,
        to: &Workplace,
        text: String,
        client_id: String,
    ) -> Result<Receipt, Problem> {
        limits::check_name("client_id", &client_id)?;
        limits::check_text(&text)?;
        match to {
            Workplace::Pane(pane) => self.send_to_pane(device, pane, text, client_id).await,
            Workplace::Session(session) => {
                let chats = self
                    .chat_messages
                    .as_ref()
                    .ok_or_else(|| ProblemCode::Internal.because("No chat can be reached from here."))?;
                chats.send(session, &client_id, Draft { text, images: Vec::new() }, false).await?;
                Ok(Receipt { delivery: Delivery::Confirmed })
            }
            Workplace::Folder { .. } => {
                Err(ProblemCode::Conflict.because("No agent works in this folder. Start one there first."))
            }
        }
    }

    async fn send_to_pane(
        &self,
        device: &Device,
        pane: &PaneId,
        text: String,
        client_id: String,
    ) -> Result<Receipt, Problem> {
        let card = self.panes.card(pane).await?;
        if !card.is_agent() {
            return Err(PaneError::NoAgent.into());
        }
        // For a host that is out of reach, trying now tells the user so while they still have their comments.
        let timing = if card.is_at_rest() || card.lost { Timing::Now } else { Timing::AtRest };
        let recipient = Recipient::Program(card.program.clone());
        let message = Message { text, submit: true, recipient, ..Message::default() };
        self.input.send_message(device, card, message, Some(client_id), timing).await
    }
}
