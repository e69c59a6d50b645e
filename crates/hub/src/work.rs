//! Builds the parts of `perch-work`.

use std::sync::Arc;

use perch_api::MessagesApi;
use perch_preview::Previews;
use perch_work::{
    AgentPanes, Crew, Earlier, Files, Finisher, Index, Jobs, Launcher, McpRequests, Messenger, PaneAttachments,
    PaneControl, Projects, Recipes, Repositories, Reviews, SetUp, Turns, Undos, Usage,
};

use crate::Base;
use crate::inbox::InboxParts;

pub(crate) struct WorkParts {
    pub control: PaneControl,
    pub launcher: Launcher,
    pub index: Index,
    pub attachments: PaneAttachments,
    pub crew: Crew,
    pub mcp_requests: McpRequests,
    pub projects: Projects,
    pub turns: Turns,
    pub files: Files,
    pub previews: Previews,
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
        let recipes = Recipes { facts: store.facts.clone(), configs: configs.clone() };
        let jobs = Jobs { panes: panes.clone(), configs: configs.clone() };
        let set_up = SetUp::new(recipes.clone(), jobs.clone(), store.facts.clone());
        let turns = Turns::new(repositories.clone());
        let projects = Projects {
            repositories: repositories.clone(),
            recipes,
            undos: Undos::new(store.facts.clone()),
            jobs,
            facts: store.facts.clone(),
            audit: inbox.audit.clone(),
            starting: Arc::default(),
        };
        let control = PaneControl {
            panes: panes.clone(),
            input: input.clone(),
            repositories: repositories.clone(),
            interrupted: interrupted.clone(),
            configs: configs.clone(),
        };
        let launcher = Launcher {
            panes: panes.clone(),
            input: input.clone(),
            audit: inbox.audit.clone(),
            folders: store.folders.clone(),
            chats: store.chats.clone(),
            configs: configs.clone(),
            earlier: Earlier::new(panes.clone(), index.clone(), interrupted.clone()),
            set_up: set_up.clone(),
        };
        let messenger = Messenger { panes: panes.clone(), input: input.clone(), chat_messages: None };
        let crew = Crew {
            panes: for_agents.clone(),
            held: inbox.held.clone(),
            launcher: launcher.clone(),
            control: control.clone(),
            projects: projects.clone(),
            finisher: Finisher::new(projects.clone(), control.clone(), set_up, turns.clone(), messenger),
        };
        Self {
            files: Files { repositories, turns: turns.clone(), configs: configs.clone() },
            previews: Previews::new(
                &configs.current().server,
                panes.clone(),
                base.devices.clone(),
                inbox.audit.clone(),
            ),
            attachments: PaneAttachments::new(panes.clone(), input.clone()),
            mcp_requests: McpRequests {
                panes: for_agents,
                crew: crew.clone(),
                questions: inbox.questions.clone(),
                notices: notices.clone(),
                configs: configs.clone(),
            },
            projects,
            turns,
            control,
            launcher,
            crew,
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

    pub fn rewinds(&self) -> perch_work::Rewinds {
        perch_work::Rewinds { repositories: self.projects.repositories.clone(), undos: self.projects.undos.clone() }
    }

    /// These are built last, since they send messages to chats, and chats are built on the other parts.
    pub fn reviews_and_finisher(&self, chat_messages: Arc<dyn MessagesApi>) -> (Reviews, Finisher) {
        let PaneControl { panes, input, repositories, .. } = self.control.clone();
        let messenger = Messenger { panes, input, chat_messages: Some(chat_messages) };
        let configs = self.projects.jobs.configs.clone();
        let reviews = Reviews { repositories, turns: self.turns.clone(), messenger: messenger.clone(), configs };
        (reviews, self.crew.finisher.clone().with_messenger(messenger))
    }
}
