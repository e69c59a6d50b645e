//! The topics that take a task from its worktree to its end.

use async_trait::async_trait;
use perch_protocol::{
    Device, FileView, FinishPlan, Finished, Job, OpenPort, PaneId, Preview, ProjectInfo, PullRequest, Receipt, Recipe,
    Seen, Standing, Trouble, WorkAction, Workplace,
};

use crate::Result;

#[async_trait]
pub trait ProjectsApi: Send + Sync {
    /// Gives `None` outside a repository.
    async fn describe(&self, of: &Workplace) -> Result<Option<ProjectInfo>>;

    /// Agrees to the project's commands, for all its worktrees.
    async fn set_recipe(&self, device: &Device, of: &Workplace, recipe: Recipe) -> Result<()>;

    /// Starts the project's run command in a pane, unless it runs in this worktree already.
    async fn run(&self, device: &Device, of: &Workplace) -> Result<PaneId>;
}

#[async_trait]
pub trait FinishApi: Send + Sync {
    /// Gives `None` outside a repository.
    async fn standing(&self, of: &Workplace) -> Result<Option<Standing>>;

    async fn plan(&self, of: &Workplace) -> Result<FinishPlan>;

    /// Returns when the action has ended. The same action again, while it runs, only waits for that.
    async fn act(&self, device: &Device, of: Workplace, action: WorkAction, seen: Seen) -> Result<Finished>;

    /// A check runs beside the other actions, so `check` says which is meant.
    async fn job(&self, of: &Workplace, check: bool) -> Result<Option<Job>>;

    /// Tells the agent of a trouble, as a message. One that is busy gets it when it is at rest.
    async fn hand_over(&self, device: &Device, of: &Workplace, trouble: Trouble, client_id: String) -> Result<Receipt>;

    /// Gives the pull request that Perch has opened for the branch, if any.
    async fn pull_request(&self, of: &Workplace) -> Result<Option<PullRequest>>;
}

#[async_trait]
pub trait FilesApi: Send + Sync {
    /// A `path` that is not absolute starts from the folder of the pane or the chat.
    async fn read(&self, of: &Workplace, path: &str) -> Result<FileView>;
}

#[async_trait]
pub trait PreviewsApi: Send + Sync {
    async fn ports(&self) -> Vec<OpenPort>;

    /// Lets this device see one app, in place of any other. `origin` is where the device has opened Perch.
    async fn open(&self, device: &Device, origin: &str, pane: &PaneId, port: u16) -> Result<Preview>;
}
