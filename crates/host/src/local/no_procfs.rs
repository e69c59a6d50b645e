//! Process facts on macOS and other systems without Linux's `/proc`.

use std::time::Duration;

use crate::ps::Listing;
use crate::{PaneProcess, ProcessFacts, Run};

const DEADLINE: Duration = Duration::from_secs(10);

/// One `ps` serves all the panes.
pub(super) fn facts(panes: &[PaneProcess]) -> Vec<ProcessFacts> {
    let ps = Run::new(["ps", "-axww", "-o", "pid=,ppid=,pgid=,tpgid=,args="], DEADLINE);
    let printed = ps.here_blocking(|_| {}).unwrap_or_default().text();
    let listing = Listing::parse(printed.lines());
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
