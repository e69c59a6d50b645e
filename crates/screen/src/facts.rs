//! Holds what the system knows about a pane, apart from its screen.

use crate::ProcessFacts;

/// Every field may be unknown, as for a screen that was saved as plain text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    pub cols: Option<usize>,
    /// This is tmux's name for the foreground process.
    pub command: String,
    pub title: String,
    pub dead: bool,
    pub dead_status: Option<i32>,
    pub alternate_screen: bool,
    pub cursor: Option<Cursor>,
    /// This counts the lines that have scrolled off the top.
    pub scrolled: usize,
    pub process: ProcessFacts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    pub col: usize,
    pub row: usize,
    pub visible: bool,
}

impl Facts {
    pub fn line_mode(&self) -> bool {
        self.process.tty.is_some_and(|tty| tty.line_mode)
    }

    /// Tells whether the terminal reads whole lines without showing them, which is how a password is read.
    pub fn hides_input(&self) -> bool {
        self.process.tty.is_some_and(|tty| tty.line_mode && !tty.echo)
    }

    pub fn visible_cursor(&self) -> Option<Cursor> {
        self.cursor.filter(|cursor| cursor.visible)
    }
}
