//! Decides when to look at a pane.

use std::time::Duration;

use tokio::time::Instant;

use super::rhythm::Rhythm;

/// Lets a program finish drawing its frame.
const SETTLE: Duration = Duration::from_millis(15);
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
/// A pane that prints steadily is looked at this often while somebody has its terminal in view.
const WHILE_WATCHED: Duration = Duration::from_millis(100);
/// Otherwise it is looked at once in each round. All panes of a server share the rounds, and so one call to tmux.
const ROUND: Duration = Duration::from_secs(1);
/// A program may start, or begin to read, just after its last output.
const AFTER_OUTPUT: &[Duration] = &[Duration::from_millis(200), Duration::from_millis(1000)];
const AFTER_NUDGE: &[Duration] = &[Duration::from_millis(1000)];

/// How often a pane is looked at while it prints steadily.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pace {
    /// Somebody has it in view.
    EachFrame,
    EachRound,
    /// Its screen says that it is at work, which needs no fresh look to hold.
    EverySecondRound,
}

pub(super) struct Schedule {
    first_round: Instant,
    rhythm: Rhythm,
    looked_at: Instant,
    /// The best reason for a look that has come up since the last one.
    reason: Option<Reason>,
    follow_ups: &'static [Duration],
}

#[derive(Clone, Copy)]
enum Reason {
    /// The pane is new to Perch.
    Unseen,
    /// Something may have changed, at a time that is not known.
    Nudge,
    /// Output that keeps to the pane's rhythm.
    Routine,
    /// Other output, which began at this time.
    News(Instant),
}

impl Schedule {
    pub fn new(first_round: Instant) -> Self {
        Self {
            first_round,
            rhythm: Rhythm::default(),
            looked_at: first_round,
            reason: Some(Reason::Unseen),
            follow_ups: &[],
        }
    }

    pub fn output(&mut self, now: Instant) {
        let is_routine = self.rhythm.hear(now);
        match self.reason {
            None if is_routine => self.reason = Some(Reason::Routine),
            None | Some(Reason::Routine) if !is_routine => self.reason = Some(Reason::News(now)),
            _ => {}
        }
    }

    /// A steady pane is always among those that tmux reports, so for it a nudge is nothing new.
    pub fn nudge(&mut self, now: Instant) {
        let is_steady = self.rhythm.breaks_at().is_some_and(|end| now < end);
        if matches!(self.reason, None | Some(Reason::Unseen)) {
            self.reason = Some(if is_steady { Reason::Routine } else { Reason::Nudge });
        }
    }

    /// Asks for a look after Perch has typed, since the program's reaction may not be heard.
    pub fn expect_output(&mut self, now: Instant) {
        self.reason = Some(Reason::News(now));
    }

    pub fn looked(&mut self, now: Instant) {
        self.follow_ups = match self.reason.take() {
            Some(Reason::Routine | Reason::News(_)) => AFTER_OUTPUT,
            Some(Reason::Nudge) => AFTER_NUDGE,
            Some(Reason::Unseen) => &[],
            None => self.follow_ups.get(1..).unwrap_or_default(),
        };
        self.looked_at = now;
        // A dialog may yet be drawn unheard, so the rhythm's end must still bring a look.
        if self.rhythm.may_go_unheard(now) {
            self.reason = Some(Reason::Routine);
        }
    }

    pub fn due(&self, pace: Pace) -> Option<Instant> {
        let looked = self.looked_at;
        let silence = self.rhythm.breaks_at();
        match self.reason {
            Some(Reason::Unseen | Reason::Nudge) => Some(looked),
            Some(Reason::News(at)) => Some((at + SETTLE).max(looked + BETWEEN_LOOKS)),
            Some(Reason::Routine) if pace == Pace::EachFrame => Some(looked + WHILE_WATCHED),
            Some(Reason::Routine) => Some(self.next_round(pace).min(silence.unwrap_or(looked + BETWEEN_LOOKS))),
            // A pane that is only between two frames needs no follow-up.
            None => self.follow_ups.first().map(|pause| (looked + *pause).max(silence.unwrap_or(looked))),
        }
    }

    fn next_round(&self, pace: Pace) -> Instant {
        let round = if pace == Pace::EverySecondRound { 2 * ROUND } else { ROUND };
        let rounds_done = (self.looked_at - self.first_round).as_millis() / round.as_millis();
        self.first_round + round * u32::try_from(rounds_done + 1).unwrap_or(u32::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The milliseconds at which a pane is looked at, after its first look, if it prints at these.
    fn looks(pace: Pace, outputs: impl IntoIterator<Item = u64>) -> Vec<u64> {
        let outputs: Vec<u64> = outputs.into_iter().collect();
        let start = Instant::now();
        let mut schedule = Schedule::new(start);
        let mut looks = Vec::new();
        for ms in 0..12_000 {
            let now = start + Duration::from_millis(ms);
            if outputs.contains(&ms) {
                schedule.output(now);
            }
            if schedule.due(pace).is_some_and(|due| due <= now) {
                schedule.looked(now);
                looks.push(ms);
            }
        }
        looks.split_off(1)
    }

    fn from(first: u64, looks: Vec<u64>) -> Vec<u64> {
        looks.into_iter().filter(|ms| *ms >= first).collect()
    }

    #[test]
    fn output_after_a_pause_is_looked_at_at_once_and_then_looks_stop() {
        assert_eq!(looks(Pace::EachRound, [5000]), [5015, 5215, 6215]);
    }

    #[test]
    fn a_spinner_is_looked_at_once_a_round_and_as_soon_as_it_misses_a_frame() {
        let spinner = (1010..=5510).step_by(100);
        assert_eq!(from(2000, looks(Pace::EachRound, spinner)), [2000, 3000, 4000, 5000, 5630, 5830, 6830]);
    }

    #[test]
    fn one_that_says_that_it_works_is_looked_at_half_as_often_and_its_end_is_seen_as_soon() {
        let spinner = (1010..=5510).step_by(100);
        assert_eq!(from(2000, looks(Pace::EverySecondRound, spinner)), [2000, 4000, 5630, 5830, 6830]);
    }

    #[test]
    fn output_between_a_spinners_frames_is_looked_at_at_once() {
        let spinner = (1010..=7510).step_by(100).chain([5550]);
        assert_eq!(from(5001, looks(Pace::EachRound, spinner))[0], 5565);
    }

    #[test]
    fn a_flood_and_a_slow_clock_are_steady_too() {
        assert_eq!(from(2000, looks(Pace::EachRound, (1000..4500).step_by(10)))[..4], [2000, 3000, 4000, 4560]);
        assert_eq!(from(7000, looks(Pace::EachRound, (1100..12_000).step_by(500))), [7000, 8000, 9000, 10_000, 11_000]);
    }

    #[test]
    fn a_flood_that_ends_in_its_pause_just_after_a_look_is_looked_at_again_soon() {
        assert_eq!(from(3000, looks(Pace::EachRound, (1040..=2990).step_by(50)))[..2], [3000, 3070]);
    }

    #[test]
    fn a_terminal_in_view_is_looked_at_for_every_frame() {
        let looks = looks(Pace::EachFrame, (1010..=5510).step_by(100));
        assert_eq!(looks.iter().filter(|ms| (3000..5000).contains(*ms)).count(), 20);
    }
}
