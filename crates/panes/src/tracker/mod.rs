//! All that Perch believes about one pane. The tracker is pure: looks, readings and times go in, a card comes out.

mod agent;
mod card;
mod command;
mod evidence;
mod model;
mod motion;
mod occurrence;
mod record;
mod screen;
mod spell;
mod story;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use perch_protocol::{ActivityKind, AskId, AskKind, Details, Note, PaneState, Rest, Timestamp};
use perch_screen::program::{Kind, Program};
use perch_screen::reading::{self, Pace, Quotable, Reading};
use perch_screen::shape::{self, Dialog, Shape, Sheet, Sight};
use perch_screen::{Blocked, Screen, digest, redact};
use perch_transcripts::Report;
use serde::{Deserialize, Serialize};

use self::agent::LastAgent;
use self::card::Refined;
pub use self::card::Refinement;
use self::command::Commands;
use self::evidence::Verdict;
use self::model::ModelView;
use self::motion::Motion;
use self::occurrence::{Occurrence, Occurrences};
use self::record::RecordView;
use self::spell::Spell;
pub(crate) use self::story::Burst;
use self::story::Story;
use crate::reader::{Access, ReadError};
use crate::tmux::Look;

/// A shell's command is worth a place in the inbox if it ran this long.
const LONG_COMMAND_SECS: u64 = 60;
const OWN_TEXT_BYTES: usize = 4096;

/// What outlives a restart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Saved {
    ask: Option<Occurrence>,
    muted: bool,
    unseen: Option<Rest>,
    spell: Option<Spell>,
}

pub(crate) struct Tracker {
    look: Look,
    sheet: Sheet,
    shape: Shape,
    verdict: Verdict,
    since: Timestamp,
    /// This is from before a restart, and is kept until it is known whether it still goes on.
    restored: Option<Spell>,
    looked: bool,
    motion: Motion,
    occurrences: Occurrences,
    commands: Commands,
    story: Story,
    agent: LastAgent,
    request: Option<String>,
    details: Details,
    own_text: String,
    pace: Pace,
    access: Access,
    view: Option<ModelView>,
    record: RecordView,
    read_error: Option<String>,
    refined: Option<Refined>,
    muted: bool,
    unseen: Option<Rest>,
}

/// The screen that a read in flight is about.
pub(crate) struct ReadTicket {
    quotable: Quotable,
    meaning: u64,
    shape_state: PaneState,
    program: Program,
}

/// What a pane wants from the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Want {
    Read,
    Summary,
}

impl Tracker {
    /// `salt` keeps this tracker's ask ids apart from every other's.
    pub fn new(salt: String, saved: Saved, notes: &[Note]) -> Self {
        Self {
            look: Look::default(),
            sheet: Sheet::default(),
            shape: Shape::default(),
            verdict: Verdict::default(),
            since: Timestamp::default(),
            restored: saved.spell,
            looked: false,
            motion: Motion::default(),
            occurrences: Occurrences::new(salt, saved.ask),
            commands: Commands::default(),
            story: Story::resume(notes),
            agent: LastAgent::default(),
            request: None,
            details: Details::default(),
            own_text: String::new(),
            pace: Pace::default(),
            access: Access::Off,
            view: None,
            record: RecordView::default(),
            read_error: None,
            refined: None,
            muted: saved.muted,
            unseen: saved.unseen,
        }
    }

    pub fn observe(&mut self, look: Look, access: Access, now: Timestamp) {
        let is_first = !self.looked;
        let shape = self.read_shape(&look, now);
        if self.looked && shape.meaning != self.shape.meaning {
            self.occurrences.forget_restored();
        }
        if shape.program != self.shape.program {
            self.request = None;
            self.details = Details::default();
            self.view = None;
        }
        if access != Access::Allowed && self.view.take().is_some() {
            self.pace = Pace::default();
        }
        if let Some(command) = self.commands.observe(&look, &shape.program, now) {
            let kind = if command.exit_status.is_some_and(|status| status != 0) {
                ActivityKind::Failure
            } else {
                ActivityKind::Command
            };
            self.story.log(kind, &card::describe(&command), now);
            self.view = None;
            self.unseen = command
                .ran_secs
                .filter(|secs| *secs >= LONG_COMMAND_SECS)
                .map(|worked_secs| Rest { at: now, worked_secs });
        }
        if let Some(request) = shape.request.clone().filter(|request| Some(request) != self.request.as_ref()) {
            self.story.log_once(ActivityKind::Message, &format!("You: “{request}”"), now);
            self.request = Some(request);
        }
        // A dialog covers the status line, but the mode and the tasks are as they were.
        self.details = match shape.dialog {
            Some(_) => Details { verb: None, elapsed: None, tokens: None, ..self.details.clone() },
            None => shape.details.clone(),
        };
        if self.looked && shape.draft.is_some() && shape.draft != self.shape.draft {
            self.unseen = None;
        }
        self.pace.observe(shape.meaning, shape.state, now);
        // A parsed screen is large, and only worth keeping for a pane that will soon be read again.
        if shape.state != PaneState::Running {
            self.sheet = Sheet::default();
        }
        self.look = look;
        self.shape = shape;
        self.access = access;
        self.conclude(now);
        if let Some(restored) = self.restored.take().filter(|restored| restored.program == self.program_id()) {
            self.request = self.request.take().or_else(|| restored.request.clone());
            if (restored.state, restored.mark) == (self.verdict.state, spell::mark(&self.look, &self.shape)) {
                self.since = restored.since;
            } else if is_first {
                // It takes a second look to see that a pane is still printing.
                self.restored = Some(restored).filter(|restored| restored.state == PaneState::Running);
            }
        }
    }

    /// Takes what the agent's own record says now, or `None` if there is none to believe.
    pub fn take_report(&mut self, report: Option<Arc<Report>>, now: Timestamp) {
        if self.record.set_report(report) && self.looked {
            self.conclude(now);
        }
    }

    fn read_shape(&mut self, look: &Look, now: Timestamp) -> Shape {
        self.sheet.update(&look.capture);
        let was_moving = self.motion.is_moving(now);
        let sight = |moving| Sight { sheet: &self.sheet, facts: &look.facts, moving, own_text: &self.own_text };
        let mut shape = shape::read(&sight(was_moving));
        let program = self.agent.observe(&shape, look, now);
        shape.program = program.clone();
        self.motion.observe(self.looked.then_some(&self.shape), &shape, now);
        if self.motion.is_moving(now) == was_moving {
            shape
        } else {
            Shape { program, ..shape::read(&sight(!was_moving)) }
        }
    }

    /// Draws the consequences of a new look or a new reading.
    fn conclude(&mut self, now: Timestamp) {
        self.record.observe(&self.shape, now);
        let verdict = self.findings().verdict;
        if !self.looked || (verdict.state, verdict.waiting_on) != (self.verdict.state, self.verdict.waiting_on) {
            self.since = now;
        }
        if self.occurrences.observe(verdict.dialog.as_ref().map(|dialog| dialog.fingerprint), now)
            && let Some(dialog) = &verdict.dialog
        {
            self.story.log(ActivityKind::Asked, &format!("Asked: {}", dialog.prompt), now);
        }
        if verdict.state != PaneState::Idle {
            self.unseen = None;
        }
        self.verdict = verdict;
        self.looked = true;

        if self.shape.program.kind != Kind::Agent {
            self.story.drop_turn();
            return;
        }
        if let Some(turn) = self.record.take_ended_turn() {
            self.story.note_turn(turn.started_at.min(now));
        }
        let findings = self.findings();
        let headline = self.headline(&findings);
        if let Some(rest) = self.story.follow_turn(self.verdict.state, &headline, &findings.details, now) {
            self.unseen = Some(rest);
            // With a model, its events say what happened.
            if self.access != Access::Allowed
                && let Some(message) = &findings.details.last_message
            {
                self.story.log_once(ActivityKind::Step, message, now);
            }
        }
    }

    /// When the card may change although the screen has not.
    pub fn next_change(&self, now: Timestamp) -> Option<Timestamp> {
        let budget = match self.access {
            Access::OverBudget { until } => Some(until),
            _ => None,
        };
        let bridge = self.agent.next_change();
        let record = self.record.next_change(&self.shape);
        [record, self.motion.ends_at(), self.occurrences.next_change(), self.story.turn_ends_at(), budget, bridge]
            .into_iter()
            .flatten()
            .filter(|at| *at > now)
            .min()
    }

    pub fn wants(&self) -> Option<(Timestamp, Want)> {
        if self.access != Access::Allowed {
            return None;
        }
        // Some programs echo a secret as it is typed.
        let is_secret = self.shape.dialog.as_ref().is_some_and(|dialog| dialog.kind == AskKind::Secret);
        let mut wants = Vec::new();
        if !is_secret && !self.shape.text.is_empty() {
            wants.extend(self.pace.due().map(|at| (at, Want::Read)));
        }
        if self.verdict.state != PaneState::Running {
            wants.extend(self.story.summary_due(self.since).map(|at| (at, Want::Summary)));
        }
        wants.into_iter().min()
    }

    /// Returns the model's input, whether it is urgent, and the ticket for [`Self::finish_read`].
    pub fn begin_read(&mut self, now: Timestamp) -> (String, bool, ReadTicket) {
        self.pace.started(now);
        let screen = Screen::parse(&self.look.capture);
        let ticket = ReadTicket {
            quotable: Quotable::new(&screen.text(), &self.shape.text),
            meaning: self.shape.meaning,
            shape_state: self.shape.state,
            program: self.shape.program.clone(),
        };
        (reading::describe(&screen, &self.look.facts, &self.shape, &self.story.latest()), self.pace.is_urgent(), ticket)
    }

    pub fn finish_read(&mut self, ticket: ReadTicket, result: Result<Reading, ReadError>, now: Timestamp) {
        let reading = match result {
            Ok(reading) => reading::check(reading, &ticket.quotable),
            Err(error) => {
                self.read_error = Some(error.to_string());
                return self.pace.failed(now);
            }
        };
        self.read_error = None;
        self.pace.succeeded();
        reading.events.iter().for_each(|event| self.story.log_once(ActivityKind::Step, event, now));
        if ticket.program == self.shape.program && self.access == Access::Allowed {
            let session_name = reading.session_name.clone().or_else(|| self.view.take()?.reading.session_name);
            let reading = Reading { session_name, ..reading };
            self.view = Some(ModelView { reading, meaning: ticket.meaning, shape_state: ticket.shape_state, at: now });
            self.conclude(now);
        }
    }

    pub fn begin_summary(&mut self) -> Option<Burst> {
        self.story.take_burst()
    }

    pub fn finish_summary(&mut self, burst: &Burst, text: &str, now: Timestamp) {
        self.story.summarise(burst, text, now);
    }

    pub fn take_notes(&mut self) -> Vec<Note> {
        self.story.take_notes()
    }

    pub fn saved(&self) -> Saved {
        let present = self.looked.then(|| Spell {
            program: self.program_id(),
            state: self.verdict.state,
            since: self.since,
            mark: spell::mark(&self.look, &self.shape),
            request: self.request.as_deref().map(|request| redact(request, None)),
        });
        let spell = present.or_else(|| self.restored.clone());
        Saved { ask: self.occurrences.to_save(), muted: self.muted, unseen: self.unseen, spell }
    }

    pub fn state(&self) -> PaneState {
        self.verdict.state
    }

    pub fn look(&self) -> &Look {
        &self.look
    }

    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// Names the process in the foreground. Each run of a program has another.
    pub fn program_id(&self) -> String {
        let facts = &self.look.facts;
        // After an `exec` the group is the same, and only the name tells.
        let process = Program::identify(facts);
        // Behind a relay such as ssh, only the screen tells an agent from the shell that started it.
        let behind = if process.kind == Kind::Relay { self.shape.program.tool() } else { "" };
        let group = facts.process.group.unwrap_or_default().to_string();
        format!("{:016x}", digest([self.look.info.id.as_str(), &group, &process.name, behind]))
    }

    /// Whether the program has come as far as reading what is typed.
    pub fn takes_input(&self) -> bool {
        let process = &self.look.facts.process;
        match self.shape.program.kind {
            _ if self.look.capture.trim().is_empty() => false,
            Kind::Agent => self.shape.has_input || self.dialog().is_some(),
            _ => process.tty.is_some_and(|tty| !tty.line_mode) || process.blocked == Blocked::ReadingTerminal,
        }
    }

    /// The dialog that the card shows, by shape or by the model, even while it is being answered.
    pub fn dialog(&self) -> Option<&Dialog> {
        self.verdict.dialog.as_ref()
    }

    pub fn open_ask(&self) -> Option<&AskId> {
        self.occurrences.open().map(|open| &open.id)
    }

    pub fn begin_answer(&mut self) {
        self.occurrences.begin_answer();
    }

    pub fn finish_answer(&mut self, lingering: bool, now: Timestamp) {
        self.occurrences.finish_answer(lingering, now);
        self.conclude(now);
    }

    /// Tells shape what Perch has typed, so that its echo is not taken for a question.
    pub fn typed(&mut self, text: &str) {
        if self.own_text.ends_with('\n') && text != "\n" {
            self.own_text.clear();
        }
        self.own_text += text;
        self.own_text.drain(..self.own_text.ceil_char_boundary(self.own_text.len().saturating_sub(OWN_TEXT_BYTES)));
    }

    pub fn mark_seen(&mut self) {
        self.unseen = None;
    }

    pub fn set_muted(&mut self, muted: bool) {
        self.muted = muted;
    }
}
