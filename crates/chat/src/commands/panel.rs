//! What a chat's composer offers: its commands, its keys and its status line.

use std::sync::Arc;
use std::time::Duration;

use perch_agent::ChatContext;
use perch_lua::Engine;
use perch_protocol::{Controls, Problem, SessionId, excerpt};
use serde_json::Value;
use tokio::time::timeout;

use super::{built_in_commands, keys};
use crate::contexts::Contexts;
use crate::extensions::Extensions;

const SEGMENT_DEADLINE: Duration = Duration::from_secs(5);
const SEGMENT_CHARS: usize = 120;

#[derive(Clone)]
pub(crate) struct ControlPanel {
    pub contexts: Contexts,
    pub extensions: Extensions,
}

impl ControlPanel {
    /// Gives the controls of a chat or, without one, of a chat that would be created in `folder`.
    ///
    /// Whatever fails to load, what is built in is still there, so that the user can `/reload`.
    pub async fn controls(&self, session: Option<&SessionId>, folder: Option<&str>) -> Controls {
        let mut controls = Controls { commands: built_in_commands(), keys: keys::bindings(&[]), ..Controls::default() };
        if let Err(problem) = self.add_the_users_own(&mut controls, session, folder).await {
            controls.problems = vec![problem.message];
        }
        controls
    }

    async fn add_the_users_own(
        &self,
        controls: &mut Controls,
        session: Option<&SessionId>,
        folder: Option<&str>,
    ) -> Result<(), Problem> {
        let context = self.contexts.of_or_draft(session, folder).await?;
        controls.looks = Some(context.config.ui.looks());
        let engine = self.extensions.engine(&context).await?;
        let manifest = &engine.manifest;
        controls.commands.extend(manifest.commands.clone());
        controls.keys = keys::bindings(&manifest.keys);
        controls.problems =
            [context.config.warnings(), context.config.profiles().problems, manifest.problems.clone()].concat();
        if session.is_some() && manifest.has_hook("segment") {
            controls.segments = self.segments(&engine, &context).await;
        }
        Ok(())
    }

    async fn segments(&self, engine: &Engine, context: &Arc<ChatContext>) -> Vec<String> {
        let call = engine.call::<Vec<String>>("segments", Value::Null, self.extensions.caller(context).into());
        let Ok(Ok(texts)) = timeout(SEGMENT_DEADLINE, call).await else { return Vec::new() };
        texts.iter().map(|text| excerpt(text, SEGMENT_CHARS)).filter(|text| !text.is_empty()).collect()
    }
}
