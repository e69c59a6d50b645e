use std::fmt;

use serde::{Deserialize, Serialize};

/// The body of every error answer: a stable code for programs, and cause and remedy for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub code: ProblemCode,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemCode {
    BadRequest,
    SignedOut,
    Forbidden,
    /// It needs the user's answer, and a command that runs without the server cannot ask.
    NobodyToAsk,
    NotFound,
    MethodNotAllowed,
    /// The ask was answered, or it or the files have changed since they were shown. Nothing was done.
    Stale,
    /// The text would have landed in a dialog. Nothing was typed.
    Dialog,
    /// The text would have been glued to a draft. Nothing was typed.
    Draft,
    /// Another program has the pane than the one that the sender saw. Nothing was typed.
    OtherProgram,
    /// Something was typed, but Perch stopped short of the last key.
    Incomplete,
    /// A hook or a check has changed, and would run before the user has seen that. Nothing was run.
    Unseen,
    /// A command has run and failed. After an empty line, the message has the end of what it has printed.
    Failed,
    Conflict,
    TooLarge,
    TooManyRequests,
    Internal,
    Unavailable,
    /// The browser makes this code when no answer came from Perch at all.
    Offline,
}

impl ProblemCode {
    pub fn status(self) -> u16 {
        match self {
            Self::BadRequest => 400,
            Self::SignedOut => 401,
            Self::Forbidden | Self::NobodyToAsk => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::Stale | Self::Dialog | Self::Draft | Self::OtherProgram | Self::Incomplete => 409,
            Self::Unseen | Self::Failed | Self::Conflict => 409,
            Self::TooLarge => 413,
            Self::TooManyRequests => 429,
            Self::Internal => 500,
            Self::Unavailable | Self::Offline => 503,
        }
    }

    pub fn because(self, message: impl fmt::Display) -> Problem {
        Problem { code: self, message: message.to_string() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}
