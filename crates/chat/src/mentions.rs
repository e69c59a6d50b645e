//! Files that a message names with `@`, as in `@src/cart.js` or `@"my notes.md"`.

use std::path::Path;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher};
use perch_config::expand_home;
use perch_protocol::{Choice, Completions};

/// Further files of a project are not offered.
const FILES_LOOKED_AT: usize = 100_000;
const OFFERED: usize = 30;
const FILES_IN_A_MESSAGE: usize = 20;

/// Gives what has been typed of a file's name, if `text` ends in a mention.
pub(crate) fn being_typed(text: &str) -> Option<&str> {
    let typed = text.rsplit(char::is_whitespace).next()?.strip_prefix('@')?;
    // A path that leads out of the folder is completed step by step.
    (!typed.starts_with(['/', '~']) && !typed.starts_with("..")).then_some(typed)
}

/// Offers the files that git does not ignore, the best first.
pub(crate) fn complete(cwd: &Path, text: &str) -> Completions {
    let typed = being_typed(text).unwrap_or_default();
    let mut walk = ignore::WalkBuilder::new(cwd);
    walk.hidden(!typed.contains("/.") && !typed.starts_with('.')).filter_entry(|entry| entry.file_name() != ".git");
    let files = walk
        .build()
        .flatten()
        .take(FILES_LOOKED_AT)
        .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    let names = files.filter_map(|entry| Some(entry.path().strip_prefix(cwd).ok()?.to_str()?.to_owned()));
    let mut names: Vec<String> = names.filter(|name| !name.contains(|ch: char| ch.is_control() || ch == '"')).collect();
    names.sort_by_cached_key(|name| (name.matches('/').count(), name.to_lowercase()));

    let pattern = Pattern::new(typed.trim_matches('"'), CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let best = pattern.match_list(names, &mut Matcher::new(Config::DEFAULT.match_paths())).into_iter().take(OFFERED);
    let choice = |(name, _): (String, u32)| {
        let value = if name.contains(char::is_whitespace) { format!("\"{name}\"") } else { name.clone() };
        Choice { value, label: name, note: String::new() }
    };
    Completions { from: text.len() - typed.len(), choices: best.map(choice).collect() }
}

/// Gives each mention that names a file, once. Any other, such as `@someone`, is only text.
pub(crate) fn files_in<'a>(text: &'a str, cwd: &Path) -> Vec<&'a str> {
    let is_file = |name: &&str| cwd.join(expand_home(name)).is_file();
    let mut names = Vec::new();
    for (place, _) in text.match_indices('@').take(50 * FILES_IN_A_MESSAGE) {
        if text[..place].ends_with(|ch: char| !ch.is_whitespace() && ch != '(') {
            continue;
        }
        let rest = &text[place + 1..];
        let word = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => rest.split(char::is_whitespace).next(),
        };
        let mut spellings =
            word.into_iter().flat_map(|word| [word, word.trim_end_matches(['.', ',', ';', ':', '!', '?', ')'])]);
        let name = spellings.find(is_file).filter(|name| !names.contains(name));
        names.extend(name);
    }
    names.truncate(FILES_IN_A_MESSAGE);
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_found_by_a_few_letters_and_only_real_files_count_as_named() {
        let folder = tempfile::tempdir().unwrap();
        perch_testkit::shell(
            folder.path(),
            "git init -q; mkdir src out; touch src/cart.js out/cart.js 'my notes'; echo out >.gitignore",
        );
        let offered =
            |text| complete(folder.path(), text).choices.into_iter().map(|choice| choice.value).collect::<Vec<_>>();
        assert_eq!(offered("Fix @crt"), ["src/cart.js"]);
        assert_eq!(offered("@"), ["\"my notes\"", "src/cart.js"]);

        let text = "Does @src/cart.js, or (@\"my notes\"), fit @src/cart.js? Ask @nobody or me@src/cart.js";
        assert_eq!(files_in(text, folder.path()), ["src/cart.js", "my notes"]);
    }
}
