//! What other agents ask of Perch through `perch mcp`.

use perch_mcp::Errand;
use perch_protocol::{Card, Problem, ProblemCode};
use serde_json::{Value, json};

use crate::Hub;

impl Hub {
    /// Returns what the agent is told.
    pub async fn run_errand(&self, errand: Errand) -> Result<String, Problem> {
        Ok(match errand {
            Errand::AskUser { question, options } => self.ask(question, options).await?,
            Errand::Notify { text } => self.notify(&text).await.map(|()| "The user has been told.".to_owned())?,
            Errand::ListPanes {} => Value::from_iter(self.open_cards().await.iter().map(in_brief)).to_string(),
            Errand::ReadPane { pane, scrollback } => self.read_pane(&pane, scrollback).await?,
            Errand::SendToPane { .. } if !self.0.config.borrow().mcp.allow_send => {
                let remedy = "The user can set `allow_send = true` under [mcp] in Perch's config.";
                return Err(ProblemCode::Forbidden.because(format!("Sending to panes is switched off. {remedy}")));
            }
            Errand::SendToPane { pane, text } => {
                self.send_to_pane("An agent, through MCP", &pane, text).await.map(|_| "Sent.".to_owned())?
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
