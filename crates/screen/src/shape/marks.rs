//! Recognises small signs that terminal programs share: key hints, prompts, spinners, durations.

use perch_protocol::{Colour, Style};

use super::rows::Row;
use super::words::WORDS;
use crate::pattern;
use crate::screen::Cell;

/// Tells whether the text names a key that moves in, confirms or leaves a dialog.
pub fn is_dialog_hint(text: &str) -> bool {
    pattern!(r"(?i-u:\b(esc|escape|arrows?|up/down|j/k)\b|\b(enter|return|space|spacebar)[ :>\])/]+[a-z]|(press |[<\[(] ?)(enter|return|space)\b)|[⏎↵⇆]|↑.?↓|↓.?↑|←.?→")
        .is_match(text)
}

/// Tells whether the text names any key.
pub fn is_hint(text: &str) -> bool {
    is_dialog_hint(text) || pattern!(r"(?i-u:\b(ctrl|alt|shift)[+-]|\btab\b|\^[a-z]\b)|^[↑↓▲▼]").is_match(text)
}

/// Tells whether the text offers a key that ends work in progress.
pub fn offers_interrupt(text: &str) -> bool {
    let offers = pattern!(r"(?i-u:\b(?:esc|escape|ctrl[+-]c)\b(?: twice| again| esc)?[ :\]>)]+(?:to )?([a-z]+))");
    offers.captures_iter(text).any(|found| WORDS.interrupt.starts(&found[1]))
}

/// Finds the byte after the first sign that ends a shell's or a REPL's prompt.
pub fn prompt_end(line: &str) -> Option<usize> {
    let sign = pattern!(r"^(?:[^ ]+ +){0,6}?(?:[^ ]*[$#❯›»λ]|(?:[^ ]*[^ 0-9])?%|(?:[^ ]*[^ =-])?>)(?: |$)");
    sign.find(line).map(|found| found.end())
}

/// Tells whether the line starts with a prompt that counts its inputs, such as `In [3]:`.
pub(super) fn is_numbered_prompt(line: &str) -> bool {
    pattern!(r"^[A-Za-z]{1,3} ?\[[0-9]+\]:").is_match(line)
}

/// Gives the text after the glyph that starts an input line, or the echo of one.
pub fn after_input_glyph(text: &str) -> Option<&str> {
    let rest = text.strip_prefix(['❯', '›', '>', '»', '→'])?;
    (rest.is_empty() || rest.starts_with(' ')).then(|| rest.trim_start())
}

/// Tells whether the glyph is mostly a frame of an animation.
pub fn is_spinner(ch: char) -> bool {
    is_braille(ch) || matches!(ch, '◐'..='◓' | '◴'..='◷' | '◜'..='◟')
}

pub fn is_braille(ch: char) -> bool {
    ('\u{2801}'..='\u{28ff}').contains(&ch)
}

/// Tells whether the glyph is one that starts a message.
pub fn is_bullet(ch: char) -> bool {
    "●•⏺✦◆".contains(ch)
}

pub fn duration(text: &str) -> Option<&str> {
    pattern!(r"(?-u:\b)(?:[0-9]+h ?)?(?:[0-9]+m ?)?[0-9]+(?:\.[0-9])?s(?-u:\b)").find(text).map(|found| found.as_str())
}

/// Tells whether the row is a line that stands only while work goes on, such as `✻ Thinking… (4s)`.
pub(crate) fn is_progress(row: &Row) -> bool {
    *row.is_progress.get_or_init(|| reads_as_progress(row))
}

fn reads_as_progress(row: &Row) -> bool {
    let mut chars = row.text.chars();
    let (Some(glyph), Some(' ')) = (chars.next(), chars.next()) else { return false };
    let rest = chars.as_str();
    if glyph.is_alphanumeric() || after_input_glyph(&row.text).is_some() || "⎿└-+$#▸▾".contains(glyph) {
        return false;
    }
    let timer =
        rest.rsplit_once('(').is_some_and(|(_, aside)| duration(aside).is_some() && aside.contains(['·', '•', ',']));
    let trails_off = pattern!(r"^[^.…]{2,80}(…|\.\.\.)( *\(.*)?$").is_match(rest);
    is_braille(glyph) && (!is_hint(rest) || rest.contains('…'))
        || offers_interrupt(rest)
        || timer
        || trails_off && !is_bullet(glyph)
}

/// Tells which of several entries is picked out by its colours alone, given the background around them.
pub(crate) fn picked_out(entries: &[Cell], surroundings: Style) -> Option<usize> {
    let only = |test: &dyn Fn(&Cell) -> bool| {
        let mut hits = entries.iter().enumerate().filter(|(_, cell)| test(cell));
        let (index, _) = hits.next()?;
        hits.next().is_none().then_some(index)
    };
    let unique = |cell: &Cell| entries.iter().filter(|other| other.style == cell.style).count() == 1;
    only(&|cell| cell.style.reverse != surroundings.reverse)
        .or_else(|| only(&|cell| cell.style.bg != surroundings.bg))
        .or_else(|| only(&unique))
        .or_else(|| only(&|cell| cell.style.bg.is_some_and(is_colourful)))
        .or_else(|| only(&|cell| cell.style.fg.is_some() && !cell.is_dim()))
        .or_else(|| only(&|cell| !cell.is_dim()))
        .or_else(|| only(&|cell| cell.style.bold || cell.style.underline))
}

fn is_colourful(colour: Colour) -> bool {
    match colour {
        Colour::Palette(index) => !matches!(index % 8, 0 | 7),
        Colour::Rgb(r, g, b) => r.max(g).max(b) - r.min(g).min(b) > 48,
    }
}

/// Gives the words of `text` that hold no digit: what stays while counters, clocks and spinners turn.
pub fn steady_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|ch: char| !ch.is_alphanumeric()).filter(|word| !word.is_empty() && !word.contains(char::is_numeric))
}

/// Gives `text` without white space, so that it can be compared across line wraps.
pub fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}
