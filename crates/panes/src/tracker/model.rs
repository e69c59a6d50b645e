//! Turns the model's reading of a screen into evidence, as far as that screen bears it out.

use perch_protocol::{AskKind, AskOption, Details, Effect, PaneState, Timestamp};
use perch_screen::reading::{Question, Quotable, ReadState, Reading, letters};
use perch_screen::shape::partial::says_more;
use perch_screen::shape::{Choice, Dialog, Layout, Shape};
use perch_screen::{digest, effect};

use super::evidence::{Claim, Evidence, Rank, Verdict};

/// A checked reading, and the screen that it was of.
pub(super) struct ModelView {
    pub reading: Reading,
    pub meaning: u64,
    pub shape_state: PaneState,
    /// This is what shape had found on that screen.
    pub shape_details: Box<Details>,
    pub at: Timestamp,
}

impl ModelView {
    /// What the model knows better than shape does. Its verdict counts only for the very screen that it read.
    pub fn evidence(&self, shape: &Shape, details: &Details) -> Evidence {
        let reading = &self.reading;
        let mut evidence = Evidence::of(Rank::Model);
        evidence.headline = Some(reading.headline.clone()).filter(|headline| !headline.is_empty());
        evidence.label.clone_from(&reading.session_name);
        evidence.details.model.clone_from(&reading.model);
        evidence.details.subagents.clone_from(&reading.subagents);
        if self.is_current(shape) {
            evidence.claim = verdict_of(reading, shape).map(Claim::Exact);
            evidence.details.mode.clone_from(&reading.mode);
            evidence.details.tasks.clone_from(&reading.tasks);
            evidence.details.last_message.clone_from(&reading.last_message);
        }
        // A counter moves without a new read, so the model's figure wins only until shape sees it change.
        let then = &self.shape_details;
        evidence.details.cost = reading.cost.clone().filter(|_| details.cost == then.cost);
        evidence.details.tokens =
            reading.tokens.clone().filter(|_| details.tokens.is_some() && details.tokens == then.tokens);
        let context_used = reading.context_used.filter(|_| details.context_used == then.context_used);
        evidence.details.context_used = context_used.map(|percent| percent.round() as u8);
        evidence
    }

    /// What fills in where shape has found nothing. `state` is the pane's, as it was last judged.
    pub fn aging_evidence(&self, shape: &Shape, state: PaneState) -> Evidence {
        let reading = &self.reading;
        let mut details = Details {
            mode: reading.mode.clone(),
            context_used: reading.context_used.map(|percent| percent.round() as u8),
            cost: reading.cost.clone(),
            tasks: reading.tasks.clone(),
            last_message: reading.last_message.clone(),
            ..Details::default()
        };
        let is_the_same_work = state != PaneState::Idle && (self.is_current(shape) || state == self.shape_state);
        if is_the_same_work {
            details.verb.clone_from(&reading.verb);
            details.elapsed.clone_from(&reading.elapsed);
            details.tokens.clone_from(&reading.tokens);
        }
        Evidence { details, ..Evidence::of(Rank::AgingReading) }
    }

    fn is_current(&self, shape: &Shape) -> bool {
        self.meaning == shape.meaning && self.shape_state == shape.state
    }
}

fn verdict_of(reading: &Reading, shape: &Shape) -> Option<Verdict> {
    let verdict = match (&shape.dialog, &reading.question, reading.state) {
        // Shape saw that a menu is open, but not what is in it.
        (Some(dialog), Some(question), _) if dialog.choices.is_empty() && dialog.kind == AskKind::Picker => {
            Verdict::asking(from_question(question, shape))
        }
        (Some(dialog), Some(question), _) => Verdict::asking(refine(dialog.clone(), question)),
        // A hidden approval costs more than a needless one.
        (Some(dialog), None, _) if dialog.certain => return None,
        (None, _, ReadState::WaitingExternal) => Verdict::waiting_on_something_else(),
        (None, Some(question), _) => Verdict::asking(from_question(question, shape)),
        (_, None, ReadState::Running) => Verdict::plain(PaneState::Running),
        (_, None, _) => Verdict::plain(PaneState::Idle),
    };
    Some(verdict)
}

/// Code's options keep their order and labels, so that an index means the same before and after a read.
fn refine(mut dialog: Dialog, question: &Question) -> Dialog {
    for Choice { option, .. } in &mut dialog.choices {
        let label = letters(&option.label);
        if let Some(read) = question.options.iter().find(|read| letters(&read.label) == label) {
            option.effect = cautious(option.effect, read.effect);
        }
    }
    let fits = dialog.choices.is_empty() == matches!(question.kind, AskKind::Question | AskKind::Secret);
    if fits && dialog.kind != AskKind::Secret {
        dialog.kind = question.kind;
    }
    if !dialog.prompt.contains('?') {
        dialog.prompt.clone_from(&question.prompt);
    }
    dialog.subject = dialog.subject.or_else(|| question.subject.clone());
    dialog
}

/// The model may name an effect that words could not, and may call any option a standing grant.
fn cautious(by_words: Effect, by_model: Effect) -> Effect {
    if by_words == Effect::Unknown || by_model == Effect::Standing { by_model } else { by_words }
}

/// A question that only the model sees.
fn from_question(question: &Question, shape: &Shape) -> Dialog {
    // Above an input line, options are part of the prose: their keys would land in a message.
    let options = if shape.has_input { &[][..] } else { &question.options };
    let choices = options.iter().map(|read| Choice {
        key: read.key.clone(),
        option: AskOption {
            label: read.label.clone(),
            effect: cautious(effect(&read.label, read.note.as_deref()), read.effect),
            note: read.note.clone(),
            checked: None,
        },
    });
    let layout = match (shape.has_input, options) {
        (true, _) => Layout::Prose,
        (false, []) => Layout::Line,
        (false, _) => Layout::Column { editing: false },
    };
    // The reading outlives a change of digits, so the subject is checked again and the id is not kept.
    let subject = question.subject.clone().filter(|subject| Quotable::new("", &shape.text).has(subject));
    Dialog {
        kind: if options.is_empty() && question.kind != AskKind::Secret { AskKind::Question } else { question.kind },
        prompt: question.prompt.clone(),
        subject,
        choices: choices.collect(),
        selected: if options.is_empty() { None } else { question.selected },
        layout,
        scrolls: false,
        partial: shape.dialog.as_ref().is_some_and(|dialog| dialog.partial)
            || !shape.has_input && says_more(&shape.text),
        is_plan: false,
        typed: String::new(),
        certain: false,
        fingerprint: if shape.has_input {
            shape.meaning
        } else {
            digest([shape.content.to_string(), question.prompt.clone()])
        },
    }
}
