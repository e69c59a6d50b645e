//! Decides when to look at a pane that has printed something.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// Lets a program finish drawing its frame.
const SETTLE: Duration = Duration::from_millis(15);
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// A program may start, or begin to read, just after its last output.
const FOLLOW_UPS: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(1000)];

/// Panes that print without a pause take turns, this far apart, so that many cost no more than five.
const TURN: Duration = Duration::from_millis(20);
const LONGEST_WAIT: Duration = Duration::from_millis(500);

/// The next free turn on one tmux server.
#[derive(Default)]
pub(super) struct Turns(Mutex<Option<Instant>>);

impl Turns {
    fn take(&self, earliest: Instant, latest: Instant) -> Instant {
        let mut next = self.0.lock();
        let turn = next.unwrap_or(earliest).clamp(earliest, latest);
        *next = (*next).max(Some(turn + TURN));
        turn
    }
}

#[derive(Default)]
pub(super) struct Schedule {
    looked_at: Option<Instant>,
    /// The first output since the last look.
    output_at: Option<Instant>,
    turn: Option<Instant>,
    follow_ups_done: usize,
}

impl Schedule {
    pub fn output(&mut self, now: Instant) {
        self.output_at.get_or_insert(now);
    }

    /// Output after a pause, as when a dialog opens in a quiet pane, waits for no turn.
    pub fn output_in_turn(&mut self, now: Instant, turns: &Turns) {
        self.output(now);
        let lately = self.looked_at.filter(|looked| now < *looked + BETWEEN_LOOKS);
        self.turn = lately.map(|looked| turns.take(looked + BETWEEN_LOOKS, looked + LONGEST_WAIT));
    }

    pub fn has_output(&self) -> bool {
        self.output_at.is_some()
    }

    pub fn looked(&mut self, now: Instant) {
        let was_prompted = self.output_at.take().is_some() || self.looked_at.is_none();
        self.follow_ups_done = if was_prompted { 0 } else { self.follow_ups_done + 1 };
        (self.looked_at, self.turn) = (Some(now), None);
    }

    pub fn due(&self, now: Instant) -> Option<Instant> {
        match (self.looked_at, self.output_at) {
            (None, _) => Some(now),
            (Some(looked), Some(output)) => Some((output + SETTLE).max(self.turn.unwrap_or(looked + BETWEEN_LOOKS))),
            (Some(looked), None) => FOLLOW_UPS.get(self.follow_ups_done).map(|pause| looked + *pause),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    /// The milliseconds at which each pane is looked at, if all print during `printing`.
    fn looks(panes: usize, printing: Range<u64>) -> Vec<Vec<u64>> {
        let (start, turns) = (Instant::now(), Turns::default());
        let mut all: Vec<(Schedule, Vec<u64>)> = (0..panes).map(|_| Default::default()).collect();
        for ms in 0..10_000 {
            let now = start + Duration::from_millis(ms);
            for (schedule, looks) in &mut all {
                if printing.contains(&ms) && !schedule.has_output() {
                    schedule.output_in_turn(now, &turns);
                }
                if schedule.due(now).is_some_and(|due| due <= now) {
                    schedule.looked(now);
                    looks.push(ms);
                }
            }
        }
        all.into_iter().map(|(_, looks)| looks).collect()
    }

    #[test]
    fn many_busy_panes_take_turns_and_none_waits_long() {
        for (panes, pause) in [(4, 100), (10, 200), (100, 500)] {
            for own in looks(panes, 5000..10_000) {
                assert_eq!((own[3], own[own.len() - 1] - own[own.len() - 2]), (5015, pause));
            }
        }
    }

    #[test]
    fn looks_follow_output_at_a_capped_rate_and_then_stop() {
        assert_eq!(looks(1, 5000..5250)[0], [0, 200, 1200, 5015, 5115, 5215, 5315, 5515, 6515]);
    }
}
