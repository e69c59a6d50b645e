//! Decides what is worth a buzz, and when. The policy is pure: waits and times go in.

use std::collections::HashSet;
use std::time::Duration;

use perch_config::PushSettings;
use perch_protocol::{Ask, PaneId, SessionId, Timestamp};

/// Somebody at the desk answers within this, and a redraw is over.
const SETTLE: Duration = Duration::from_secs(3);
/// What comes sooner after a push is gathered into the next.
const BETWEEN_PUSHES: Duration = Duration::from_secs(5);
/// A person counts as looking for this long after their last input.
const ATTENTION: Duration = Duration::from_secs(60);
/// Nothing tells when quiet hours end or a tmux client moves on, so they are checked this often.
const RECHECK: Duration = Duration::from_secs(5);

/// Something that the user has not dealt with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wait {
    /// Names this one wait, and its notification.
    pub tag: String,
    pub since: Timestamp,
    /// The pane's label, or who else it comes from.
    pub source: String,
    pub pane: Option<PaneId>,
    pub topic: Topic,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Topic {
    Ask(Box<Ask>),
    Finished(String),
    /// Work has ended with an error, and this is what is known of its cause.
    Failed(String),
    /// A turn of Perch's own agent has ended, with these words.
    ChatEnded {
        chat: SessionId,
        has_failed: bool,
        text: String,
    },
    Notice(String),
}

pub struct Policy {
    pushed: HashSet<String>,
    last_push: Option<Timestamp>,
}

impl Policy {
    /// `pushed` are the tags that went out before a restart.
    pub fn new(pushed: impl IntoIterator<Item = String>) -> Self {
        Self { pushed: pushed.into_iter().collect(), last_push: None }
    }

    pub fn is_pending(&self, wait: &Wait) -> bool {
        !self.pushed.contains(&wait.tag)
    }

    /// Returns what to push now, as one notification, and when to ask again.
    ///
    /// `last_input` is when a person who can see that wait last touched anything.
    pub fn decide<'a>(
        &self,
        waits: &'a [Wait],
        quiet: bool,
        last_input: impl Fn(&Wait) -> Option<Timestamp>,
        now: Timestamp,
    ) -> (Vec<&'a Wait>, Option<Timestamp>) {
        let is_held = |wait: &Wait| quiet || last_input(wait).is_some_and(|at| now < at + ATTENTION);
        let (held, free): (Vec<&Wait>, Vec<&Wait>) =
            waits.iter().filter(|wait| self.is_pending(wait)).partition(|wait| is_held(wait));
        let settled_at =
            |wait: &&Wait| if matches!(wait.topic, Topic::Notice(_)) { wait.since } else { wait.since + SETTLE };
        // The first of a burst waits a little for the rest, but an endless burst must not starve it.
        let first = free.iter().map(settled_at).min();
        let due = first.and_then(|first| free.iter().map(settled_at).filter(|at| *at <= first + SETTLE).max());
        let due = due.map(|due| self.last_push.map_or(due, |last| due.max(last + BETWEEN_PUSHES)));
        match due {
            Some(due) if due <= now => (free.into_iter().filter(|wait| settled_at(wait) <= now).collect(), Some(now)),
            _ => (Vec::new(), due.into_iter().chain((!held.is_empty()).then(|| now + RECHECK)).min()),
        }
    }

    pub fn mark_pushed(&mut self, batch: &[&Wait], now: Timestamp) {
        self.pushed.extend(batch.iter().map(|wait| wait.tag.clone()));
        self.last_push = Some(now);
    }
}

pub fn is_quiet(settings: &PushSettings, now: Timestamp) -> bool {
    settings.quiet_hours.zip(jiff::Timestamp::from_millisecond(now.0).ok()).is_some_and(|(hours, now)| {
        hours.contain(
            now.to_zoned_datetime(settings.time_zone.clone().unwrap_or_else(jiff::tz::TimeZone::system)).time(),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Waits as (tag, opens, closes) in seconds. Returns the pushes as (second, tags).
    fn pushes(
        mut policy: Policy,
        waits: &[(&str, i64, i64)],
        input_at: Option<i64>,
        quiet_until: i64,
    ) -> Vec<(i64, String)> {
        let at = |second| Timestamp(second * 1000);
        let wait = |tag: &str, opens| Wait {
            tag: tag.into(),
            since: at(opens),
            source: String::new(),
            pane: None,
            topic: Topic::Finished(String::new()),
        };
        let mut pushes = Vec::new();
        for second in 0..300 {
            let open: Vec<Wait> = waits
                .iter()
                .filter(|(_, opens, closes)| (*opens..*closes).contains(&second))
                .map(|(tag, opens, _)| wait(tag, *opens))
                .collect();
            let (batch, _) = policy.decide(&open, second < quiet_until, |_| input_at.map(at), at(second));
            if !batch.is_empty() {
                policy.mark_pushed(&batch, at(second));
                pushes.push((second, batch.iter().map(|wait| wait.tag.as_str()).collect()));
            }
        }
        pushes
    }

    fn fresh() -> Policy {
        Policy::new([])
    }

    #[test]
    fn a_wait_is_pushed_once_and_only_if_it_lasts() {
        assert_eq!(pushes(fresh(), &[("a", 0, 2), ("b", 10, 300)], None, 0), [(13, "b".into())]);
    }

    #[test]
    fn a_burst_is_one_push() {
        assert_eq!(
            pushes(fresh(), &[("a", 0, 99), ("b", 1, 99), ("c", 2, 99), ("d", 5, 99)], None, 0),
            [(5, "abc".into()), (10, "d".into())]
        );
    }

    #[test]
    fn what_was_held_back_is_sent_later_if_it_is_still_open() {
        let waits = [("a", 0, 300), ("b", 0, 30)];
        assert_eq!(pushes(fresh(), &waits, Some(0), 0), [(60, "a".into())]);
        assert_eq!(pushes(fresh(), &waits, None, 200), [(200, "a".into())]);
    }

    #[test]
    fn a_restart_pushes_nothing_again() {
        assert_eq!(pushes(Policy::new(["a".to_owned()]), &[("a", 0, 300)], None, 0), []);
    }

    #[test]
    fn quiet_hours_pass_midnight_in_their_own_time_zone() {
        let time_zone = Some(jiff::tz::TimeZone::fixed(jiff::tz::offset(2)));
        let settings =
            PushSettings { quiet_hours: Some("22:00 - 7:00".parse().unwrap()), time_zone, ..PushSettings::default() };
        let quiet: Vec<i64> = (0..24).filter(|hour| is_quiet(&settings, Timestamp(hour * 3_600_000))).collect();
        assert_eq!(quiet, [0, 1, 2, 3, 4, 20, 21, 22, 23]);
    }
}
