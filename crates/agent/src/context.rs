//! What a turn starts from: the config, the persona, the project's instructions and the agent's memory.

use std::path::Path;
use std::sync::Arc;

use perch_config::{Config, ConfigError, Model, Places, read_text};
use perch_protocol::{Event, EventBody, Persona, Reasoning};
use perch_store::ChatRecord;

use crate::prompt::BYTES_PER_TOKEN;
use crate::{Agent, Result};

/// A chat, and what its folder's config says for it. It is read for each turn, so that no change needs a restart.
#[derive(Clone, Debug)]
pub struct ChatContext {
    pub chat: ChatRecord,
    pub config: Arc<Config>,
    pub persona: Persona,
}

impl ChatContext {
    /// Finds the chat's persona. `config` must be the config of the chat's project.
    pub fn new(chat: ChatRecord, config: Arc<Config>) -> std::result::Result<Self, ConfigError> {
        let persona = chat.header.persona.clone().map_or_else(|| config.persona(&chat.header.agent), Ok)?;
        Ok(Self { chat, config, persona })
    }

    /// Returns the chat's model and its fallbacks.
    pub fn models(&self) -> std::result::Result<(Model, Vec<Model>), ConfigError> {
        self.config.chat_models(self.chat.summary.model.as_deref().or(self.persona.model.as_deref()))
    }

    pub fn reasoning(&self) -> Option<Reasoning> {
        self.chat.summary.reasoning.or(self.persona.reasoning).or(self.config.defaults.reasoning)
    }

    /// Builds the system prompt, and returns a warning for each file of instructions that cannot be read.
    pub fn system_prompt(&self, parent: Option<&Persona>) -> (String, Vec<String>) {
        let cwd = Path::new(&self.chat.header.cwd);
        let project = Path::new(&self.chat.header.project);
        let mut parts: Vec<String> =
            parent.into_iter().chain([&self.persona]).map(|persona| persona.prompt.clone()).collect();
        parts.push(format!("The working directory is {}.", cwd.display()));

        // A worktree lies beside its project.
        let cwd = if cwd.starts_with(project) { cwd } else { project };
        let mut folders: Vec<&Path> = cwd.ancestors().take_while(|folder| folder.starts_with(project)).collect();
        let mut warnings = Vec::new();
        folders.push(&self.config.places.config);
        folders.dedup();
        for folder in folders.into_iter().rev() {
            match instructions_in(folder, project, &self.config.places) {
                Ok(Some(text)) => {
                    parts.push(format!("Instructions from AGENTS.md in {}:\n\n{}", folder.display(), text.trim()))
                }
                Ok(None) => {}
                Err(warning) => warnings.push(warning),
            }
        }
        parts.retain(|part| !part.is_empty());
        (parts.join("\n\n"), warnings)
    }
}

fn instructions_in(folder: &Path, project: &Path, places: &Places) -> std::result::Result<Option<String>, String> {
    let found = ["AGENTS.md", "agents.md", "Agents.md", "AGENTS.MD"]
        .iter()
        .find_map(|name| folder.join(name).canonicalize().ok());
    let Some(path) = found else { return Ok(None) };
    // A cloned project could link it to a key, which would then go to the model.
    let is_markdown = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
    if folder != places.config && !(is_markdown && path.starts_with(project) && !path.starts_with(&places.data)) {
        return Err(format!(
            "AGENTS.md in {} is ignored: it links to something other than a Markdown file of the project.",
            folder.display()
        ));
    }
    read_text(&path).map_err(|error| error.to_string())
}

impl Agent {
    /// Finds the notes that `message` brings up and that the model has not seen in `events`.
    pub(crate) async fn recall(
        &self,
        context: &ChatContext,
        message: &str,
        events: &[Event],
    ) -> Result<Option<EventBody>> {
        let settings = &context.config.memory;
        let mut room = settings.budget_tokens as usize * BYTES_PER_TOKEN;
        let mut refs = Vec::new();
        let mut blocks = Vec::new();
        let mut top_score = 0.0_f64;
        for (note, score) in self.0.store.memory.recall(&context.persona.name, message, settings.notes.into()).await? {
            let block = format!("## {}\n{}", note.name, note.text.trim());
            // Only the best note is worth cutting short to fit.
            let block = if blocks.is_empty() { &block[..block.floor_char_boundary(room)] } else { &block };
            let was_shown =
                |event: &Event| matches!(&event.body, EventBody::Memory { full_text, .. } if full_text.contains(block));
            if block.is_empty() || block.len() > room || events.iter().any(was_shown) {
                continue;
            }
            room -= block.len();
            // With few notes every word is in most of them, and FTS5 then scales its weight down to a millionth.
            top_score = top_score.max(if score < 1e-3 { score * 1e6 } else { score });
            refs.push(note.name);
            blocks.push(block.to_owned());
        }
        let full_text =
            format!("<memory>\nNotes of yours that may bear on this:\n\n{}\n</memory>", blocks.join("\n\n"));
        Ok((!refs.is_empty()).then(|| EventBody::Memory { count: refs.len(), top_score, refs, full_text }))
    }
}
