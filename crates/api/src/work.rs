//! The topics that `perch-work` answers for.

use async_trait::async_trait;
use perch_protocol::{
    Against, Card, Changes, ConversationPage, Device, DiffPage, EarlierSession, Folder, HostInfo, InterruptedAgent,
    LaunchOptions, LineComment, ModeKind, PaneId, PaneState, ProblemCode, Receipt, ScreenView, SessionId, UsageReport,
    Workplace, WorktreeChoice,
};

use crate::Result;

#[async_trait]
pub trait PanesApi: Send + Sync {
    /// Lists those that wait first, then those that run, then the idle ones.
    async fn list(&self) -> Vec<Card>;

    async fn mute(&self, pane: &PaneId, muted: bool) -> Result<()>;

    /// `opened` says that the user tapped the pane's card, which may focus it in tmux.
    async fn mark_seen(&self, pane: &PaneId, opened: bool) -> Result<()>;

    /// Takes it out of the inbox. A dialog that blocks its program stays there.
    async fn dismiss(&self, pane: &PaneId) -> Result<()>;

    async fn scrollback(&self, pane: &PaneId) -> Result<ScreenView>;

    async fn screen_with_scrollback(&self, pane: &PaneId) -> Result<ScreenView>;

    /// Gives the rows just before the one numbered `before`, or the latest. A pane without a conversation gives `None`.
    async fn conversation(&self, pane: &PaneId, before: Option<u64>) -> Result<Option<ConversationPage>>;

    /// Gives the modes that the pane's agent can be switched to.
    async fn modes(&self, pane: &PaneId) -> Result<Vec<ModeKind>>;

    /// Gives the slash commands or `@` files that fit the start of one.
    async fn complete(&self, pane: &PaneId, word: &str) -> Result<Vec<String>>;

    /// Saves the screen, labelled with the state that it should have been read as. Returns the file's path.
    async fn save_case(&self, pane: &PaneId, state: PaneState) -> Result<String>;

    async fn rename(&self, device: &Device, pane: &PaneId, name: &str) -> Result<()>;

    async fn restart(&self, device: &Device, pane: &PaneId) -> Result<()>;

    async fn close(&self, device: &Device, pane: &PaneId) -> Result<()>;

    /// If the worktree cannot go, the pane stays too.
    async fn close_with_worktree(&self, device: &Device, pane: &PaneId) -> Result<()>;
}

/// The body of `panes/create`.
#[derive(Default)]
pub struct NewPane {
    pub host: Option<String>,
    pub cwd: String,
    pub launcher: String,
    pub prompt: Option<String>,
    /// The prompt is held until an agent runs in the pane, whatever the launcher starts.
    pub agent_only: bool,
    pub worktree: Option<Worktree>,
    pub name: Option<String>,
    /// This is the id of an earlier session, which then decides the host, the folder and the launcher.
    pub resume: Option<String>,
}

/// The worktree in which a pane starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Worktree {
    NewBranch(String),
    /// The new branch is named after the prompt.
    FromPrompt,
    /// If this branch is checked out somewhere already, the pane starts there.
    ExistingBranch(String),
}

impl Worktree {
    /// A form sends its empty fields too, and an empty `branch` counts as not given.
    pub fn of(choice: WorktreeChoice, branch: Option<String>) -> Result<Option<Self>> {
        let branch = branch.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty());
        match (choice, branch) {
            (WorktreeChoice::IfNamed, None) => Ok(None),
            (WorktreeChoice::New, None) => Ok(Some(Self::FromPrompt)),
            (WorktreeChoice::Existing, None) => Err(ProblemCode::BadRequest.because("Name the `branch` to open.")),
            (WorktreeChoice::Existing, Some(branch)) => Ok(Some(Self::ExistingBranch(branch))),
            (_, Some(branch)) => Ok(Some(Self::NewBranch(branch))),
        }
    }
}

/// Where a `host` is `None`, the machine is Perch's own.
#[async_trait]
pub trait LaunchApi: Send + Sync {
    fn hosts(&self) -> Vec<HostInfo>;

    async fn options(&self, host: Option<&str>) -> Result<LaunchOptions>;

    async fn browse(&self, host: Option<&str>, path: &str) -> Result<Folder>;

    /// Returns once the pane has a card.
    async fn create(&self, device: &Device, new: NewPane) -> Result<PaneId>;
}

#[async_trait]
pub trait HistoryApi: Send + Sync {
    /// The newest come first.
    async fn list(&self, host: Option<&str>, query: &str) -> Result<Vec<EarlierSession>>;

    /// Gives the rows just before the one numbered `before`, or the latest.
    async fn conversation(&self, id: &str, before: Option<u64>) -> Result<ConversationPage>;

    /// Lists the agents that were running when their tmux server ended.
    fn interrupted(&self) -> Vec<InterruptedAgent>;

    /// Takes a session out of that list.
    async fn dismiss(&self, id: &str) -> Result<()>;
}

#[async_trait]
pub trait UsageApi: Send + Sync {
    async fn list(&self) -> Result<UsageReport>;

    /// Has Claude Code's status line on a host save the plan's quota, or puts that line back as it was.
    async fn save_quota(&self, device: &Device, host: Option<&str>, on: bool) -> Result<()>;
}

#[async_trait]
pub trait ChangesApi: Send + Sync {
    /// Gives `None` outside a repository.
    async fn list(&self, of: &Workplace, against: Against) -> Result<Option<Changes>>;

    /// Gives the page of a file's diff that starts after `skip` lines.
    async fn diff(
        &self,
        of: &Workplace,
        against: Against,
        path: String,
        renamed_from: Option<String>,
        skip: usize,
    ) -> Result<DiffPage>;

    /// Sends the comments as one message. An agent that is busy gets it when it is at rest.
    async fn review(
        &self,
        device: &Device,
        of: &Workplace,
        comments: &[LineComment],
        client_id: String,
    ) -> Result<Receipt>;

    /// Removes a chat's worktree. That of a pane goes when the pane is closed.
    async fn remove_worktree(&self, session: SessionId) -> Result<()>;
}
