//! Process facts on macOS and other systems without Linux's `/proc`.

use std::process::{Command, Stdio};

use crate::ps::Listing;
use crate::{PaneProcess, ProcessFacts};

/// One `ps` serves all the panes.
pub(super) fn facts(panes: &[PaneProcess]) -> Vec<ProcessFacts> {
    let mut ps = Command::new("ps");
    ps.args(["-axww", "-o", "pid=,ppid=,pgid=,tpgid=,args="]).stdin(Stdio::null());
    let printed = ps.output().map(|output| output.stdout).unwrap_or_default();
    let listing = Listing::parse(String::from_utf8_lossy(&printed).lines());
    panes.iter().map(|pane| listing.facts(pane.pid).unwrap_or_default()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_known_of_a_process_that_does_not_exist() {
        assert_eq!(facts(&[PaneProcess { pid: u32::MAX, tty: String::new() }]), [ProcessFacts::default()]);
    }
}
