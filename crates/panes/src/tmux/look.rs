//! Looks at panes: their screens, what tmux knows of them, and their processes.

use std::time::{Duration, Instant};

use perch_host::{PaneProcess, ProcessFacts, Run};
use perch_protocol::{PaneId, clip, printable};
use perch_screen::program::Program;
use perch_screen::{Cursor, Facts};
use perch_transcripts::Vendor;
use tmux_interface::{CapturePane, DisplayMessage, SourceFile};

use super::fields::{Format, Record, without_escaped_dollars};
use super::windows::{NAMED, STARTING, Starting};
use super::{DEADLINE, NO_START, Tmux, TmuxError, Version, printed, script};

/// A screen that is older than this is captured again before a key may follow it.
const STALE: Duration = Duration::from_millis(100);
const FIELD_CHARS: usize = 500;
const FIELDS: &[&str] = &[
    "pid",
    "start_time",
    "version",
    "session_name",
    "window_name",
    "window_index",
    "pane_index",
    "pane_id",
    "pane_pid",
    "pane_tty",
    "pane_current_path",
    "pane_current_command",
    "pane_title",
    "pane_width",
    "pane_height",
    "pane_synchronized",
    "pane_input_off",
    "pane_dead",
    "pane_dead_status",
    "keypad_cursor_flag",
    "alternate_on",
    "cursor_x",
    "cursor_y",
    "cursor_flag",
    "history_size",
    "@perch_private",
    "@perch_exit",
    NAMED,
    STARTING,
];

/// One pane at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Look {
    pub info: PaneInfo,
    pub facts: Facts,
    pub capture: String,
}

impl Look {
    /// Gives the agent whose record could be read. Only processes count, since one behind `ssh` has its files elsewhere.
    pub fn vendor(&self) -> Option<Vendor> {
        if self.facts.dead { None } else { Vendor::of(&Program::identify(&self.facts).name) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct PaneInfo {
    pub id: PaneId,
    pub tmux_pane: String,
    pub host: Option<String>,
    pub server_pid: String,
    pub version: Version,
    pub session_name: String,
    pub window_name: String,
    /// Whether the user has chosen that name through Perch.
    pub is_named: bool,
    pub place: String,
    /// This is the exact path, since programs are run there.
    pub cwd: String,
    /// The path as it is shown.
    pub folder: String,
    pub rows: usize,
    pub synchronized: bool,
    pub input_off: bool,
    pub application_cursor: bool,
    /// The option `@perch_private`.
    pub private: bool,
    /// The option `@perch_exit`, which the shell integration sets.
    pub exit_report: String,
    /// This is set while a pane that Perch has opened is not known to run where and what it should.
    pub starting: Option<Starting>,
    /// This is unknown once tmux has the exit status.
    pub first_process: Option<PaneProcess>,
}

impl Tmux {
    /// Takes a look that is fresh enough for a key to follow. `target` is a pane as tmux names it.
    pub(crate) async fn look(&self, target: &str) -> Result<Look, TmuxError> {
        let capture = async || self.capture(&[target]).await?.pop().ok_or(TmuxError::PaneGone);
        let mut look = capture().await?;
        let captured = Instant::now();
        let process = self.host.process_facts(look.info.first_process.iter().cloned().collect()).await.pop();
        if captured.elapsed() > STALE {
            look = capture().await?;
        }
        look.add_process(process.unwrap_or_default());
        Ok(look)
    }

    /// Looks at many panes with one call to tmux. Those that have gone are left out.
    pub(crate) async fn look_at_all(&self, targets: &[&str]) -> Result<Vec<Look>, TmuxError> {
        let mut looks = self.capture(targets).await?;
        let processes = looks.iter().filter_map(|look| look.info.first_process.clone()).collect();
        let facts = self.host.process_facts(processes).await;
        for (look, process) in looks.iter_mut().filter(|look| look.info.first_process.is_some()).zip(facts) {
            look.add_process(process);
        }
        Ok(looks)
    }

    /// The commands go on standard input, which has no limit on length, and where a line that fails spares the others.
    async fn capture(&self, targets: &[&str]) -> Result<Vec<Look>, TmuxError> {
        let format = Format::new(FIELDS);
        let fields = format.text();
        let line = |target: &&str| {
            let describe = DisplayMessage::new().print().target_pane(*target).message(&fields).build();
            let capture = CapturePane::new().stdout().escape_sequences().target_pane(*target).build();
            script(&[describe, capture]) + "\n"
        };
        let argv = self.argv(&[NO_START], &[SourceFile::new().path("-").build()]);
        let lines: String = targets.iter().map(line).collect();
        let output = self.to_its_end(Run::new(argv, DEADLINE).input(lines).brief()).await?;
        let reply = if output.stdout.is_empty() { printed(output)? } else { output.text() };
        Ok(format.records(&reply).filter_map(|record| self.read_look(&record)).collect())
    }

    fn read_look(&self, record: &Record) -> Option<Look> {
        let text = |name| clip(&printable(&record.get(name)), FIELD_CHARS);
        // tmux stores names with the escape in them.
        let name = |name| without_escaped_dollars(&text(name)).into_owned();
        let cwd = record.get("pane_current_path").into_owned();
        let dead_status = record.number("pane_dead_status");
        let first_process = record.number("pane_pid").map(|pid| PaneProcess { pid, tty: text("pane_tty") });
        let info = PaneInfo {
            id: self.pane_id(record)?,
            tmux_pane: text("pane_id"),
            host: self.name.clone(),
            server_pid: text("pid"),
            version: Version(text("version")),
            session_name: name("session_name"),
            window_name: name("window_name"),
            is_named: record.is_on(NAMED),
            place: format!("{}:{}.{}", name("session_name"), text("window_index"), text("pane_index")),
            folder: clip(&printable(&self.host.machine().shorten(&cwd)), FIELD_CHARS),
            cwd,
            rows: record.number("pane_height").unwrap_or(0),
            synchronized: record.is_on("pane_synchronized"),
            input_off: record.is_on("pane_input_off"),
            application_cursor: record.is_on("keypad_cursor_flag"),
            private: record.is_on("@perch_private"),
            exit_report: text("@perch_exit"),
            starting: Starting::parse(&record.get(STARTING)),
            first_process: if dead_status.is_none() { first_process } else { None },
        };
        let facts = Facts {
            cols: record.number("pane_width"),
            command: text("pane_current_command"),
            title: text("pane_title"),
            dead: record.is_on("pane_dead"),
            dead_status,
            alternate_screen: record.is_on("alternate_on"),
            cursor: Some(Cursor {
                col: record.number("cursor_x").unwrap_or(0),
                row: record.number("cursor_y").unwrap_or(0),
                visible: record.is_on("cursor_flag"),
            }),
            scrolled: record.number("history_size").unwrap_or(0),
            process: ProcessFacts::default(),
        };
        Some(Look { info, facts, capture: record.rest.to_owned() })
    }
}

impl Look {
    fn add_process(&mut self, process: ProcessFacts) {
        if self.facts.dead {
            self.facts.dead_status = self.facts.dead_status.or(process.exit_status);
        } else {
            self.facts.process = process;
        }
    }
}
