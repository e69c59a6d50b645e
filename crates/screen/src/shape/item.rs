//! Reads a row as an entry of a list: its pointer, key, box to tick, label and description.

use super::dialog::Choice;
use super::rows::Row;
use crate::pattern;
use crate::screen::Cell;

#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub row: usize,
    pub pointer: bool,
    pub key: Option<String>,
    pub tick: Option<Tick>,
    /// This is the column after the pointer.
    pub start: usize,
    pub label_cell: Cell,
    pub label: String,
    pub note: String,
    pub note_col: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tick {
    pub on: bool,
    pub round: bool,
    pub col: usize,
}

impl Item {
    /// `row` is left at 0, since the same line may move to another row.
    pub fn read(row: &Row) -> Option<Self> {
        let parts = pattern!(
            r"(?x)^
            (?<pointer> [❯›▶►▸→➜➤»]\ * | [>▌]\ + | ●\ + )?
            (?<start>
                (?: (?<number> [0-9]{1,2}) [.):]\ + | (?<letter> [a-z]) \)\ + | [(\[] (?<enclosed> [0-9]{1,2}|[a-wyzA-WYZ]) [)\]]\ + )?
                (?: (?<tick> \[[\ xX✔✓*•]\] | \([\ *•xX]\) | [◉◯○●◻◼☐☑☒□■⬡⬢] ) \ + )?
                (?: [✓✔]\ + )?
                (?<label> [^\ ❯›▶►▸→➜➤»>▌●] .* )
            )$"
        )
        .captures(&row.text)?;
        let start = parts.name("start")?;
        let label = parts.name("label")?;
        let key = ["number", "letter", "enclosed"].iter().find_map(|name| parts.name(name));
        let tick = parts.name("tick").and_then(|tick| {
            let on = tick.as_str().contains(|ch| "xX✔✓*•◉●◼☑☒■⬢".contains(ch));
            Some(Tick {
                on,
                round: tick.as_str().starts_with(['(', '◉', '◯', '○', '●']),
                col: row.cell_at(tick.start())?.col,
            })
        });
        // A second column is a description, unless the first is only a date or a size.
        let columns =
            label.as_str().split_once("  ").filter(|(left, _)| key.is_some() || !left.starts_with(char::is_numeric));
        let (text, note) = columns.map_or((label.as_str(), ""), |(text, note)| (text, note.trim_start()));
        // A dot points at a numbered item. Before a bare label it is a radio button, or only a bullet.
        let is_dot = row.text.starts_with('●') && key.is_none() && tick.is_none();
        let tick = tick.or(is_dot.then(|| Tick { on: true, round: true, col: row.indent() }));
        Some(Self {
            row: 0,
            pointer: parts.name("pointer").is_some() && !is_dot,
            key: key.map(|key| key.as_str().to_owned()),
            tick,
            start: row.cell_at(start.start())?.col,
            label_cell: *row.cell_at(label.start())?,
            label: perch_protocol::one_line(text),
            note: note.to_owned(),
            note_col: row.cell_at(row.text.len() - note.len()).map(|cell| cell.col),
        })
    }

    pub fn number(&self) -> Option<u8> {
        self.key.as_deref()?.parse().ok()
    }

    pub fn into_choice(self, boxes: bool) -> Choice {
        let note = (!self.note.is_empty()).then_some(self.note);
        let mut choice = Choice::new(self.label, note, self.key);
        choice.option.checked = if boxes { self.tick.map(|tick| tick.on) } else { None };
        choice
    }
}
