//! Builds the parts of `perch-work`.

use std::sync::Arc;

use perch_api::MessagesApi;
use perch_work::{
    AgentPanes, Earlier, Index, Launcher, McpRequests, PaneAttachments, PaneControl, Repositories, Reviews, Usage,
};

use crate::Base;
use crate::inbox::InboxParts;

pub(crate) struct WorkParts {
    pub control: PaneControl,
    pub launcher: Launcher,
    pub index: Index,
    pub attachments: PaneAttachments,
    pub for_agents: AgentPanes,
    pub mcp_requests: McpRequests,
}

impl WorkParts {
    pub fn build(base: &Base, inbox: &InboxParts) -> Self {
        let Base { configs, store, panes, .. } = base;
        let InboxParts { input, notices, interrupted, .. } = inbox;
        let index = Index::new(panes.clone(), base.index.clone());
        let repositories = Repositories { panes: panes.clone(), chats: store.chats.clone(), notices: notices.clone() };
        let for_agents = AgentPanes {
            panes: panes.clone(),
            store: store.panes.clone(),
            input: input.clone(),
            asks: inbox.asks.clone(),
        };
        Self {
            control: PaneControl {
                panes: panes.clone(),
                input: input.clone(),
                repositories,
                interrupted: interrupted.clone(),
                configs: configs.clone(),
            },
            launcher: Launcher {
                panes: panes.clone(),
                input: input.clone(),
                audit: inbox.audit.clone(),
                folders: store.folders.clone(),
                chats: store.chats.clone(),
                configs: configs.clone(),
                earlier: Earlier::new(panes.clone(), index.clone(), interrupted.clone()),
            },
            attachments: PaneAttachments::new(panes.clone(), input.clone()),
            mcp_requests: McpRequests {
                panes: for_agents.clone(),
                questions: inbox.questions.clone(),
                notices: notices.clone(),
                configs: configs.clone(),
            },
            for_agents,
            index,
        }
    }

    pub fn usage(&self, base: &Base) -> Usage {
        Usage {
            panes: base.panes.clone(),
            index: self.index.clone(),
            own: base.store.spending.clone(),
            audit: self.launcher.audit.clone(),
            configs: base.configs.clone(),
        }
    }

    /// This is built last, since a review can go to a chat, and chats are built on the other parts.
    pub fn reviews(&self, chat_messages: Arc<dyn MessagesApi>) -> Reviews {
        Reviews { repositories: self.control.repositories.clone(), input: self.control.input.clone(), chat_messages }
    }
}
