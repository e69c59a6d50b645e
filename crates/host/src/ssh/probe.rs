//! Process facts from another machine, with `ps` and `stty`, and with `/proc` where it has that.

use crate::ps::Listing;
use crate::{Blocked, PaneProcess, ProcessFacts, Tty};

/// Prints the processes of some terminals, what those in the foreground wait for, and each terminal's modes.
/// `ps` refuses the whole list if one terminal has closed, so those are left out.
/// A blocked socket sleeps in the same kernel function as a terminal, so the descriptor is looked at too.
pub(super) const FUNCTION: &str = r#"probe() {
  open=; for tty do [ ! -c "$tty" ] || open=$open,${tty#/dev/}; done
  ps -ww -t "${open#,}" -o pid= -o ppid= -o pgid= -o tpgid= -o args= | while read -r pid parent group front args; do
    printf 'process %s %s %s %s %.2048s\n' "$pid" "$parent" "$group" "$front" "$args"
    [ "$group" = "$front" ] || continue
    channel= descriptor=; read -r channel </proc/$pid/wchan; read -r call descriptor rest </proc/$pid/syscall
    case $channel/$descriptor in wait_woken/0x*) [ -c /proc/$pid/fd/$((descriptor)) ] || channel=do_wait;; esac
    echo "waits $group $channel"
  done
  for tty do printf '\nterminal %s\n' "$tty"; stty -F "$tty" -a || stty -f "$tty" -a; done
} </dev/null"#;

/// A name that no terminal has is left out, since these words do go to a shell.
pub(super) fn request(panes: &[PaneProcess]) -> String {
    let is_plain =
        |tty: &&str| tty.starts_with("/dev/") && tty.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'/');
    let terminals: Vec<&str> = panes.iter().map(|pane| pane.tty.as_str()).filter(is_plain).collect();
    format!("probe {}", terminals.join(" "))
}

pub(super) fn read(answer: &str, panes: &[PaneProcess]) -> Vec<ProcessFacts> {
    let mut sections = answer.split("\nterminal ");
    let processes = sections.next().unwrap_or_default();
    let terminals: Vec<(&str, &str)> = sections.filter_map(|section| section.split_once('\n')).collect();
    let tagged = |tag: &'static str| processes.lines().filter_map(move |line| line.strip_prefix(tag));
    let listing = Listing::parse(tagged("process "));
    let of_pane = |pane: &PaneProcess| {
        let facts = listing.facts(pane.pid).unwrap_or_default();
        let waits = tagged("waits ").filter_map(|line| line.split_once(' '));
        let channels = waits.filter(|(group, _)| group.parse().ok() == facts.group).map(|(_, channel)| channel);
        ProcessFacts {
            blocked: channels.map(Blocked::from_wait_channel).max().unwrap_or_default(),
            tty: terminals.iter().find(|(tty, _)| *tty == pane.tty).and_then(|(_, printed)| modes(printed)),
            ..facts
        }
    };
    panes.iter().map(of_pane).collect()
}

/// Reads what `stty -a` prints.
fn modes(printed: &str) -> Option<Tty> {
    let is_on = |mode: &str| {
        let word = printed.split_whitespace().find(|word| word.trim_start_matches('-') == mode)?;
        Some(word == mode)
    };
    Some(Tty { echo: is_on("echo")?, line_mode: is_on("icanon")? })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pane(pid: u32, tty: &str) -> PaneProcess {
        PaneProcess { pid, tty: tty.to_owned() }
    }

    #[test]
    fn a_command_line_cannot_pass_for_the_modes_nor_a_name_for_a_command() {
        let answer = "process 7 1 7 7 sudo echo -icanon\nwaits 7 wait_woken\nprocess 9 1 9 9 make\nwaits 9 do_wait\n\
                      \nterminal /dev/pts/3\nisig icanon iexten -echo echoe\n\nterminal /dev/pts/4\n-icanon echo\n";
        let facts = read(answer, &[pane(7, "/dev/pts/3"), pane(9, "/dev/pts/4")]);
        assert_eq!(
            facts.iter().map(|facts| (facts.tty, facts.blocked)).collect::<Vec<_>>(),
            [
                (Some(Tty { echo: false, line_mode: true }), Blocked::ReadingTerminal),
                (Some(Tty { echo: true, line_mode: false }), Blocked::Elsewhere)
            ]
        );
        assert_eq!(request(&[pane(7, "/dev/pts/3"), pane(9, "/dev/pts/4; id")]), "probe /dev/pts/3");
    }
}
