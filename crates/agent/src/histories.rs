//! Keeps the events of long chats between their turns, so that a turn reads only what is new.
//!
//! A log is only ever added to, so what is kept cannot go out of date.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use perch_protocol::{Event, SessionId};

const MOST_CHATS: usize = 4;
/// Fewer than this are read again in no time.
const FEWEST_EVENTS: usize = 100;
const IDLE: Duration = Duration::from_secs(300);

/// The chat that was used last is at the back.
#[derive(Default)]
pub(crate) struct Histories(Mutex<VecDeque<History>>);

struct History {
    chat: SessionId,
    events: Vec<Event>,
    kept_at: Instant,
}

impl Histories {
    /// Gives those of the chat's events after `after` that are known, which follow it without a gap.
    pub fn take(&self, chat: &SessionId, after: u64) -> Vec<Event> {
        let mut histories = self.0.lock();
        let place = histories.iter().position(|history| history.chat == *chat);
        let mut events = place.and_then(|place| histories.remove(place)).map(|own| own.events).unwrap_or_default();
        events.retain(|event| event.seq > after);
        if events.first().is_some_and(|first| first.seq == after + 1) { events } else { Vec::new() }
    }

    pub fn keep(&self, chat: &SessionId, events: Vec<Event>) {
        if events.len() < FEWEST_EVENTS {
            return;
        }
        let mut histories = self.0.lock();
        if histories.len() == MOST_CHATS {
            histories.pop_front();
        }
        histories.push_back(History { chat: chat.clone(), events, kept_at: Instant::now() });
    }

    pub fn forget(&self, chat: &SessionId) {
        self.0.lock().retain(|history| history.chat != *chat);
    }

    pub fn drop_idle(&self) {
        self.0.lock().retain(|history| history.kept_at.elapsed() < IDLE);
    }
}

#[cfg(test)]
mod tests {
    use perch_protocol::{EventBody, Timestamp};

    use super::*;

    #[test]
    fn only_what_follows_the_summary_without_a_gap_is_given_back() {
        let event = |seq| Event { seq, at: Timestamp(0), body: EventBody::Context { text: String::new() } };
        let (histories, chat) = (Histories::default(), SessionId::new("a"));
        let taken = |after| {
            histories.keep(&chat, (11..=200).map(event).collect());
            histories.take(&chat, after).iter().map(|event| event.seq).collect::<Vec<_>>()
        };
        assert_eq!(taken(198), [199, 200]);
        assert_eq!(taken(10).len(), 190);
        assert!(taken(9).is_empty() && taken(300).is_empty());
    }
}
