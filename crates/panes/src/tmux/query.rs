//! What Perch asks tmux about panes.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use perch_protocol::{PaneId, Timestamp, clip, printable};
use tmux_interface::{CapturePane, DisplayMessage, ListClients, ListPanes};

use super::windows::NAMED;
use super::{Tmux, TmuxError, Version};
use crate::{Cursor, Facts, digest};

/// A row of `list-panes`: enough to tell whether to look closer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Listed {
    pub id: PaneId,
    pub tmux_pane: String,
    pub session: String,
    /// False where attaching would keep a session alive, or detaching would destroy it.
    pub may_attach: bool,
    /// The last output in its window, in whole seconds.
    pub activity: i64,
    /// Changes when something about it changes that prints nothing.
    pub silent_state: u64,
}

/// One pane at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Look {
    pub info: PaneInfo,
    pub facts: Facts,
    pub capture: String,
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
    pub cwd: String,
    pub folder: String,
    pub rows: usize,
    pub synchronized: bool,
    pub input_off: bool,
    pub application_cursor: bool,
    /// The option `@perch_private`.
    pub private: bool,
    /// The option `@perch_exit`, which the shell integration sets.
    pub exit_report: String,
}

const STALE: Duration = Duration::from_millis(100);
const SERVER: &str = "#{pid}-#{start_time}";
/// Seconds since the epoch.
pub(super) const CLOCK: &str = "#{T;l:%s}";

pub(super) fn is_pane_id(text: &str) -> bool {
    text.strip_prefix('%').is_some_and(|number| number.parse::<u32>().is_ok())
}

impl Tmux {
    pub async fn version(&self) -> Result<Version, TmuxError> {
        self.host.connect().await?;
        Ok(Version(self.query(&[DisplayMessage::new().print().message("#{version}").build()]).await?.trim().to_owned()))
    }

    /// A pane that several sessions share is listed for each.
    pub(crate) async fn list(&self) -> Result<Vec<Listed>, TmuxError> {
        const FIELDS: [&str; 7] = [
            SERVER,
            CLOCK,
            "#{pane_id}",
            "#{session_id}",
            "#{destroy-unattached}",
            "#{window_activity}",
            "#{pane_dead}#{pane_dead_status}#{pane_current_command}#{window_name}#{session_name}#{window_index}\
             #{pane_index}#{pane_width}#{pane_height}#{@perch_private}",
        ];
        let reply = self.query(&[ListPanes::new().all().format(self.format(&FIELDS)).build()]).await?;
        let fields: Vec<&str> = reply.split(&self.separator).collect();
        if let Some(now) = fields.get(1).and_then(|now| now.parse::<i64>().ok()) {
            let lead = now - Timestamp::now().0 / 1000;
            // So little may be only the time that the reply took.
            self.clock_lead.store(if lead.abs() > 1 { lead } else { 0 }, Ordering::Relaxed);
        }
        let rows = fields.as_chunks().0.iter().map(|[server, _, pane, session, destroys, activity, rest]| Listed {
            id: self.pane_id(server.trim_start(), pane),
            tmux_pane: (*pane).to_owned(),
            session: (*session).to_owned(),
            may_attach: !is_on(destroys),
            activity: activity.parse().unwrap_or(0),
            silent_state: digest([rest]),
        });
        Ok(rows.filter(|row| is_pane_id(&row.tmux_pane)).collect())
    }

    /// `target` is a pane as tmux names it.
    pub(crate) async fn look(&self, target: &str) -> Result<Look, TmuxError> {
        let (mut look, first_process) = self.capture(target).await?;
        let Some((pid, tty)) = first_process.filter(|_| look.facts.dead_status.is_none()) else { return Ok(look) };
        let captured = Instant::now();
        let process = self.host.process_facts(pid, tty).await;
        // A key may follow this look, so its screen must be the present one.
        if captured.elapsed() > STALE {
            look = self.capture(target).await?.0;
        }
        if look.facts.dead {
            look.facts.dead_status = look.facts.dead_status.or(process.exit_status);
        } else {
            look.facts.process = process;
        }
        Ok(look)
    }

    /// All that tmux knows, with the id and the terminal of the pane's first process.
    async fn capture(&self, target: &str) -> Result<(Look, Option<(u32, String)>), TmuxError> {
        let named = format!("#{{{NAMED}}}");
        let asked = [
            SERVER,
            "#{pane_id}",
            &named,
            "#{pid}",
            "#{version}",
            "#{session_name}",
            "#{window_name}",
            "#{window_index}.#{pane_index}",
            "#{pane_current_path}",
            "#{pane_height}",
            "#{pane_synchronized}",
            "#{pane_input_off}",
            "#{keypad_cursor_flag}",
            "#{@perch_private}",
            "#{@perch_exit}",
            "#{pane_width}",
            "#{pane_current_command}",
            "#{pane_title}",
            "#{pane_dead}",
            "#{pane_dead_status}",
            "#{alternate_on}",
            "#{cursor_x}",
            "#{cursor_y}",
            "#{cursor_flag}",
            "#{history_size}",
            "#{pane_pid}",
            "#{pane_tty}",
        ];
        let describe = DisplayMessage::new().print().target_pane(target).message(self.format(&asked)).build();
        let capture = CapturePane::new().stdout().escape_sequences().target_pane(target).build();
        let reply = self.query(&[describe, capture]).await?;

        let mut fields = reply.splitn(asked.len() + 1, &self.separator);
        let mut next = || fields.next().unwrap_or_default();
        let text = |field: &str| clip(&printable(field), 500);
        let (server, tmux_pane) = (next(), next());
        if !is_pane_id(tmux_pane) {
            return Err(TmuxError::PaneGone);
        }
        let is_named = is_on(next());
        let (server_pid, version, session_name) = (text(next()), Version(text(next())), text(next()));
        let (window_name, place, cwd) = (text(next()), format!("{session_name}:{}", next()), text(next()));
        let info = PaneInfo {
            id: self.pane_id(server, tmux_pane),
            tmux_pane: tmux_pane.to_owned(),
            host: self.name.clone(),
            is_named,
            server_pid,
            version,
            window_name,
            place,
            session_name,
            folder: self.host.machine().shorten(&cwd),
            cwd,
            rows: next().parse().unwrap_or(0),
            synchronized: is_on(next()),
            input_off: is_on(next()),
            application_cursor: is_on(next()),
            private: is_on(next()),
            exit_report: text(next()),
        };
        let facts = Facts {
            cols: next().parse().ok(),
            command: text(next()),
            title: text(next()),
            dead: is_on(next()),
            dead_status: next().parse().ok(),
            alternate_screen: is_on(next()),
            cursor: Some(Cursor {
                col: next().parse().unwrap_or(0),
                row: next().parse().unwrap_or(0),
                visible: is_on(next()),
            }),
            scrolled: next().parse().unwrap_or(0),
            ..Facts::default()
        };
        let (pid, tty) = (next().parse(), next().to_owned());
        let capture = next().strip_prefix('\n').unwrap_or_default().to_owned();
        Ok((Look { info, facts, capture }, pid.ok().map(|pid| (pid, tty))))
    }

    /// Up to `lines` lines from above the screen.
    pub(crate) async fn scrollback(&self, pane: &str, lines: usize) -> Result<String, TmuxError> {
        let capture = CapturePane::new().stdout().escape_sequences().start_line(format!("-{lines}")).end_line("-1");
        self.query(&[capture.target_pane(pane).build()]).await
    }

    /// When a person last pressed a key in a tmux client that shows this pane.
    pub(crate) async fn last_human_input(&self, pane: &str) -> Result<Option<Timestamp>, TmuxError> {
        let shown = "#{?window_zoomed_flag,#{pane_id} ,#{P:#{pane_id} }}";
        let format = format!("#{{client_control_mode}} #{{client_activity}} {shown}");
        let reply = self.query(&[ListClients::new().format(format).build()]).await?;
        let lead = self.clock_lead.load(Ordering::Relaxed);
        let inputs = reply.lines().filter_map(|line| {
            let mut words = line.strip_prefix("0 ")?.split(' ');
            let seconds: i64 = words.next()?.parse().ok()?;
            words.any(|shown| shown == pane).then(|| Timestamp((seconds - lead).saturating_mul(1000)))
        });
        Ok(inputs.max())
    }

    /// Seconds since the epoch, by the clock of tmux's machine.
    pub(crate) fn now(&self) -> i64 {
        Timestamp::now().0 / 1000 + self.clock_lead.load(Ordering::Relaxed)
    }

    fn format(&self, fields: &[&str]) -> String {
        fields.iter().flat_map(|field| [field, self.separator.as_str()]).collect()
    }

    /// What [`Self::read_id`] reads.
    pub(super) fn id_format(&self) -> String {
        self.format(&[SERVER, "#{pane_id}"])
    }

    /// The card's id, and tmux's.
    pub(super) fn read_id(&self, reply: &str) -> Option<(PaneId, String)> {
        let mut fields = reply.split(&self.separator);
        let (server, pane) = (fields.next()?, fields.next().filter(|pane| is_pane_id(pane))?);
        Some((self.pane_id(server, pane), pane.to_owned()))
    }

    /// Ids are stored, so this must not change.
    fn pane_id(&self, server: &str, pane: &str) -> PaneId {
        let host = self.name().map(|name| format!("{name}.")).unwrap_or_default();
        let server = digest([self.name().unwrap_or("local"), &self.socket, server]);
        PaneId::new(format!("{host}{server:016x}-{}", pane.trim_start_matches('%')))
    }
}

fn is_on(value: &str) -> bool {
    !["", "0", "off", "no", "false"].iter().any(|off| value.eq_ignore_ascii_case(off))
}
