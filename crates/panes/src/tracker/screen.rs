//! The evidence that every look gives for free: the screen's shape, and the system's facts.

use perch_protocol::Details;
use perch_screen::Facts;
use perch_screen::program::Kind;
use perch_screen::shape::Shape;

use super::evidence::{Claim, Evidence, Rank, Verdict};

/// `details` are the shape's, with those that a dialog covers kept from before it opened.
pub(super) fn from_shape(shape: &Shape, details: &Details) -> Evidence {
    Evidence { claim: Some(Claim::Exact(verdict_of(shape))), details: details.clone(), ..Evidence::of(Rank::Shape) }
}

/// Shape has used the facts already. Where they leave no doubt, they keep the model from overturning its verdict.
pub(super) fn from_facts(shape: &Shape, facts: &Facts) -> Evidence {
    let edits_a_line = facts.process.tty.is_some_and(|tty| !tty.line_mode) && !facts.alternate_screen;
    let is_at_a_prompt = shape.program.kind == Kind::Shell && edits_a_line;
    let cannot_be_reading = facts.line_mode() && facts.process.blocked.rules_out_reading();
    let is_settled = facts.dead || shape.program.kind == Kind::Monitor || is_at_a_prompt || cannot_be_reading;
    Evidence { claim: is_settled.then(|| Claim::Outline(verdict_of(shape))), ..Evidence::of(Rank::Facts) }
}

fn verdict_of(shape: &Shape) -> Verdict {
    match &shape.dialog {
        Some(dialog) => Verdict::asking(dialog.clone()),
        None => Verdict::plain(shape.state),
    }
}
