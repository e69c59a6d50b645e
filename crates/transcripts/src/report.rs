//! What a session's record says that a card needs.

use perch_protocol::{Details, EventBody, Outcome, Part, Timestamp, clip, excerpt, follow_up};

use crate::log::Log;
use crate::{Conversation, Daemon, PendingCall};

const TASK_CHARS: usize = 120;
/// A shorter message, such as "yes" or "go on", answers something and names no task.
const WORDS_OF_A_TASK: usize = 3;
const LETTERS_OF_A_TASK: usize = 12;
const LAST_MESSAGE_CHARS: usize = 1000;
const QUESTION_CHARS: usize = 600;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    pub activity: Activity,
    /// This is the name that the user or the agent has given the session.
    pub name: Option<String>,
    /// This is the latest message of the user's that says what to do.
    pub task: Option<String>,
    pub details: Details,
    pub turn: Option<Turn>,
    /// This is the last paragraph of a turn that has ended, if that asks something.
    pub question: Option<String>,
    /// This is the plan with which the last turn has ended, if it has.
    pub plan: Option<String>,
    pub pending: Vec<PendingCall>,
    pub conversation: Conversation,
    /// Where there is one, a pending call can be answered through it.
    pub daemon: Option<Daemon>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activity {
    #[default]
    Unknown,
    Resting,
    Working,
    /// A dialog waits for the user, whether or not it is on the screen.
    Waiting,
}

/// The turn that runs, or else the last one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Turn {
    /// This tells it from the session's other turns.
    pub number: u64,
    pub started_at: Timestamp,
    /// There is none while the turn runs.
    pub outcome: Option<Outcome>,
    /// If it has ended on a plan's limit, this is when work can go on.
    pub limit_lifts_at: Option<Timestamp>,
}

impl Report {
    pub(crate) fn of(log: &Log, conversation: Conversation) -> Self {
        let outcome = log.turn.as_ref().and_then(|turn| turn.outcome.as_ref());
        let last_reply = last_reply(log);
        let last_message = match outcome {
            Some(Outcome::Failed { reason }) => Some(reason.as_str()),
            _ => last_reply,
        };
        let last_message = last_message.map(|text| clip(text.trim(), LAST_MESSAGE_CHARS));
        let mut report = Self {
            name: log.name.clone(),
            task: task(log),
            details: Details { last_message, ..log.details.clone() },
            turn: log.turn.clone(),
            pending: log.pending.clone(),
            conversation,
            ..Self::default()
        };
        if outcome == Some(&Outcome::Done) {
            report.question = last_reply.and_then(closing_question);
            report.plan = closing_plan(log);
        }
        report
    }
}

fn task(log: &Log) -> Option<String> {
    let prompts = log.events.iter().rev().filter_map(|event| match &event.body {
        EventBody::User(entry) => Some(entry.text.as_str()),
        _ => None,
    });
    let task = prompts.clone().find(|text| names_a_task(text)).or_else(|| prompts.clone().next())?;
    Some(excerpt(task, TASK_CHARS))
}

pub fn names_a_task(message: &str) -> bool {
    if follow_up::ALL.iter().any(|start| message.starts_with(start)) {
        return false;
    }
    // Some languages put no spaces between words.
    message.split_whitespace().nth(WORDS_OF_A_TASK - 1).is_some() || message.chars().nth(LETTERS_OF_A_TASK).is_some()
}

/// A reply from before the latest prompt or call is not the last word on anything.
fn last_reply(log: &Log) -> Option<&str> {
    for event in log.events.iter().rev() {
        match &event.body {
            EventBody::Assistant(reply) if !reply.text.is_empty() => return Some(&reply.text),
            EventBody::User(_) | EventBody::Tool(_) | EventBody::Note { .. } => return None,
            _ => {}
        }
    }
    None
}

/// Gives the last paragraph of a reply, if that asks something.
pub fn closing_question(reply: &str) -> Option<String> {
    let paragraph = reply.trim().rsplit("\n\n").next()?;
    let asks = paragraph.trim_end_matches(['*', '_', '"', '”', ')']).ends_with(['?', '？', '؟']);
    // The question is at the end, so it is the start of a long paragraph that is left out.
    let excess = paragraph.chars().count().saturating_sub(QUESTION_CHARS);
    let ellipsis = if excess > 0 { "…" } else { "" };
    asks.then(|| ellipsis.chars().chain(paragraph.chars().skip(excess)).collect())
}

fn closing_plan(log: &Log) -> Option<String> {
    let mut of_last_turn = log.events.iter().rev().take_while(|event| !matches!(event.body, EventBody::User(_)));
    of_last_turn.find_map(|event| match &event.body {
        EventBody::Note { view: Part::Markdown { text }, .. } => Some(text.clone()),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_question_at_the_very_end_waits_for_an_answer() {
        assert_eq!(closing_question("I looked.\n\n**Round per line?**\n").unwrap(), "**Round per line?**");
        assert_eq!(closing_question("行ごとに丸めますか？").unwrap(), "行ごとに丸めますか？");
        assert_eq!(closing_question("Why was it wrong? It rounded twice."), None);
        assert_eq!(closing_question("Use this:\n\n```rust\nread()?\n```"), None);
    }
}
