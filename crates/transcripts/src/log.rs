//! One session as far as it has been read, in the events of Perch's own chats. Each vendor's parser fills it in.

use std::collections::VecDeque;
use std::sync::Arc;

use perch_protocol::{
    Details, Entry, EntryId, Event, EventBody, Outcome, Part, Quota, Reply, Task, Timestamp, ToolResult, Usage, clip,
    excerpt,
};
use serde_json::Value;

use crate::{Digest, Spending, Subject, Turn};

/// This many of the latest events are kept. Earlier ones are read again when somebody asks for them.
const KEPT_EVENTS: usize = 300;
const MOST_PENDING: usize = 64;
const MOST_QUOTAS: usize = 8;
const TEXT_CHARS: usize = 200_000;
const OUTPUT_CHARS: usize = 16_000;
const SUMMARY_CHARS: usize = 200;
const FIRST_PROMPT_CHARS: usize = 1000;

/// Reads one vendor's records. A record that it does not know changes nothing.
pub(crate) trait Parser: Send + Sync {
    fn take(&mut self, record: &Value, log: &mut Log);
}

/// What the start of a transcript says of its session. What it does not say is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    pub id: String,
    pub cwd: String,
    /// Whether it is a subagent's, and so no pane's own.
    pub is_child: bool,
}

/// A call of a tool that has no result yet, and is not known to have been allowed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PendingCall {
    pub id: String,
    pub subject: Subject,
}

/// What a vendor's parser knows of a call when it is made.
pub(crate) struct Call<'a> {
    pub id: &'a str,
    pub tool: &'a str,
    pub title: &'a str,
    pub summary: &'a str,
    pub arguments: &'a Value,
    pub subject: Subject,
}

/// How a call has ended.
#[derive(Default)]
pub(crate) struct CallResult {
    pub output: String,
    /// This says in a word or two why it failed, and is `None` if it did not.
    pub failure: Option<String>,
    /// A diff with the numbers of its lines takes the place of the one that was asked for.
    pub diff: Option<String>,
}

pub(crate) struct Log {
    /// An event's number is its record's place in the file, plus one. So it is the same wherever reading began.
    pub events: VecDeque<Arc<Event>>,
    /// Whether there are earlier events than those that are kept.
    pub has_earlier: bool,
    pub pending: Vec<PendingCall>,
    pub turn: Option<Turn>,
    pub details: Details,
    /// This is the name that the user has given the session.
    pub name: Option<String>,
    /// This and the first prompt mean what they say only if reading began at the start of the file.
    pub origin: Option<Origin>,
    pub first_prompt: Option<String>,
    /// This is the time of the record that is being read, or else of the last that had one.
    pub at: Timestamp,
    /// This has the latest figure for each stretch of time of the agent's plan.
    pub quotas: Vec<Quota>,
    /// If there is one, all that is said and spent is gathered in it.
    pub digest: Option<Digest>,
    next_seq: u64,
    /// Events from this number on are not wanted.
    before: u64,
    /// These are the ids of the calls among `events`, with the numbers of their events.
    calls: VecDeque<(String, u64)>,
}

impl Log {
    pub fn new(offset: u64, before: u64) -> Self {
        Self {
            events: VecDeque::new(),
            has_earlier: offset > 0,
            pending: Vec::new(),
            turn: None,
            details: Details::default(),
            name: None,
            origin: None,
            first_prompt: None,
            at: Timestamp::default(),
            quotas: Vec::new(),
            digest: None,
            next_seq: offset + 1,
            before,
            calls: VecDeque::new(),
        }
    }

    pub fn begin_record(&mut self, offset: u64, at: Option<Timestamp>) {
        self.next_seq = offset + 1;
        self.at = at.unwrap_or(self.at);
    }

    /// Gives the number that the next event would have.
    pub fn position(&self) -> u64 {
        self.next_seq
    }

    /// Adds a message of the user's. One that comes while a turn runs joins that turn.
    pub fn prompt(&mut self, text: &str) {
        self.work_goes_on();
        self.note_words(text);
        self.first_prompt.get_or_insert_with(|| clip(text, FIRST_PROMPT_CHARS));
        self.push(EventBody::User(Entry { text: clip(text, TEXT_CHARS), ..Entry::default() }));
    }

    pub fn reply(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.note_words(text);
            self.push(EventBody::Assistant(Reply { text: clip(text, TEXT_CHARS), ..Reply::default() }));
        }
    }

    pub fn thinking(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.push(EventBody::Assistant(Reply { thinking: clip(text, OUTPUT_CHARS), ..Reply::default() }));
        }
    }

    pub fn plan(&mut self, text: &str) {
        self.note_words(text);
        self.push(EventBody::Note { title: "Plan".to_owned(), view: Part::Markdown { text: clip(text, TEXT_CHARS) } });
    }

    /// Adds something that neither the user nor the model has said, such as a slash command or a compaction.
    pub fn aside(&mut self, text: &str) {
        self.push(EventBody::Context { text: clip(text, OUTPUT_CHARS) });
    }

    pub fn compacted(&mut self) {
        self.aside("The conversation was compacted.");
    }

    /// Changes that follow each other make one event.
    pub fn set_tasks(&mut self, tasks: Vec<Task>) {
        if self.next_seq < self.before {
            self.events.pop_back_if(|event| matches!(event.body, EventBody::Plan { .. }));
        }
        self.details.tasks.clone_from(&tasks);
        self.push(EventBody::Plan { tasks });
    }

    pub fn call(&mut self, call: Call) {
        self.work_goes_on();
        let view = match &call.subject {
            Subject::Edit { diff, .. } => Some(Part::Diff { text: clip(diff, TEXT_CHARS) }),
            Subject::Plan(text) => Some(Part::Markdown { text: clip(text, TEXT_CHARS) }),
            Subject::Command(_) | Subject::Other(_) => None,
        };
        let is_small = call.arguments.to_string().len() <= OUTPUT_CHARS;
        let result = ToolResult {
            tool: call.tool.to_owned(),
            title: excerpt(call.title, SUMMARY_CHARS),
            summary: excerpt(call.summary, SUMMARY_CHARS),
            arguments: if is_small { call.arguments.clone() } else { Value::Null },
            status: "No result yet".to_owned(),
            text: if view.is_none() { clip(&call.subject.text(), OUTPUT_CHARS) } else { String::new() },
            prominent: matches!(call.subject, Subject::Plan(_)),
            view,
            ..ToolResult::default()
        };
        if let Some(seq) = self.push(EventBody::Tool(result)) {
            self.calls.push_back((call.id.to_owned(), seq));
        }
        if self.pending.len() < MOST_PENDING {
            self.pending.push(PendingCall { id: call.id.to_owned(), subject: call.subject });
        }
    }

    /// The call has been allowed, so no dialog is about it any more.
    pub fn call_started(&mut self, id: &str) {
        self.pending.retain(|call| call.id != id);
    }

    pub fn is_pending(&self, id: &str) -> bool {
        self.pending.iter().any(|call| call.id == id)
    }

    pub fn call_ended(&mut self, id: &str, ending: CallResult) {
        self.call_started(id);
        let Some(result) = self.result_of(id) else { return };
        // A summary has room for one line, so a longer command is repeated above its output.
        let command = result.arguments["command"].as_str().or(result.arguments["cmd"].as_str());
        let shown_command =
            command.filter(|command| *command != result.summary).map(|command| format!("$ {command}\n\n"));
        result.text = shown_command.unwrap_or_default() + &clip(&ending.output, OUTPUT_CHARS);
        result.failed = ending.failure.is_some();
        result.status = ending.failure.unwrap_or_default();
        if let Some(diff) = ending.diff {
            result.view = Some(Part::Diff { text: clip(&diff, TEXT_CHARS) });
        }
    }

    /// Notes a call of the present model. An agent that knows no price for a model gives a cost of zero.
    pub fn spend(&mut self, key: &str, usage: Usage, cost: Option<f64>) {
        if let Some(digest) = self.digest.as_mut().filter(|_| usage.total() > 0) {
            let model = self.details.model.clone().unwrap_or_default();
            let cost = cost.filter(|cost| *cost > 0.0);
            digest.spent.push(Spending { key: excerpt(key, SUMMARY_CHARS), at: self.at, model, usage, cost });
        }
    }

    pub fn set_quota(&mut self, quota: Quota) {
        self.quotas.retain(|known| known.window_minutes != quota.window_minutes);
        self.quotas.truncate(MOST_QUOTAS - 1);
        self.quotas.push(quota);
    }

    /// Ends the turn on a plan's limit, which lifts once every allowance that is used up has been reset.
    pub fn end_turn_on_limit(&mut self, outcome: Outcome) {
        let used_up = self.quotas.iter().filter(|quota| quota.used_percent >= 100 && quota.resets_at > self.at);
        let lifts_at = used_up.map(|quota| quota.resets_at).max();
        if let Some(turn) = self.turn.as_mut().filter(|turn| turn.outcome.is_none()) {
            turn.limit_lifts_at = lifts_at;
        }
        self.end_turn(outcome);
    }

    pub fn is_in_a_turn(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.outcome.is_none())
    }

    /// This comes before a new turn, since one that was cut off by a crash has no record of its end.
    pub fn forget_turn(&mut self) {
        self.turn = None;
        self.pending.clear();
    }

    /// Begins a turn, unless one is under way.
    pub fn work_goes_on(&mut self) {
        if !self.is_in_a_turn() {
            self.turn = Some(Turn { started_at: self.at, outcome: None, number: self.next_seq, limit_lifts_at: None });
        }
    }

    /// Only the first ending counts, since agents follow a failure or an interruption with their usual last record.
    pub fn end_turn(&mut self, outcome: Outcome) {
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.outcome.is_none()) else { return };
        turn.outcome = Some(outcome.clone());
        self.pending.clear();
        if outcome != Outcome::Done {
            self.push(EventBody::TurnEnded { entry: EntryId::default(), outcome });
        }
    }

    /// The user has gone back to `position`. The first prompt after it is dropped, with all that follows.
    pub fn rewind_to(&mut self, position: u64) {
        let is_abandoned = |event: &Arc<Event>| event.seq > position && matches!(event.body, EventBody::User(_));
        if let Some(first) = self.events.iter().position(is_abandoned) {
            self.events.truncate(first);
            self.forget_turn();
        }
    }

    fn note_words(&mut self, text: &str) {
        if let Some(digest) = &mut self.digest {
            digest.said.push(clip(text, OUTPUT_CHARS));
        }
    }

    fn result_of(&mut self, id: &str) -> Option<&mut ToolResult> {
        let (_, seq) = self.calls.iter().rev().find(|(own, _)| own == id)?;
        let event = self.events.iter_mut().rev().find(|event| event.seq == *seq)?;
        match &mut Arc::make_mut(event).body {
            EventBody::Tool(result) => Some(result),
            _ => None,
        }
    }

    /// Returns the event's number, if it is kept.
    fn push(&mut self, body: EventBody) -> Option<u64> {
        let seq = self.next_seq;
        self.next_seq += 1;
        if seq >= self.before {
            return None;
        }
        self.events.push_back(Arc::new(Event { seq, at: self.at, body }));
        if self.events.len() > KEPT_EVENTS {
            self.events.pop_front();
            self.has_earlier = true;
        }
        if self.calls.len() > KEPT_EVENTS {
            self.calls.pop_front();
        }
        Some(seq)
    }
}
