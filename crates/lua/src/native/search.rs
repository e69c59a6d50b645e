//! Finds files and lines, and leaves out what git ignores.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::sinks::Bytes;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};
use ignore::WalkBuilder;
use perch_permit::Fence;
use perch_protocol::{clip, some_names};
use perch_text::{DecodeError, escaped};
use serde::{Deserialize, Serialize};

use super::Outcome;

const DEADLINE: Duration = Duration::from_secs(30);
const MAX_RESULTS: usize = 10_000;
const LINE_CHARS: usize = 400;
const MAX_LINE_BYTES: usize = 16 << 20;
/// This much of a file is checked for being text.
const CHECKED_BYTES: u64 = 32 << 20;

#[derive(Deserialize)]
pub(super) struct Query {
    path: PathBuf,
    fence: Fence,
    glob: Option<String>,
    limit: Option<usize>,
    #[serde(default)]
    pattern: String,
    #[serde(default)]
    ignore_case: bool,
    #[serde(default)]
    literal: bool,
}

#[derive(Default, Serialize)]
pub(super) struct Found<T> {
    items: Vec<T>,
    /// Whether the limit or the deadline ended the search.
    more: bool,
    /// A sentence for each reason for which files may hold more.
    notes: Vec<String>,
}

#[derive(Default, Serialize)]
pub(super) struct Line {
    path: String,
    line: u64,
    text: String,
}

impl<T> Found<T> {
    /// Adds an item unless the limit is reached. Returns whether the search should go on.
    fn add(&mut self, item: T, query: &Query) -> bool {
        self.more = self.items.len() >= query.limit.unwrap_or(MAX_RESULTS).min(MAX_RESULTS);
        self.items.extend((!self.more).then_some(item));
        !self.more
    }
}

pub(super) fn find(query: Query) -> Outcome<Found<String>> {
    let mut found = Found::default();
    found.more = !walk(&query, |path| found.add(path.display().to_string(), &query))?;
    Ok(found)
}

pub(super) fn grep(query: Query) -> Outcome<Found<Line>> {
    let mut builder = RegexMatcherBuilder::new();
    builder
        .case_insensitive(query.ignore_case)
        .fixed_strings(query.literal)
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'));
    let matcher =
        builder.build(&query.pattern).map_err(|error| format!("The pattern is not a regular expression: {error}"))?;
    let mut searcher =
        SearcherBuilder::new().binary_detection(BinaryDetection::quit(0)).heap_limit(Some(MAX_LINE_BYTES)).build();
    let mut found = Found::default();
    let mut secret = Vec::new();
    let mut not_text = Vec::new();
    found.more = !walk(&query, |path| {
        let name = || path.strip_prefix(query.fence.workspace()).unwrap_or(path).display().to_string();
        if query.fence.is_secret(path, &query.path) {
            secret.push(name());
            return true;
        }
        let add = |line, bytes: &[u8]| {
            let text = clip(escaped(bytes).trim_end(), LINE_CHARS);
            Ok(found.add(Line { path: path.display().to_string(), line, text }, &query))
        };
        // A file that cannot be read has no matches.
        if let Ok(Some(error)) = search_file(path, &mut searcher, &matcher, add) {
            not_text.push(format!("{} ({error})", name()));
        }
        !found.more
    })?;
    let notes = [
        (secret, "Not searched, since they may hold secrets. Read one by its name to ask"),
        (not_text, "Only the ASCII text of these could match"),
    ];
    let notes = notes.into_iter().filter(|(names, _)| !names.is_empty());
    found.notes = notes.map(|(names, reason)| format!("{reason}: {}.", some_names(&names))).collect();
    Ok(found)
}

/// Passes each matching line to `add`. Returns the decoding error of a file that is neither text nor plainly binary.
fn search_file(
    path: &Path,
    searcher: &mut Searcher,
    matcher: &RegexMatcher,
    add: impl FnMut(u64, &[u8]) -> io::Result<bool>,
) -> io::Result<Option<DecodeError>> {
    let file = perch_permit::open_exactly(path)?;
    let mut start = Vec::new();
    (&file).take(CHECKED_BYTES).read_to_end(&mut start)?;
    // The searcher itself follows a byte-order mark.
    searcher.search_reader(matcher, start.as_slice().chain(&file), Bytes(add))?;
    let is_whole_text = !start.contains(&0) && (start.len() as u64) < CHECKED_BYTES;
    Ok(is_whole_text.then(|| perch_text::decode(&start, None).err()).flatten())
}

/// Visits the files that the query covers, without following links. Returns whether it came to the end.
fn walk(query: &Query, mut visit: impl FnMut(&Path) -> bool) -> Outcome<bool> {
    query.path.metadata().map_err(|error| format!("Cannot search {}: {error}", query.path.display()))?;
    let anywhere = |glob: &String| {
        if glob.contains('/') { glob.trim_start_matches("./").to_owned() } else { format!("**/{glob}") }
    };
    let glob =
        query.glob.as_ref().map(|glob| globset::GlobBuilder::new(&anywhere(glob)).literal_separator(true).build());
    let glob = glob.transpose().map_err(|error| error.to_string())?.map(|glob| glob.compile_matcher());
    let is_open = query.fence.clone().into_test();
    let started = Instant::now();
    let mut walk = WalkBuilder::new(&query.path);
    walk.hidden(false).require_git(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(move |entry| entry.file_name() != ".git" && is_open(entry.path()));
    Ok(walk.build().flatten().all(|entry| {
        let relative = entry.path().strip_prefix(&query.path).unwrap_or(entry.path());
        let is_wanted = entry.file_type().is_some_and(|kind| kind.is_file())
            && glob.as_ref().is_none_or(|glob| entry.depth() == 0 || glob.is_match(relative));
        started.elapsed() < DEADLINE && (!is_wanted || visit(entry.path()))
    }))
}
