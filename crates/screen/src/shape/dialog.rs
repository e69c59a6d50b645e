//! A dialog is a question on the screen, with what is needed to recognise it again and to answer it.

use perch_protocol::{AskKind, AskOption, Effect};

use super::marks::{is_progress, squeezed};
use super::rows::Row;
use super::words::{WORDS, effect};
use crate::{digest, pattern};

/// This many rows above a dialog are used to tell it from the same question asked again.
const CONTEXT_ROWS: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dialog {
    pub kind: AskKind,
    pub prompt: String,
    pub subject: Option<String>,
    pub choices: Vec<Choice>,
    pub selected: Option<usize>,
    pub layout: Layout,
    /// This is set if the dialog says that more options lie below those shown.
    pub scrolls: bool,
    /// This is set if there is a sign that its subject or its options go on out of sight.
    pub partial: bool,
    /// This is set if the subject is a plan, in Markdown.
    pub is_plan: bool,
    /// This is the text that stands in its field already.
    pub typed: String,
    /// This is set if more than layout speaks for it: key hints, or the terminal's own state.
    pub certain: bool,
    /// This hash stays the same while only the cursor, ticks, spinners or typed text change.
    pub fingerprint: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    pub option: AskOption,
    /// This is what is shown to be typed for it.
    pub key: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// The options stand one under another. While `editing`, a digit would land in a text field.
    Column { editing: bool },
    /// The options are buttons that stand side by side.
    Row,
    /// A cursor stands after a question.
    Line,
    /// The question is asked in prose, and is answered by an ordinary message.
    Prose,
    /// The agent says that it waits for an answer, but the screen shows no dialog. Nothing can be chosen.
    Hidden,
    /// The program has stopped and reads its terminal, but what it offers is not known. Only keys answer it.
    Unread,
}

impl Choice {
    /// This is the key of an option that is not in the list, and is chosen by pressing Escape.
    pub const ESCAPE: &str = "Escape";

    /// This is the key of an option that only a hint names, and that is chosen by pressing Enter.
    pub const ENTER: &str = "Enter";

    /// This and a letter are the key of an option that is chosen with Control.
    pub const CONTROL: &str = "C-";

    pub fn new(label: String, note: Option<String>, key: Option<String>) -> Self {
        let effect = effect(&label, note.as_deref());
        Self { option: AskOption { label, effect, note, checked: None }, key }
    }
}

impl Dialog {
    pub fn new(layout: Layout, prompt: String, subject: String, choices: Vec<Choice>) -> Self {
        let has = |effects: &[Effect]| choices.iter().any(|choice| effects.contains(&choice.option.effect));
        let ticks = choices.iter().any(|choice| choice.option.checked.is_some());
        let asks = prompt.contains('?');
        let kind = if choices.is_empty() && WORDS.secret.occurs_in(&prompt) {
            AskKind::Secret
        } else if choices.is_empty() {
            if asks && WORDS.consent.occurs_in(&prompt) { AskKind::Approval } else { AskKind::Question }
        } else if !ticks
            && (has(&[Effect::Once])
                && (asks || choices.len() <= 3 || layout != Layout::Line || choices[0].option.effect == Effect::Once)
                || asks && (has(&[Effect::Standing]) || choices.len() == 1 && has(&[Effect::Refuse])))
        {
            AskKind::Approval
        } else if asks || ticks || layout == Layout::Line || choices.len() == 2 && choices[0].key.is_some() {
            AskKind::Choice
        } else {
            AskKind::Picker
        };
        let subject = (!subject.is_empty()).then_some(subject);
        Self {
            kind,
            prompt,
            subject,
            choices,
            selected: None,
            layout,
            scrolls: false,
            partial: false,
            is_plan: false,
            typed: String::new(),
            certain: false,
            fingerprint: 0,
        }
    }

    /// Sets the fingerprint, given the rows above the dialog and anything else that places it.
    pub(crate) fn seal(self, above: &[Row], place: usize) -> Self {
        // Timers tick in labels ("6s ago") and above, but in the subject `sleep 5s` is not `sleep 9s`.
        let timeless = |text: &str| -> String {
            let text = pattern!(r"[0-9]+ ?(ms|[smhd])(?-u:\b)|[0-9]+:[0-9:]+").replace_all(text, "");
            text.chars().filter(|ch| ch.is_alphanumeric()).collect()
        };
        let context = above.iter().rev().filter(|row| row.is_text() && !is_progress(row)).take(CONTEXT_ROWS);
        let mut subject = squeezed(self.subject.as_deref().unwrap_or_default());
        if self.has_boxes() {
            // A form ticks off its question's tab as soon as one box is ticked.
            subject.retain(|ch| !"✔✓☐☑☒□■◻◼".contains(ch));
        }
        let parts = [squeezed(&self.prompt), subject, place.to_string()]
            .into_iter()
            .chain(self.choices.iter().map(|choice| timeless(&choice.option.label)))
            .chain(context.map(|row| timeless(&row.text)));
        Self { fingerprint: digest(parts), ..self }
    }

    /// Tells whether `later` is this question still, with text typed into it.
    pub fn is_continued_by(&self, later: &Self) -> bool {
        later.fingerprint == self.fingerprint
            || later.prompt.starts_with(&self.prompt)
                && later.subject == self.subject
                && later.selected == self.selected
                && self.takes_text()
    }

    pub fn takes_text(&self) -> bool {
        match self.layout {
            Layout::Column { editing } => editing,
            Layout::Hidden | Layout::Unread => false,
            _ => self.choices.is_empty(),
        }
    }

    pub fn has_boxes(&self) -> bool {
        self.choices.iter().any(|choice| choice.option.checked.is_some())
    }
}
