//! Decides when to look at a pane that has printed something.

use std::time::Duration;

use tokio::time::Instant;

/// Lets a program finish drawing its frame.
const SETTLE: Duration = Duration::from_millis(15);
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// A program may start, or begin to read, just after its last output.
const FOLLOW_UPS: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(1000)];

#[derive(Default)]
pub(super) struct Schedule {
    looked_at: Option<Instant>,
    /// The first output since the last look.
    output_at: Option<Instant>,
    follow_ups_done: usize,
}

impl Schedule {
    pub fn output(&mut self, now: Instant) {
        self.output_at.get_or_insert(now);
    }

    pub fn has_output(&self) -> bool {
        self.output_at.is_some()
    }

    pub fn looked(&mut self, now: Instant) {
        let was_prompted = self.output_at.take().is_some() || self.looked_at.is_none();
        self.follow_ups_done = if was_prompted { 0 } else { self.follow_ups_done + 1 };
        self.looked_at = Some(now);
    }

    pub fn due(&self, now: Instant) -> Option<Instant> {
        match (self.looked_at, self.output_at) {
            (None, _) => Some(now),
            (Some(looked), Some(output)) => Some((output + SETTLE).max(looked + BETWEEN_LOOKS)),
            (Some(looked), None) => FOLLOW_UPS.get(self.follow_ups_done).map(|pause| looked + *pause),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn looks_follow_output_at_a_capped_rate_and_then_stop() {
        let start = Instant::now();
        let mut schedule = Schedule::default();
        let mut looks = Vec::new();
        for ms in 0..10_000 {
            let now = start + Duration::from_millis(ms);
            if (5000..5250).contains(&ms) {
                schedule.output(now);
            }
            if schedule.due(now).is_some_and(|due| due <= now) {
                schedule.looked(now);
                looks.push(ms);
            }
        }
        assert_eq!(looks, [0, 200, 1200, 5015, 5115, 5215, 5315, 5515, 6515]);
    }
}
