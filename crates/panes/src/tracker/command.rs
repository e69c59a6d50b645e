//! Follows the commands that a shell runs.

use perch_protocol::{ShellCommand, Timestamp, clip, one_line};
use perch_screen::program::{Kind, Program, command_line};
use perch_screen::{Screen, redact};

use crate::tmux::Look;

/// This many of a failed command's last lines are kept.
const LAST_LINES: usize = 3;

#[derive(Default)]
pub(super) struct Commands {
    current: Option<ShellCommand>,
    /// This is unknown for a command that was running when Perch first looked.
    started: Option<Timestamp>,
    /// The shell integration's last report; `None` before the first look.
    report: Option<String>,
    /// This is the end of what the last command printed.
    output: String,
}

impl Commands {
    pub fn current(&self) -> Option<&ShellCommand> {
        self.current.as_ref()
    }

    /// Gives the end of what the last command printed, if it has failed.
    pub fn last_lines(&self) -> Option<String> {
        self.current.as_ref()?.exit_status.filter(|status| *status != 0 && !self.output.is_empty())?;
        Some(self.output.clone())
    }

    /// Returns a command that has just ended.
    pub fn observe(&mut self, look: &Look, program: &Program, now: Timestamp) -> Option<ShellCommand> {
        let earlier_report = self.report.replace(look.info.exit_report.clone());
        let was_running = self.current.as_ref().is_some_and(|command| !command.finished);
        if program.kind == Kind::Agent && !look.facts.dead {
            self.current = None;
            return None;
        }
        if program.kind != Kind::Shell && !look.facts.dead {
            let line = Some(command_line(&look.facts.process.foreground)).filter(|line| !line.is_empty());
            if !was_running {
                self.started = earlier_report.is_some().then_some(now);
            }
            // The next command of a list may run before this one's report arrives.
            self.report = earlier_report.or(self.report.take());
            let text = redact(line.as_ref().unwrap_or(&look.facts.command), None);
            self.current = Some(ShellCommand { text, ..ShellCommand::default() });
            return None;
        }

        let report = if earlier_report == self.report { None } else { parse_report(&look.info.exit_report) };
        let just_died = look.facts.dead
            && self.current.as_ref().is_none_or(|command| command.exit_status != look.facts.dead_status);
        if !was_running && report.is_none() && !just_died {
            return None;
        }
        let unreported =
            self.current.take().filter(|command| was_running || command.exit_status.is_none() && look.facts.dead);
        let started = self.started.take();
        let (reported_status, reported_text) = report.unzip();
        let text = reported_text.filter(|text| !text.is_empty()).or(unreported.map(|command| command.text));
        self.output = last_lines(look, text.as_deref().unwrap_or_default());
        self.current = Some(ShellCommand {
            text: text.unwrap_or_else(|| if look.facts.dead { look.facts.command.clone() } else { String::new() }),
            finished: true,
            ran_secs: started.map(|started| now.since(started).as_secs()),
            exit_status: if look.facts.dead { look.facts.dead_status } else { reported_status },
        });
        if earlier_report.is_some() { self.current.clone() } else { None }
    }
}

/// The cursor stands in the shell's next prompt, or after tmux's own note on a dead pane.
fn last_lines(look: &Look, command: &str) -> String {
    let text = Screen::parse(&look.capture).text();
    let above: Vec<&str> = text.lines().take(look.facts.cursor.map_or(0, |cursor| cursor.row)).collect();
    let printed = above.iter().rev().take_while(|line| command.is_empty() || !line.ends_with(command));
    let mut lines: Vec<String> =
        printed.filter(|line| !line.is_empty()).take(LAST_LINES).map(|line| clip(line, 200)).collect();
    lines.reverse();
    redact(&lines.join("\n"), None)
}

/// Reads the status and the command from a report of the form `COUNTER STATUS COMMAND`.
fn parse_report(report: &str) -> Option<(i32, String)> {
    let mut parts = report.splitn(3, ' ').skip(1);
    Some((parts.next()?.parse().ok()?, redact(&clip(&one_line(parts.next().unwrap_or_default()), 200), None)))
}
