//! Everything that Lua can ask of the rest of Perch. `builtin/api/` writes each request as a table with an `op`.

use futures::future::BoxFuture;
use perch_config::DocumentQuery;
use perch_protocol::{
    AskId, ChatChange, CrewRequest, EntryId, Part, Persona, Problem, Reasoning, ScheduleSpec, SessionId, Task,
};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

/// Answers the requests of one call into Lua, and so knows who made that call.
pub trait RequestHandler: Send + Sync {
    /// A problem is raised in Lua, with its message.
    fn answer(&self, request: Request) -> BoxFuture<'_, Result<Value, Problem>>;
}

#[derive(Debug, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
#[rustfmt::skip]
pub enum Request {
    // These are about the chat in which Lua runs.
    Info,
    McpServers,
    Documents { query: DocumentQuery },
    Messages { id: Option<String> },
    Context,
    Folder,
    Config,
    /// With `text`, this sets the draft.
    Draft { text: Option<String> },
    RunCommand { text: String },
    Prompt { text: String },
    AddContext { text: String },
    Change { change: ChatChange },
    Compact { focus: Option<String> },
    NewChat,
    Plan { tasks: Vec<Task> },
    Get { key: String },
    Set { key: String, #[serde(default)] value: Value },

    // These are about other chats, and children.
    Chats,
    Resolve { id: Option<String> },
    AskChat { id: String, text: String },
    Profiles,
    Spawn(Box<Spawn>),
    Await { job: ChildJob },
    First { jobs: Vec<ChildJob> },
    Cancel { job: ChildJob },

    // These are about models.
    Models,
    CheckModel { model: Option<String>, reasoning: Option<Reasoning> },
    Complete(Completion),

    // These are about the agent's memory, and schedules.
    Notes { query: Option<String> },
    SaveNote { name: String, text: String },
    DeleteNote { name: String },
    Schedules,
    AddSchedule { name: String, spec: ScheduleSpec },
    RemoveSchedule { name: String },

    // These ask for permission.
    PermitRead { path: String },
    /// Refuses what could never be allowed, before the file is read for the diff.
    CheckEdit { path: String },
    PermitEdit { path: String, diff: Option<String> },
    PermitFetch { url: Url },
    PermitTool { name: String, prompt: Option<String>, preview: Option<String> },
    /// This asks whatever the rules would allow, and still obeys those that refuse.
    InsistOnTool { name: String, prompt: String, preview: String },
    PermitPane { pane: String },
    Sandbox(ShellCall),
    Fence,
    CallMcp { name: String, arguments: Value },

    // These show something to the user, or ask them.
    Describe { title: String, summary: Option<String> },
    Progress { text: String },
    Show { view: Part },
    Say { view: Part, title: Option<String> },
    Warn { text: String },
    Notify { text: String },
    ReportFailure { text: String },
    Refresh,
    CanAsk,
    Pick { prompt: String, options: Vec<PickerItem> },
    Input { prompt: String },
    Approve(Approval),
    Screen { title: String, view: Part },
    Edit { text: String },
    OpenView { title: String, view: Part },
    Redraw { id: AskId, view: Part },
    NextEvent { id: AskId, timeout: Option<f64> },
    WakeView { id: AskId },
    CloseView { id: AskId },

    // These are about tmux panes.
    Direct { request: CrewRequest },
    Follow { pane: String, #[serde(default)] check: bool },
    Panes,
    FindPane { pane: String },
    ReadPane { pane: String, #[serde(default)] scrollback: bool },
    PaneHistory { pane: String },
    SendToPane { pane: String, text: String, program: Option<String> },
    WaitForPane { pane: String, timeout: Option<f64> },
    /// The answer is an option's number from 1, or text.
    Answer { ask: AskId, answer: Value },
}

/// A brief for a child. With an `id` it goes to a child that exists, and otherwise to a new one.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spawn {
    pub prompt: String,
    pub agent: Option<String>,
    pub profile: Option<Persona>,
    pub id: Option<SessionId>,
    pub model: Option<String>,
    pub reasoning: Option<Reasoning>,
    pub schema: Option<Value>,
    pub branch: Option<String>,
    #[serde(default)]
    pub background: bool,
}

/// One brief in a child's queue.
#[derive(Debug, Deserialize)]
pub struct ChildJob {
    pub id: SessionId,
    pub entry: EntryId,
}

/// One call to a model, outside the chat's history.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Completion {
    /// This is one more message of the user's, after `messages`.
    pub prompt: Option<String>,
    #[serde(default)]
    pub messages: Vec<Said>,
    pub system: Option<String>,
    pub model: Option<String>,
    pub reasoning: Option<Reasoning>,
    pub schema: Option<Value>,
}

#[derive(Debug, Deserialize)]
pub struct Said {
    /// Any role but `assistant` counts as the user.
    pub role: String,
    pub text: String,
}

/// A shell command, with what it wants beyond the sandbox.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ShellCall {
    pub command: String,
    pub network: bool,
    pub outside: bool,
    pub read: Vec<String>,
    pub write: Vec<String>,
}

#[derive(Debug, Deserialize)]
pub struct PickerItem {
    pub label: String,
    pub note: Option<String>,
}

/// An extension's own approval. The user may edit its `payload` before they approve.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    pub prompt: String,
    pub preview: Option<String>,
    pub view: Option<Part>,
    pub payload: Option<String>,
    pub yes: Option<String>,
    pub no: Option<String>,
}
