//! One change to the machine, which can be shown before it is made.

use std::fmt;
use std::fs::{self, OpenOptions};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use perch_config::{Config, Edit, Places};

use crate::{InstallError, Result};

#[derive(Debug, PartialEq, Eq)]
pub enum Change {
    Write {
        path: PathBuf,
        text: String,
    },
    AddLine {
        path: PathBuf,
        line: String,
    },
    Move {
        from: PathBuf,
        to: PathBuf,
    },
    Remove(PathBuf),
    Configure {
        places: Places,
        key: &'static str,
        value: String,
    },
    /// The program has the terminal, since it may ask for a password or show a link to open.
    Run(Vec<String>),
}

impl Change {
    pub(crate) fn run(argv: &[&str]) -> Self {
        Self::Run(argv.iter().map(|&word| word.to_owned()).collect())
    }

    /// Describes it in one line.
    pub fn headline(&self) -> String {
        match self {
            Self::Write { path, .. } => format!("Write {}", path.display()),
            Self::AddLine { path, line } => format!("Add to {}: {line}", path.display()),
            Self::Move { from, to } => format!("Move {} to {}", from.display(), to.display()),
            Self::Remove(path) => format!("Remove {}", path.display()),
            Self::Configure { places, key, value } => {
                format!("Set in {}: {key} = {value:?}", places.config_file().display())
            }
            Self::Run(argv) => format!("Run: {}", command_line(argv)),
        }
    }

    pub fn make(&self) -> Result<()> {
        let failed = |path: &Path| {
            let path = path.to_owned();
            |source| InstallError::Write { path, source }
        };
        match self {
            Self::Write { path, text } => {
                make_folder_of(path).and_then(|()| fs::write(path, text)).map_err(failed(path))
            }
            Self::AddLine { path, line } => add_line(path, line).map_err(failed(path)),
            Self::Move { from, to } => fs::rename(from, to).map_err(failed(to)),
            Self::Remove(path) => fs::remove_file(path).map_err(failed(path)),
            Self::Configure { places, key, value } => {
                places.write_first_config();
                Ok(Config::edit(places, vec![Edit::new(*key, Some(value))])?)
            }
            Self::Run(argv) => run(argv),
        }
    }
}

/// Describes it whole, with all that a file would hold.
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  {}", self.headline())?;
        if let Self::Write { text, .. } = self {
            text.lines().try_for_each(|line| write!(f, "\n    | {line}"))?;
        }
        Ok(())
    }
}

fn make_folder_of(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn add_line(path: &Path, line: &str) -> io::Result<()> {
    make_folder_of(path)?;
    // The file's last line may lack its end.
    write!(OpenOptions::new().create(true).append(true).open(path)?, "\n{line}\n")
}

fn run(argv: &[String]) -> Result<()> {
    let failed = |cause: String| InstallError::Command { command: command_line(argv), cause };
    let Some((program, arguments)) = argv.split_first() else { return Ok(()) };
    // Answers that come through a pipe are Perch's, and the program must not read them away.
    let input = if io::stdin().is_terminal() { Stdio::inherit() } else { Stdio::null() };
    let status =
        Command::new(program).args(arguments).stdin(input).status().map_err(|error| failed(error.to_string()))?;
    if status.success() { Ok(()) } else { Err(failed(status.to_string())) }
}

/// Writes the words as a user would type them.
pub(crate) fn command_line(argv: &[String]) -> String {
    let is_plain = |word: &str| word.chars().all(|ch| ch.is_ascii_alphanumeric() || "-_=/.:".contains(ch));
    let quoted = |word: &String| match shlex::try_quote(word) {
        Ok(quoted) if word.is_empty() || !is_plain(word) => quoted.into_owned(),
        _ => word.clone(),
    };
    argv.iter().map(quoted).collect::<Vec<_>>().join(" ")
}
