//! Compares cards with labels.

use std::collections::BTreeMap;
use std::fmt;

use perch_protocol::{Card, PaneState, Usage};

use super::case::{Case, Expect};
use crate::shape::marks::squeezed;

pub const FIELDS: [&str; 9] = ["state", "tool", "kind", "question", "options", "selected", "partial", "tasks", "mode"];
const STATES: [PaneState; 3] = [PaneState::Waiting, PaneState::Running, PaneState::Idle];

/// Holds what came of reading one case.
pub struct Outcome {
    pub card: Card,
    /// This is present if a model was asked.
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub right: usize,
    pub of: usize,
}

#[derive(Default)]
pub struct Score {
    /// The tallies are keyed by program, then by field.
    tallies: BTreeMap<String, BTreeMap<&'static str, Tally>>,
    /// The counts are keyed by the label's state, then by the card's.
    confusion: BTreeMap<(PaneState, PaneState), usize>,
    pub failures: Vec<String>,
    /// This counts the traps that were not read as waiting.
    pub traps: Tally,
    /// This counts the screens that only language can read, which are left aside when there is no model.
    pub set_aside: usize,
    unlabelled: usize,
    usage: Vec<Usage>,
}

impl Score {
    pub fn add(&mut self, name: &str, case: &Case, outcome: &Outcome) {
        self.usage.extend(outcome.usage);
        let Some(expect) = case.expect.as_ref().filter(|expect| expect.state.is_some()) else {
            return self.unlabelled += 1;
        };
        if case.needs_language == Some(true) && outcome.usage.is_none() {
            return self.set_aside += 1;
        }
        let card = &outcome.card;
        if let Some(note) = &card.reader_note {
            self.failures.push(format!("{name}: {}", note.reason));
        }
        if let Some(state) = expect.state {
            *self.confusion.entry((state, card.state)).or_default() += 1;
        }
        let file_name = name.rsplit('/').next().unwrap_or(name);
        if file_name.starts_with("trap-") {
            self.traps.add(card.state != PaneState::Waiting);
        }
        let program = case.program.clone().or_else(|| Some(file_name.split_once("--")?.0.to_owned()));
        let tallies = self.tallies.entry(program.unwrap_or_else(|| "unnamed".to_owned())).or_default();
        for (field, mismatch) in
            FIELDS.into_iter().zip(compare(expect, card)).filter_map(|(field, result)| Some((field, result?)))
        {
            tallies.entry(field).or_default().add(mismatch.is_none());
            self.failures.extend(mismatch.map(|mismatch| format!("{name}: {field}: {mismatch}")));
        }
    }

    pub fn total(&self, field: &str) -> Tally {
        let tallies = self.tallies.values().filter_map(|tallies| tallies.get(field));
        tallies.fold(Tally::default(), |sum, tally| Tally { right: sum.right + tally.right, of: sum.of + tally.of })
    }
}

impl Tally {
    fn add(&mut self, right: bool) {
        self.right += usize::from(right);
        self.of += 1;
    }

    fn percent(self) -> String {
        if self.of == 0 { "-".to_owned() } else { format!("{:.1}%", 100.0 * self.right as f64 / self.of as f64) }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.of == 0 { f.pad("-") } else { f.pad(&format!("{}/{}", self.right, self.of)) }
    }
}

/// Compares each of [`FIELDS`]. An entry is `None` without a label, and otherwise says what is wrong, if anything.
fn compare(expect: &Expect, card: &Card) -> [Option<Option<String>>; 9] {
    fn field<L: fmt::Debug, G: fmt::Debug>(
        label: Option<&L>,
        got: G,
        fits: impl Fn(&L, &G) -> bool,
    ) -> Option<Option<String>> {
        label.map(|label| (!fits(label, &got)).then(|| format!("expected {label:?}, got {got:?}")))
    }
    let contains = |part: &String, whole: &&str| squeezed(whole).contains(&squeezed(part));
    let in_order = |parts: &Vec<String>, got: &Vec<&str>| {
        parts.len() <= got.len() && parts.iter().zip(got).all(|(part, whole)| contains(part, whole))
    };
    let ask = card.ask.as_ref();
    [
        field(expect.state.as_ref(), card.state, PartialEq::eq),
        field(expect.tool.as_ref(), card.tool.clone(), PartialEq::eq),
        field(expect.kind.as_ref(), ask.map(|ask| ask.kind), |label, got| Some(*label) == *got),
        field(expect.question_contains.as_ref(), ask.map_or("", |ask| &ask.prompt), contains),
        field(
            expect.options.as_ref(),
            ask.iter().flat_map(|ask| &ask.options).map(|option| option.label.as_str()).collect(),
            in_order,
        ),
        field(expect.selected.as_ref(), ask.and_then(|ask| ask.selected), |label, got| Some(*label) == *got),
        field(expect.partial.as_ref(), ask.map(|ask| ask.partial), |label, got| Some(*label) == *got),
        field(expect.tasks.as_ref(), card.details.tasks.iter().map(|task| task.text.as_str()).collect(), in_order),
        field(expect.mode.as_ref(), card.details.mode.as_ref().map_or("", |mode| &mode.word), |label, got| {
            got.eq_ignore_ascii_case(label)
        }),
    ]
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |name: &str, cells: &mut dyn Iterator<Item = String>| {
            cells.fold(format!("{name:<16}"), |row, cell| format!("{row}{cell:>10}"))
        };
        writeln!(f, "{}", row("program", &mut FIELDS.into_iter().map(str::to_owned)))?;
        for (program, tallies) in &self.tallies {
            let mut cells = FIELDS.into_iter().map(|field| tallies.get(field).copied().unwrap_or_default().to_string());
            writeln!(f, "{}", row(program, &mut cells))?;
        }
        writeln!(f, "{}", row("all", &mut FIELDS.into_iter().map(|field| self.total(field).to_string())))?;
        writeln!(f, "{}\n", row("", &mut FIELDS.into_iter().map(|field| self.total(field).percent())))?;

        let word = |state: PaneState| format!("{state:?}").to_lowercase();
        writeln!(f, "{}", row("label \\ read", &mut STATES.into_iter().map(word)))?;
        for label in STATES {
            let mut cells = STATES.into_iter().map(|read| self.confusion.get(&(label, read)).unwrap_or(&0).to_string());
            writeln!(f, "{}", row(&word(label), &mut cells))?;
        }

        writeln!(f, "\ntraps read as waiting: {} of {}", self.traps.of - self.traps.right, self.traps.of)?;
        writeln!(f, "left aside: {} that need language, {} without a label", self.set_aside, self.unlabelled)?;
        let mut inputs: Vec<u64> = self.usage.iter().map(|usage| usage.input_tokens).collect();
        inputs.sort_unstable();
        if let (Some(median), Some(most)) = (inputs.get(inputs.len() / 2), inputs.last()) {
            let input: u64 = inputs.iter().sum();
            let output: u64 = self.usage.iter().map(|usage| usage.output_tokens).sum();
            writeln!(
                f,
                "tokens: {input} in, {output} out, in {} reads; input median {median}, most {most}",
                inputs.len()
            )?;
        }
        writeln!(f, "\nfailures: {}", self.failures.len())?;
        self.failures.iter().try_for_each(|failure| writeln!(f, "  {failure}"))
    }
}
