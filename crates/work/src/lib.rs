//! The work that goes on in panes: starting it, looking after it, showing its changes, and letting agents take part.
//!
//! All that is typed goes through `perch-inbox`, and so through the audit log.

mod agent_panes;
mod attachments;
mod changes;
mod completion;
mod control;
mod crew;
mod earlier;
mod events;
mod files;
mod finish;
mod folders;
mod index;
mod jobs;
mod launch;
mod mcp_requests;
mod messenger;
mod projects;
mod recipes;
mod repositories;
mod rewinds;
mod set_up;
mod suggestions;
mod turns;
mod undos;
mod usage;

pub use agent_panes::AgentPanes;
pub use attachments::{Attachment, PaneAttachments};
pub use changes::Reviews;
pub use control::PaneControl;
pub use crew::Crew;
pub use earlier::Earlier;
pub use events::{PaneEvents, PaneListener};
pub use files::{Download, Files};
pub use finish::Finisher;
pub use index::Index;
pub use jobs::Jobs;
pub use launch::Launcher;
pub use mcp_requests::{McpRequests, SeenAgents};
pub use messenger::Messenger;
pub use projects::Projects;
pub use recipes::Recipes;
pub use repositories::Repositories;
pub use rewinds::Rewinds;
pub use set_up::SetUp;
pub use turns::Turns;
pub use undos::Undos;
pub use usage::Usage;
