//! The evidence that every look gives for free: the screen's shape, and the system's facts.

use perch_protocol::{AskKind, Details, PaneState};
use perch_screen::program::Kind;
use perch_screen::shape::{Dialog, Layout, Shape};
use perch_screen::{Facts, digest};
use perch_transcripts::closing_question;

use super::evidence::{Claim, Evidence, Rank, Verdict};

/// Gives what the screen alone says. `guess` is shape's, if it is believed.
pub(super) fn verdict_of(shape: &Shape, guess: Option<&Dialog>) -> Verdict {
    match shape.dialog.as_ref().or(guess) {
        Some(dialog) => Verdict::asking(dialog.clone()),
        None => question_in_prose(shape).map_or(Verdict::plain(shape.state), Verdict::asking),
    }
}

/// `details` are the shape's, with those that a dialog covers kept from before it opened.
pub(super) fn from_shape(verdict: Verdict, details: &Details) -> Evidence {
    Evidence { claim: Some(Claim::Exact(verdict)), details: details.clone(), ..Evidence::of(Rank::Shape) }
}

/// Shape has used the facts already. Where they leave no doubt, they keep the model from overturning its verdict.
pub(super) fn from_facts(verdict: &Verdict, shape: &Shape, facts: &Facts) -> Evidence {
    let edits_a_line = facts.process.tty.is_some_and(|tty| !tty.line_mode) && !facts.alternate_screen;
    let is_at_a_prompt = shape.program.kind == Kind::Shell && edits_a_line;
    let cannot_be_reading = facts.line_mode() && facts.process.blocked.rules_out_reading();
    let is_settled = facts.dead || shape.program.kind == Kind::Monitor || is_at_a_prompt || cannot_be_reading;
    Evidence { claim: is_settled.then(|| Claim::Outline(verdict.clone())), ..Evidence::of(Rank::Facts) }
}

fn question_in_prose(shape: &Shape) -> Option<Dialog> {
    // Without a message of the user's above it, a question is only a greeting, or a tip.
    let has_replied = shape.state == PaneState::Idle && shape.has_input && shape.request.is_some();
    let question = closing_question(shape.details.last_message.as_deref().filter(|_| has_replied)?)?;
    let fingerprint = digest([shape.request.as_deref().unwrap_or_default(), &question]);
    let dialog = Dialog::new(Layout::Prose, question, String::new(), Vec::new());
    Some(Dialog { kind: AskKind::Question, fingerprint, ..dialog })
}
