//! Decides when a pane is worth a call to the model.

use std::time::Duration;

use perch_protocol::{PaneState, Timestamp};

/// A screen whose meaning has stood this long has gone still.
const STILL: Duration = Duration::from_millis(400);
/// The wait between reads doubles from these while a pane stays in one state.
const FIRST_GAP_AT_REST: Duration = Duration::from_secs(2);
const FIRST_GAP_AT_WORK: Duration = Duration::from_secs(10);
const LONGEST_GAP: Duration = Duration::from_secs(60);
/// Quick commands are over before a read of them would be.
const WORK_WORTH_READING: Duration = Duration::from_secs(2);
const QUIET: Duration = Duration::from_secs(120);
/// An animation made of words comes back to screens that have been read.
const REMEMBERED: usize = 8;

#[derive(Default)]
pub struct Pace {
    seen: Option<(u64, PaneState)>,
    changed_at: Timestamp,
    /// This is when the screen first differed from what was read.
    unread_since: Timestamp,
    read: Vec<(u64, PaneState)>,
    read_at: Option<Timestamp>,
    reads_in_state: u32,
    failures: u32,
}

impl Pace {
    pub fn observe(&mut self, meaning: u64, state: PaneState, now: Timestamp) {
        let seen = Some((meaning, state));
        if seen == self.seen {
            return;
        }
        let new_state = self.seen.is_none_or(|(_, before)| before != state);
        if new_state || state == PaneState::Waiting || now.since(self.changed_at) > QUIET {
            self.reads_in_state = 0;
            self.read.clear();
        }
        if new_state || !self.is_unread() {
            self.unread_since = now;
        }
        self.seen = seen;
        self.changed_at = now;
    }

    /// Says when to read next, if there is anything new to read.
    pub fn due(&self) -> Option<Timestamp> {
        if !self.is_unread() {
            return None;
        }
        let (_, state) = self.seen?;
        let (first_gap, ready) = match state {
            PaneState::Running => (FIRST_GAP_AT_WORK, self.unread_since + WORK_WORTH_READING),
            _ => (FIRST_GAP_AT_REST, (self.changed_at + STILL).min(self.unread_since + FIRST_GAP_AT_WORK)),
        };
        let gap = match (self.reads_in_state, self.failures) {
            (0, 0) => Duration::from_secs(1),
            (reads, 0) => (first_gap * 2u32.pow((reads - 1).min(8))).min(LONGEST_GAP),
            (_, failures) => FIRST_GAP_AT_REST * 2u32.pow(failures.min(8)),
        };
        Some(self.read_at.map_or(ready, |at| ready.max(at + gap)))
    }

    /// Tells whether somebody may be waiting for this read, as against a glance at a streaming log.
    pub fn is_urgent(&self) -> bool {
        self.seen.is_some_and(|(_, state)| state != PaneState::Running)
    }

    pub fn started(&mut self, now: Timestamp) {
        self.read.extend(self.seen);
        self.read.drain(..self.read.len().saturating_sub(REMEMBERED));
        self.read_at = Some(now);
        self.reads_in_state += 1;
    }

    pub fn succeeded(&mut self) {
        self.failures = 0;
    }

    pub fn failed(&mut self, now: Timestamp) {
        self.read.pop();
        self.read_at = Some(now);
        self.failures += 1;
    }

    fn is_unread(&self) -> bool {
        self.seen.is_some_and(|seen| !self.read.contains(&seen))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the times of the reads, in milliseconds, for a pane that is looked at ten times a second.
    fn reads(seconds: i64, screen: impl Fn(i64) -> (u64, PaneState)) -> Vec<i64> {
        let mut pace = Pace::default();
        let is_read = |ms: &i64| {
            let (meaning, state) = screen(*ms);
            pace.observe(meaning, state, Timestamp(*ms));
            pace.due().is_some_and(|due| due.0 <= *ms).then(|| pace.started(Timestamp(*ms))).is_some()
        };
        (0..seconds * 1000).step_by(100).filter(is_read).collect()
    }

    #[test]
    fn an_unchanged_screen_is_read_once() {
        assert_eq!(reads(3600, |_| (1, PaneState::Idle)), [400]);
    }

    #[test]
    fn a_streaming_log_is_read_ever_more_seldom() {
        assert_eq!(reads(200, |ms| (ms as u64, PaneState::Running)), [2000, 12_000, 32_000, 72_000, 132_000, 192_000]);
    }

    #[test]
    fn a_pane_that_goes_still_is_read_at_once() {
        let screen = |ms| if ms < 50_000 { (ms as u64, PaneState::Running) } else { (0, PaneState::Idle) };
        assert_eq!(reads(60, screen).last(), Some(&50_400));
    }

    #[test]
    fn an_idle_animation_of_words_is_read_once_for_each_frame() {
        assert_eq!(reads(3600, |ms| ((ms / 5000 % 3) as u64, PaneState::Idle)).len(), 3);
    }

    #[test]
    fn a_failed_read_is_tried_again_later_each_time() {
        let mut pace = Pace::default();
        pace.observe(1, PaneState::Idle, Timestamp(0));
        let retry = |_| {
            let now = pace.due().unwrap();
            pace.started(now);
            pace.failed(now);
            now.0
        };
        assert_eq!((0..4).map(retry).collect::<Vec<_>>(), [400, 4400, 12_400, 28_400]);
    }
}
