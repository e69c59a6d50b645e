//! Tells output that goes on as before, such as a spinner or a log, from output that may be news.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use super::pauses::IN_A_FLOOD;

/// Writes this close to the first one belong to the same frame.
const FRAME: Duration = Duration::from_millis(30);
/// So many gaps between frames make a rhythm.
const GAPS: usize = 8;
/// Frames this close together are steady, however uneven they are.
const QUICK: Duration = Duration::from_millis(200);
/// Even frames are steady up to this far apart.
const SLOW: Duration = Duration::from_millis(1200);
/// A shorter silence may only mean that the machine is busy.
const SHORTEST_SILENCE: Duration = Duration::from_millis(80);

#[derive(Default)]
pub(super) struct Rhythm {
    last_frame: Option<Instant>,
    gaps: VecDeque<Duration>,
    /// Whether the last frame came when one was to be expected.
    is_kept: bool,
}

impl Rhythm {
    /// Returns whether this output keeps to the rhythm.
    pub fn hear(&mut self, now: Instant) -> bool {
        let gap = self.last_frame.map(|last| now - last);
        if gap.is_some_and(|gap| gap < FRAME) {
            return self.is_kept;
        }
        let is_in_time = self.breaks_at().is_some_and(|end| now <= end);
        let is_early = gap.zip(self.even_gap()).is_some_and(|(gap, usual)| gap < usual * 7 / 10);
        self.is_kept = is_in_time && !is_early;
        self.last_frame = Some(now);
        self.gaps.extend(gap);
        if self.gaps.len() > GAPS {
            self.gaps.pop_front();
        }
        self.is_kept
    }

    /// Gives the time at which silence will mean that a steady pane has stopped, or `None` if it is not steady.
    pub fn breaks_at(&self) -> Option<Instant> {
        let longest = self.longest_gap()?;
        let is_steady = longest <= QUICK || longest <= SLOW && self.even_gap().is_some();
        is_steady.then_some(self.last_frame? + (longest * 6 / 5).max(SHORTEST_SILENCE))
    }

    /// Whether a steady pane may print after `now` and yet not be heard, since its terminal is in a pause.
    pub fn may_go_unheard(&self, now: Instant) -> bool {
        self.breaks_at().is_some() && self.last_frame.is_some_and(|last| now < last + IN_A_FLOOD)
    }

    fn longest_gap(&self) -> Option<Duration> {
        if self.gaps.len() < GAPS { None } else { self.gaps.iter().max().copied() }
    }

    /// The shortest gap, if the others are about as long.
    fn even_gap(&self) -> Option<Duration> {
        let shortest = *self.gaps.iter().min()?;
        (self.longest_gap()? <= shortest * 4 / 3).then_some(shortest)
    }
}
