//! Has tmux report, at a steady pace, when each window last printed.
//!
//! One long list of commands waits, reports and waits again. tmux keeps the time itself, so a report starts no
//! process. The client that sent the list is attached to nothing, so it is in no list of clients and has no focus.

use std::collections::BTreeMap;
use std::time::Duration;

use perch_host::{HostError, end_with_perch};
use tmux_interface::{DisplayMessage, HasSession, RunShell};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStdout};

use super::{NO_START, Tmux, TmuxError};

/// A list ends by itself, so a client whose Perch has been killed does not stay for long.
const BEATS_IN_A_LIST: usize = 40;
const MAX_LINE_BYTES: u64 = 4 << 20;
const MARK: &str = "perch-beat";
/// tmux fills in `%s` with the time. A layout holds no space and no slash.
const REPORT: &str = "%s#{S:#{W: #{window_id}/#{window_activity}/#{window_layout}}}";
/// On another machine a new session would cost a login each time. The `echo` ends the loop once nobody reads it.
const REPEAT: &str = r#"while "$@"; do echo || exit; done"#;

/// Ends its client when dropped.
pub(crate) struct Pulse {
    _client: Child,
    reports: BufReader<ChildStdout>,
    /// The line so far, kept here so that waiting for a beat can be cancelled.
    line: Vec<u8>,
}

/// One report. Times are whole seconds by the clock of tmux's machine.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Beat {
    pub now: i64,
    /// The key is tmux's window id, `@N`.
    pub windows: BTreeMap<String, WindowBeat>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct WindowBeat {
    pub activity: i64,
    pub layout: String,
}

impl Tmux {
    pub(crate) fn pulse(&self, interval: Duration) -> Result<Pulse, TmuxError> {
        let mut wait = RunShell::new().build();
        wait.push_option("-d", interval.as_secs_f32().to_string());
        let report = DisplayMessage::new().print().message(format!("{MARK} {REPORT}")).build();
        // This fails once the last session has gone, which ends the list. A waiting client would keep tmux running.
        let check = HasSession::new().build();
        let commands: Vec<_> = std::iter::repeat_n([wait, check, report], BEATS_IN_A_LIST).flatten().collect();

        let mut argv = self.argv(&[NO_START], &commands);
        if self.host.is_remote() {
            argv.splice(..0, ["sh", "-c", REPEAT, "sh"].map(str::to_owned));
        }
        let mut command = self.host.command(&argv)?;
        end_with_perch(&mut command);
        let failed = |cause| HostError::Io { program: "tmux".to_owned(), cause };
        let mut client = command.spawn().map_err(failed)?;
        let reports = client.stdout.take().ok_or_else(|| failed(std::io::ErrorKind::BrokenPipe.into()))?;
        Ok(Pulse { _client: client, reports: BufReader::new(reports), line: Vec::new() })
    }
}

impl Pulse {
    /// Gives `None` once the client has ended. Lines from a login or from the user's hooks are passed over.
    pub async fn next(&mut self) -> Option<Beat> {
        loop {
            (&mut self.reports).take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line).await.ok()?;
            let line = std::mem::take(&mut self.line);
            if let Some(beat) = Beat::parse(&String::from_utf8_lossy(line.strip_suffix(b"\n")?)) {
                return Some(beat);
            }
        }
    }
}

impl Beat {
    pub fn parse(line: &str) -> Option<Self> {
        let mut words = line.strip_prefix(MARK)?.split_whitespace();
        let now = words.next()?.parse().ok()?;
        let window = |word: &str| {
            let (id, rest) = word.split_once('/')?;
            let (activity, layout) = rest.split_once('/')?;
            Some((id.to_owned(), WindowBeat { activity: activity.parse().ok()?, layout: layout.to_owned() }))
        };
        Some(Self { now, windows: words.filter_map(window).collect() })
    }
}
