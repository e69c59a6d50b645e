//! Writes text from models, screens and files without letting it drive the user's terminal.

use std::io::{self, IsTerminal, Write};

/// A pipe gets the text as it is.
pub fn print(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    if stdout.is_terminal() {
        stdout.write_all(inert(text).as_bytes())?;
    } else {
        stdout.write_all(text.as_bytes())?;
    }
    stdout.flush()
}

pub fn println(text: &str) -> io::Result<()> {
    print(&format!("{text}\n"))
}

pub fn warn(text: &str) {
    // With standard error closed there is nobody left to tell.
    let _ = writeln!(io::stderr(), "perch: {}", inert(text));
}

fn inert(text: &str) -> String {
    text.replace(|ch: char| ch.is_control() && !matches!(ch, '\n' | '\t'), "")
}
