//! Requests about panes. All typing goes through the audit log.

use std::path::Path;
use std::time::Duration;

use perch_config::expand_home;
use perch_panes::redact;
use perch_permit::{Action, Verdict};
use perch_protocol::{Answer, AskId, AskKind, Card, NoteBody, Problem};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Reply, Scope, refusal};
use crate::Hub;
use crate::pane_access::{redacted, stand_in};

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
        program: Option<String>,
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
    fn hub_of_panes(&self) -> Result<Hub, Problem> {
        self.chats.hub().ok_or_else(|| refusal("Panes can be reached only from the running server, in the web app."))
    }

    pub(super) async fn permit_pane(&self, name: &str) -> Result<(), Problem> {
        let card = self.hub_of_panes()?.find_pane(name).await?;
        if !self.is_private(&card) {
            return Ok(());
        }
        let prompt =
            format!("Read the pane {}, in {}? Its screen would go to the model's provider.", card.title(), card.cwd);
        self.permit(Action::ReadPane(card.id.as_str()), prompt, None).await
    }

    /// An agent's screen has been to a model already. A chat in the home folder has no project of its own.
    fn is_private(&self, card: &Card) -> bool {
        let (header, home) = (self.header(), expand_home("~"));
        let holds_it = |project: &&String| !home.starts_with(project) && Path::new(&card.cwd).starts_with(project);
        let is_in_the_project = card.host.is_none() && [&header.project, &header.cwd].iter().any(holds_it);
        !card.is_agent() && !is_in_the_project
    }

    pub(super) async fn about_panes(&self, request: Request) -> Reply {
        let hub = self.hub_of_panes()?;
        Ok(match request {
            Request::Panes => {
                let policy = self.chats.policy(&self.setting).await?;
                let listed = |card: Card| {
                    let mut fields = json!(card);
                    let asks = policy.judge(Action::ReadPane(card.id.as_str())) != Verdict::Allow;
                    fields["private"] = json!(self.is_private(&card) && asks);
                    fields
                };
                hub.open_cards().await.into_iter().map(listed).collect()
            }
            Request::FindPane { pane } => json!(hub.find_pane(&pane).await?),
            Request::ReadPane { pane, scrollback } => json!(hub.read_pane(&pane, scrollback).await?),
            Request::PaneHistory { pane } => {
                let notes = hub.0.store.notes(&hub.find_pane(&pane).await?.id, NOTES).await?.into_iter();
                let text = |(NoteBody::Activity { text, .. }
                            | NoteBody::Summary { text, .. }
                            | NoteBody::Turn { text, .. }): NoteBody| text;
                notes.map(|note| json!({"at": note.at, "text": redact(&text(note.body), None)})).collect()
            }
            Request::SendToPane { pane, text, program } => {
                json!(hub.send_to_pane(&self.caller.name, &pane, text, program).await?)
            }
            Request::WaitForPane { pane, timeout } => {
                let (id, limit) = (
                    hub.find_pane(&pane).await?.id,
                    timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
                );
                let _ = tokio::time::timeout(limit.unwrap_or(Duration::MAX), hub.until_pane_rests(&id)).await;
                json!(redacted(hub.card(&id).await?))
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
                        &stand_in(&self.caller.name),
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
