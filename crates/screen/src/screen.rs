//! Parses a captured screen into styled cells.

use std::collections::VecDeque;

use perch_protocol::{Colour, ScreenView, Span, Style};
use unicode_width::UnicodeWidthChar;
use vte::{Params, Parser, Perform};

pub(crate) const MAX_LINES: usize = 5000;
const MAX_COLUMNS: usize = 2000;
const TAB_STOP: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cell {
    pub ch: char,
    pub col: usize,
    pub style: Style,
}

impl Cell {
    /// Gives the column after this cell.
    pub fn end(&self) -> usize {
        self.col + self.ch.width().unwrap_or(0)
    }

    pub fn is_blank(&self) -> bool {
        self.ch.is_whitespace()
    }

    /// Tells whether the cell is faint or grey, which is how programs show hints, descriptions and suggestions.
    pub fn is_dim(&self) -> bool {
        self.style.dim
            || match self.style.fg {
                Some(Colour::Palette(8)) => true,
                Some(Colour::Rgb(r, g, b)) => {
                    let low = r.min(g).min(b);
                    let high = r.max(g).max(b);
                    high - low <= 32 && (64..=180).contains(&high)
                }
                _ => false,
            }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Screen {
    pub(crate) lines: Vec<Vec<Cell>>,
}

impl Screen {
    /// Reads the output of `capture-pane -e`, or plain text. Escapes other than styles are dropped.
    pub fn parse(capture: &str) -> Self {
        let mut pen = Pen::default();
        let mut lines = VecDeque::new();
        for line in lines_of(capture) {
            if lines.len() == MAX_LINES {
                lines.pop_front();
            }
            lines.push_back(pen.paint(line));
        }
        Self { lines: lines.into() }
    }

    /// Gives the text without styles, trailing spaces or trailing blank lines.
    pub fn text(&self) -> String {
        let lines: Vec<String> = self.lines.iter().map(|line| text_of(line).trim_end().to_owned()).collect();
        lines.join("\n").trim_end().to_owned()
    }

    /// Prepares the screen for drawing, with the cell at `cursor` (column, row) reversed.
    pub fn view(mut self, cursor: Option<(usize, usize)>) -> ScreenView {
        if let Some((col, row)) = cursor
            && let Some(line) = self.lines.get_mut(row)
        {
            let blanks = line.last().map_or(0, Cell::end)..=col.min(MAX_COLUMNS);
            line.extend(blanks.map(|col| Cell { ch: ' ', col, style: Style::default() }));
            line.iter_mut().filter(|cell| cell.col == col).for_each(|cell| cell.style.reverse = true);
        }
        let used = self.lines.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1);
        ScreenView { rows: self.lines[..used].iter().map(|line| spans(line)).collect(), ..ScreenView::default() }
    }
}

pub(crate) fn text_of(cells: &[Cell]) -> String {
    cells.iter().map(|cell| if cell.is_blank() { ' ' } else { cell.ch }).collect()
}

fn spans(line: &[Cell]) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for cell in line {
        let width = cell.end() - cell.col;
        match spans.last_mut() {
            Some(last) if width == 0 || (width == 1 && !last.wide && last.style == cell.style) => {
                last.text.push(cell.ch)
            }
            _ => spans.push(Span { text: cell.ch.into(), style: cell.style, wide: width == 2, link: None }),
        }
    }
    spans
}

pub(crate) fn lines_of(capture: &str) -> impl Iterator<Item = &str> {
    capture.trim_start_matches('\u{feff}').split_terminator('\n')
}

/// A pen holds what one line of a capture leaves in force for the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Pen {
    style: Style,
    line_drawing: bool,
}

impl Pen {
    pub fn paint(&mut self, line: &str) -> Vec<Cell> {
        let mut painter = Painter { line: Vec::new(), pen: *self, returned: false };
        Parser::new().advance(&mut painter, line.as_bytes());
        *self = painter.pen;
        painter.line
    }
}

struct Painter {
    line: Vec<Cell>,
    pen: Pen,
    returned: bool,
}

impl Painter {
    fn column(&self) -> usize {
        self.line.last().map_or(0, Cell::end)
    }
}

impl Perform for Painter {
    fn print(&mut self, ch: char) {
        // In the log of a progress bar, the text after a lone carriage return replaces the line.
        if std::mem::take(&mut self.returned) {
            self.line.clear();
        }
        if self.line.len() < MAX_COLUMNS && !ch.is_control() {
            let ch = if self.pen.line_drawing { line_drawing(ch) } else { ch };
            self.line.push(Cell { ch, col: self.column(), style: self.pen.style });
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\r' => self.returned = true,
            b'\t' => (self.column() % TAB_STOP..TAB_STOP).for_each(|_| self.print(' ')),
            0x0e => self.pen.line_drawing = true,
            0x0f => self.pen.line_drawing = false,
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _: bool, action: char) {
        if action == 'm' && intermediates.is_empty() {
            restyle(&mut self.pen.style, params);
        }
    }
}

fn restyle(style: &mut Style, params: &Params) {
    let mut params = params.iter();
    while let Some([code, rest @ ..]) = params.next() {
        let mut extended = || match rest {
            [] => extended_colour(&mut params.by_ref().flatten().copied()),
            // With colons, a colour space may stand before the three channels.
            [2, _, r, g, b] => extended_colour(&mut [2, *r, *g, *b].into_iter()),
            _ => extended_colour(&mut rest.iter().copied()),
        };
        match *code {
            0 => *style = Style::default(),
            1 => style.bold = true,
            2 => style.dim = true,
            22 => {
                style.bold = false;
                style.dim = false;
            }
            3 | 23 => style.italic = *code == 3,
            4 | 24 => style.underline = *code == 4 && rest != [0],
            7 | 27 => style.reverse = *code == 7,
            9 | 29 => style.struck = *code == 9,
            30..=37 => style.fg = Some(indexed(code - 30)),
            90..=97 => style.fg = Some(indexed(code - 82)),
            40..=47 => style.bg = Some(indexed(code - 40)),
            100..=107 => style.bg = Some(indexed(code - 92)),
            38 => style.fg = extended(),
            48 => style.bg = extended(),
            58 => _ = extended(),
            39 => style.fg = None,
            49 => style.bg = None,
            _ => {}
        }
    }
}

fn extended_colour(values: &mut dyn Iterator<Item = u16>) -> Option<Colour> {
    let mut next = || u8::try_from(values.next()?).ok();
    match next()? {
        5 => Some(indexed(next()?.into())),
        2 => Some(Colour::Rgb(next()?, next()?, next()?)),
        _ => None,
    }
}

/// Looks up one of the 256 colours, which are a theme's sixteen, a cube of six levels, and a ramp of greys.
fn indexed(index: u16) -> Colour {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    match u8::try_from(index).unwrap_or(u8::MAX) {
        index @ 0..16 => Colour::Palette(index),
        index @ 16..232 => Colour::Rgb(level((index - 16) / 36), level((index - 16) / 6 % 6), level((index - 16) % 6)),
        index => {
            let grey = 8 + 10 * (index - 232);
            Colour::Rgb(grey, grey, grey)
        }
    }
}

/// Translates a character from the terminal's alternate character set, in which curses programs draw boxes.
fn line_drawing(ch: char) -> char {
    "jklmnqtuvwx".chars().zip("┘┐┌└┼─├┤┴┬│".chars()).find(|(letter, _)| *letter == ch).map_or(ch, |(_, line)| line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_style_carries_over_to_the_next_line() {
        let screen = Screen::parse("\x1b[1;38;5;196ma\nb\x1b[0mc");
        let red = Style { bold: true, fg: Some(Colour::Rgb(255, 0, 0)), ..Style::default() };
        assert_eq!(screen.lines[1].iter().map(|cell| cell.style).collect::<Vec<_>>(), [red, Style::default()]);
    }

    #[test]
    fn other_escapes_leave_only_their_text() {
        let capture = "\u{feff}\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\\x1b[2J\x07\r\n10%\r99%\r\n\x0elqk\x0f\tx";
        assert_eq!(Screen::parse(capture).text(), "link\n99%\n┌─┐     x");
    }

    #[test]
    fn a_wide_character_takes_two_columns_and_a_span_of_its_own() {
        let view = Screen::parse("a日b").view(Some((3, 0)));
        let spans: Vec<_> =
            view.rows[0].iter().map(|span| (span.text.as_str(), span.wide, span.style.reverse)).collect();
        assert_eq!(spans, [("a", false, false), ("日", true, false), ("b", false, true)]);
    }
}
