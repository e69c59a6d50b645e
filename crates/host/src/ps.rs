//! Process facts from what `ps` prints.

use crate::ProcessFacts;

pub(crate) const MAX_PROCESSES: usize = 24;

struct Process {
    pid: u32,
    parent: u32,
    group: u32,
    /// The foreground group of its terminal.
    foreground: Option<u32>,
    /// `ps` does not say where one argument ends.
    argv: Vec<String>,
}

pub(crate) struct Listing(Vec<Process>);

impl Listing {
    /// The lines have the columns pid, ppid, pgid, tpgid and args.
    pub fn parse<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        Self(lines.filter_map(parse).collect())
    }

    pub fn facts(&self, pane_pid: u32) -> Option<ProcessFacts> {
        let by_pid = |pid: u32| self.0.iter().find(|process| process.pid == pid);
        let group = by_pid(pane_pid)?.foreground?;
        let mut members: Vec<&Process> =
            self.0.iter().filter(|process| process.group == group).take(MAX_PROCESSES).collect();
        members.sort_by_key(|process| process.pid != group);
        let (leader, others) = members.split_first()?;
        let up = |process: &&Process| {
            if process.pid != pane_pid && process.parent > 1 { by_pid(process.parent) } else { None }
        };
        let ancestors: Vec<&Process> = std::iter::successors(Some(*leader), up).skip(1).take(MAX_PROCESSES).collect();
        let relatives = ancestors.iter().rev().chain(others).map(|process| process.argv.clone()).collect();
        Some(ProcessFacts { group: Some(group), foreground: leader.argv.clone(), relatives, ..ProcessFacts::default() })
    }
}

fn parse(line: &str) -> Option<Process> {
    let mut words = line.split_whitespace();
    let mut number = || words.next()?.parse().ok();
    let pid = number()?;
    let parent = number()?;
    let group = number()?;
    let foreground = number();
    Some(Process { pid, parent, group, foreground, argv: words.map(str::to_owned).collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_job_in_the_foreground_is_found_with_its_relatives() {
        let listing = "  1 0 1 -1 init\n 10 9 10 30 -zsh\n 31 30 30 30 rg x\n 30 10 30 30 node /bin/claude\n 40 10 40 30 sleep 9\n";
        let listing = Listing::parse(listing.lines());
        let facts = listing.facts(10).unwrap();
        assert_eq!(
            (facts.foreground.join(" "), facts.relatives.concat().join(" ")),
            ("node /bin/claude".into(), "-zsh rg x".into())
        );
        assert_eq!(listing.facts(1), None);
    }
}
