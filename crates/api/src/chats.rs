//! The topics that `perch-chat` answers for.

use async_trait::async_trait;
use perch_protocol::{
    AskId, ChatChange, ChatOptions, ChatStatus, ChatSummary, Completions, Controls, Draft, EntryId, ExportFormat,
    ExportPreview, FileToPutBack, Fork, Hit, MemoryNote, Reaction, Removal, Rows, Schedule, ScheduleSpec, SessionId,
    Work,
};

use crate::Result;

/// The body of `sessions/create`.
#[derive(Clone, Debug, Default)]
pub struct NewChat {
    pub agent: Option<String>,
    pub cwd: Option<String>,
    pub model: Option<String>,
    /// With this, the chat works in a new worktree, on a new branch of this name. Its project stays that of `cwd`.
    pub branch: Option<String>,
}

#[async_trait]
pub trait SessionsApi: Send + Sync {
    /// Lists the latest first, and leaves children out.
    async fn list(&self) -> Result<Vec<ChatSummary>>;

    /// Gives the folders and the agents that a new chat can choose from.
    async fn options(&self, folder: Option<&str>) -> Result<ChatOptions>;

    async fn create(&self, new: NewChat) -> Result<SessionId>;

    /// With a broken config, this says what the chat itself knows.
    async fn status(&self, session: &SessionId) -> Result<ChatStatus>;

    async fn change(&self, session: &SessionId, change: ChatChange) -> Result<()>;

    async fn delete(&self, session: &SessionId) -> Result<()>;

    async fn mark_read(&self, session: &SessionId) -> Result<()>;

    /// Makes a new chat with all that came before the message `seq`, which comes back as a draft.
    /// It first puts back the given files, of those that [`Self::files_to_put_back`] has listed.
    async fn fork(&self, session: &SessionId, seq: u64, put_back: Vec<FileToPutBack>) -> Result<Fork>;

    /// Lists the files that the chat has changed since the message `seq`.
    async fn files_to_put_back(&self, session: &SessionId, seq: u64) -> Result<Vec<FileToPutBack>>;

    async fn search(&self, query: &str) -> Result<Vec<Hit>>;
}

#[async_trait]
pub trait MessagesApi: Send + Sync {
    /// Returns once the message is stored. The same `client_id` again gives the same entry.
    async fn send(&self, session: &SessionId, client_id: &str, draft: Draft, steer: bool) -> Result<EntryId>;

    /// Does the same for what the user has said on a call.
    async fn send_spoken(&self, session: &SessionId, client_id: &str, text: String) -> Result<EntryId>;

    async fn stop(&self, session: &SessionId) -> Result<()>;

    async fn work(&self, session: &SessionId) -> Result<Work>;

    async fn remove(&self, session: &SessionId, entry: &EntryId) -> Result<Removal>;

    /// With `text`, this changes a message that waits. Either way, it returns the message's whole text.
    async fn edit(&self, session: &SessionId, entry: &EntryId, text: Option<String>) -> Result<String>;

    /// Moves an entry that waits before another, or else to the end.
    async fn move_entry(&self, session: &SessionId, entry: &EntryId, before: Option<&EntryId>) -> Result<()>;

    /// Ends a pause of the queue. With `again`, the turn that has failed comes first.
    async fn go_on(&self, session: &SessionId, again: bool) -> Result<()>;

    /// With `text`, this opens it in `[ui] editor` in a new tmux window. Either way, it returns what has been saved.
    async fn edit_draft(&self, session: &SessionId, text: Option<String>) -> Result<String>;
}

#[async_trait]
pub trait TranscriptsApi: Send + Sync {
    /// Gives the rows of the events just before `to` and of `to` itself; or from `from` on, if that is not too far back.
    async fn rows(&self, session: &SessionId, from: Option<u64>, to: u64) -> Result<Rows>;

    /// Gives the prompt as the model last had it. Before the first turn, it is as the persona and the project give it.
    async fn system_prompt(&self, session: &SessionId) -> Result<String>;

    async fn preview_export(&self, session: &SessionId, format: ExportFormat) -> Result<ExportPreview>;
}

/// Where `session` is `None`, the answer is for a chat that would be created in `folder`.
#[async_trait]
pub trait CommandsApi: Send + Sync {
    async fn run(&self, session: SessionId, text: String, draft: String) -> Result<Reaction>;

    /// Runs the key binding with this number among those of the extensions.
    async fn press(&self, session: SessionId, binding: usize, draft: String) -> Result<Reaction>;

    /// Passes a key or a tap, as JSON, to the live view that an ask shows.
    async fn tell_view(&self, ask: &AskId, event: String) -> Result<()>;

    async fn controls(&self, session: Option<&SessionId>, folder: Option<&str>) -> Result<Controls>;

    /// `text` ends at the cursor. With `paths`, its last word is completed as a path if nothing else fits.
    async fn complete(
        &self,
        session: Option<&SessionId>,
        folder: Option<&str>,
        text: &str,
        paths: bool,
    ) -> Result<Completions>;
}

#[async_trait]
pub trait MemoryApi: Send + Sync {
    async fn list(&self, agent: &str) -> Result<Vec<MemoryNote>>;

    /// Replaces a note of the same name.
    async fn save(&self, agent: &str, name: &str, text: &str) -> Result<()>;

    /// Returns whether there was such a note.
    async fn delete(&self, agent: &str, name: &str) -> Result<bool>;
}

#[async_trait]
pub trait SchedulesApi: Send + Sync {
    async fn list(&self) -> Result<Vec<Schedule>>;

    /// Replaces a schedule of the same name. Without a `session`, its first fire creates one.
    async fn add(&self, name: &str, spec: ScheduleSpec, session: Option<SessionId>) -> Result<()>;

    async fn remove(&self, name: &str) -> Result<()>;

    /// What would have fired during a pause is not made up for.
    async fn pause(&self, name: &str, paused: bool) -> Result<()>;

    /// Has it fire in a moment, also while it is paused. Its next time stays.
    async fn run_now(&self, name: &str) -> Result<()>;
}
