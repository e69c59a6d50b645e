//! The Model Context Protocol: servers whose tools Perch's agent uses, and Perch as a server for other agents.

mod connection;
mod pool;
mod server;

pub use connection::{Called, McpError, RemoteTool};
pub use pool::{Pool, State, Wanted};
pub use server::{Desk, Errand, serve};

fn perch() -> rmcp::model::Implementation {
    rmcp::model::Implementation::new("perch", env!("CARGO_PKG_VERSION"))
}
