//! What Perch asks tmux about its server and its list of panes.

use std::sync::atomic::Ordering;

use perch_protocol::{PaneId, Timestamp};
use perch_screen::digest;
use tmux_interface::{CapturePane, DisplayMessage, ListClients, ListPanes};

use super::fields::{Format, Record};
use super::{Tmux, TmuxError, Version};

/// Gives seconds since the epoch.
pub(super) const CLOCK: &str = "T;l:%s";
/// The fields from which [`Tmux::pane_id`] makes an id.
pub(super) const ID_FIELDS: &[&str] = &["pid", "start_time", "pane_id"];

/// Fields that can change while a pane prints nothing.
const SILENT_FIELDS: &[&str] = &[
    "pane_pid",
    "pane_dead",
    "pane_dead_status",
    "pane_current_command",
    "pane_index",
    "window_name",
    "window_index",
    "window_layout",
    "session_name",
    "@perch_private",
];
const LIST_FIELDS: &[&str] = &[
    CLOCK,
    "pid",
    "start_time",
    "pane_id",
    "pane_tty",
    "pane_pid",
    "pane_dead",
    "pane_dead_status",
    "pane_current_command",
    "pane_index",
    "window_id",
    "window_activity",
    "window_name",
    "window_index",
    "window_layout",
    "session_name",
    "@perch_private",
];

/// Gives the ids of the panes that a client has in view, each followed by a space.
const SHOWN_PANES: &str = "?window_zoomed_flag,#{pane_id} ,#{P:#{pane_id} }";
const CLIENT_FIELDS: &[&str] = &["client_control_mode", "client_activity", SHOWN_PANES];

/// A row of `list-panes`: enough to tell whether to look closer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Listed {
    pub id: PaneId,
    pub tmux_pane: String,
    /// A dead pane has none. tmux still names its last one, which may be another pane's by now.
    pub tty: Option<String>,
    /// The id of the pane's window, which tmux writes as `@N`.
    pub window: String,
    /// Names the window's panes, with their sizes.
    pub layout: String,
    /// The last output in its window, in whole seconds.
    pub activity: i64,
    /// Changes when something about it changes that prints nothing.
    pub silent_state: u64,
}

impl Tmux {
    pub async fn version(&self) -> Result<Version, TmuxError> {
        self.host.connect().await?;
        Ok(Version(self.query(&[DisplayMessage::new().print().message("#{version}").build()]).await?.trim().to_owned()))
    }

    /// A pane that several sessions share is listed for each.
    pub(crate) async fn list(&self) -> Result<Vec<Listed>, TmuxError> {
        let format = Format::new(LIST_FIELDS);
        let reply = self.query(&[ListPanes::new().all().format(format.text()).build()]).await?;
        if let Some(now) = format.records(&reply).next().and_then(|record| record.number::<i64>(CLOCK)) {
            let lead = now - Timestamp::now().0 / 1000;
            // A lead of only a second may be just the time that the reply took.
            self.clock_lead.store(if lead.abs() > 1 { lead } else { 0 }, Ordering::Relaxed);
        }
        Ok(format.records(&reply).filter_map(|record| self.listed(&record)).collect())
    }

    fn listed(&self, record: &Record) -> Option<Listed> {
        Some(Listed {
            id: self.pane_id(record)?,
            tmux_pane: record.get("pane_id").into_owned(),
            tty: (!record.is_on("pane_dead")).then(|| record.get("pane_tty").into_owned()),
            window: record.get("window_id").into_owned(),
            layout: record.get("window_layout").into_owned(),
            activity: record.number("window_activity").unwrap_or(0),
            silent_state: digest(SILENT_FIELDS.iter().map(|name| record.get(name))),
        })
    }

    /// Captures up to `lines` lines from above the screen.
    pub(crate) async fn scrollback(&self, pane: &str, lines: usize) -> Result<String, TmuxError> {
        let capture = CapturePane::new().stdout().escape_sequences().start_line(format!("-{lines}")).end_line("-1");
        self.query(&[capture.target_pane(pane).build()]).await
    }

    /// The screen with up to `lines` lines from above it. One capture takes both, so no line falls between them.
    pub(crate) async fn screen_with_scrollback(&self, pane: &str, lines: usize) -> Result<String, TmuxError> {
        let capture = CapturePane::new().stdout().escape_sequences().start_line(format!("-{lines}"));
        self.query(&[capture.target_pane(pane).build()]).await
    }

    /// When a person last pressed a key in a tmux client that shows this pane.
    pub(crate) async fn last_human_input(&self, pane: &str) -> Result<Option<Timestamp>, TmuxError> {
        let format = Format::new(CLIENT_FIELDS);
        let reply = self.query(&[ListClients::new().format(format.text()).build()]).await?;
        let shows_the_pane = |client: &Record| client.get(SHOWN_PANES).split(' ').any(|shown| shown == pane);
        let latest = format
            .records(&reply)
            .filter(|client| !client.is_on("client_control_mode") && shows_the_pane(client))
            .filter_map(|client| client.number::<i64>("client_activity"))
            .max();
        let lead = self.clock_lead.load(Ordering::Relaxed);
        Ok(latest.map(|seconds| Timestamp((seconds - lead).saturating_mul(1000))))
    }

    /// Seconds since the epoch, by the clock of tmux's machine.
    pub(crate) fn now(&self) -> i64 {
        Timestamp::now().0 / 1000 + self.clock_lead.load(Ordering::Relaxed)
    }

    /// Gives `None` for the empty record that tmux prints of a missing pane. Ids are stored, so this must not change.
    pub(super) fn pane_id(&self, record: &Record) -> Option<PaneId> {
        let number: u32 = record.get("pane_id").strip_prefix('%')?.parse().ok()?;
        let host = self.name().map(|name| format!("{name}.")).unwrap_or_default();
        let start = format!("{}-{}", record.get("pid"), record.get("start_time"));
        let server = digest([self.name().unwrap_or("local"), &self.socket, &start]);
        Some(PaneId::new(format!("{host}{server:016x}-{number}")))
    }
}
