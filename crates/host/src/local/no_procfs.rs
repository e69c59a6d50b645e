//! Process facts on macOS and other systems without Linux's `/proc`.

use std::process::{Command, Stdio};

use crate::{ProcessFacts, ps};

pub(super) fn foreground(pane_pid: u32) -> Option<ProcessFacts> {
    let listing =
        Command::new("ps").args(["-axww", "-o", "pid=,ppid=,pgid=,tpgid=,args="]).stdin(Stdio::null()).output().ok()?;
    ps::from_listing(&String::from_utf8_lossy(&listing.stdout), pane_pid)
}

pub(super) fn zombie_exit_status(_: u32) -> Option<i32> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_known_of_a_process_that_does_not_exist() {
        assert_eq!((foreground(u32::MAX), zombie_exit_status(1)), (None, None));
    }
}
