//! A pane's narrative: its activity log, bursts of activity to summarise, and finished turns.

use std::collections::VecDeque;
use std::time::Duration;

use perch_protocol::{ActivityKind, Details, Note, NoteBody, PaneState, Rest, Timestamp, WorkOutcome, clip, one_line};
use perch_screen::reading::letters;
use perch_screen::redact;

const REMEMBERED: usize = 30;
const FED_BACK: usize = 6;
const REST_BEFORE_SUMMARY: Duration = Duration::from_secs(60);
const MIN_BURST: usize = 3;
const MAX_BURST_LINES: usize = 60;
/// Agents blink idle between two tools.
const REST_THAT_ENDS_A_TURN: Duration = Duration::from_secs(1);

/// Where nothing but motion speaks for a turn, it must last longer than a redrawing does.
const SHORTEST_UNSURE_TURN: Duration = Duration::from_secs(3);

/// What one look says of an agent's work.
pub(super) struct Glimpse<'a> {
    pub state: PaneState,
    /// Whether it would be a turn if the pane is running.
    pub may_begin: bool,
    /// Whether more than motion says so.
    pub is_sure: bool,
    pub headline: &'a str,
    pub details: &'a Details,
    pub outcome: Option<WorkOutcome>,
}

#[derive(Default)]
pub(super) struct Story {
    unsaved: Vec<Note>,
    recent: VecDeque<String>,
    burst: Option<Burst>,
    turn: Option<Turn>,
    /// This is the last entry, if that is a question which has not been answered.
    open_ask: Option<String>,
}

/// Activity that has not been summarised.
pub(crate) struct Burst {
    from: Timestamp,
    to: Timestamp,
    count: usize,
    pub lines: VecDeque<String>,
}

#[derive(Default)]
struct Turn {
    started: Timestamp,
    is_sure: bool,
    resting_since: Option<Timestamp>,
    verb: Option<String>,
    tokens: Option<String>,
}

impl Story {
    /// Goes on from the notes that were stored before a restart.
    pub fn resume(notes: &[Note]) -> Self {
        let mut story = Self::default();
        for note in notes {
            match &note.body {
                NoteBody::Activity { kind, text } => story.log(*kind, text, note.at),
                NoteBody::Summary { .. } => story.burst = None,
                NoteBody::Turn { .. } => {}
            }
        }
        Self { unsaved: Vec::new(), ..story }
    }

    pub fn take_notes(&mut self) -> Vec<Note> {
        std::mem::take(&mut self.unsaved)
    }

    pub fn log(&mut self, kind: ActivityKind, text: &str, now: Timestamp) {
        self.open_ask = None;
        let text = clip(&one_line(&redact(&clip(text, 2000), None)), 300);
        push_bounded(&mut self.recent, text.clone(), REMEMBERED);
        let burst = self.burst.get_or_insert(Burst { from: now, to: now, count: 0, lines: VecDeque::new() });
        burst.to = now;
        burst.count += 1;
        push_bounded(&mut burst.lines, text.clone(), MAX_BURST_LINES);
        self.unsaved.push(Note { at: now, body: NoteBody::Activity { kind, text } });
    }

    /// Logs text unless it was logged recently, since what is read off the screen stays there long after it happened.
    pub fn log_once(&mut self, kind: ActivityKind, text: &str, now: Timestamp) {
        let new = letters(&clip(&one_line(&redact(text, None)), 300));
        if !self.recent.iter().any(|old| letters(old) == new) {
            self.log(kind, text, now);
        }
    }

    /// A dialog that is redrawn, or that comes back from behind something, is the same question still.
    pub fn log_ask(&mut self, prompt: &str, now: Timestamp) {
        if self.open_ask.as_deref() != Some(prompt) {
            self.log(ActivityKind::Asked, &format!("Asked: {prompt}"), now);
            self.open_ask = Some(prompt.to_owned());
        }
    }

    pub fn ask_was_answered(&mut self) {
        self.open_ask = None;
    }

    /// Gives the last few entries. The model is shown them, so that it reports only what is new.
    pub fn latest(&self) -> Vec<String> {
        self.recent.iter().skip(self.recent.len().saturating_sub(FED_BACK)).cloned().collect()
    }

    /// Follows an agent's turns, and returns the end of one. A question does not end a turn.
    pub fn follow_turn(&mut self, glimpse: &Glimpse, now: Timestamp) -> Option<Rest> {
        let Glimpse { state, headline, details, outcome, .. } = *glimpse;
        if state == PaneState::Running && glimpse.may_begin && self.turn.is_none() {
            self.turn = Some(Turn { started: now, ..Turn::default() });
        }
        let turn = self.turn.as_mut()?;
        turn.is_sure |= glimpse.is_sure;
        if state != PaneState::Idle {
            turn.resting_since = None;
            turn.verb = details.verb.clone().or(turn.verb.take());
            turn.tokens = details.tokens.clone().or(turn.tokens.take());
            return None;
        }
        let at = *turn.resting_since.get_or_insert(now);
        let turn = self.turn.take_if(|_| now.since(at) >= REST_THAT_ENDS_A_TURN)?;
        if !turn.is_sure && at.since(turn.started) < SHORTEST_UNSURE_TURN {
            return None;
        }
        let secs = at.since(turn.started).as_secs();
        let body = NoteBody::Turn { text: redact(headline, None), verb: turn.verb, secs, tokens: turn.tokens, outcome };
        self.unsaved.push(Note { at, body });
        Some(Rest { at, worked_secs: secs })
    }

    /// The agent has recorded the end of a turn that began at this time, which is surer than when a look first saw it.
    pub fn note_turn(&mut self, started: Timestamp) {
        let turn = self.turn.get_or_insert_default();
        turn.started = started;
        turn.is_sure = true;
    }

    pub fn is_in_a_turn(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.is_sure)
    }

    pub fn drop_turn(&mut self) {
        self.turn = None;
    }

    pub fn turn_ends_at(&self) -> Option<Timestamp> {
        Some(self.turn.as_ref()?.resting_since? + REST_THAT_ENDS_A_TURN)
    }

    pub fn summary_due(&self, resting_since: Timestamp) -> Option<Timestamp> {
        let burst = self.burst.as_ref().filter(|burst| burst.count >= MIN_BURST)?;
        Some(burst.to.max(resting_since) + REST_BEFORE_SUMMARY)
    }

    pub fn take_burst(&mut self) -> Option<Burst> {
        self.burst.take()
    }

    pub fn summarise(&mut self, burst: &Burst, text: &str, now: Timestamp) {
        let body =
            NoteBody::Summary { from: burst.from, to: burst.to, text: clip(&one_line(text), 300), count: burst.count };
        self.unsaved.push(Note { at: now, body });
    }
}

fn push_bounded(lines: &mut VecDeque<String>, line: String, max: usize) {
    if lines.len() == max {
        lines.pop_front();
    }
    lines.push_back(line);
}
