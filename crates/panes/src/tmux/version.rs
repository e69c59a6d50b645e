use std::fmt;

/// A version as tmux gives it, such as `3.3a` or `next-3.7`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Version(pub(super) String);

impl Version {
    /// Reads what `tmux -V` has printed.
    pub fn from_option_v(printed: &str) -> Self {
        Self(printed.trim().trim_start_matches("tmux ").to_owned())
    }

    pub fn is_supported(&self) -> bool {
        self.number().is_none_or(|number| number >= (3, 3))
    }

    /// From 3.7, `paste-buffer` spells control characters out unless it is given `-S`.
    pub(super) fn escapes_pasted_controls(&self) -> bool {
        self.number().is_some_and(|number| number >= (3, 7))
    }

    fn number(&self) -> Option<(u32, u32)> {
        let mut numbers = self.0.split(|ch: char| !ch.is_ascii_digit()).filter_map(|number| number.parse().ok());
        numbers.next().zip(numbers.next())
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tmux {}", self.0)
    }
}
