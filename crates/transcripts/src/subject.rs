//! What a call of a tool would do, in the form in which a person can judge it.

use std::time::Duration;

use similar::{Change, TextDiff};

/// Words from a record count as being on a screen if this many of their letters are, in a row.
const LETTERS_COMPARED: usize = 24;
/// After this, a diff is still right, but may be longer than it need be.
const DIFF_DEADLINE: Duration = Duration::from_millis(200);

/// Each of these starts a line of a patch, and is followed by a path.
const FILE_MARKS: [&str; 4] = ["*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: "];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Command(String),
    Edit {
        paths: Vec<String>,
        diff: String,
    },
    Plan(String),
    /// These are the arguments of any other tool.
    Other(String),
}

impl Subject {
    pub(crate) fn replacing(path: &str, old: &str, new: &str, everywhere: bool) -> Self {
        let heading = if everywhere { "At every place:\n" } else { "" };
        Self::Edit { paths: vec![path.to_owned()], diff: format!("{heading}{}", diff_of(old, new)) }
    }

    pub(crate) fn writing(path: &str, content: &str) -> Self {
        Self::Edit { paths: vec![path.to_owned()], diff: format!("The whole file becomes:\n{}", diff_of("", content)) }
    }

    /// Reads a patch in the form that OpenAI's models write.
    pub(crate) fn patching(patch: &str) -> Self {
        let path_in = |line: &str| FILE_MARKS.iter().find_map(|mark| line.strip_prefix(mark)).map(str::to_owned);
        let lines = patch.lines().filter(|line| !matches!(*line, "*** Begin Patch" | "*** End Patch"));
        Self::Edit {
            paths: patch.lines().filter_map(path_in).collect(),
            diff: lines.map(|line| format!("{line}\n")).collect(),
        }
    }

    /// Gives all of it.
    pub fn text(&self) -> String {
        match self {
            Self::Command(text) | Self::Plan(text) | Self::Other(text) => text.clone(),
            Self::Edit { paths, diff } => format!("{}\n{diff}", paths.join("\n")),
        }
    }

    /// Whether `shown` is at least a part of this. A dialog that has no room shows only the start or the end.
    pub fn is_glimpsed_in(&self, shown: &str) -> bool {
        let shown = letters(shown);
        match self {
            Self::Command(text) | Self::Plan(text) | Self::Other(text) => has_start_or_end(&shown, text),
            Self::Edit { paths, .. } => paths.iter().any(|path| has_start_or_end(&shown, file_name(path))),
        }
    }

    /// Whether `shown` lacks none of this, however it has been wrapped.
    pub fn is_whole_in(&self, shown: &str) -> bool {
        let shown = letters(shown);
        match self {
            Self::Command(text) | Self::Plan(text) | Self::Other(text) => shown.contains(&letters(text)),
            Self::Edit { diff, .. } => {
                let mut changed_lines = diff.lines().filter(|line| line.starts_with(['+', '-']));
                changed_lines.all(|line| shown.contains(&letters(line)))
            }
        }
    }
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Gives a diff without headers, since nothing says where in its file the change is.
pub(crate) fn diff_of(old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(DIFF_DEADLINE).diff_lines(old, new);
    let line = |change: Change<&str>| format!("{}{}\n", change.tag(), change.value().trim_end_matches('\n'));
    diff.iter_all_changes().map(line).collect()
}

/// Keeps only what survives the way in which a terminal wraps, frames and styles a text.
pub(crate) fn letters(text: &str) -> String {
    text.chars().filter(|ch| ch.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// `shown` is in letters already.
pub(crate) fn has_start_or_end(shown: &str, text: &str) -> bool {
    let letters: Vec<char> = letters(text).chars().collect();
    let start: String = letters.iter().take(LETTERS_COMPARED).collect();
    !letters.is_empty() && (shown.contains(&start) || shown.contains(&last_letters(&letters)))
}

pub(crate) fn has_end(shown: &str, text: &str) -> bool {
    let letters: Vec<char> = letters(text).chars().collect();
    !letters.is_empty() && shown.contains(&last_letters(&letters))
}

fn last_letters(letters: &[char]) -> String {
    letters[letters.len().saturating_sub(LETTERS_COMPARED)..].iter().collect()
}
