//! Requests about panes. All typing goes through the audit log.

use std::time::Duration;

use perch_panes::redact;
use perch_protocol::{
    Answer, AskId, AskKind, Card, Device, DeviceId, DeviceKind, NoteBody, Problem, ScreenView, Timestamp,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Reply, Scope, refusal};
use crate::{Hub, SendText};

const NOTES: u32 = 100;

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Request {
    Panes,
    FindPane {
        pane: String,
    },
    ReadPane {
        pane: String,
        #[serde(default)]
        scrollback: bool,
    },
    PaneHistory {
        pane: String,
    },
    SendToPane {
        pane: String,
        text: String,
    },
    WaitForPane {
        pane: String,
        timeout: Option<f64>,
    },
    /// An option's number from 1, or text.
    Answer {
        ask: AskId,
        answer: Value,
    },
}

impl Scope<'_> {
    pub(super) async fn about_panes(&self, request: Request) -> Reply {
        let hub = self
            .chats
            .hub()
            .ok_or_else(|| refusal("Panes can be reached only from the running server, in the web app."))?;
        let (name, now) = (self.caller.name.clone(), Timestamp::now());
        let device = Device { id: DeviceId::default(), name, kind: DeviceKind::Token, paired_at: now, seen_at: now };
        Ok(match request {
            Request::Panes => cards(&hub).await.iter().map(shown).collect(),
            Request::FindPane { pane } => shown(&find(&hub, &pane).await?),
            Request::ReadPane { pane, scrollback } => {
                let id = find(&hub, &pane).await?.id;
                let earlier = if scrollback { text_of(&hub.scrollback(&id).await?) + "\n" } else { String::new() };
                let screen = hub.0.panes.feed(&id)?.screen.borrow().view();
                json!(redact((earlier + &text_of(&screen)).trim(), None))
            }
            Request::PaneHistory { pane } => {
                let notes = hub.0.store.notes(&find(&hub, &pane).await?.id, NOTES).await?.into_iter();
                let text = |(NoteBody::Activity { text, .. }
                            | NoteBody::Summary { text, .. }
                            | NoteBody::Turn { text, .. }): NoteBody| text;
                notes.map(|note| json!({"at": note.at, "text": redact(&text(note.body), None)})).collect()
            }
            Request::SendToPane { pane, text } => {
                let pane = find(&hub, &pane).await?.id;
                let send = SendText {
                    pane,
                    text,
                    submit: true,
                    client_id: None,
                    add_to_draft: false,
                    despite_ask: None,
                    hold: false,
                };
                json!(hub.send_text(&device, send).await?.delivery)
            }
            Request::WaitForPane { pane, timeout } => {
                let (id, limit) = (
                    find(&hub, &pane).await?.id,
                    timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
                );
                let _ = tokio::time::timeout(limit.unwrap_or(Duration::MAX), hub.until_pane_rests(&id)).await;
                shown(&hub.card(&id).await?)
            }
            Request::Answer { ask, answer } => {
                if hub
                    .asks()
                    .await
                    .iter()
                    .any(|open| open.id == ask && (open.pane.is_none() || open.kind == AskKind::Secret))
                {
                    return Err(refusal("Lua can answer only a pane's ask, and no secret."));
                }
                let by_number = answer
                    .as_u64()
                    .and_then(|number| usize::try_from(number).ok()?.checked_sub(1))
                    .map(|index| Answer::Options(vec![index]));
                let answer = by_number.or_else(|| Some(Answer::Text(answer.as_str()?.to_owned())));
                json!(
                    hub.answer(
                        &device,
                        ask,
                        answer.ok_or_else(|| refusal("An answer is an option's number, or text."))?
                    )
                    .await?
                    .delivery
                )
            }
        })
    }
}

/// Without those whose screens go to no model.
async fn cards(hub: &Hub) -> Vec<Card> {
    hub.cards().await.into_iter().filter(|card| !hub.0.panes.is_excluded(&card.id)).collect()
}

/// By its id, its tmux id, its place or its label. A name that fits several is refused.
async fn find(hub: &Hub, name: &str) -> Result<Card, Problem> {
    let is_named = |card: &Card| {
        [card.id.as_str(), &card.tmux_pane, &card.place, &card.label].iter().any(|own| own.eq_ignore_ascii_case(name))
    };
    let mut named: Vec<Card> = cards(hub).await.into_iter().filter(is_named).collect();
    if named.len() > 1 {
        let ids: Vec<&str> = named.iter().map(|card| card.tmux_pane.as_str()).collect();
        return Err(refusal(&format!("Several panes are called {name:?}. Say which: {}.", ids.join(", "))));
    }
    named.pop().ok_or_else(|| refusal(&format!("There is no pane {name:?}.")))
}

/// With likely secrets taken out, since this goes on to a model.
fn shown(card: &Card) -> Value {
    let mut card = Card { headline: redact(&card.headline, None), ..card.clone() };
    if let Some(ask) = &mut card.ask {
        (ask.prompt, ask.subject) =
            (redact(&ask.prompt, None), ask.subject.as_deref().map(|subject| redact(subject, None)));
    }
    json!(card)
}

fn text_of(screen: &ScreenView) -> String {
    let line = |spans: &Vec<perch_protocol::Span>| {
        spans.iter().map(|span| span.text.as_str()).collect::<String>().trim_end().to_owned()
    };
    screen.rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
