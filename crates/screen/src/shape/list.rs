//! Gathers rows into lists of items. Whether a list is a live menu is for `menu` to say.

use std::ops::Range;

use super::Page;
use super::item::Item;
use super::marks::{is_dialog_hint, picked_out};
use super::partial::says_more;
use super::rows::Row;
use super::words::WORDS;
use crate::screen::Cell;

/// This many rows of description may stand between two numbered items.
const MAX_ITEM_ROWS: usize = 12;

pub(super) struct List {
    pub items: Vec<Item>,
    pub rows: Range<usize>,
}

/// Reads the row as an entry of a list.
fn item_at(rows: &[Row], index: usize) -> Option<Item> {
    Some(Item { row: index, ..item_of(rows.get(index)?)?.clone() })
}

/// Borrows the item that is cached in the row. Unlike `item_at`, it does not fill in the item's place.
fn item_of(row: &Row) -> Option<&Item> {
    row.is_text().then(|| row.item.get_or_init(|| Item::read(row)).as_ref()).flatten()
}

/// An outline marks the rows around an anchor that could be a list, before any of their text is put together.
struct Outline {
    /// These are the rows at which the items start.
    starts: Vec<usize>,
    end: usize,
}

impl Outline {
    /// Outlines a list that has one item a row, with no blank rows between.
    fn around(page: &Page, anchor: usize) -> Option<Self> {
        let rows = page.rows;
        let col = item_of(&rows[anchor])?.label_cell.col;
        let is_member = |row: &&Row| item_of(row).is_some_and(|item| item.label_cell.col >= col) && is_entry(row);
        let top = anchor - rows[..anchor].iter().rev().take_while(is_member).count();
        let end = anchor + 1 + rows[anchor + 1..].iter().take_while(is_member).count();
        let members = (top..end).filter_map(|index| Some((index, item_of(&rows[index])?)));
        let aligned = members.filter(|(_, item)| item.label_cell.col == col);

        // Grey rows describe the item above, unless grey is how the unselected are drawn.
        let grey_describes = aligned.clone().any(|(index, item)| index != anchor && !item.label_cell.is_dim());
        let mut starts = Vec::new();
        for (index, item) in aligned {
            let marked = item.pointer || item.tick.is_some() || index == anchor;
            let describes = grey_describes && item.label_cell.is_dim();
            let wraps = || index > 0 && rows[index].continues(&rows[index - 1], page.width);
            if starts.is_empty() || marked || !item.note.is_empty() || !describes && !wraps() {
                starts.push(index);
            }
        }
        (starts.len() >= 2).then_some(Self { starts, end })
    }

    fn has_one_picked_out(&self, page: &Page) -> bool {
        let cells = self.starts.iter().filter_map(|index| Some(item_of(&page.rows[*index])?.label_cell));
        picked_out_below(page, self.starts[0], &cells.collect::<Vec<_>>()).is_some()
    }

    fn into_list(self, page: &Page) -> Option<List> {
        let rows = self.starts[0]..self.end;
        let mut items: Vec<Item> = Vec::new();
        for index in rows.clone() {
            if self.starts.binary_search(&index).is_ok() {
                items.push(item_at(page.rows, index)?);
            } else {
                items.last_mut()?.extend(page, index);
            }
        }
        Some(List { items, rows })
    }
}

/// Tells which of the first cells of a list's labels stands out, from the others and from the text above row `top`.
fn picked_out_below(page: &Page, top: usize, cells: &[Cell]) -> Option<usize> {
    let above = page.rows[..top].iter().rfind(|row| row.is_text()).and_then(|row| row.cells.first());
    picked_out(cells, above.map(|cell| cell.style).unwrap_or_default())
}

impl Item {
    /// Adds a further row to the label, if it wrapped, or else to the description.
    fn extend(&mut self, page: &Page, index: usize) {
        let previous = &page.rows[index - 1];
        let row = &page.rows[index];
        let same_ink = previous.cells.last().is_some_and(|cell| cell.is_dim()) || !row.is_dim();
        let wrapped = self.note.is_empty() && same_ink && row.continues(previous, page.width);
        let target = if wrapped { &mut self.label } else { &mut self.note };
        *target = format!("{target} {}", row.text).trim_start().to_owned();
    }
}

impl List {
    /// Finds the last run of items with keys, such as `1.` or `(q)`, that ends above row `end`.
    pub fn keyed(page: &Page, end: usize) -> Option<Self> {
        let rows = page.rows;
        let keyed = |index| item_at(rows, index).filter(|item| item.key.is_some());
        let last = (0..end).rev().find_map(keyed)?;
        let mut run = vec![last.clone()];
        for index in (0..last.row).rev() {
            let next = &run[run.len() - 1];
            let item = item_at(rows, index);
            let follows = |item: &Item| item.number().zip(next.number()).is_none_or(|(this, next)| this + 1 == next);
            match item {
                _ if next.row - index > MAX_ITEM_ROWS => break,
                Some(item) if item.key.is_some() && item.start.abs_diff(next.start) <= 1 && follows(&item) => {
                    run.push(item)
                }
                Some(item) if item.start < next.start || next.number() == Some(1) && item.start == next.start => break,
                _ => {}
            }
        }
        if run.len() < 2 {
            return None;
        }

        let first = run[run.len() - 1].row;
        let mut list = Self { items: Vec::new(), rows: first..first };
        for (index, row) in rows.iter().enumerate().take(end).skip(first) {
            let plain = if is_aside(row, &last) { None } else { item_at(rows, index) };
            // In a box of numbered items, a dot points at an unnumbered one too.
            let is_dotted = row.border.is_some() && row.text.starts_with('●');
            let plain = plain.map(|item| if is_dotted { Item { pointer: true, tick: None, ..item } } else { item });
            let hangs =
                |item: &Item| item.pointer || item.start > last.start || item.start == last.start && row.is_dim();
            if let Some(item) = run.pop_if(|item| item.row == index) {
                list.items.push(item);
            } else if let Some(item) =
                plain.filter(|item| index < last.row || hangs(item) && !is_trailing_hint(row, &last))
            {
                let current = list.items.last_mut()?;
                // Lists run out of digits, and boxes to tick end in a button.
                let under_ticks =
                    current.tick.is_some_and(|tick| tick.col == item.start || WORDS.submit.is(&item.label));
                let has_columns = !item.note.is_empty() && current.note_col.is_some_and(|col| item.start < col);
                if item.pointer || (under_ticks || has_columns) && !row.is_dim() {
                    list.items.push(Item { key: None, ..item });
                } else {
                    current.extend(page, index);
                }
            } else if index > last.row && !is_aside(row, &last) {
                break;
            }
            list.rows.end = index + 1;
        }
        Some(list)
    }

    /// Finds the items aligned with the last row above `end` that has a pointer or a filled radio button.
    pub fn pointed(page: &Page, end: usize) -> Option<Self> {
        let items = || (0..end).rev().filter_map(|index| item_at(page.rows, index));
        let is_radio = |item: &Item| item.tick.is_some_and(|tick| tick.round && tick.on);
        let candidates = items().filter(|item| item.pointer).take(2).chain(items().filter(is_radio).take(1));
        let lists =
            candidates.filter_map(|anchor| Self::spaced_around(page, &anchor).or_else(|| Self::around(page, &anchor)));
        lists.max_by_key(|list| list.rows.end)
    }

    /// Finds a last step with nothing to choose from, such as a pointer at "Submit" in a box.
    pub fn lone(page: &Page, end: usize) -> Option<Self> {
        let item = (0..end).rev().filter_map(|index| item_at(page.rows, index)).find(|item| item.pointer)?;
        let is_button = page.rows[item.row].border.is_some() && WORDS.submit.starts(&item.label);
        is_button.then(|| Self { rows: item.row..item.row + 1, items: vec![item] })
    }

    /// Finds a numbered menu that has scrolled so far that only the entry under its pointer is in view.
    pub fn scrolled(page: &Page, end: usize) -> Option<Self> {
        let mut item = (0..end).rev().filter_map(|index| item_at(page.rows, index)).find(|item| item.pointer)?;
        item.number()?;
        let first = item.row;
        let label_col = item.label_cell.col;
        let wrapped =
            page.rows[first + 1..end].iter().take_while(|row| row.is_text() && row.indent() >= label_col).count();
        (first + 1..=first + wrapped).for_each(|index| item.extend(page, index));
        let rows = first..first + 1 + wrapped;
        let next = page.rows[rows.end..end].iter().find(|row| row.is_text())?;
        let is_marked = page.rows[..first].iter().rev().take(2).any(|row| says_more(&row.text));
        (is_dialog_hint(&next.text) && (is_marked || item.number() > Some(1))).then(|| Self { items: vec![item], rows })
    }

    /// Finds the last aligned rows above `end` of which one is picked out by colour.
    pub fn coloured(page: &Page, end: usize) -> Option<Self> {
        let anchors = (end.saturating_sub(40)..end).rev().filter(|index| is_entry(&page.rows[*index]));
        let mut outlines = anchors.filter_map(|anchor| Outline::around(page, anchor));
        outlines.find(|outline| outline.has_one_picked_out(page))?.into_list(page)
    }

    pub fn picked_out(&self, page: &Page) -> Option<usize> {
        let cells: Vec<Cell> = self.items.iter().map(|item| item.label_cell).collect();
        picked_out_below(page, self.rows.start, &cells)
    }

    fn around(page: &Page, anchor: &Item) -> Option<Self> {
        Outline::around(page, anchor.row)?.into_list(page)
    }

    /// Finds a list that has one item a paragraph, each with its notes.
    fn spaced_around(page: &Page, anchor: &Item) -> Option<Self> {
        let rows = page.rows;
        let col = anchor.label_cell.col;
        let paragraph = |start: usize| -> Option<(Item, usize)> {
            let mut item = item_at(rows, start).filter(|item| item.label_cell.col == col && is_entry(&rows[start]))?;
            // Only one entry is marked, so another mark starts a title or a message.
            (start == anchor.row || !item.pointer && !rows[start].text.starts_with('●')).then_some(())?;
            let end = (start + 1..rows.len()).find(|index| !rows[*index].is_text()).unwrap_or(rows.len());
            let is_note = |row: &Row| row.indent() > col || row.indent() == col && row.is_dim();
            // Its text may take several rows, if a note ends it.
            let more = &rows[start + 1..end];
            (more.iter().all(|row| row.indent() >= col) && more.last().is_none_or(is_note)).then_some(())?;
            (start + 1..end).for_each(|index| item.extend(page, index));
            Some((item, end))
        };
        let start_of = |last: usize| rows[..=last].iter().rposition(|row| !row.is_text()).map_or(0, |blank| blank + 1);
        if start_of(anchor.row) != anchor.row {
            return None;
        }
        let (item, mut end) = paragraph(anchor.row)?;
        let mut items = vec![item];
        while let Some((item, _)) =
            items[0].row.checked_sub(2).filter(|last| rows[*last].is_text()).and_then(|last| paragraph(start_of(last)))
        {
            items.insert(0, item);
        }
        while let Some((item, next_end)) = paragraph(end + 1) {
            items.push(item);
            end = next_end;
        }
        let rows = items[0].row..end;
        (items.len() >= 2).then_some(Self { items, rows })
    }
}

/// Tells whether the row can be an entry, being neither a question, a group's heading nor a line of key hints.
fn is_entry(row: &Row) -> bool {
    *row.is_entry.get_or_init(|| {
        let is_hints = is_dialog_hint(&row.text) && !row.text.ends_with(')');
        !(row.text.ends_with(['?', ':', '─']) || row.text.starts_with("? ") || is_hints)
    })
}

/// Tells whether the row is part of a panel to the right of the list.
fn is_aside(row: &Row, item: &Item) -> bool {
    let col = item.label_cell.col;
    row.border.is_some_and(|border| border > col) || row.rule.is_some() && row.indent() > col
}

fn is_trailing_hint(row: &Row, last: &Item) -> bool {
    row.indent() < last.label_cell.col && is_dialog_hint(&row.text)
}
