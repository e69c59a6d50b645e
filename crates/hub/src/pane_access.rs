//! What models and scripts may see of panes: none that the user has excluded, and no likely secret.

use perch_panes::{Action, redact};
use perch_protocol::{
    Card, Delivery, Device, DeviceId, DeviceKind, PaneId, Problem, ProblemCode, ScreenView, Timestamp, clip,
};

use crate::{Hub, SendText};

impl Hub {
    pub(crate) async fn open_cards(&self) -> Vec<Card> {
        self.cards().await.into_iter().filter(|card| !self.0.panes.is_excluded(&card.id)).map(redacted).collect()
    }

    /// By its id, its tmux id, its place or its label. A name that fits several is refused.
    pub(crate) async fn find_pane(&self, name: &str) -> Result<Card, Problem> {
        let is_named = |card: &Card| {
            let names = [card.id.as_str(), &card.address(), &card.place, &card.label, &card.title()].map(str::to_owned);
            names.iter().any(|own| own.eq_ignore_ascii_case(name))
        };
        let mut named: Vec<Card> = self.open_cards().await.into_iter().filter(is_named).collect();
        if named.len() > 1 {
            let ids = named.iter().map(Card::address).collect::<Vec<_>>().join(", ");
            return Err(
                ProblemCode::BadRequest.because(format!("Several panes are called {name:?}. Say which: {ids}."))
            );
        }
        named.pop().ok_or_else(|| ProblemCode::BadRequest.because(format!("There is no pane {:?}.", clip(name, 100))))
    }

    pub(crate) async fn reachable_card(&self, pane: &PaneId) -> Result<Card, Problem> {
        let card = self.card(pane).await?;
        if card.lost {
            return Err(ProblemCode::Unavailable.because(format!("{} is out of reach just now.", card.title())));
        }
        Ok(card)
    }

    pub(crate) async fn read_pane(&self, name: &str, scrollback: bool) -> Result<String, Problem> {
        let id = self.reachable_card(&self.find_pane(name).await?.id).await?.id;
        self.0.panes.act(&id, Action::Look).await?;
        let screen = if scrollback {
            self.0.panes.screen_with_scrollback(&id).await?
        } else {
            self.0.panes.feed(&id)?.screen.borrow().view()
        };
        Ok(redact(text_of(&screen).trim(), None))
    }

    /// `program` is the card's, as the sender saw it.
    pub(crate) async fn send_to_pane(
        &self,
        sender: &str,
        name: &str,
        text: String,
        program: Option<String>,
    ) -> Result<Delivery, Problem> {
        let pane = self.find_pane(name).await?.id;
        let send = SendText { pane, text, submit: true, program, ..SendText::default() };
        Ok(self.send_text(&stand_in(sender), send).await?.delivery)
    }
}

/// For the audit log, where no device is involved.
pub(crate) fn stand_in(name: &str) -> Device {
    let now = Timestamp::now();
    Device { id: DeviceId::default(), name: name.to_owned(), kind: DeviceKind::Token, paired_at: now, seen_at: now }
}

pub(crate) fn redacted(mut card: Card) -> Card {
    card.headline = redact(&card.headline, None);
    if let Some(ask) = &mut card.ask {
        (ask.prompt, ask.subject) =
            (redact(&ask.prompt, None), ask.subject.as_deref().map(|subject| redact(subject, None)));
    }
    card
}

fn text_of(screen: &ScreenView) -> String {
    let line = |spans: &Vec<perch_protocol::Span>| {
        spans.iter().map(|span| span.text.as_str()).collect::<String>().trim_end().to_owned()
    };
    screen.rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
