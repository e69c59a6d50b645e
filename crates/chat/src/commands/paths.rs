//! Completes the path that ends at the cursor.

use std::fs::DirEntry;
use std::path::Path;

use perch_config::expand_home;
use perch_protocol::{Choice, Completions};

use super::COMPLETIONS_OFFERED;

/// Further entries of a folder are not offered.
const ENTRIES_LOOKED_AT: usize = 50_000;

pub(super) fn complete(cwd: &Path, text: &str) -> Completions {
    let word = text.rsplit(|ch: char| ch.is_whitespace() || "\"'`(@".contains(ch)).next().unwrap_or_default();
    let (folder, start) = word.split_at(word.rfind('/').map_or(0, |slash| slash + 1));
    let entries = cwd.join(expand_home(folder)).read_dir().into_iter().flatten().flatten().take(ENTRIES_LOOKED_AT);
    let mut names: Vec<String> = entries.filter_map(|entry| completion_of(&entry, start)).collect();
    names.sort();
    // The first and the last have no more in common than all of them, so with the last kept the common prefix is true.
    if names.len() > COMPLETIONS_OFFERED {
        names.drain(COMPLETIONS_OFFERED - 1..names.len() - 1);
    }
    let choices = names.into_iter().map(|name| Choice { value: name.clone(), label: name, note: String::new() });
    Completions { from: text.len() - start.len(), choices: choices.collect() }
}

/// A hidden file is offered only once its dot has been typed.
fn completion_of(entry: &DirEntry, start: &str) -> Option<String> {
    let name = entry.file_name().into_string().ok()?;
    if !name.starts_with(start) || start.is_empty() && name.starts_with('.') {
        return None;
    }
    Some(if entry.path().is_dir() { name + "/" } else { name })
}
