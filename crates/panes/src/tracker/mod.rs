//! All that Perch believes about one pane. The tracker is pure: looks, readings and times go in, a card comes out.

mod agent;
mod card;
mod chronicle;
mod command;
mod evidence;
mod model;
mod motion;
mod occurrence;
mod record;
mod screen;
mod spell;
mod standstill;
mod story;
mod telling;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use perch_protocol::{ActivityKind, AskId, AskKind, Details, Note, PaneState, Rest, Timestamp};
use perch_screen::program::{Kind, Program};
use perch_screen::reading::{self, Pace, Quotable, Reading};
use perch_screen::shape::{self, Dialog, Layout, Shape, Sheet, Sight};
use perch_screen::{Blocked, Screen, digest, redact};
use perch_transcripts::{Daemon, Report, names_a_task};
use serde::{Deserialize, Serialize};

use self::agent::LastAgent;
use self::card::Refined;
pub use self::card::Refinement;
use self::chronicle::Chronicle;
use self::command::Commands;
use self::evidence::Verdict;
use self::model::ModelView;
use self::motion::Motion;
use self::occurrence::{Occurrence, Occurrences};
use self::record::RecordView;
use self::spell::Spell;
use self::standstill::Standstill;
pub(crate) use self::standstill::Touch;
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
    dismissed: Option<u64>,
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
    standstill: Standstill,
    occurrences: Occurrences,
    commands: Commands,
    story: Story,
    chronicle: Chronicle,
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
    /// This is the fingerprint of a question that the user does not mean to answer.
    dismissed: Option<u64>,
}

/// The screen that a read in flight is about.
pub(crate) struct ReadTicket {
    quotable: Quotable,
    meaning: u64,
    shape_state: PaneState,
    shape_details: Box<Details>,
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
            standstill: Standstill::default(),
            occurrences: Occurrences::new(salt, saved.ask),
            commands: Commands::default(),
            story: Story::resume(notes),
            chronicle: Chronicle::default(),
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
            dismissed: saved.dismissed,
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
        if shape.program != self.shape.program || look.facts.process.group != self.look.facts.process.group {
            self.standstill = Standstill::default();
            if !is_first {
                self.dismissed = None;
            }
        }
        self.standstill.observe(&shape, &look, now);
        self.chronicle.begin_at(now);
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
        if self.request.is_none() || shape.request.as_deref().is_some_and(names_a_task) {
            self.request = shape.request.clone();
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
        let mut verdict = self.findings().verdict;
        if verdict.dialog.as_ref().is_some_and(|dialog| Some(dialog.fingerprint) == self.dismissed) {
            verdict = Verdict::plain(PaneState::Idle);
        } else if self.looked && verdict.state == PaneState::Running && self.standstill.next_change().is_none() {
            // The same words after more work are a new question.
            self.dismissed = None;
        }
        if !self.looked || (verdict.state, verdict.waiting_on) != (self.verdict.state, self.verdict.waiting_on) {
            self.since = now;
        }
        let has_asked = self.occurrences.observe(verdict.dialog.as_ref().map(|dialog| dialog.fingerprint), now);
        if verdict.state != PaneState::Idle {
            self.unseen = None;
        }
        self.verdict = verdict;
        self.looked = true;
        self.tell_story(has_asked, now);
    }

    /// When the card may change although the screen has not.
    pub fn next_change(&self, now: Timestamp) -> Option<Timestamp> {
        let budget = match self.access {
            Access::OverBudget { until } => Some(until),
            _ => None,
        };
        let bridge = self.agent.next_change();
        let record = self.record.next_change(&self.shape);
        let standstill = self.standstill.next_change();
        [
            record,
            standstill,
            self.motion.ends_at(),
            self.occurrences.next_change(),
            self.story.turn_ends_at(),
            budget,
            bridge,
        ]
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
            shape_details: Box::new(self.details.clone()),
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
            let ReadTicket { meaning, shape_state, shape_details, .. } = ticket;
            self.view = Some(ModelView { reading, meaning, shape_state, shape_details, at: now });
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
        Saved {
            ask: self.occurrences.to_save(),
            muted: self.muted,
            unseen: self.unseen,
            spell,
            dismissed: self.dismissed,
        }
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
            Kind::Agent => self.shape.has_input || self.dialog().is_some() && !self.dialog_is_a_guess(),
            _ => process.tty.is_some_and(|tty| !tty.line_mode) || process.blocked == Blocked::ReadingTerminal,
        }
    }

    /// The dialog that the card shows, by shape or by the model, even while it is being answered.
    pub fn dialog(&self) -> Option<&Dialog> {
        self.verdict.dialog.as_ref()
    }

    /// Whether only its standing still says that the program asks something.
    pub fn dialog_is_a_guess(&self) -> bool {
        self.dialog().is_some_and(|dialog| dialog.layout == Layout::Unread)
    }

    /// Gives the daemon through which the dialog can be answered, and the id of the call that it is about.
    pub fn direct_line(&self) -> Option<(Daemon, String)> {
        self.record.direct_line(&self.shape)
    }

    pub fn was_touched(&mut self, touch: Touch, now: Timestamp) {
        self.standstill.was_touched(touch, now);
    }

    pub fn open_ask(&self) -> Option<&AskId> {
        self.occurrences.open().map(|open| &open.id)
    }

    pub fn begin_answer(&mut self) {
        self.occurrences.begin_answer();
        self.story.ask_was_answered();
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

    pub fn dismiss(&mut self, now: Timestamp) {
        self.unseen = None;
        if let Some(dialog) = self.dialog().filter(|dialog| matches!(dialog.layout, Layout::Prose | Layout::Unread)) {
            self.dismissed = Some(dialog.fingerprint);
            self.conclude(now);
        }
    }

    pub fn set_muted(&mut self, muted: bool) {
        self.muted = muted;
    }
}
