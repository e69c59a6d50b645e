//! Requests about the composer from which the user has run a command or pressed a key.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use perch_protocol::{Problem, Reaction, SessionId, limits};
use serde_json::json;

use super::scope::refusal;
use super::{Reply, Scope};

#[async_trait]
pub(crate) trait CommandRunner: Send + Sync {
    /// Gives what the browser is to do. A view comes as `Say`, in Markdown.
    async fn run_for_lua(&self, session: &SessionId, text: &str) -> Result<Reaction, Problem>;
}

/// A tool has none, since the model could otherwise run `/mode bypass` through it.
pub(crate) struct Composer {
    commands: Arc<dyn CommandRunner>,
    draft: Mutex<String>,
    /// This is the last thing that Lua has asked of the browser.
    reaction: Mutex<Reaction>,
}

impl Composer {
    pub fn new(commands: Arc<dyn CommandRunner>, draft: String) -> Arc<Self> {
        Arc::new(Self { commands, draft: Mutex::new(draft), reaction: Mutex::new(Reaction::Nothing) })
    }

    pub fn reaction(&self) -> Reaction {
        self.reaction.lock().clone()
    }
}

fn composer<'a>(scope: &'a Scope<'_>) -> Result<&'a Composer, Problem> {
    scope.caller.composer.as_deref().ok_or_else(|| refusal("This works only in a command or a key."))
}

pub(super) fn draft(scope: &Scope<'_>, text: Option<String>) -> Reply {
    let composer = composer(scope)?;
    if let Some(text) = text {
        limits::check_text(&text)?;
        composer.draft.lock().clone_from(&text);
        *composer.reaction.lock() = Reaction::Draft(text);
    }
    Ok(json!(*composer.draft.lock()))
}

/// Gives what the command has to say, if anything.
pub(super) async fn run_command(scope: &Scope<'_>, text: &str) -> Reply {
    let composer = composer(scope)?;
    match composer.commands.run_for_lua(scope.session()?, text).await? {
        Reaction::Say(said) => return Ok(json!(said)),
        Reaction::Nothing => {}
        other => *composer.reaction.lock() = other,
    }
    Ok(json!(null))
}
