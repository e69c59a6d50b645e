//! Cuts out a window that a program has drawn over its own text.

use std::ops::Range;

use super::rows::Row;
use crate::Screen;
use crate::screen::Cell;

const MIN_ROWS: usize = 5;
const MIN_COLUMNS: usize = 20;

struct Window {
    rows: Range<usize>,
    cols: Range<usize>,
}

/// Gives the screen's rows with all but the window blanked, if there is one.
pub(super) fn rows(screen: &Screen) -> Option<Vec<Row>> {
    let lines = &screen.lines;
    let covers_text = |window: &Window| {
        let is_beside = |cell: &Cell| !window.cols.contains(&cell.col) && cell.ch.is_alphanumeric();
        window.rows.len() >= MIN_ROWS
            && window.cols.len() >= MIN_COLUMNS
            && lines[window.rows.clone()].iter().flatten().any(is_beside)
    };
    let window = boxes(lines).find(covers_text).or_else(|| panels(lines).find(covers_text))?;
    let cut = |(index, line): (usize, &Vec<Cell>)| {
        let inside = line.iter().filter(|cell| window.rows.contains(&index) && window.cols.contains(&cell.col));
        inside.copied().collect()
    };
    Some(Row::all(&Screen { lines: lines.iter().enumerate().map(cut).collect() }))
}

fn cell_at(line: &[Cell], col: usize) -> Option<&Cell> {
    line.get(line.partition_point(|cell| cell.col < col)).filter(|cell| cell.col == col)
}

/// Finds windows with a drawn border, outermost first.
fn boxes(lines: &[Vec<Cell>]) -> impl Iterator<Item = Window> {
    lines.iter().enumerate().filter_map(|(top, line)| {
        let left = line.iter().find(|cell| "╭┌┏╔".contains(cell.ch))?.col;
        let right = line.iter().find(|cell| "╮┐┓╗".contains(cell.ch) && cell.col > left)?.col;
        let has = |row: usize, glyphs: &str| cell_at(&lines[row], left).is_some_and(|cell| glyphs.contains(cell.ch));
        let bottom = (top + 1..lines.len()).find(|row| !has(*row, "│┃║├┣╠")).filter(|row| has(*row, "╰└┗╚"))?;
        Some(Window { rows: top..bottom + 1, cols: left..right + 1 })
    })
}

/// Finds windows that are only a background colour: the same edge, row after row.
fn panels(lines: &[Vec<Cell>]) -> impl Iterator<Item = Window> {
    lines.iter().enumerate().flat_map(move |(top, line)| {
        let runs = line.chunk_by(|a, b| a.style.bg == b.style.bg).skip(1);
        runs.filter(|run| run[0].style.bg.is_some() && run.len() >= MIN_COLUMNS).map(move |run| {
            let left = run[0].col;
            let colour = run[0].style.bg;
            let background = |row: usize, col: usize| cell_at(&lines[row], col).and_then(|cell| cell.style.bg);
            let has_edge =
                |row: &usize| background(*row, left) == colour && background(*row, left.saturating_sub(1)) != colour;
            let height = (top..lines.len()).take_while(has_edge).count();
            Window { rows: top..top + height, cols: left..run[run.len() - 1].end() }
        })
    })
}
