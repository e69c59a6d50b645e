//! Loads recorded screens with their labels, and scores the cards that were read from them.

mod case;
mod score;

pub use self::case::{Case, CaseError, Expect};
pub use self::score::{FIELDS, Outcome, Score, Tally};
