//! What the agent may do, and the sandbox that its commands run in.

mod address;
mod command;
mod exact;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod git_config;
mod hidden;
mod paths;
mod policy;
pub mod sandbox;
mod sensitive;

pub use address::is_private;
pub use exact::{open_exactly, replace_exactly};
pub use git_config::git_hooks_and_includes;
pub use hidden::Hidden;
pub use paths::{Fence, resolve};
pub use policy::{Action, Grant, Policy, Verdict};
