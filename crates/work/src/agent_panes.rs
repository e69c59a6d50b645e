//! Panes as models and scripts have them: none that the user has excluded, and no likely secret.

use std::sync::Arc;
use std::time::Duration;

use perch_api::{AsksApi, PaneInputApi, SendText};
use perch_inbox::{Asks, PaneInput};
use perch_panes::{Action, Board, Panes, until_steady};
use perch_protocol::{
    Answer, AskId, AskKind, Card, Delivery, Device, DeviceId, DeviceKind, NoteBody, PaneId, Problem, ProblemCode,
    ScreenView, Span, Timestamp, clip,
};
use perch_screen::redact;
use perch_store::PaneStore;

use crate::control::reachable_card;

const HISTORY_ENTRIES: u32 = 100;

/// Wherever a pane is given as a `name`, that is any of its [names](Card::names).
#[derive(Clone)]
pub struct AgentPanes {
    pub panes: Arc<Panes>,
    pub store: PaneStore,
    pub input: PaneInput,
    pub asks: Asks,
}

impl AgentPanes {
    pub async fn list(&self) -> Vec<Card> {
        let cards = self.panes.cards().await.into_iter();
        cards.filter(|card| !self.panes.is_excluded(&card.id)).map(redacted).collect()
    }

    /// A name that fits several panes is refused.
    pub async fn find(&self, name: &str) -> Result<Card, Problem> {
        let mut cards = self.list().await;
        cards.retain(|card| card.names().iter().any(|own| own.eq_ignore_ascii_case(name)));
        if cards.len() > 1 {
            let addresses = cards.iter().map(Card::address).collect::<Vec<_>>().join(", ");
            let refusal = format!("Several panes are called {name:?}. Say which: {addresses}.");
            return Err(ProblemCode::BadRequest.because(refusal));
        }
        cards.pop().ok_or_else(|| ProblemCode::BadRequest.because(format!("There is no pane {:?}.", clip(name, 100))))
    }

    pub async fn read(&self, name: &str, with_scrollback: bool) -> Result<String, Problem> {
        let pane = self.find(name).await?.id;
        reachable_card(&self.panes, &pane).await?;
        self.panes.act(&pane, Action::Look).await?;
        let screen = if with_scrollback {
            self.panes.screen_with_scrollback(&pane).await?
        } else {
            self.panes.feed(&pane)?.screen.borrow().view()
        };
        Ok(redact(text_of(&screen).trim(), None))
    }

    /// Gives the latest entries of the pane's activity log, each with its time.
    pub async fn history(&self, name: &str) -> Result<Vec<(Timestamp, String)>, Problem> {
        let pane = self.find(name).await?.id;
        let mut history = Vec::new();
        for note in self.store.notes(&pane, HISTORY_ENTRIES).await? {
            let (NoteBody::Activity { text, .. } | NoteBody::Summary { text, .. } | NoteBody::Turn { text, .. }) =
                note.body;
            history.push((note.at, redact(&text, None)));
        }
        Ok(history)
    }

    /// `sender` is for the audit log, and `program` is the card's, as the sender saw it.
    pub async fn send(
        &self,
        sender: &str,
        name: &str,
        text: String,
        program: Option<String>,
    ) -> Result<Delivery, Problem> {
        let pane = self.find(name).await?.id;
        let send = SendText { pane, text, submit: true, program, ..SendText::default() };
        Ok(self.input.send_text(&stand_in(sender), send).await?.delivery)
    }

    /// Waits until the pane is at rest or needs the user, or until the time is up. Gives its card as it is then.
    pub async fn wait(&self, name: &str, patience: Duration) -> Result<Card, Problem> {
        let pane = self.find(name).await?.id;
        let stopped = until_steady(self.panes.board(), |board| has_stopped(board, &pane));
        let _ = tokio::time::timeout(patience, stopped).await;
        Ok(redacted(self.panes.card(&pane).await?))
    }

    /// An agent must not approve its own request, so only a pane's ask can be answered here.
    pub async fn answer(&self, sender: &str, id: AskId, answer: Answer) -> Result<Delivery, Problem> {
        let ask = self.asks.list().await.into_iter().find(|ask| ask.id == id);
        if ask.is_some_and(|ask| ask.pane.is_none() || ask.kind == AskKind::Secret) {
            return Err(ProblemCode::BadRequest.because("Lua can answer only a pane's ask, and no secret."));
        }
        Ok(self.asks.answer(&stand_in(sender), id, answer).await?.delivery)
    }
}

fn has_stopped(board: &Board, pane: &PaneId) -> bool {
    let Some(card) = board.cards.get(pane) else { return true };
    card.is_at_rest() || card.needs_user() && !card.lost
}

/// The audit log wants a device, also where none is involved.
pub(crate) fn stand_in(name: &str) -> Device {
    let now = Timestamp::now();
    Device { id: DeviceId::default(), name: name.to_owned(), kind: DeviceKind::Token, paired_at: now, seen_at: now }
}

fn redacted(mut card: Card) -> Card {
    card.task = redact(&card.task, None);
    card.headline = redact(&card.headline, None);
    card.details.last_message = card.details.last_message.map(|message| redact(&message, None));
    for task in &mut card.details.tasks {
        task.text = redact(&task.text, None);
    }
    if let Some(ask) = &mut card.ask {
        ask.prompt = redact(&ask.prompt, None);
        ask.subject = ask.subject.as_deref().map(|subject| redact(subject, None));
    }
    card
}

fn text_of(screen: &ScreenView) -> String {
    let line = |spans: &Vec<Span>| {
        let text: String = spans.iter().map(|span| span.text.as_str()).collect();
        text.trim_end().to_owned()
    };
    screen.rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
