//! What chats need from the rest of a running server. A command such as `perch -p` has none of it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::BoxFuture;
use perch_protocol::{
    Answer, Ask, AskId, Card, ChatHeader, ChatSummary, CrewRequest, Delivery, FileToPutBack, Problem, SessionId,
    Timestamp, TurnFiles,
};
use serde_json::Value;

/// Puts a question and what it is about to the user, and fails unless they agree.
pub type Consent<'a> = &'a (dyn Fn(String, String) -> BoxFuture<'a, Result<(), Problem>> + Sync);

#[derive(Clone)]
pub struct Server {
    pub people: Arc<dyn People>,
    pub panes: Arc<dyn PaneAccess>,
    pub workshop: Arc<dyn Workshop>,
}

/// Looks after the folders that chats work in.
#[async_trait]
pub trait Workshop: Send + Sync {
    /// Starts the set-up of the new worktree that `cwd` is in.
    async fn set_up(&self, cwd: &str) -> Result<(), Problem>;

    /// Waits for that set-up, and remembers the files as they are before the turn.
    async fn before_turn(&self, chat: &ChatHeader) -> Result<(), Problem>;

    /// Gives what has changed since then, if anything has.
    async fn after_turn(&self, chat: &SessionId) -> Result<Option<TurnFiles>, Problem>;

    /// Lists the files that these turns have changed, and that are not as before.
    async fn files_to_put_back(&self, chat: &SessionId, turns: &[TurnFiles]) -> Result<Vec<FileToPutBack>, Problem>;

    /// Makes some of those as they were, in a way that can be undone.
    async fn put_back(&self, chat: &SessionId, turns: &[TurnFiles], files: &[FileToPutBack]) -> Result<(), Problem>;
}

/// The way to the user.
#[async_trait]
pub trait People: Send + Sync {
    /// Waits for the answer, which is exactly one of the ask's options, or text if the ask takes that.
    async fn ask(&self, ask: Ask) -> Result<Answer, Problem>;

    /// Leaves the notice of an agent or an extension, which may be refused.
    async fn notify(&self, text: &str) -> Result<(), Problem>;

    /// Tells of work that has failed. `chat` has the details.
    async fn report_failure(&self, text: &str, chat: Option<&SessionId>) -> Result<(), Problem>;

    /// Tells of the end of a turn, which may be worth a notification until [`Self::has_seen`] is called.
    fn turn_ended(&self, chat: &ChatSummary, worked: Duration, failure: Option<&str>);

    /// Replaces the view that an open ask shows.
    fn redraw(&self, ask: &AskId, html: String);

    fn has_seen(&self, chat: &SessionId);
}

/// The way to the panes. All but the first two methods are for models, and hide excluded panes and likely secrets.
///
/// Wherever a pane is given as a `name`, that is any of its [names](Card::names).
#[async_trait]
pub trait PaneAccess: Send + Sync {
    async fn cards_for_the_user(&self) -> Vec<Card>;

    /// Opens a window in which `editor`, a shell command, edits a file.
    async fn open_editor(&self, editor: &str, path: &str) -> Result<(), Problem>;

    async fn list(&self) -> Vec<Card>;

    async fn find(&self, name: &str) -> Result<Card, Problem>;

    async fn read(&self, name: &str, with_scrollback: bool) -> Result<String, Problem>;

    async fn history(&self, name: &str) -> Result<Vec<(Timestamp, String)>, Problem>;

    /// `sender` is for the audit log, and `program` is the card's, as the sender saw it.
    async fn send(&self, sender: &str, name: &str, text: String, program: Option<String>) -> Result<Delivery, Problem>;

    /// Waits until the pane is at rest or needs the user, or until the time is up. Gives its card as it is then.
    async fn wait(&self, name: &str, patience: Duration) -> Result<Card, Problem>;

    async fn answer(&self, sender: &str, ask: AskId, answer: Answer) -> Result<Delivery, Problem>;

    /// Starts, awaits, reads, checks, finishes or closes a task.
    async fn direct(&self, sender: &str, request: CrewRequest, consent: Consent<'_>) -> Result<Value, Problem>;
}
