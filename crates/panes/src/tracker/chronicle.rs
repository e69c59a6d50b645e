//! Words the events of an agent's own record for the pane's activity log.

use perch_protocol::{ActivityKind, Event, EventBody, Outcome, Timestamp};
use perch_transcripts::Report;

/// Remembers how far the record has been told.
#[derive(Default)]
pub(super) struct Chronicle {
    /// This is the time and the number of the last event that was told. Time orders the events of several sessions too.
    told_up_to: Option<(Timestamp, u64)>,
    /// This is the last prompt that was told while there was no record to read.
    pub told_by_screen: Option<String>,
}

impl Chronicle {
    /// What was recorded before the first look is no news.
    pub fn begin_at(&mut self, now: Timestamp) {
        self.told_up_to.get_or_insert((now, 0));
    }

    /// Gives each event once, when it is final.
    pub fn take_news(&mut self, report: &Report) -> Vec<(ActivityKind, String)> {
        let Some(told_up_to) = &mut self.told_up_to else { return Vec::new() };
        let is_in_a_turn = report.turn.as_ref().is_some_and(|turn| turn.outcome.is_none());
        let mut news = Vec::new();
        for event in &report.conversation.events {
            if (event.at, event.seq) <= *told_up_to {
                continue;
            }
            if is_in_a_turn && has_no_result(event) {
                break;
            }
            *told_up_to = (event.at, event.seq);
            news.extend(words_for(event));
        }
        news
    }
}

fn has_no_result(event: &Event) -> bool {
    matches!(&event.body, EventBody::Tool(call) if !call.failed && !call.status.is_empty())
}

fn words_for(event: &Event) -> Option<(ActivityKind, String)> {
    Some(match &event.body {
        EventBody::User(entry) => (ActivityKind::Message, format!("You: “{}”", entry.text)),
        EventBody::Assistant(reply) if !reply.text.is_empty() => (ActivityKind::Step, reply.text.clone()),
        EventBody::Tool(call) if call.status.is_empty() => {
            (ActivityKind::Command, format!("{} {}", call.title, call.summary))
        }
        EventBody::Tool(call) => (ActivityKind::Failure, format!("{}: {} {}", call.status, call.title, call.summary)),
        EventBody::TurnEnded { outcome: Outcome::Failed { reason }, .. } => (ActivityKind::Failure, reason.clone()),
        _ => return None,
    })
}
