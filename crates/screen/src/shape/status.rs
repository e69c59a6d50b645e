//! Reads what an agent's status lines say: whether it is busy, and its mode, model, context and cost.

use perch_protocol::{Details, Mode, ModeKind, clip};

use super::Page;
use super::marks::{duration, is_braille, is_progress, is_spinner, offers_interrupt};
use super::rows::Row;
use super::words::WORDS;
use crate::pattern;

/// Tips and task lists may stand between the progress line and the input.
const PROGRESS_REACH: usize = 12;

/// Finds the line that shows work in progress, above row `end`.
pub(super) fn progress<'a>(page: &'a Page, end: usize) -> Option<&'a Row> {
    page.rows[..end].iter().rev().filter(|row| row.is_text()).take(PROGRESS_REACH).find(|row| is_progress(row))
}

/// Tells whether anything but motion says that the program is at work. `frame` is the input's top edge.
pub(super) fn shows_work(page: &Page, progress: Option<&Row>, frame: Option<&Row>, footer: &[Row]) -> bool {
    progress.is_some()
        || frame.is_some_and(|row| row.rule.is_some() && row.text.contains(is_braille))
        || footer.iter().any(|row| offers_interrupt(&row.text) || row.text.starts_with(is_spinner) && is_progress(row))
        || page.facts.title.starts_with(is_spinner)
}

pub(super) fn details(progress: Option<&Row>, footer: &[Row]) -> Details {
    let progress = progress.map_or("", |row| row.text.as_str());
    let verb = progress
        .split_once(' ')
        .and_then(|(_, rest)| rest.split(['…', '(']).next())
        .map(|verb| verb.trim_end_matches(['.', ' ']));
    let fields: Vec<&str> = footer
        .iter()
        .filter(|row| row.is_text())
        .flat_map(|row| pattern!(r" [·•|│] | {2,}").split(&row.text))
        .collect();
    let in_footer = |find: &dyn Fn(&str) -> Option<String>| fields.iter().find_map(|field| find(field));
    let first_group = |pattern: &regex::Regex, text: &str| Some(pattern.captures(text)?[1].to_owned());
    Details {
        verb: verb.filter(|verb| !verb.is_empty()).map(|verb| clip(verb, 48)),
        elapsed: progress.rsplit_once('(').and_then(|(_, aside)| duration(aside)).map(str::to_owned),
        tokens: first_group(pattern!(r"([0-9][0-9.,]*[kKM]?) tokens"), progress),
        mode: fields.iter().find_map(|field| mode(field)),
        model: in_footer(&|field| {
            first_group(pattern!(r"(?:^|[\[ (])([A-Za-z]{2,}[- ][0-9]+\.[0-9]+[A-Za-z0-9-]*)(?:$|[\] )])"), field)
        }),
        context_used: fields.iter().find_map(|field| context_used(field)),
        cost: largest_amount(&fields),
        ..Details::default()
    }
}

/// Some agents name their mode just above their input, before the key that changes it. `top` is the input's first row.
pub(super) fn mode_above(page: &Page, top: usize) -> Option<Mode> {
    let row = page.rows[top.saturating_sub(2)..top].iter().rfind(|row| row.is_text())?;
    mode(&pattern!(r"^([A-Za-z -]+?) +(?:Shift\+Tab|Ctrl\+Y)(?: |$)").captures(&row.text)?[1])
}

/// Of several amounts, such as a turn's and the session's, the largest is the total.
fn largest_amount(fields: &[&str]) -> Option<String> {
    let amounts = fields.iter().flat_map(|field| pattern!(r"\$[0-9]+\.[0-9]+").find_iter(field));
    let value = |amount: &str| amount[1..].parse().unwrap_or(0.0);
    amounts
        .map(|found| found.as_str())
        .max_by(|one, other| f64::total_cmp(&value(one), &value(other)))
        .map(str::to_owned)
}

fn mode(field: &str) -> Option<Mode> {
    // Unless a field says "mode", it must hold no path, and a word for planning must stand alone. The reason is that a
    // status line may also hold a task's or a folder's name.
    let named = pattern!(r"(?i-u:([a-z-]+) mode\b)").captures(field).map(|found| found[1].to_lowercase());
    let lead = field.trim_start_matches(|ch: char| !ch.is_alphanumeric());
    let kinds = [
        (&WORDS.bypass, ModeKind::Bypass),
        (&WORDS.accept_edits, ModeKind::AcceptEdits),
        (&WORDS.plan, ModeKind::Plan),
    ];
    let known = kinds.into_iter().find_map(|(words, kind)| {
        let word = words.find(named.as_deref().unwrap_or(lead))?;
        let stands_alone =
            named.is_some() || !field.contains('/') && (kind != ModeKind::Plan || lead.eq_ignore_ascii_case(word));
        stands_alone.then(|| Mode { kind, word: word.to_owned() })
    });
    let kind_of = |word: &str| if WORDS.unasked.is(word) { ModeKind::Bypass } else { ModeKind::Normal };
    known.or_else(|| named.map(|word| Mode { kind: kind_of(&word), word }))
}

fn context_used(field: &str) -> Option<u8> {
    let percent: u8 =
        pattern!(r"([0-9]{1,3})(?:\.[0-9]+)?%").captures(field)?[1].parse().ok().filter(|percent| *percent <= 100)?;
    let used = if WORDS.remaining.occurs_in(field) { 100 - percent } else { percent };
    WORDS.context.occurs_in(field).then_some(used)
}
