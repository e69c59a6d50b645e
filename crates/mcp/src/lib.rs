//! The Model Context Protocol: servers whose tools Perch's agent uses, and Perch as a server for other agents.

mod connection;
mod error;
mod failure_log;
mod pool;
mod server;
mod sign_in;
mod tools;

pub use error::McpError;
pub use pool::{Pool, State, Wanted};
pub use server::{ToolBackend, ToolRequest, serve};
pub use sign_in::SignIns;
pub use tools::{Called, RemoteTool};

fn perch() -> rmcp::model::Implementation {
    rmcp::model::Implementation::new("perch", env!("CARGO_PKG_VERSION"))
}
