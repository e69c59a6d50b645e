//! Process facts from another machine, with `ps` and `stty`, and with `/proc` where it has that.

use crate::{Blocked, ProcessFacts, Tty, ps};

/// Prints a terminal's processes, what those in its foreground wait for, and its modes.
/// A blocked socket sleeps in the same kernel function as a terminal, so the descriptor is looked at too.
pub(super) const FUNCTION: &str = r#"probe() {
  ps -ww -t "${1#/dev/}" -o pid= -o ppid= -o pgid= -o tpgid= -o args= | while read -r pid parent group front args; do
    printf 'process %s %s %s %s %.2048s\n' "$pid" "$parent" "$group" "$front" "$args"
    [ "$group" = "$front" ] || continue
    channel= descriptor=; read -r channel </proc/$pid/wchan; read -r call descriptor rest </proc/$pid/syscall
    case $channel/$descriptor in wait_woken/0x*) [ -c /proc/$pid/fd/$((descriptor)) ] || channel=do_wait;; esac
    echo "waits $channel"
  done
  stty -F "$1" -a || stty -f "$1" -a
} </dev/null"#;

/// `None` for a name that no terminal has, since this one word does go to a shell.
pub(super) fn request(tty: &str) -> Option<String> {
    let is_plain = tty.starts_with("/dev/") && tty.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'/');
    is_plain.then(|| format!("probe {tty}"))
}

pub(super) fn read(answer: &str, pane_pid: u32) -> ProcessFacts {
    let tagged = |tag: &'static str| answer.lines().filter_map(move |line| line.strip_prefix(tag));
    let modes = answer.lines().filter(|line| !line.starts_with("process ")).flat_map(str::split_whitespace);
    let is_on = |mode: &str| modes.clone().find(|word| word.trim_start_matches('-') == mode).map(|word| word == mode);
    ProcessFacts {
        blocked: tagged("waits ").map(Blocked::from_wait_channel).max().unwrap_or_default(),
        tty: is_on("echo").zip(is_on("icanon")).map(|(echo, line_mode)| Tty { echo, line_mode }),
        ..ps::from_listing(&tagged("process ").collect::<Vec<_>>().join("\n"), pane_pid).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_line_cannot_pass_for_the_modes_nor_a_name_for_a_command() {
        let answer = "process 7 1 7 7 sudo echo -icanon\nwaits wait_woken\nisig icanon iexten -echo echoe\n";
        let facts = read(answer, 7);
        assert_eq!((facts.tty, facts.blocked), (Some(Tty { echo: false, line_mode: true }), Blocked::ReadingTerminal));
        assert_eq!([request("/dev/pts/3"), request("/dev/pts/3; id")], [Some("probe /dev/pts/3".to_owned()), None]);
    }
}
