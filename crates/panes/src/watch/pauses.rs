//! Decides how long a terminal that has just printed goes unheard.
//!
//! What it writes meanwhile is not missed, since the looks that its output has earned come after the pause.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

pub(super) const SHORT: Duration = Duration::from_millis(10);
/// This must stay well below the silence that ends a rhythm, or a flood would seem to have stopped.
pub(super) const IN_A_FLOOD: Duration = Duration::from_millis(50);
/// A terminal that is heard this soon after its pause has printed all along.
const AT_ONCE: Duration = Duration::from_millis(10);
/// By then its pane has a rhythm, whose end brings a look.
const FLOOD_AFTER: Duration = Duration::from_millis(500);

/// The key is a terminal's path.
#[derive(Default)]
pub(super) struct Pauses(HashMap<String, Pause>);

struct Pause {
    printing_since: Instant,
    ends_at: Instant,
    has_ended: bool,
}

impl Pauses {
    /// Returns whether the terminal floods, and so has a long pause.
    pub fn begin(&mut self, tty: String, now: Instant) -> bool {
        let last = self.0.get(&tty).filter(|last| now <= last.ends_at + AT_ONCE);
        let printing_since = last.map_or(now, |last| last.printing_since);
        let is_flood = now - printing_since >= FLOOD_AFTER;
        let ends_at = now + if is_flood { IN_A_FLOOD } else { SHORT };
        self.0.insert(tty, Pause { printing_since, ends_at, has_ended: false });
        is_flood
    }

    pub fn next_end(&self) -> Option<Instant> {
        self.0.values().filter(|pause| !pause.has_ended).map(|pause| pause.ends_at).min()
    }

    /// Gives the terminals that are to be heard again.
    pub fn end_those_due(&mut self, now: Instant) -> Vec<String> {
        self.0.retain(|_, pause| !pause.has_ended || now <= pause.ends_at + AT_ONCE);
        let due = self.0.iter_mut().filter(|(_, pause)| !pause.has_ended && pause.ends_at <= now);
        let end = |(tty, pause): (&String, &mut Pause)| {
            // On a busy machine this comes late, which is no silence of the terminal's.
            pause.ends_at = now;
            pause.has_ended = true;
            tty.clone()
        };
        due.map(end).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The milliseconds at which a terminal is heard, if it prints at these.
    fn heard(prints_at: impl Fn(u64) -> bool) -> Vec<u64> {
        let start = Instant::now();
        let mut pauses = Pauses::default();
        let mut heard = Vec::new();
        for ms in 0..2000 {
            let now = start + Duration::from_millis(ms);
            pauses.end_those_due(now);
            if prints_at(ms) && pauses.next_end().is_none() {
                pauses.begin("tty".to_owned(), now);
                heard.push(ms);
            }
        }
        heard
    }

    #[test]
    fn a_flood_is_heard_less_often_once_it_has_lasted_and_a_new_one_starts_afresh() {
        let heard = heard(|ms| !(700..1000).contains(&ms));
        assert_eq!(heard[48..57], [480, 490, 500, 550, 600, 650, 1000, 1010, 1020]);
    }

    #[test]
    fn every_frame_of_a_quick_spinner_is_heard() {
        assert_eq!(heard(|ms| ms % 25 == 0), (0..2000).step_by(25).collect::<Vec<_>>());
    }

    #[test]
    fn a_terminal_that_has_gone_quiet_is_forgotten() {
        let start = Instant::now();
        let mut pauses = Pauses::default();
        pauses.begin("tty".to_owned(), start);
        assert_eq!(pauses.end_those_due(start + Duration::from_secs(1)), ["tty"]);
        assert!(pauses.end_those_due(start + Duration::from_secs(2)).is_empty() && pauses.0.is_empty());
    }
}
