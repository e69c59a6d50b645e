//! Runs extensions. Each [`Engine`] is one Lua state on a thread of its own, so that none can hold up another.
//!
//! The `perch` namespace is written in Lua, in `builtin/api/`, on two things: the functions in `native`, and a [`Host`]
//! that answers requests about chats, panes and people. The shipped tools, in `builtin/extensions/`, use only `perch`.

mod budget;
mod engine;
mod manifest;
mod native;
pub mod restricted;
mod rocks;
mod sources;
mod state;
mod value;

use futures::future::BoxFuture;
use serde_json::Value;

pub use engine::Engine;
pub use manifest::{KeyInfo, Manifest, ToolInfo};
pub use native::text::validate;
pub use sources::{Sources, Wanted};

/// Does for Lua what only the rest of Perch can. Each call into Lua has its own, which knows who called.
pub trait Host: Send + Sync {
    /// A request is an object with an `op`. An error is raised in Lua, in these words.
    fn answer(&self, request: Value) -> BoxFuture<'_, Result<Value, String>>;
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LuaError {
    #[error("{0}")]
    Script(String),
    #[error("An extension is stuck in one long operation, and has been given up. Its state is loaded anew.")]
    Stuck,
    #[error("The extensions were unloaded during this call.")]
    Gone,
}

impl From<mlua::Error> for LuaError {
    fn from(error: mlua::Error) -> Self {
        let text = error.to_string();
        let text = text.split("\nstack traceback:").next().unwrap_or_default();
        Self::Script(text.trim_start_matches("runtime error: ").to_owned())
    }
}
