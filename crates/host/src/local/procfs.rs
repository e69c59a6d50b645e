//! Process facts from Linux's `/proc`.

use std::fs::{self, File};
use std::io::Read;

use crate::{Blocked, PaneProcess, ProcessFacts};

const MAX_PROCESSES: usize = 24;
const MAX_COMMAND_BYTES: u64 = 2048;

struct Stat {
    parent: u32,
    group: u32,
    running: bool,
    /// The foreground group of its terminal.
    foreground: Option<u32>,
}

pub(super) fn facts(panes: &[PaneProcess]) -> Vec<ProcessFacts> {
    let of_pane = |pane: &PaneProcess| ProcessFacts {
        exit_status: zombie_exit_status(pane.pid),
        ..foreground(pane.pid).unwrap_or_default()
    };
    panes.iter().map(of_pane).collect()
}

fn foreground(pane_pid: u32) -> Option<ProcessFacts> {
    let group = stat(pane_pid)?.foreground?;
    let up = |pid: &u32| Some(stat(*pid)?.parent).filter(|parent| *pid != pane_pid && *parent > 1);
    let ancestors: Vec<u32> = std::iter::successors(Some(group), up).skip(1).take(MAX_PROCESSES).collect();

    // The first command of a pipeline leads the group, and may have ended.
    let mut members = Vec::new();
    let mut queue = children(ancestors.first().copied().unwrap_or(pane_pid));
    queue.push(group);
    while members.len() < MAX_PROCESSES
        && let Some(pid) = queue.pop()
    {
        if !members.contains(&pid) && stat(pid).is_some_and(|stat| stat.group == group) {
            members.push(pid);
            queue.extend(children(pid));
        }
    }
    let (leader, others) = members.split_first()?;
    Some(ProcessFacts {
        group: Some(group),
        foreground: argv(*leader),
        relatives: ancestors.iter().rev().chain(others).copied().map(argv).collect(),
        blocked: members.iter().copied().map(blocked).max().unwrap_or_default(),
        ..ProcessFacts::default()
    })
}

/// tmux 3.3 sometimes misses the signal that a pane's process has ended, and leaves it a zombie.
fn zombie_exit_status(pid: u32) -> Option<i32> {
    let fields = stat_fields(pid).filter(|fields| fields.starts_with("Z "))?;
    let wait_status: i32 = fields.split_whitespace().nth(49)?.parse().ok()?;
    // The low byte is a signal. Zero is also what the kernel shows to those who may not know.
    (wait_status != 0 && wait_status & 0xff == 0).then_some(wait_status >> 8)
}

/// What follows the process's name, which may hold anything, brackets too.
fn stat_fields(pid: u32) -> Option<String> {
    let text = fs::read(format!("/proc/{pid}/stat")).ok()?;
    Some(String::from_utf8_lossy(&text).rsplit_once(") ")?.1.to_owned())
}

fn stat(pid: u32) -> Option<Stat> {
    let text = stat_fields(pid)?;
    let fields: Vec<&str> = text.split(' ').take(6).collect();
    let [state, parent, group, _, _, foreground] = fields[..] else { return None };
    Some(Stat {
        parent: parent.parse().ok()?,
        group: group.parse().ok()?,
        running: state == "R",
        foreground: foreground.parse().ok(),
    })
}

fn children(pid: u32) -> Vec<u32> {
    let text = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
    text.split_whitespace().take(MAX_PROCESSES).filter_map(|pid| pid.parse().ok()).collect()
}

fn argv(pid: u32) -> Vec<String> {
    let mut bytes = Vec::new();
    // A process that has just ended has no command line.
    let _ = File::open(format!("/proc/{pid}/cmdline"))
        .and_then(|file| file.take(MAX_COMMAND_BYTES).read_to_end(&mut bytes));
    bytes
        .split(|byte| *byte == 0)
        .filter(|arg| !arg.is_empty())
        .map(|arg| String::from_utf8_lossy(arg).into_owned())
        .collect()
}

fn blocked(pid: u32) -> Blocked {
    match Blocked::from_wait_channel(&fs::read_to_string(format!("/proc/{pid}/wchan")).unwrap_or_default()) {
        Blocked::ReadingTerminal if reads_terminal(pid) == Some(false) => Blocked::Elsewhere,
        // A running process may be on its way to reading.
        _ if stat(pid).is_some_and(|stat| stat.running) => Blocked::Unknown,
        blocked => blocked,
    }
}

/// A blocked socket sleeps in the same kernel function. Not every system lets us tell them apart.
fn reads_terminal(pid: u32) -> Option<bool> {
    let call = fs::read_to_string(format!("/proc/{pid}/syscall")).ok()?;
    let descriptor = u32::from_str_radix(call.split(' ').nth(1)?.strip_prefix("0x")?, 16).ok()?;
    Some(fs::read_link(format!("/proc/{pid}/fd/{descriptor}")).ok()?.starts_with("/dev"))
}
