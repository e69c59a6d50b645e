//! Runs extensions. Each [`Engine`] is one Lua state on a thread of its own, so that none can hold up another.
//!
//! The `perch` namespace is written in Lua, in `builtin/api/`, on two things: the functions in `native`, and a
//! [`RequestHandler`] that answers requests about chats, panes and people. The shipped tools, in `builtin/extensions/`,
//! use only `perch`.

mod budget;
mod builtin;
mod engine;
mod manifest;
mod native;
pub mod request;
pub mod restricted;
mod rocks;
mod sources;
mod state;
mod value;

pub use engine::Engine;
pub use manifest::{KeyInfo, Manifest, ToolInfo};
pub use native::text::validate;
pub use request::{Request, RequestHandler};
pub use sources::{Sources, Wanted};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LuaError {
    #[error("{0}")]
    Script(String),
    #[error("An extension is stuck in one long operation, and has been given up. Its state is loaded anew.")]
    Stuck,
    #[error("The extensions were unloaded during this call.")]
    Gone,
}

impl From<LuaError> for perch_protocol::Problem {
    fn from(error: LuaError) -> Self {
        perch_protocol::ProblemCode::Unavailable.because(error)
    }
}

impl From<mlua::Error> for LuaError {
    fn from(error: mlua::Error) -> Self {
        let text = error.to_string();
        let text = text.split("\nstack traceback:").next().unwrap_or_default();
        Self::Script(text.trim_start_matches("runtime error: ").to_owned())
    }
}
