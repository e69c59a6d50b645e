//! Recognises a cursor after a question: y/n prompts, free text, secrets, and the prompt under a keyed list.

use perch_protocol::AskKind;

use super::Page;
use super::dialog::{Choice, Dialog, Layout};
use super::heading::is_typed_command;
use super::list::List;
use super::marks::{is_hint, is_numbered_prompt, prompt_end, squeezed};
use super::partial::screen_is_full;
use super::rows::verbatim;
use super::words::WORDS;
use crate::program::Kind;
use crate::screen::text_of;
use crate::{Blocked, pattern};

const MAX_SUBJECT_ROWS: usize = 30;
const MAX_WRAPPED_ROWS: usize = 40;

/// Holds the text before the cursor, across line wraps.
pub(super) struct CursorLine {
    pub text: String,
    /// This is the row that it starts on.
    pub top: usize,
    pub bottom: usize,
}

impl CursorLine {
    /// Without a known cursor, it is taken to stand after the last text.
    pub fn find(page: &Page) -> Option<Self> {
        match page.facts.cursor {
            Some(cursor) => Self::ending_at(page, cursor.row, cursor.col),
            None => Self::ending_at(page, page.rows.iter().rposition(|row| !row.is_blank())?, usize::MAX),
        }
    }

    fn ending_at(page: &Page, bottom: usize, col: usize) -> Option<Self> {
        let row = page.rows.get(bottom).filter(|row| row.rule.is_none())?;
        let mut text = text_of(&row.cells[..row.cells.partition_point(|cell| cell.col < col)]);
        let mut top = bottom;
        // A space that fell in the last column is not captured.
        while col > 0
            && top > bottom.saturating_sub(MAX_WRAPPED_ROWS)
            && page.facts.cols.is_some()
            && page.rows[top].border.is_none()
        {
            let previous = &page.rows[top - 1];
            if !previous.is_text() || previous.end() + 1 < page.width {
                break;
            }
            let joint = if previous.end() < page.width || page.rows[top].indent() > 0 { " " } else { "" };
            text = format!("{}{joint}{text}", previous.text);
            top -= 1;
        }
        Some(Self { text: text.trim_end().to_owned(), top, bottom })
    }
}

pub(super) fn find(page: &Page) -> Option<Dialog> {
    let facts = page.facts;
    let reading = facts.line_mode() && facts.process.blocked == Blocked::ReadingTerminal;
    let mut line = CursorLine::find(page)?;
    let has_text_below =
        page.rows[line.bottom + 1..].iter().any(|row| row.is_text() && !row.is_dim() && !is_hint(&row.text));
    if facts.cursor.is_some_and(|cursor| !cursor.visible) && !facts.line_mode() || has_text_below && !reading {
        return None;
    }

    // `echo "Go on?"; read answer` leaves the cursor under the question.
    let on_next_line = line.text.is_empty();
    if on_next_line {
        if !reading {
            return None;
        }
        line = CursorLine::ending_at(page, line.bottom.checked_sub(1)?, usize::MAX)?;
    }
    // What Perch typed is no question, however it ends.
    let own = if on_next_line || !page.own_text.ends_with('\n') { page.own_text } else { "" };
    let (text, own_echo) = without_suffix(&line.text, own);
    if text.is_empty() || is_numbered_prompt(text) || on_next_line && !own_echo.is_empty() {
        return None;
    }

    let at_prompt = prompt_end(text).is_some_and(|end| !facts.line_mode() || end >= text.len());
    let mut dialog = None
        .or_else(|| (!at_prompt).then(|| with_inline_options(page, text, &mut line.top)).flatten())
        .or_else(|| under_keyed_list(page, text, &mut line.top, at_prompt))
        .or_else(|| (!at_prompt).then(|| free_text(page, text, on_next_line)).flatten())?;
    if on_next_line && !dialog.typed.is_empty() {
        return None;
    }
    dialog.typed += own_echo.trim();
    if dialog.choices.is_empty() && facts.hides_input() {
        dialog.kind = AskKind::Secret;
    }

    let above = page.rows[..line.top].iter().rev().take(MAX_SUBJECT_ROWS);
    let top = line.top - above.take_while(|row| row.is_text() && !is_typed_command(row)).count();
    let goes_on_above = match top.checked_sub(1) {
        Some(previous) => page.rows[previous].is_text() && !is_typed_command(&page.rows[previous]),
        None => line.top > 0 && page.rows[0].text.contains(char::is_alphanumeric) && screen_is_full(page),
    };
    // The rest of a command that wrapped is not what the question is about.
    let top = (top..line.top)
        .find(|index| *index == 0 || page.rows[index - 1].end() + 1 < page.width || page.rows[index - 1].rule.is_some())
        .unwrap_or(line.top);
    let subject = verbatim(page.rows, top..line.top);
    let subject = (!subject.is_empty()).then_some(subject);
    let certain = reading || !dialog.choices.is_empty() || dialog.kind == AskKind::Secret;
    let (above, own) = page.rows.split_at(top);
    let dialog = Dialog { subject, certain, ..dialog }.weigh_wholeness(own, goes_on_above);
    Some(dialog.seal(above, facts.scrolled + line.top))
}

/// Splits `text` before the part of it that echoes the end of `own`.
fn without_suffix<'a>(text: &'a str, own: &str) -> (&'a str, &'a str) {
    let own = squeezed(own.trim_end().lines().last().unwrap_or_default());
    let shown = squeezed(text);
    if own.ends_with(&shown) {
        return ("", text);
    }
    let echoed = if shown.ends_with(&own) { own.chars().count() } else { 0 };
    let starts = text.char_indices().rev().filter(|(_, ch)| !ch.is_whitespace());
    let (before, echo) = text.split_at(starts.take(echoed).last().map_or(text.len(), |(byte, _)| byte));
    (before.trim_end(), echo)
}

/// Reads options such as `[y/N]`, `(yes/no)`, `[y,n,q,?]`, `(Y)es/(N)o [Yes]:`, `[Y]es, (N)o, (C)ancel:`.
fn with_inline_options(page: &Page, text: &str, top: &mut usize) -> Option<Dialog> {
    let spelled = pattern!(
        r"^(?<prompt>.*?) ?(?<options>[(\[][A-Za-z][)\]][a-z']+(?: [a-z']+)*(?:(?:/|, | / )[(\[][A-Za-z][)\]][a-z']+(?: [a-z']+)*?)+)(?: ?\[(?<default>[A-Za-z' ]+)\])?(?: ?[?:]+(?: (?<typed>.{1,20}))?)?$"
    );
    let listed = pattern!(
        r"^(?<prompt>.*?) ?[(\[](?<options>[\[A-Za-z\]]{1,13}(?:(?:/|,|, | or |\|)[\[A-Za-z?\]/]{1,13}?)+)[)\]](?:[?:]? ?[\[(](?<default>[A-Za-z]+)[\])])? ?[?:›»]*(?: ?(?<typed>[A-Za-z]{1,11}))?$"
    );
    let found = spelled.captures(text).or_else(|| listed.captures(text))?;
    let labels: Vec<&str> =
        pattern!(r" ?/ ?|, ?| or |\|").split(&found["options"]).filter(|label| !label.is_empty()).collect();
    let is_yes_no =
        labels.iter().any(|label| WORDS.agree.starts(label)) && labels.iter().any(|label| WORDS.refuse.starts(label));
    let asks = text.contains('?') || text.ends_with(':') && labels.iter().all(|label| label.len() == 1);
    if !is_yes_no && !asks {
        return None;
    }

    let only = |test: &dyn Fn(&str) -> bool| {
        let mut hits = (0..labels.len()).filter(|index| test(labels[*index]));
        let first = hits.next()?;
        hits.next().is_none().then_some(first)
    };
    let plain = |label: &str| label.replace(['(', ')', '[', ']'], "").to_lowercase();
    let selected = match found.name("default") {
        Some(default) => only(&|label| plain(label).starts_with(&plain(default.as_str()))),
        None => only(&|label| label.starts_with('[') && label.find(']') == Some(2))
            .or_else(|| only(&|label| label.starts_with(char::is_uppercase))),
    };
    // `[y]es, [n]o, [N]one` tells keys apart by case; elsewhere a capital only marks the default.
    let keys: Vec<&str> = labels.iter().map(|label| hot_key(label).unwrap_or(label)).collect();
    let case_matters = keys.iter().any(|a| keys.iter().any(|b| a != b && a.eq_ignore_ascii_case(b)));
    let choices = labels.iter().zip(&keys).map(|(label, key)| {
        let is_placeholder = key.starts_with('[');
        let key = if case_matters { (*key).to_owned() } else { key.to_lowercase() };
        Choice::new((*label).to_owned(), None, (!is_placeholder).then_some(key))
    });

    let mut prompt = found["prompt"].trim_start_matches(['?', ' ']).to_owned();
    if prompt.is_empty() && *top > 0 {
        *top -= 1;
        prompt.clone_from(&page.rows[*top].text);
    }
    let typed = found.name("typed").map_or("", |typed| typed.as_str()).to_owned();
    Some(Dialog { selected, typed, ..Dialog::new(Layout::Line, prompt, String::new(), choices.collect()) })
}

fn hot_key(label: &str) -> Option<&str> {
    Some(pattern!(r"^[(\[]([A-Za-z])[)\]]").captures(label)?.get(1)?.as_str())
}

fn under_keyed_list(page: &Page, text: &str, top: &mut usize, at_prompt: bool) -> Option<Dialog> {
    let reading =
        page.facts.process.blocked == Blocked::ReadingTerminal && page.facts.process.tty.is_some_and(|tty| tty.echo);
    let (prompt, typed) = split_question(text).filter(|(_, typed)| typed.len() <= 3).unwrap_or((text, ""));
    let asks = prompt.ends_with(['?', ':']) && !at_prompt;
    if !asks && !(reading && (!at_prompt || page.program.kind != Kind::Shell)) {
        return None;
    }
    let list =
        List::keyed(page, *top).filter(|list| !page.rows[list.rows.end..*top].iter().any(|row| row.is_text()))?;
    *top = list.rows.start;
    let mut prompt = prompt.trim_matches(['-', ' ']).to_owned();
    if !prompt.contains(char::is_alphabetic) && *top > 0 && page.rows[*top - 1].is_text() {
        *top -= 1;
        prompt.clone_from(&page.rows[*top].text);
    }
    let choices = list.items.into_iter().map(|item| item.into_choice(false)).collect();
    Some(Dialog { typed: typed.to_owned(), ..Dialog::new(Layout::Line, prompt, String::new(), choices) })
}

fn free_text(page: &Page, text: &str, on_next_line: bool) -> Option<Dialog> {
    let facts = page.facts;
    let reading = facts.line_mode() && facts.process.blocked == Blocked::ReadingTerminal;
    let introduced = text.starts_with("? ");
    let (prompt, typed) = match split_question(text.trim_start_matches("? ")) {
        Some(parts) => parts,
        None if introduced => split_bold(page).unwrap_or((&text[2..], "")),
        None if reading && !on_next_line && !text.ends_with(['.', '…', '%']) => (text, ""),
        None => return None,
    };
    let waits_for_key = pattern!(r"(?i-u)^(press|hit) ").is_match(text);
    let convincing = if reading {
        !typed.contains('%')
    } else if facts.line_mode() || facts.process.tty.is_none() {
        typed.is_empty() && (prompt.ends_with('?') || !page.moving)
    } else {
        let is_own_screen = facts.alternate_screen || matches!(page.program.kind, Kind::Shell | Kind::Viewer);
        !is_own_screen && (introduced || typed.chars().all(|ch| "*•●".contains(ch)))
    };
    let dialog = Dialog::new(Layout::Line, prompt.to_owned(), String::new(), Vec::new());
    ((convincing || waits_for_key) && prompt.contains(char::is_alphabetic))
        .then(|| Dialog { typed: typed.to_owned(), ..dialog })
}

/// Parts a prompt that ends in `?` or `:`, perhaps with a default in brackets, from what was typed after it.
fn split_question(text: &str) -> Option<(&str, &str)> {
    if text.ends_with(['?', ':', '？', '：']) {
        return Some((text, ""));
    }
    let found = pattern!(r"^(.*[?:](?: ?[(\[][^()\[\]]*[)\]])?(?: ?[›»])?)(?: (.*))?$").captures(text)?;
    Some((found.get(1)?.as_str(), found.get(2).map_or("", |typed| typed.as_str())))
}

/// In `? Name (default) typed`, only the question is bold and only the default is grey.
fn split_bold<'a>(page: &'a Page) -> Option<(&'a str, &'a str)> {
    let row = page.rows.get(page.facts.cursor?.row).filter(|row| row.text.starts_with("? "))?;
    let last = row.cells.iter().rposition(|cell| cell.style.bold).filter(|last| *last >= 2)?;
    let (prompt, rest) =
        row.text.split_at(row.text.char_indices().nth(last + 1).map_or(row.text.len(), |(byte, _)| byte));
    let is_default = row.cells.last().is_some_and(|cell| cell.is_dim());
    Some((&prompt[2..], if is_default { "" } else { rest.trim() }))
}
