//! Weighs the model's reading against facts and shape.

use perch_protocol::{AskKind, AskOption, Effect, PaneState, Timestamp, WaitingOn};

use crate::program::Kind;
use crate::reader::{Question, Quotable, ReadState, Reading, letters};
use crate::shape::partial::says_more;
use crate::shape::words::effect;
use crate::shape::{Choice, Dialog, Layout, Shape};
use crate::{Facts, digest};

/// A checked reading, and the screen that it was of.
pub(super) struct ModelView {
    pub reading: Reading,
    pub meaning: u64,
    pub shape_state: PaneState,
    pub at: Timestamp,
}

impl ModelView {
    pub fn is_current(&self, shape: &Shape) -> bool {
        (self.meaning, self.shape_state) == (shape.meaning, shape.state)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Verdict {
    pub state: PaneState,
    pub waiting_on: Option<WaitingOn>,
    pub dialog: Option<Dialog>,
}

impl Verdict {
    fn plain(state: PaneState) -> Self {
        Self { state, waiting_on: None, dialog: None }
    }

    fn asking(dialog: Dialog) -> Self {
        Self { state: PaneState::Waiting, waiting_on: Some(WaitingOn::User), dialog: Some(dialog) }
    }
}

pub(super) fn weigh(shape: &Shape, facts: &Facts, view: Option<&ModelView>) -> Verdict {
    let by_shape = || shape.dialog.clone().map_or(Verdict::plain(shape.state), Verdict::asking);
    let Some(reading) = view.filter(|view| view.is_current(shape)).map(|view| &view.reading) else { return by_shape() };
    let settled_by_facts = facts.dead
        || matches!(shape.program.kind, Kind::Monitor)
        || shape.program.kind == Kind::Shell
            && facts.process.tty.is_some_and(|tty| !tty.line_mode)
            && !facts.alternate_screen
        || facts.line_mode() && facts.process.blocked.rules_out_reading();
    match (&shape.dialog, &reading.question, reading.state) {
        // Shape saw that a menu is open, but not what is in it.
        (Some(dialog), Some(question), _) if dialog.choices.is_empty() && dialog.kind == AskKind::Picker => {
            Verdict::asking(from_question(question, shape))
        }
        (Some(dialog), Some(question), _) => Verdict::asking(refine(dialog.clone(), question)),
        // A hidden approval costs more than a needless one.
        (Some(dialog), None, _) if dialog.certain => by_shape(),
        (None, _, ReadState::WaitingExternal) if !settled_by_facts || shape.state == PaneState::Running => {
            Verdict { waiting_on: Some(WaitingOn::External), ..Verdict::plain(PaneState::Waiting) }
        }
        _ if settled_by_facts => by_shape(),
        (None, Some(question), _) => Verdict::asking(from_question(question, shape)),
        (_, None, ReadState::Running) => Verdict::plain(PaneState::Running),
        (_, None, _) => Verdict::plain(PaneState::Idle),
    }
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
        selected: question.selected.filter(|_| !options.is_empty()),
        layout,
        scrolls: false,
        partial: shape.dialog.as_ref().is_some_and(|dialog| dialog.partial)
            || !shape.has_input && says_more(&shape.text),
        typed: String::new(),
        certain: false,
        fingerprint: if shape.has_input {
            shape.meaning
        } else {
            digest([shape.content.to_string(), question.prompt.clone()])
        },
    }
}
