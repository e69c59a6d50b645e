//! Turns what an agent has recorded of itself into evidence. Keys are pressed against the screen, so the options of a
//! dialog always come from there. The record adds what the screen has no room for, and what it hides.

use std::sync::Arc;
use std::time::Duration;

use perch_protocol::{AskKind, Outcome, PaneState, RecordStatus, Timestamp, WorkOutcome, clip, excerpt};
use perch_screen::digest;
use perch_screen::shape::{Choice, Dialog, Layout, Shape};
use perch_transcripts::{Activity, Daemon, PendingCall, Report, Subject, Turn};

use super::evidence::{Claim, Evidence, Rank, Verdict};
use crate::tmux::Look;

/// An agent records that it waits a moment before it draws the dialog, and clears that a moment after.
const BEFORE_HIDDEN: Duration = Duration::from_millis(1500);
/// Nothing is printed when only the record changes, so while the two disagree the pane is looked at this often.
const WHILE_IN_DOUBT: Duration = Duration::from_secs(2);
/// A longer subject is cut, and its ask is then partial.
const SUBJECT_CHARS: usize = 100_000;
const LABEL_CHARS: usize = 60;
const HIDDEN_PROMPT: &str =
    "The agent waits for you, but its dialog is not on the screen. Open the pane to bring it back.";

#[derive(Default)]
pub(super) struct RecordView {
    report: Option<Arc<Report>>,
    observed_at: Timestamp,
    /// Since this time, the record has said that the agent waits and the screen has shown no dialog.
    hidden_since: Option<Timestamp>,
    /// This is the fingerprint of the dialog on the screen, with the id of the first call that it was found to be about.
    first_call: Option<(u64, String)>,
    /// This is the last turn that was taken by [`Self::take_ended_turn`], or that had ended before Perch looked.
    known_ending: Option<Turn>,
}

impl RecordView {
    pub fn is_read(&self) -> bool {
        self.report.is_some()
    }

    pub fn report(&self) -> Option<&Report> {
        self.report.as_deref()
    }

    pub fn is_in_a_turn(&self) -> bool {
        self.report().and_then(|report| report.turn.as_ref()).is_some_and(|turn| turn.outcome.is_none())
    }

    pub fn limit_lifts_at(&self) -> Option<Timestamp> {
        ended_turn(self.report()?)?.limit_lifts_at
    }

    /// Gives the daemon that can answer what is being asked, and the id of the call that it is about.
    pub fn direct_line(&self, shape: &Shape) -> Option<(Daemon, String)> {
        let report = self.report()?;
        let call = match &shape.dialog {
            Some(dialog) => call_of(dialog, report, shape)?,
            None => only_call(report).filter(|_| self.is_hidden())?,
        };
        Some((daemon_for(call, report)?.clone(), call.id.clone()))
    }

    pub fn status(&self, look: &Look) -> Option<RecordStatus> {
        look.vendor()?;
        Some(if self.is_read() { RecordStatus::Read } else { RecordStatus::NotFound })
    }

    /// Returns whether it differs from the last one.
    pub fn set_report(&mut self, report: Option<Arc<Report>>) -> bool {
        if report.as_ref().map(Arc::as_ptr) == self.report.as_ref().map(Arc::as_ptr) {
            return false;
        }
        // A turn that had ended when its session was found, as after a restart or a resume, is no news.
        if let Some(new) = &report
            && self.report.as_ref().is_none_or(|old| !continues(old, new))
        {
            self.known_ending = ended_turn(new).cloned();
        }
        self.report = report;
        true
    }

    /// Keeps up with the time and the screen. This comes before each use of the evidence.
    pub fn observe(&mut self, shape: &Shape, now: Timestamp) {
        self.observed_at = now;
        let waits = self.report.as_ref().is_some_and(|report| report.activity == Activity::Waiting);
        self.hidden_since = if waits && shape.dialog.is_none() { self.hidden_since.or(Some(now)) } else { None };

        let fingerprint = shape.dialog.as_ref().map(|dialog| dialog.fingerprint);
        self.first_call.take_if(|(own, _)| Some(*own) != fingerprint);
        if let (None, Some(report), Some(dialog)) = (&self.first_call, &self.report, &shape.dialog) {
            self.first_call = call_of(dialog, report, shape).map(|call| (dialog.fingerprint, call.id.clone()));
        }
    }

    /// Gives a turn once, when it has ended. It may have been too short for any look to see it run.
    pub fn take_ended_turn(&mut self) -> Option<&Turn> {
        let ended = ended_turn(self.report.as_ref()?)?;
        if self.known_ending.as_ref() == Some(ended) {
            return None;
        }
        Some(self.known_ending.insert(ended.clone()))
    }

    pub fn outcome(&self) -> Option<WorkOutcome> {
        let report = self.report.as_ref()?;
        Some(match ended_turn(report)?.outcome.as_ref()? {
            // The work is not done while a subagent goes on with it in the background.
            Outcome::Done if !report.details.subagents.is_empty() => return None,
            Outcome::Done => WorkOutcome::Done,
            Outcome::Failed { .. } => WorkOutcome::Failed,
            _ => WorkOutcome::Stopped,
        })
    }

    pub fn next_change(&self, shape: &Shape) -> Option<Timestamp> {
        if let Some(since) = self.hidden_since {
            return Some(if self.is_hidden() { self.observed_at + WHILE_IN_DOUBT } else { since + BEFORE_HIDDEN });
        }
        let works_unseen = self.report.as_ref()?.activity == Activity::Working && shape.state == PaneState::Idle;
        works_unseen.then(|| self.observed_at + WHILE_IN_DOUBT)
    }

    pub fn evidence(&self, shape: &Shape) -> Option<Evidence> {
        let report = self.report.as_ref()?;
        Some(Evidence {
            rank: Rank::Record,
            claim: self.claim(report, shape),
            headline: report.task.clone(),
            label: report.name.as_deref().map(|name| excerpt(name, LABEL_CHARS)),
            details: report.details.clone(),
        })
    }

    fn claim(&self, report: &Report, shape: &Shape) -> Option<Claim> {
        if let Some(dialog) = &shape.dialog {
            return self.made_whole(dialog, report, shape).map(|dialog| Claim::Exact(Verdict::asking(dialog)));
        }
        let verdict = match report.activity {
            // The reader model may have made out a dialog that shape has not.
            Activity::Waiting if self.is_hidden() => {
                return Some(Claim::Outline(Verdict::asking(hidden_dialog(report))));
            }
            // Without an input, the screen may hold a dialog that nothing but the model can see.
            _ if !shape.has_input => return None,
            Activity::Waiting | Activity::Working => Verdict::plain(PaneState::Running),
            // The screen is the first to show that a message has been taken.
            Activity::Resting if !shape.shows_work => match &report.question {
                Some(question) => Verdict::asking(question_in_prose(question, report)),
                None => Verdict::plain(PaneState::Idle),
            },
            Activity::Resting | Activity::Unknown => return None,
        };
        Some(Claim::Exact(verdict))
    }

    fn is_hidden(&self) -> bool {
        self.hidden_since.is_some_and(|since| self.observed_at.since(since) >= BEFORE_HIDDEN)
    }

    /// Gives the dialog with all of its subject, or `None` if the record has nothing certain to add to it.
    fn made_whole(&self, dialog: &Dialog, report: &Report, shape: &Shape) -> Option<Dialog> {
        let Some(call) = call_of(dialog, report, shape) else {
            let plan = Subject::Plan(report.plan.clone()?);
            return is_about(dialog, &plan, shape).then(|| with_subject(dialog, &plan));
        };
        let shown = dialog.subject.as_deref().unwrap_or_default();
        if !dialog.partial && call.subject.is_whole_in(shown) {
            return None;
        }
        let mut whole = with_subject(dialog, &call.subject);
        // Two calls can differ only in what is out of sight, and an answer to one must not reach the other.
        if self.first_call.as_ref().is_some_and(|(_, first)| *first != call.id) {
            whole.fingerprint = digest([dialog.fingerprint.to_string(), call.id.clone()]);
        }
        Some(whole)
    }
}

/// A session that had no file yet is continued by the first that it has.
fn continues(old: &Report, new: &Report) -> bool {
    old.conversation.events.is_empty() || old.conversation.is_same_session(&new.conversation)
}

fn ended_turn(report: &Report) -> Option<&Turn> {
    report.turn.as_ref().filter(|turn| turn.outcome.is_some())
}

/// Finds the call that a dialog asks about. If it could be either of two, it is neither.
fn call_of<'a>(dialog: &Dialog, report: &'a Report, shape: &Shape) -> Option<&'a PendingCall> {
    let mut fitting = report.pending.iter().filter(|call| is_about(dialog, &call.subject, shape));
    let first = fitting.next()?;
    fitting.all(|other| other.subject == first.subject).then_some(first)
}

fn is_about(dialog: &Dialog, subject: &Subject, shape: &Shape) -> bool {
    if dialog.kind != AskKind::Approval {
        return false;
    }
    match subject {
        // A plan stands above its dialog, and not in it.
        Subject::Plan(_) => subject.is_glimpsed_in(&shape.text),
        _ => subject.is_glimpsed_in(&format!("{}\n{}", dialog.subject.as_deref().unwrap_or_default(), dialog.prompt)),
    }
}

fn with_subject(dialog: &Dialog, subject: &Subject) -> Dialog {
    let text = perch_text::reveal(&(subject.text() + "\n"));
    let mut whole = clip(text.trim_end(), SUBJECT_CHARS);
    // What a whole dialog says is the agent's own description, which is worth keeping. A cut one is only a fragment.
    if let Some(shown) = &dialog.subject
        && !dialog.partial
        && !matches!(subject, Subject::Plan(_))
    {
        whole = format!("{shown}\n\n{whole}");
    }
    let is_cut = text.chars().nth(SUBJECT_CHARS).is_some();
    // This choice is only added where the dialog's own way to refuse is out of sight, and so perhaps other options.
    let lacks_options =
        dialog.scrolls || dialog.choices.iter().any(|choice| choice.key.as_deref() == Some(Choice::ESCAPE));
    Dialog {
        subject: Some(whole),
        partial: is_cut || lacks_options,
        is_plan: matches!(subject, Subject::Plan(_)),
        ..dialog.clone()
    }
}

fn only_call(report: &Report) -> Option<&PendingCall> {
    report.pending.first().filter(|_| report.pending.len() == 1)
}

fn daemon_for<'a>(call: &PendingCall, report: &'a Report) -> Option<&'a Daemon> {
    report.daemon.as_ref().filter(|_| matches!(call.subject, Subject::Command(_) | Subject::Edit { .. }))
}

fn hidden_dialog(report: &Report) -> Dialog {
    let call = only_call(report);
    let (prompt, labels) = match call.and_then(|call| daemon_for(call, report)) {
        Some(_) => ("Allow this?", &["Allow once", "Deny"][..]),
        None => (HIDDEN_PROMPT, &[][..]),
    };
    let choices = labels.iter().map(|label| Choice::new((*label).to_owned(), None, None)).collect();
    let ids = report.pending.iter().map(|call| call.id.as_str());
    let dialog = Dialog {
        kind: if call.is_some() { AskKind::Approval } else { AskKind::Question },
        fingerprint: digest(ids.chain([prompt])),
        ..Dialog::new(Layout::Hidden, prompt.to_owned(), String::new(), choices)
    };
    match call {
        Some(call) => with_subject(&dialog, &call.subject),
        None => dialog,
    }
}

fn question_in_prose(question: &str, report: &Report) -> Dialog {
    let turn = report.turn.as_ref().map_or(0, |turn| turn.number);
    Dialog {
        kind: AskKind::Question,
        fingerprint: digest([turn.to_string().as_str(), question]),
        ..Dialog::new(Layout::Prose, question.to_owned(), String::new(), Vec::new())
    }
}
