//! Turns a screen's lines into rows, with the boxes around them taken off.

use std::ops::Range;
use std::sync::OnceLock;

use super::item::Item;
use crate::Screen;
use crate::screen::{Cell, text_of};

const SIDES: &str = "│┃║┆┊╎▏▕";
const SOLID: &str = "─━═▔▁▀▄";
const DASHED: &str = "╌╍┄┅┈┉";
const TOP_CORNERS: &str = "╭┌┏╔";
const BOTTOM_CORNERS: &str = "╰└┗╚╹";
const JOINTS: &str = "├┣╠╟╞";
/// Shorter runs are tree branches and dashes.
const MIN_RULE: usize = 8;

#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    /// There is one cell for each character of `text`.
    pub cells: Vec<Cell>,
    /// The text is trimmed, and has neither borders nor a panel to its right.
    pub text: String,
    /// This is like `text`, with nothing cut but the outer borders.
    whole: String,
    pub rule: Option<Rule>,
    /// This is the column of the innermost border to its left.
    pub border: Option<usize>,
    /// This is the column of the border to its right.
    pub right_border: Option<usize>,
    /// This says whether a lone reversed cell stands in for the terminal's cursor.
    pub caret: bool,
    /// These are worked out on first use, and kept for as long as the row stays on the screen.
    pub is_progress: OnceLock<bool>,
    pub is_entry: OnceLock<bool>,
    pub item: OnceLock<Option<Item>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Solid,
    Dashed,
    /// A divider runs across the inside of a box.
    Divider,
    BoxTop,
    BoxBottom,
}

impl Row {
    pub fn all(screen: &Screen) -> Vec<Self> {
        screen.lines.iter().map(|line| Self::new(line)).collect()
    }

    pub fn new(line: &[Cell]) -> Self {
        let mut cells = trim(line);
        let mut border = None;
        let piped = cells.len() > 2 && cells[0].ch == '|' && cells[cells.len() - 1].ch == '|';
        let is_side = |cell: &Cell| SIDES.contains(cell.ch) || (piped && cell.ch == '|');
        while let Some((side, rest)) = cells.split_first().filter(|(first, _)| is_side(first)) {
            border = Some(side.col);
            cells = trim(rest);
        }
        let whole =
            text_of(cells).trim_end_matches(|ch| ch == ' ' || SIDES.contains(ch) || piped && ch == '|').to_owned();
        let rule = rule(cells);
        let mut right_border = None;
        if rule.is_none() {
            let is_edge = |(index, cell): &(usize, &Cell)| {
                let after_gap = cells[..*index].iter().rev().take_while(|cell| cell.is_blank()).count() >= 2;
                let is_corner =
                    TOP_CORNERS.contains(cell.ch) || BOTTOM_CORNERS.contains(cell.ch) || JOINTS.contains(cell.ch);
                (SIDES.contains(cell.ch) || is_corner) && after_gap || is_side(cell) && index + 1 == cells.len()
            };
            if let Some((index, edge)) = cells.iter().enumerate().find(is_edge) {
                right_border = Some(edge.col);
                cells = trim(&cells[..index]);
            }
        }
        let caret = line.iter().filter(|cell| cell.style.reverse).count() == 1;
        Self {
            cells: cells.to_vec(),
            text: text_of(cells),
            whole,
            rule,
            border,
            right_border,
            caret,
            ..Self::default()
        }
    }

    pub fn is_blank(&self) -> bool {
        self.cells.is_empty()
    }

    pub fn is_text(&self) -> bool {
        !self.is_blank() && self.rule.is_none()
    }

    pub fn indent(&self) -> usize {
        self.cells.first().map_or(0, |cell| cell.col)
    }

    pub fn end(&self) -> usize {
        self.cells.last().map_or(0, Cell::end)
    }

    /// Gives the cell of the character at this byte of `text`.
    pub fn cell_at(&self, byte: usize) -> Option<&Cell> {
        self.cells.get(self.text[..byte].chars().count())
    }

    fn first_word_cell(&self) -> Option<&Cell> {
        self.cells.iter().find(|cell| cell.ch.is_alphanumeric())
    }

    pub fn is_dim(&self) -> bool {
        self.first_word_cell().is_some_and(Cell::is_dim)
    }

    pub fn is_bold(&self) -> bool {
        self.first_word_cell().is_some_and(|cell| cell.style.bold)
    }

    /// Tells whether this row's first word stands here only because it did not fit on `previous`.
    pub fn continues(&self, previous: &Self, width: usize) -> bool {
        const PADDING: usize = 3;
        let word_end = self.cells.iter().take_while(|cell| !cell.is_blank()).last().map_or(0, Cell::end);
        let needed = previous.end() + 1 + word_end - self.indent();
        self.is_text() && previous.is_text() && needed + PADDING > previous.right_border.unwrap_or(width)
    }
}

/// Gives the text of `range`, keeping relative indentation and single blank lines.
pub fn block(rows: &[Row], range: Range<usize>) -> String {
    let rows = &rows[range];
    let margin = rows.iter().filter(|row| row.is_text()).map(Row::indent).min().unwrap_or(0);
    let mut lines: Vec<String> = rows
        .iter()
        .map(|row| if row.is_text() { " ".repeat(row.indent() - margin) + &row.text } else { String::new() })
        .collect();
    lines.dedup_by(|line, previous| line.is_empty() && previous.is_empty());
    lines.join("\n").trim_matches('\n').to_owned()
}

/// Works like [`block`], but for what the user is asked to approve. A command can hold text that looks like
/// a panel or a rule, and none of it may go unseen.
pub fn verbatim(rows: &[Row], range: Range<usize>) -> String {
    let uncut = |row: &Row| {
        let has_words = row.whole.contains(char::is_alphanumeric);
        Row { text: row.whole.clone(), rule: if has_words { None } else { row.rule }, ..row.clone() }
    };
    let rows: Vec<Row> = rows[range].iter().map(uncut).collect();
    block(&rows, 0..rows.len())
}

fn trim(cells: &[Cell]) -> &[Cell] {
    let start = cells.iter().position(|cell| !cell.is_blank()).unwrap_or(cells.len());
    let end = cells.iter().rposition(|cell| !cell.is_blank()).map_or(start, |last| last + 1);
    &cells[start..end]
}

/// A rule may carry a title.
fn rule(cells: &[Cell]) -> Option<Rule> {
    let first = cells.first()?.ch;
    let strokes = cells.iter().filter(|cell| SOLID.contains(cell.ch) || DASHED.contains(cell.ch)).count();
    let kinds = [
        (SOLID, Rule::Solid),
        (JOINTS, Rule::Divider),
        (DASHED, Rule::Dashed),
        (TOP_CORNERS, Rule::BoxTop),
        (BOTTOM_CORNERS, Rule::BoxBottom),
    ];
    let closed = cells.last().is_some_and(|last| "╮┐┓╗╯┘┛╝".contains(last.ch));
    let (_, rule) = kinds.into_iter().find(|(starts, _)| starts.contains(first))?;
    (strokes >= MIN_RULE || closed && strokes > 0).then_some(rule)
}
