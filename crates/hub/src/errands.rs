//! What other agents ask of Perch through `perch mcp`.

use std::collections::HashMap;

use perch_mcp::Errand;
use perch_protocol::{Card, PaneId, Problem, ProblemCode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Hub, Question};

/// The `program` of each agent, as one MCP client was last shown it. The client's words for an agent must not run in
/// the shell that it leaves behind. `perch mcp` keeps this, so it also holds through a restart of the server.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SeenAgents(HashMap<PaneId, String>);

impl SeenAgents {
    fn note(&mut self, card: &Card) {
        if card.is_agent() {
            self.0.insert(card.id.clone(), card.program.clone());
        } else {
            self.0.remove(&card.id);
        }
    }
}

impl Hub {
    /// Returns what the agent is told.
    pub async fn run_errand(&self, errand: Errand, seen: &mut SeenAgents) -> Result<String, Problem> {
        Ok(match errand {
            Errand::AskUser { question, options } => self.ask(Question::new(question, options)).await?,
            Errand::Notify { text } => self.notify(&text).await.map(|()| "The user has been told.".to_owned())?,
            Errand::ListPanes {} => {
                let cards = self.open_cards().await;
                *seen = SeenAgents::default();
                cards.iter().for_each(|card| seen.note(card));
                Value::from_iter(cards.iter().map(in_brief)).to_string()
            }
            Errand::ReadPane { pane, scrollback } => {
                let text = self.read_pane(&pane, scrollback).await?;
                seen.note(&self.find_pane(&pane).await?);
                text
            }
            Errand::SendToPane { .. } if !self.0.config.borrow().mcp.allow_send => {
                let remedy = "The user can set `allow_send = true` under [mcp] in Perch's config.";
                return Err(ProblemCode::Forbidden.because(format!("Sending to panes is switched off. {remedy}")));
            }
            Errand::SendToPane { pane, text } => {
                let program = seen.0.get(&self.find_pane(&pane).await?.id).cloned();
                self.send_to_pane("An agent, through MCP", &pane, text, program).await?;
                "Sent.".to_owned()
            }
        })
    }
}

fn in_brief(card: &Card) -> Value {
    json!({
        "id": card.address(),
        "label": card.label,
        "tool": card.tool,
        "folder": card.folder,
        "state": if card.lost { json!("unreachable") } else { json!(card.state) },
        "headline": card.headline,
        "asks": card.ask.as_ref().map(|ask| &ask.prompt),
    })
}
