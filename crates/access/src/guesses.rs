//! Limits how fast pairing codes can be guessed.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use perch_protocol::Timestamp;

pub(crate) const GUESSES: usize = 10;
pub(crate) const GUESS_WINDOW: Duration = Duration::from_secs(60);

/// The times of recent guesses. There is one count for everybody, since a tunnel makes all visitors look alike.
#[derive(Default)]
pub(crate) struct Guesses(Mutex<VecDeque<Timestamp>>);

impl Guesses {
    /// Counts a guess, unless there have been too many.
    pub fn allow(&self, now: Timestamp) -> bool {
        let mut times = self.0.lock();
        times.retain(|at| now.since(*at) < GUESS_WINDOW);
        if times.len() >= GUESSES {
            return false;
        }
        times.push_back(now);
        true
    }

    /// A code that was right does not count as a guess.
    pub fn forgive_one(&self) {
        self.0.lock().pop_back();
    }
}
