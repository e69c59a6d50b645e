//! Follows a file of JSON lines as it grows. It starts near the end, so that opening costs the same at any size.

use perch_protocol::Timestamp;
use perch_tasks::blocking;
use serde_json::Value;

use crate::files::{Files, ReadError};
use crate::log::{Log, Parser};
use crate::{Vendor, claude, codex, gemini, pi};

/// This much of a file's end is read at first. Most of it is not conversation.
pub(crate) const WINDOW_BYTES: u64 = 2 << 20;
const CHUNK_BYTES: u64 = 1 << 20;
/// A longer record, such as one that holds many pictures, is skipped.
const LONGEST_LINE: usize = 16 << 20;

pub(crate) struct Tail {
    pub path: String,
    vendor: Vendor,
    /// Reading starts here, or without one at a window from the end.
    start: Option<u64>,
    /// There is none until the file has been seen.
    lines: Option<Lines>,
}

impl Tail {
    pub fn new(vendor: Vendor, path: String) -> Self {
        Self { path, vendor, start: None, lines: None }
    }

    /// Reads from `offset` on, and keeps only the events that are numbered below `before`.
    pub fn of_earlier(vendor: Vendor, path: String, offset: u64, before: u64) -> Self {
        let lines = Lines::new(vendor, offset, before);
        Self { path, vendor, start: Some(offset), lines: Some(lines) }
    }

    pub fn log(&self) -> Option<&Log> {
        self.lines.as_ref().map(|lines| &lines.log)
    }

    /// Reads what has been added since the last call.
    pub async fn catch_up(&mut self, files: &Files) -> Result<(), ReadError> {
        let Some(size) = files.size(&self.path).await? else {
            self.lines = None;
            return Ok(());
        };
        // A file that has shrunk has been written anew.
        self.lines.take_if(|lines| lines.offset > size);
        let start = self.start.unwrap_or(size.saturating_sub(WINDOW_BYTES));
        loop {
            let offset = self.lines.get_or_insert_with(|| Lines::new(self.vendor, start, u64::MAX)).offset;
            if offset >= size {
                return Ok(());
            }
            let chunk = files.range(&self.path, offset, CHUNK_BYTES.min(size - offset)).await?;
            if chunk.is_empty() {
                return Ok(());
            }
            let lines = self.lines.take();
            self.lines = blocking(move || lines.map(|lines| lines.with(&chunk))).await;
        }
    }
}

/// Cuts bytes into lines, and gives each to the parser.
pub(crate) struct Lines {
    parser: Box<dyn Parser>,
    pub log: Log,
    /// This many of the file's bytes have been taken or passed over.
    offset: u64,
    line: Vec<u8>,
    line_start: u64,
}

impl Lines {
    /// If `offset` is within a line, the rest of that line is no JSON, and is skipped like any such line.
    pub fn new(vendor: Vendor, offset: u64, before: u64) -> Self {
        Self { parser: parser_of(vendor), log: Log::new(offset, before), offset, line: Vec::new(), line_start: offset }
    }

    pub fn with(mut self, bytes: &[u8]) -> Self {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.offset += piece.len() as u64;
            if self.line.len() <= LONGEST_LINE {
                self.line.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
        self
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        if let Ok(record) = serde_json::from_slice::<Value>(&line) {
            self.log.begin_record(self.line_start, time_of(&record));
            self.parser.take(&record, &mut self.log);
        }
        self.line_start = self.offset;
    }
}

fn time_of(record: &Value) -> Option<Timestamp> {
    let time: jiff::Timestamp = record["timestamp"].as_str()?.parse().ok()?;
    Some(Timestamp(time.as_millisecond()))
}

fn parser_of(vendor: Vendor) -> Box<dyn Parser> {
    match vendor {
        Vendor::Claude => Box::new(claude::Records::default()),
        Vendor::Codex => Box::new(codex::Records),
        Vendor::Gemini => Box::new(gemini::Records::default()),
        Vendor::Pi => Box::new(pi::Records::default()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Conversation, Report};

    #[test]
    fn fuzzed_records_keep_events_in_order_however_the_bytes_arrive() {
        let sessions = [
            (Vendor::Claude, include_str!("../tests/recorded/claude.jsonl")),
            (Vendor::Codex, include_str!("../tests/recorded/codex.jsonl")),
            (Vendor::Gemini, include_str!("../tests/recorded/gemini.jsonl")),
            (Vendor::Pi, include_str!("../tests/recorded/pi.jsonl")),
        ];
        for (vendor, session) in sessions {
            let lines: Vec<&str> = session.split_inclusive('\n').collect();
            let stretches = lines.chunks(12).map(|stretch| stretch.concat().into_bytes()).collect();
            for bytes in perch_testkit::mutants(stretches, 300) {
                let fresh = || Lines::new(vendor, 0, u64::MAX);
                let at_once = fresh().with(&bytes).log;
                let in_pieces = bytes.chunks(97).fold(fresh(), Lines::with).log;
                assert!(at_once.events.iter().is_sorted_by(|earlier, later| earlier.seq < later.seq));
                let report = |log| Report::of(log, Conversation::of(vendor, "", log));
                assert_eq!(report(&at_once), report(&in_pieces));
            }
        }
    }
}
