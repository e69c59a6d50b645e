//! What agents have used, and how much of their plans is left.

use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// The body of `usage/list`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UsageReport {
    /// These are the days that it covers, as `2026-01-31` in the server's time zone. Today is the last.
    pub days: Vec<String>,
    pub rows: Vec<UsageRow>,
    pub quotas: Vec<Quota>,
    /// There is one for each host on which Claude Code has been used.
    pub status_lines: Vec<StatusLineState>,
    /// Whether records are still being read, so that the figures will grow.
    pub is_counting: bool,
    /// Each of these says why a host's latest use is missing.
    pub problems: Vec<String>,
}

/// What one agent has used in one project on one day.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UsageRow {
    pub day: String,
    pub project: String,
    pub tool: String,
    pub tool_name: String,
    /// This counts all that went to a model or came from it, cached or not.
    pub tokens: u64,
    /// This is in dollars, at the prices of the providers' APIs. It leaves out `unpriced_tokens`.
    pub cost: f64,
    pub unpriced_tokens: u64,
}

/// How much of a plan's allowance for a stretch of time was used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quota {
    pub tool: String,
    pub host: Option<String>,
    pub window_minutes: u32,
    pub used_percent: u8,
    pub resets_at: Timestamp,
    /// This is when the agent said so.
    pub at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StatusLineState {
    pub host: Option<String>,
    pub saves_quota: bool,
}
