//! Each agent's notes.

use perch_protocol::{MemoryNote, Problem, ProblemCode, limits};

use super::Chats;
use crate::check_name;

impl Chats {
    pub async fn notes(&self, agent: &str) -> Result<Vec<MemoryNote>, Problem> {
        Ok(self.0.store.memory(agent).await?)
    }

    pub async fn save_note(&self, agent: &str, name: &str, text: &str) -> Result<(), Problem> {
        check_name("agent", agent)?;
        check_name("name", name.trim())?;
        if text.trim().is_empty() || text.len() > limits::MEMORY_NOTE_BYTES {
            return Err(ProblemCode::BadRequest.because("A note has between 1 byte and 64 KiB of text."));
        }
        Ok(self.0.store.save_note(agent, name.trim(), text).await?)
    }

    /// Returns whether there was one.
    pub async fn delete_note(&self, agent: &str, name: &str) -> Result<bool, Problem> {
        Ok(self.0.store.delete_note(agent, name).await?)
    }
}
