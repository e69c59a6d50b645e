//! Runs one Lua file without a server, for `perch lua`.

use std::sync::Arc;

use perch_agent::ChatContext;
use perch_api::{NewChat, SessionsApi};
use perch_config::{Config, read_text};
use perch_protocol::{ChatChange, EventBody, Problem, ProblemCode, SessionId};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Printed, Printer, STOP_DEADLINE};
use crate::Chats;
use crate::requests::Composer;

impl Chats {
    /// Runs a file after the extensions, in a chat of its own. That chat is archived if the script has used it, and else deleted.
    pub async fn run_script(
        &self,
        path: &str,
        arguments: &[String],
        interrupt: impl Future<Output = ()>,
        print: impl FnMut(Printed),
    ) -> Result<(), Problem> {
        let text = read_text(path.as_ref())?;
        let text = text.ok_or_else(|| ProblemCode::NotFound.because(format!("There is no file {path}.")))?;
        let script = json!({"path": path, "text": text, "arguments": arguments});
        let session = self.sessions.create(NewChat::default()).await?;
        let mut printer = Printer::new(print, 0);
        let result = tokio::select! {
            result = self.call_script(&session, path, script, &mut printer) => result,
            () = interrupt => Err(ProblemCode::Incomplete.because("Interrupted.")),
        };
        let _ = timeout(STOP_DEADLINE, self.shut_down()).await;

        // No entry is the printer's own, so it prints only the notes and the warnings.
        let events = self.events_after(&session, 0).await?;
        printer.take_stored(&events);
        let is_used = events.iter().any(|event| matches!(event.body, EventBody::User(_) | EventBody::Spent { .. }));
        if is_used {
            // It would otherwise be the chat that `perch -c` goes on with.
            self.sessions.change(&session, ChatChange { archived: Some(true), ..ChatChange::default() }).await?;
        } else {
            self.sessions.delete(&session).await?;
        }
        result
    }

    async fn call_script(
        &self,
        session: &SessionId,
        path: &str,
        script: Value,
        printer: &mut Printer<impl FnMut(Printed)>,
    ) -> Result<(), Problem> {
        let context = without_extension(&*self.services.contexts.of(session).await?, path);
        let sources = self.extensions.sources(&context).await;
        let engine = self.extensions.start(sources, &context).await?;
        for problem in engine.manifest.problems.iter().chain(&context.config.warnings()) {
            printer.print(Printed::Warning(problem));
        }
        let composer = Composer::new(Arc::new(self.commands.clone()), String::new());
        let caller = self.extensions.caller(&context).named("perch lua").at(composer);
        engine.call::<Value>("script", script, caller.into()).await?;
        Ok(())
    }
}

/// If the script is one of the extensions, it would clash with itself, so it is not loaded as one.
fn without_extension(context: &ChatContext, path: &str) -> Arc<ChatContext> {
    let real = |path: &str| std::fs::canonicalize(path).ok();
    let mut config = Config::clone(&context.config);
    let own = config.extension_sources().items.into_iter().find(|source| real(&source.path) == real(path));
    config.extensions.deny.extend(own.map(|source| source.module));
    Arc::new(ChatContext { config: Arc::new(config), ..context.clone() })
}
