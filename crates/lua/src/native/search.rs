//! Finds files and lines, and leaves out what git ignores.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use grep_regex::RegexMatcherBuilder;
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, SearcherBuilder};
use ignore::WalkBuilder;
use perch_permit::Fence;
use perch_protocol::clip;
use serde::{Deserialize, Serialize};

use super::Outcome;

const DEADLINE: Duration = Duration::from_secs(30);
const MAX_RESULTS: usize = 10_000;
const LINE_CHARS: usize = 400;
const MAX_LINE_BYTES: usize = 16 << 20;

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
}

#[derive(Default, Serialize)]
pub(super) struct Line {
    path: String,
    line: u64,
    text: String,
}

impl<T> Found<T> {
    /// Returns whether to go on.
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
    found.more = !walk(&query, |path| {
        let add = |line, text: &str| {
            Ok(found
                .add(Line { path: path.display().to_string(), line, text: clip(text.trim_end(), LINE_CHARS) }, &query))
        };
        // A file that cannot be read has no matches.
        let _ = perch_permit::open_exactly(path).and_then(|file| searcher.search_file(&matcher, &file, Lossy(add)));
        !found.more
    })?;
    Ok(found)
}

/// Returns whether it came to the end. Links are not followed.
fn walk(query: &Query, mut visit: impl FnMut(&Path) -> bool) -> Outcome<bool> {
    query.path.metadata().map_err(|error| format!("Cannot search {}: {error}", query.path.display()))?;
    let anywhere = |glob: &String| {
        if glob.contains('/') { glob.trim_start_matches("./").to_owned() } else { format!("**/{glob}") }
    };
    let glob =
        query.glob.as_ref().map(|glob| globset::GlobBuilder::new(&anywhere(glob)).literal_separator(true).build());
    let glob = glob.transpose().map_err(|error| error.to_string())?.map(|glob| glob.compile_matcher());
    let (is_open, started) = (query.fence.clone().into_test(), Instant::now());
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
