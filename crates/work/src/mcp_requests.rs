//! Answers what other agents ask of Perch through `perch mcp`.

use std::collections::HashMap;

use futures::FutureExt;
use perch_config::Configs;
use perch_inbox::{Notices, Question, Questions};
use perch_mcp::ToolRequest;
use perch_protocol::{Card, CrewRequest, PaneId, Problem, ProblemCode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{AgentPanes, Crew};

const SENDER: &str = "An agent, through MCP";

/// The `program` of each agent, as one MCP client was last shown it.
///
/// The client's words for an agent must not run in the shell that the agent leaves behind. `perch mcp` keeps this, so
/// that it also holds through a restart of the server.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SeenAgents(HashMap<PaneId, String>);

impl SeenAgents {
    fn remember(&mut self, card: &Card) {
        if card.is_agent() {
            self.0.insert(card.id.clone(), card.program.clone());
        } else {
            self.0.remove(&card.id);
        }
    }
}

pub struct McpRequests {
    pub panes: AgentPanes,
    pub crew: Crew,
    pub questions: Questions,
    pub notices: Notices,
    pub configs: Configs,
}

impl McpRequests {
    /// Returns what the agent is told.
    pub async fn answer(&self, request: ToolRequest, seen: &mut SeenAgents) -> Result<String, Problem> {
        match request {
            ToolRequest::AskUser { question, options } => self.questions.ask(Question::new(question, options)).await,
            ToolRequest::Notify { text } => {
                self.notices.notify(&text).await?;
                Ok("The user has been told.".to_owned())
            }
            ToolRequest::ListPanes {} => {
                let cards = self.panes.list().await;
                *seen = SeenAgents::default();
                cards.iter().for_each(|card| seen.remember(card));
                Ok(Value::from_iter(cards.iter().map(in_brief)).to_string())
            }
            ToolRequest::ReadPane { pane, scrollback } => {
                let text = self.panes.read(&pane, scrollback).await?;
                seen.remember(&self.panes.find(&pane).await?);
                Ok(text)
            }
            ToolRequest::SendToPane { pane, text } => self.send(&pane, text, seen).await,
            ToolRequest::Crew(request) => self.direct(request).await,
        }
    }

    async fn direct(&self, request: CrewRequest) -> Result<String, Problem> {
        if !self.configs.current().mcp.allow_tasks {
            let remedy = "The user can set `allow_tasks = true` under [mcp] in Perch's config.";
            return Err(ProblemCode::Forbidden.because(format!("Directing other agents is switched off. {remedy}")));
        }
        if matches!(&request, CrewRequest::StartTask(task) if task.commands.is_some()) {
            return Err(
                ProblemCode::Forbidden.because("Only the user sets a project's commands. Leave out `commands`.")
            );
        }
        let consent = |prompt, subject| self.questions.approve(SENDER, prompt, subject).boxed();
        Ok(match self.crew.perform(SENDER, request, &consent).await? {
            Value::Null => "Done.".to_owned(),
            answer => answer.to_string(),
        })
    }

    async fn send(&self, name: &str, text: String, seen: &SeenAgents) -> Result<String, Problem> {
        if !self.configs.current().mcp.allow_send {
            let remedy = "The user can set `allow_send = true` under [mcp] in Perch's config.";
            return Err(ProblemCode::Forbidden.because(format!("Sending to panes is switched off. {remedy}")));
        }
        let pane = self.panes.find(name).await?.id;
        let program = seen.0.get(&pane).cloned();
        self.panes.send(SENDER, pane.as_str(), text, program).await?;
        Ok("Sent.".to_owned())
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
