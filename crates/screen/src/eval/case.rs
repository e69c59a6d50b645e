//! A case is a recorded screen, with or without labels. `docs/reader.md` describes the format.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use perch_protocol::{AskKind, PaneState};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::program::Program;
use crate::{Blocked, Cursor, Facts, ProcessFacts, Tty};

const MAX_BYTES: u64 = 8 << 20;
const MAX_DEPTH: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum CaseError {
    #[error("Cannot read {0}: {1}")]
    Io(PathBuf, io::Error),
    #[error("Cannot read {0}: {1}. Save it as UTF-8.")]
    NotText(PathBuf, perch_text::DecodeError),
    #[error("{0} is larger than 8 MiB.")]
    TooLarge(PathBuf),
    #[error("{path}:{line}: not a recorded screen: {source}", line = source.line())]
    Invalid { path: PathBuf, source: serde_json::Error },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Case {
    pub program: Option<String>,
    pub cols: Option<usize>,
    pub rows: Option<usize>,
    pub screen: String,
    pub screen_1s_earlier: Option<String>,
    pub meta: Option<Meta>,
    pub expect: Option<Expect>,
    pub needs_language: Option<bool>,
    pub how: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Meta {
    pane_current_command: Option<String>,
    pane_title: Option<String>,
    pane_dead: Option<bool>,
    pane_dead_status: Option<i32>,
    alternate_on: Option<bool>,
    cursor_x: Option<usize>,
    cursor_y: Option<usize>,
    cursor_flag: Option<bool>,
    foreground_argv: Option<Vec<String>>,
    foreground_wchan: Option<String>,
    tty_echo: Option<bool>,
    tty_icanon: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Expect {
    pub tool: Option<String>,
    pub state: Option<PaneState>,
    pub kind: Option<AskKind>,
    pub question_contains: Option<String>,
    pub options: Option<Vec<String>>,
    pub selected: Option<usize>,
    pub partial: Option<bool>,
    pub tasks: Option<Vec<String>>,
    pub mode: Option<String>,
}

impl Case {
    /// A `.json` file is a case. Any other is the screen itself, as plain text or with ANSI styles.
    pub fn load(path: &Path) -> Result<Self, CaseError> {
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        if read.map_err(|error| CaseError::Io(path.to_owned(), error))? as u64 > MAX_BYTES {
            return Err(CaseError::TooLarge(path.to_owned()));
        }
        let text = perch_text::decode(&bytes, None).map_err(|error| CaseError::NotText(path.to_owned(), error))?.text;
        if is_json(path) {
            serde_json::from_str(&text).map_err(|source| CaseError::Invalid { path: path.to_owned(), source })
        } else {
            Ok(Self { screen: text, ..Self::default() })
        }
    }

    /// The `.json` files at or under `path`, sorted.
    pub fn find(path: &Path) -> Result<Vec<PathBuf>, CaseError> {
        let mut found = Vec::new();
        for entry in WalkDir::new(path).follow_links(true).max_depth(MAX_DEPTH) {
            let entry = entry.map_err(|error| CaseError::Io(path.to_owned(), error.into()))?;
            if !entry.file_type().is_dir() && is_json(entry.path()) {
                found.push(entry.into_path());
            }
        }
        found.sort();
        Ok(found)
    }

    /// Makes a case of what a pane shows, with labels that are still to be filled in.
    pub fn unlabelled(screen: String, facts: &Facts, rows: usize) -> Self {
        let meta = Meta {
            pane_current_command: Some(facts.command.clone()),
            pane_title: Some(facts.title.clone()),
            pane_dead: Some(facts.dead),
            pane_dead_status: facts.dead_status,
            alternate_on: Some(facts.alternate_screen),
            cursor_x: facts.cursor.map(|cursor| cursor.col),
            cursor_y: facts.cursor.map(|cursor| cursor.row),
            cursor_flag: facts.cursor.map(|cursor| cursor.visible),
            foreground_argv: Some(facts.process.foreground.clone()),
            foreground_wchan: facts.process.blocked.wait_channel().map(str::to_owned),
            tty_echo: facts.process.tty.map(|tty| tty.echo),
            tty_icanon: facts.process.tty.map(|tty| tty.line_mode),
        };
        Self {
            program: Some(Program::identify(facts).name),
            cols: facts.cols,
            rows: Some(rows),
            screen,
            meta: Some(meta),
            expect: Some(Expect::default()),
            ..Self::default()
        }
    }

    /// Beside the screen, this is all that the reader may see. It gets neither the program's name nor the labels.
    pub fn facts(&self) -> Facts {
        let meta = self.meta.clone().unwrap_or_default();
        let cursor = meta.cursor_x.zip(meta.cursor_y).map(|(col, row)| Cursor {
            col,
            row,
            visible: meta.cursor_flag.unwrap_or(true),
        });
        Facts {
            cols: self.cols.filter(|cols| *cols > 0),
            command: meta.pane_current_command.unwrap_or_default(),
            title: meta.pane_title.unwrap_or_default(),
            dead: meta.pane_dead.unwrap_or(false),
            dead_status: meta.pane_dead_status,
            alternate_screen: meta.alternate_on.unwrap_or(false),
            cursor,
            scrolled: 0,
            process: ProcessFacts {
                group: None,
                foreground: meta.foreground_argv.unwrap_or_default(),
                relatives: Vec::new(),
                blocked: Blocked::from_wait_channel(&meta.foreground_wchan.unwrap_or_default()),
                tty: meta.tty_echo.zip(meta.tty_icanon).map(|(echo, line_mode)| Tty { echo, line_mode }),
                exit_status: None,
            },
        }
    }
}

fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}
