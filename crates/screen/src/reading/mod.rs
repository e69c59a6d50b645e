//! Decides what a model is asked about a screen, how often, and which parts of its answer are believed.

mod check;
mod pace;
mod schema;

pub use self::check::{Quotable, check, letters};
pub use self::pace::Pace;
pub use self::schema::*;
