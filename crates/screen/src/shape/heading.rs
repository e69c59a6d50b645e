//! Finds, above a dialog's options, its question and what the question is about.

use std::ops::Range;

use super::Page;
use super::marks::{is_dialog_hint, is_progress, prompt_end};
use super::partial::screen_is_full;
use super::rows::{Row, Rule, verbatim};
use crate::pattern;

pub(super) struct Heading {
    pub prompt: String,
    pub subject: String,
    /// This is the dialog's first row.
    pub top: usize,
    /// This says whether the subject may have begun above the screen.
    pub is_cut: bool,
}

/// `below` is the first row of the options, which start at column `col`.
pub(super) fn find(page: &Page, below: usize, col: usize) -> Heading {
    let rows = page.rows;
    let (frame_top, framed) = frame_top(rows, below, col);
    let paragraph_top = |from| if framed { frame_top } else { after_last_gap(rows, frame_top..from) };
    let last_text = (frame_top..below).rfind(|index| rows[*index].is_text());
    let near = paragraph_top(last_text.unwrap_or(below))..below;

    let title = || near.clone().find(|index| rows[*index].is_text() && rows[*index].is_bold());
    let lead_in = || last_text.filter(|index| rows[*index].text.ends_with(':'));
    let found = question(rows, near.clone())
        .or_else(lead_in)
        .or_else(title)
        .or_else(|| question(rows, frame_top..below))
        .or_else(|| near.clone().find(|index| rows[*index].is_text()));
    let Some(at) = found else {
        let title = if framed { rows.get(frame_top).map(rule_title).filter(|title| !title.is_empty()) } else { None };
        return Heading {
            prompt: title.unwrap_or_else(|| "Choose an option".to_owned()),
            subject: String::new(),
            top: frame_top,
            is_cut: frame_top == 0 && !framed && screen_is_full(page),
        };
    };

    let top = paragraph_top(at);
    let wraps = |index: usize| {
        let previous = &rows[index - 1];
        let row = &rows[index];
        row.continues(previous, page.width) && row.indent() == previous.indent() && !previous.text.ends_with(['.', ':'])
    };
    let first = (top + 1..=at).rev().take(3).take_while(|index| wraps(*index)).last().map_or(at, |index| index - 1);
    let (asked, rest) = rows[at].text.split_at(question_end(&rows[at].text).unwrap_or(rows[at].text.len()));
    let mut prompt: String =
        rows[first..at].iter().map(|row| row.text.clone() + " ").chain([asked.to_owned()]).collect();
    prompt = tidy(&prompt).to_owned();

    let mut after = verbatim(rows, at + 1..below).trim_end_matches(['▲', '↑', ' ', '\n']).to_owned();
    // A title and the half sentence that leads into the options are one prompt.
    if !prompt.contains('?') && !after.contains('\n') && after.ends_with('…') {
        prompt = format!("{prompt}: {}", std::mem::take(&mut after));
    }
    let rest = if is_dialog_hint(rest) { "" } else { rest.trim() };
    let before = without_progress(rows, top..first);
    let parts: Vec<&str> =
        [before.as_str(), rest, after.as_str()].into_iter().filter(|part| !part.is_empty()).collect();
    let fenced = if parts.is_empty() && framed { fenced_above(rows, top) } else { None };
    let subject_top = fenced.as_ref().map_or(top, |block| block.start);
    // A question or a title in the first row is the dialog's start. Other text there may be the middle of its subject.
    let starts_with_subject = fenced.is_some() || !before.is_empty() || !prompt.contains('?') && !rows[first].is_bold();
    let has_top_edge = match rows[subject_top].rule {
        Some(Rule::Dashed) => fenced.is_some(),
        Some(Rule::Solid | Rule::BoxTop) => rows[subject_top].border.is_none(),
        _ => false,
    };
    let is_cut = subject_top == 0 && starts_with_subject && !has_top_edge && screen_is_full(page);
    let subject = fenced.map_or_else(|| parts.join("\n"), |block| verbatim(rows, block));
    Heading { prompt, subject, top, is_cut }
}

/// Finds where the dialog can start at the most, and whether a rule or a box's top marks that row.
fn frame_top(rows: &[Row], below: usize, col: usize) -> (usize, bool) {
    let nearest = rows[..below].iter().rfind(|row| row.is_text() && row.text.chars().count() > 1);
    let margin = nearest.map_or(col, Row::indent).min(col);
    // A bar down the left side, without a box's corners, is a frame too.
    let barred = rows[..below].iter().rev().take_while(|row| row.border.is_some()).count();
    if let Some(head) =
        below.checked_sub(barred + 1).filter(|head| rows[below].border.is_some() && rows[*head].rule.is_none())
    {
        return (if rows[head].text.starts_with(['◆', '?']) { head } else { head + 1 }, true);
    }
    let mut fenced = false;
    let mut has_text = false;
    for (index, row) in rows[..below].iter().enumerate().rev() {
        match row.rule {
            Some(Rule::Dashed) => fenced = !fenced,
            // A box inside the dialog's own box holds its subject.
            Some(rule) if row.border.is_some() || fenced || rule == Rule::Divider => {}
            Some(Rule::BoxTop) => return (index, true),
            Some(_) if has_text => return (index, true),
            None if row.is_text() && !fenced && row.border.is_none() => {
                let is_outside = row.indent() < margin && row.text.chars().count() > 1;
                if is_outside || has_text && is_typed_command(row) {
                    return (index + 1, false);
                }
            }
            _ => {}
        }
        has_text |= row.is_text() && row.text.chars().count() > 1;
    }
    // A fence that is still open was opened above the screen, so all up to there is the dialog's.
    (0, fenced)
}

/// Tells whether the row holds a shell's prompt and the command typed at it. A bare `$` is how dialogs quote a command.
pub(super) fn is_typed_command(row: &Row) -> bool {
    row.indent() == 0 && prompt_end(&row.text).is_some() && !row.text.starts_with(['$', '#', '?'])
}

/// Finds the row after the last two blank rows in `range`.
fn after_last_gap(rows: &[Row], range: Range<usize>) -> usize {
    let is_gap = |pair: &[Row]| pair.iter().all(|row| row.is_blank() && row.border.is_none());
    range.start + rows[range].windows(2).rposition(is_gap).map_or(0, |gap| gap + 2)
}

/// Finds the row that asks: a bold one, else the nearest that is not a `Name: value` line.
fn question(rows: &[Row], range: Range<usize>) -> Option<usize> {
    let asks = |index: &usize| {
        rows[*index].is_text() && (question_end(&rows[*index].text).is_some() || rows[*index].text.starts_with("? "))
    };
    let is_field = |index: &usize| pattern!(r"^[A-Za-z]+: ").is_match(&rows[*index].text);
    let mut asking = range.rev().filter(asks);
    let nearest = asking.clone().find(|index| !is_field(index)).or(asking.clone().next())?;
    // A row that ends in the question mark beats a bold title further up.
    if rows[nearest].text.ends_with('?') && !rows[nearest].text.starts_with('$') {
        return Some(nearest);
    }
    asking.find(|index| rows[*index].is_bold()).or(Some(nearest))
}

fn question_end(text: &str) -> Option<usize> {
    let found = pattern!(r"[^ (?]([?？])(?: |$)").captures(text)?;
    found.get(1).map(|mark| mark.end())
}

/// Gives the prompt without the glyphs before it, or the ornaments and key hints after it.
fn tidy(prompt: &str) -> &str {
    let prompt = prompt.trim_start_matches(|ch: char| "?>◆◇△⚠ ".contains(ch));
    let end = pattern!(r" {3,}| › | [╱─━═]{2,}| …$").find(prompt).map_or(prompt.len(), |found| found.start());
    if prompt[end..].contains('?') { prompt } else { &prompt[..end] }
}

/// A line that a shell could make something of stays, whatever it looks like.
fn without_progress(rows: &[Row], range: Range<usize>) -> String {
    let kept: Vec<Row> = rows[range]
        .iter()
        .filter(|row| !is_progress(row) || row.text.contains([';', '|', '&', '$', '`']))
        .cloned()
        .collect();
    verbatim(&kept, 0..kept.len())
}

/// Finds a block between dashed rules just above the dialog, such as a plan to approve.
fn fenced_above(rows: &[Row], top: usize) -> Option<Range<usize>> {
    let is_fence = |row: &Row| row.rule == Some(Rule::Dashed);
    let end = rows[..top].iter().rposition(|row| !row.is_blank()).filter(|end| is_fence(&rows[*end]))?;
    Some(rows[..end].iter().rposition(is_fence).unwrap_or(0)..end)
}

fn rule_title(row: &Row) -> String {
    row.text.trim_matches(|ch: char| !ch.is_alphanumeric() && ch != '?').to_owned()
}
