//! The work that goes on in panes: starting it, looking after it, showing its changes, and letting agents take part.
//!
//! All that is typed goes through `perch-inbox`, and so through the audit log.

mod agent_panes;
mod attachments;
mod changes;
mod completion;
mod control;
mod earlier;
mod events;
mod folders;
mod index;
mod launch;
mod mcp_requests;
mod repositories;
mod usage;

pub use agent_panes::AgentPanes;
pub use attachments::{Attachment, PaneAttachments};
pub use changes::Reviews;
pub use control::PaneControl;
pub use earlier::Earlier;
pub use events::{PaneEvents, PaneListener};
pub use index::Index;
pub use launch::Launcher;
pub use mcp_requests::{McpRequests, SeenAgents};
pub use repositories::Repositories;
pub use usage::Usage;
