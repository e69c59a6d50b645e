use serde::{Deserialize, Serialize};

use crate::{SessionId, Timestamp};

/// A prompt that is queued by a clock or by a pane. It has exactly one of `cron`, `every`, `at` and `pane`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScheduleSpec {
    pub prompt: String,
    /// Has five fields, as in a crontab.
    pub cron: Option<String>,
    /// An interval, such as `30m`.
    pub every: Option<String>,
    /// A date and time, such as `2027-01-31 09:00`.
    pub at: Option<String>,
    /// The time zone of `cron` and `at`. Without it, the machine's own is used.
    pub time_zone: Option<String>,
    /// A pattern for a pane's label, or its id.
    pub pane: Option<String>,
    pub on: PaneEvent,
    /// Whether a pane's trigger is spent after one fire.
    pub once: bool,
    /// This and `agent` are for the chat that the first fire creates.
    pub cwd: Option<String>,
    pub agent: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PaneEvent {
    #[default]
    Finished,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    pub name: String,
    pub spec: ScheduleSpec,
    /// Whether it is written in the config, and so cannot be removed elsewhere.
    pub from_config: bool,
    pub session: Option<SessionId>,
    pub next_at: Option<Timestamp>,
    /// What became of the latest fire.
    pub last: Option<String>,
    pub paused: bool,
    /// The next few times, the first of which is `next_at`.
    pub upcoming: Vec<Timestamp>,
    /// How its last few fires have ended, the latest first.
    pub results: Vec<FireResult>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FireResult {
    pub at: Timestamp,
    pub text: String,
}
