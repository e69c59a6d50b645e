//! Follows a file of JSON lines as it grows. It starts near the end, so that opening costs the same at any size.

use perch_protocol::Timestamp;
use perch_tasks::blocking;
use serde_json::Value;

use crate::files::{Files, ReadError, Stretch};
use crate::log::{Log, Parser};
use crate::{Vendor, claude, codex, gemini, opencode, pi};

/// This much of a file's end is read at first. Most of it is not conversation.
pub(crate) const WINDOW_BYTES: u64 = 2 << 20;
const CHUNK_BYTES: u64 = 1 << 20;
/// A longer record, such as one that holds many pictures, is skipped.
const LONGEST_LINE: usize = 16 << 20;

pub(crate) struct Tail {
    vendor: Vendor,
    /// Only the events that are numbered below this are wanted.
    before: u64,
    /// Reading starts this many bytes before them, or before the end.
    reach: u64,
    /// These stand before the file as if they were its start, and so count in the numbers of events.
    inherited: Vec<Stretch>,
    /// There is none until the file has been seen.
    lines: Option<Lines>,
}

impl Tail {
    pub fn new(vendor: Vendor) -> Self {
        Self::of_earlier(vendor, u64::MAX, WINDOW_BYTES)
    }

    pub fn of_earlier(vendor: Vendor, before: u64, reach: u64) -> Self {
        Self { vendor, before, reach, inherited: Vec::new(), lines: None }
    }

    pub fn log(&self) -> Option<&Log> {
        self.lines.as_ref().map(|lines| &lines.log)
    }

    /// Reads what has been added since the last call.
    pub async fn catch_up(&mut self, files: &Files, path: &str) -> Result<(), ReadError> {
        let Some(own_size) = files.size(path).await?.filter(|size| *size > 0) else {
            self.lines = None;
            return Ok(());
        };
        if self.lines.is_none() && self.vendor == Vendor::Codex {
            self.inherited = codex::stretches_before(files, path).await?;
        }
        let size = own_size + self.inherited.iter().map(|stretch| stretch.length).sum::<u64>();
        // A file that has shrunk has been written anew.
        self.lines.take_if(|lines| lines.offset > size);
        let start = size.min(self.before).saturating_sub(self.reach);
        loop {
            let offset = self.lines.get_or_insert_with(|| Lines::new(self.vendor, start, self.before)).offset;
            if offset >= size {
                return Ok(());
            }
            let chunk = self.read(files, path, offset, CHUNK_BYTES.min(size - offset)).await?;
            if chunk.is_empty() {
                return Ok(());
            }
            let lines = self.lines.take();
            self.lines = blocking(move || lines.map(|lines| lines.with(&chunk))).await;
        }
    }

    async fn read(&self, files: &Files, path: &str, mut offset: u64, length: u64) -> Result<Vec<u8>, ReadError> {
        for stretch in &self.inherited {
            if offset < stretch.length {
                return files.range(&stretch.path, offset, length.min(stretch.length - offset)).await;
            }
            offset -= stretch.length;
        }
        files.range(path, offset, length).await
    }
}

/// Cuts bytes into lines, and gives each to the parser.
pub(crate) struct Lines {
    parser: Box<dyn Parser>,
    pub log: Log,
    /// This many of the file's bytes have been taken or passed over.
    pub offset: u64,
    line: Vec<u8>,
    /// All lines before this offset were whole.
    pub line_start: u64,
}

impl Lines {
    /// If `offset` is within a line, the rest of that line is no JSON, and is skipped like any such line.
    pub fn new(vendor: Vendor, offset: u64, before: u64) -> Self {
        Self::filling(vendor, offset, Log::new(offset, before))
    }

    pub fn filling(vendor: Vendor, offset: u64, log: Log) -> Self {
        Self { parser: parser_of(vendor), log, offset, line: Vec::new(), line_start: offset }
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
        Vendor::Opencode => Box::new(opencode::Records),
        Vendor::Pi => Box::new(pi::Records::default()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
                crate::fuzz::check_as(vendor, &bytes);
            }
        }
    }
}
