//! What the HTTP API can do, as one trait for each topic.
//!
//! The server functions in `app` call these traits, and the parts of Perch implement them. So the views depend on none
//! of those parts, and are not compiled again when one changes. `docs/api.md` says what each endpoint promises.

mod chats;
mod inbox;
mod settings;
mod tasks;
mod work;

use std::sync::Arc;

pub use chats::{CommandsApi, MemoryApi, MessagesApi, NewChat, SchedulesApi, SessionsApi, TranscriptsApi};
pub use inbox::{AsksApi, NoticesApi, PaneInputApi, PushApi, SendText};
pub use settings::{DevicesApi, ProvidersApi, SettingsApi, VoiceApi};
pub use tasks::{FilesApi, FinishApi, PreviewsApi, ProjectsApi};
pub use work::{ChangesApi, HistoryApi, LaunchApi, NewPane, PanesApi, UsageApi, Worktree};

type Result<T> = std::result::Result<T, perch_protocol::Problem>;

/// The part that answers for each topic.
pub struct Api {
    pub asks: Arc<dyn AsksApi>,
    pub changes: Arc<dyn ChangesApi>,
    pub commands: Arc<dyn CommandsApi>,
    pub devices: Arc<dyn DevicesApi>,
    pub files: Arc<dyn FilesApi>,
    pub finish: Arc<dyn FinishApi>,
    pub history: Arc<dyn HistoryApi>,
    pub launch: Arc<dyn LaunchApi>,
    pub memory: Arc<dyn MemoryApi>,
    pub messages: Arc<dyn MessagesApi>,
    pub notices: Arc<dyn NoticesApi>,
    pub pane_input: Arc<dyn PaneInputApi>,
    pub panes: Arc<dyn PanesApi>,
    pub previews: Arc<dyn PreviewsApi>,
    pub projects: Arc<dyn ProjectsApi>,
    pub providers: Arc<dyn ProvidersApi>,
    pub push: Arc<dyn PushApi>,
    pub schedules: Arc<dyn SchedulesApi>,
    pub sessions: Arc<dyn SessionsApi>,
    pub settings: Arc<dyn SettingsApi>,
    pub transcripts: Arc<dyn TranscriptsApi>,
    pub usage: Arc<dyn UsageApi>,
    pub voice: Arc<dyn VoiceApi>,
}
