//! Has tmux itself check that a command reaches the right pane, and in time.

use tmux_interface::{DisplayMessage, IfShell, TmuxCommand};

use super::query::CLOCK;
use super::{PaneInfo, Tmux, TmuxError, script};

const DONE: &str = "done";
const LATE: &str = "late";
/// How long a command for a pane may be on its way.
const LIFETIME_SECS: i64 = 7;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Liveness {
    Alive,
    Any,
}

impl Tmux {
    /// Runs `commands` only on the very pane that was looked at, since a new server reuses pane ids. They must also
    /// arrive soon, by tmux's own clock: a network that was down delivers what was sent into it when it comes back.
    pub(super) fn guarded<'a>(
        &self,
        pane: &PaneInfo,
        liveness: Liveness,
        commands: impl IntoIterator<Item = TmuxCommand<'a>>,
    ) -> TmuxCommand<'static> {
        let dead = if liveness == Liveness::Alive { "#{pane_dead}" } else { "0" };
        let same = format!("#{{==:#{{pid}}#{{pane_id}}/{dead},{}{}/0}}", pane.server_pid, pane.tmux_pane);
        let in_time = format!("#{{e|<=:#{{{CLOCK}}},{}}}", self.now() + LIFETIME_SECS);
        let say = |word: String| DisplayMessage::new().print().message(word).build();
        let commands: Vec<_> = commands.into_iter().chain([say(DONE.to_owned())]).collect();
        let condition = format!("#{{&&:{same},{in_time}}}");
        let mut guard = IfShell::new()
            .not_execute()
            .target_pane(pane.tmux_pane.clone())
            .shell_command(condition)
            .command(script(&commands))
            .build();
        guard.push_param(script(&[say(format!("#{{?{in_time},,{LATE}}}"))]));
        guard
    }
}

pub(super) fn was_done(reply: &str) -> Result<(), TmuxError> {
    let says = |word| reply.lines().any(|line| line == word);
    if says(DONE) { Ok(()) } else { Err(if says(LATE) { TmuxError::Late } else { TmuxError::PaneGone }) }
}
