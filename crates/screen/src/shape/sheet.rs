//! Holds a screen as cells and as rows. From one look to the next, only the lines that have changed are parsed again.

use std::collections::HashMap;
use std::mem::take;

use super::rows::Row;
use crate::Screen;
use crate::screen::{MAX_LINES, Pen, lines_of};

#[derive(Default)]
pub struct Sheet {
    pub(super) screen: Screen,
    pub(super) rows: Vec<Row>,
    /// These record what each line was parsed from.
    sources: Vec<Source>,
}

struct Source {
    text: String,
    pen_before: Pen,
    pen_after: Pen,
}

impl Sheet {
    /// A line is found by its text, so one that has only scrolled is not parsed again either.
    pub fn update(&mut self, capture: &str) {
        let mut old = take(self);
        let mut known: HashMap<(&str, Pen), usize> =
            old.sources.iter().enumerate().map(|(index, source)| ((&*source.text, source.pen_before), index)).collect();
        let mut pen = Pen::default();
        for text in lines_of(capture).skip(lines_of(capture).count().saturating_sub(MAX_LINES)) {
            let pen_before = pen;
            if let Some(index) = known.remove(&(text, pen)) {
                pen = old.sources[index].pen_after;
                self.screen.lines.push(take(&mut old.screen.lines[index]));
                self.rows.push(take(&mut old.rows[index]));
            } else {
                let cells = pen.paint(text);
                self.rows.push(Row::new(&cells));
                self.screen.lines.push(cells);
            }
            self.sources.push(Source { text: text.to_owned(), pen_before, pen_after: pen });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_updated_sheet_is_the_same_as_a_fresh_one() {
        let mut sheet = Sheet::default();
        for capture in ["a\n\x1b[1mb\nc\n\n\n", "\x1b[1mb\nc\nd\n\n", "b\nc\nd\n", "\x1b[31mb\nc\nc\n"] {
            sheet.update(capture);
            let fresh = Screen::parse(capture);
            assert_eq!(sheet.screen.lines, fresh.lines);
            assert!(sheet.rows.iter().map(|row| &row.cells).eq(Row::all(&fresh).iter().map(|row| &row.cells)));
        }
    }
}
