//! The notes that each agent keeps from chat to chat.

use async_trait::async_trait;
use perch_api::MemoryApi;
use perch_protocol::{MemoryNote, Problem, ProblemCode, limits};
use perch_store::MemoryStore;

const NOTES_FOUND: u32 = 10;

#[derive(Clone)]
pub struct Memory {
    pub(crate) store: MemoryStore,
}

impl Memory {
    /// Gives the notes that fit `query` best.
    pub(crate) async fn search(&self, agent: &str, query: &str) -> Result<Vec<MemoryNote>, Problem> {
        let scored = self.store.recall(agent, query, NOTES_FOUND).await?;
        Ok(scored.into_iter().map(|(note, _)| note).collect())
    }
}

#[async_trait]
impl MemoryApi for Memory {
    async fn list(&self, agent: &str) -> Result<Vec<MemoryNote>, Problem> {
        Ok(self.store.list(agent).await?)
    }

    async fn save(&self, agent: &str, name: &str, text: &str) -> Result<(), Problem> {
        let name = name.trim();
        limits::check_name("agent", agent)?;
        limits::check_name("name", name)?;
        if text.trim().is_empty() || text.len() > limits::MEMORY_NOTE_BYTES {
            return Err(ProblemCode::BadRequest.because("A note has between 1 byte and 64 KiB of text."));
        }
        Ok(self.store.save(agent, name, text).await?)
    }

    async fn delete(&self, agent: &str, name: &str) -> Result<bool, Problem> {
        Ok(self.store.delete(agent, name).await?)
    }
}
