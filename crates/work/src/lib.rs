//! The work that goes on in panes: starting it, looking after it, showing its changes, and letting agents take part.
//!
//! All that is typed goes through `perch-inbox`, and so through the audit log.

mod agent_panes;
mod attachments;
mod changes;
mod control;
mod earlier;
mod events;
mod folders;
mod launch;
mod mcp_requests;
mod repositories;

pub use agent_panes::AgentPanes;
pub use attachments::{Attachment, PaneAttachments};
pub use changes::Reviews;
pub use control::PaneControl;
pub use earlier::Earlier;
pub use events::{PaneEvents, PaneListener};
pub use launch::Launcher;
pub use mcp_requests::{McpRequests, SeenAgents};
pub use repositories::Repositories;
