//! Decides which tools a chat's model is offered.

use std::sync::Arc;

use perch_agent::ChatContext;
use perch_config::{Config, matches_any};
use perch_lua::{ToolInfo, Wanted};
use perch_protocol::{Persona, Problem, ToolSpec};

use crate::contexts::Contexts;

/// What the command line says about tools, for every chat of this process.
#[derive(Clone, Debug, Default)]
pub struct ToolOptions {
    pub extensions: Wanted,
    /// If there are patterns here, only the tools that fit one are offered.
    pub only: Option<Vec<String>>,
    pub disabled: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct ToolFilter {
    pub contexts: Contexts,
    pub options: Arc<ToolOptions>,
}

impl ToolFilter {
    /// Gives the tools that the config, the command line, the persona and a child's parent all allow.
    pub async fn offered(&self, context: &ChatContext, tools: &[ToolInfo]) -> Result<Vec<ToolSpec>, Problem> {
        let parent = match &context.chat.header.parent {
            Some(parent) => Some(self.contexts.of(parent).await?),
            None => None,
        };
        let denied = self.denied_patterns(&context.config);
        let is_offered = |tool: &&ToolInfo| {
            let name = &tool.spec.name;
            let is_within = |only: &Option<Vec<String>>| only.as_ref().is_none_or(|only| matches_any(only, name));
            !matches_any(&denied, name)
                && is_within(&context.config.extensions.allow_tools)
                && is_within(&self.options.only)
                && may_use(&context.persona, name)
                && parent.as_ref().is_none_or(|parent| tool.for_children && may_use(&parent.persona, name))
        };
        Ok(tools.iter().filter(is_offered).map(|tool| tool.spec.clone()).collect())
    }

    fn denied_patterns(&self, config: &Config) -> Vec<String> {
        // A rule without a pattern denies every use of its tool, so offering that tool would only waste calls.
        let whole_rules = config.permissions.deny.iter().filter(|rule| rule.pattern.is_none()).map(|rule| &rule.name);
        whole_rules.chain(&config.extensions.deny_tools).chain(&self.options.disabled).cloned().collect()
    }
}

/// A pattern that starts with `!` takes tools away again.
fn may_use(persona: &Persona, name: &str) -> bool {
    let Some(patterns) = &persona.tools else { return true };
    let taken_away: Vec<String> =
        patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')).map(str::to_owned).collect();
    matches_any(patterns, name) && !matches_any(&taken_away, name)
}
