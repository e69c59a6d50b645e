//! Works out what a terminal's screen says. This crate is pure: it runs no program, calls no model and has no clock.
//!
//! [`shape`] reads a screen by its layout alone. [`reading`] says what a model is asked about one, and how much of the
//! answer to believe. [`eval`] scores the result against labels. None of them matches a vendor's wording.

mod digest;
pub mod eval;
mod facts;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod links;
mod pattern;
pub mod program;
pub mod reading;
mod redact;
mod screen;
pub mod shape;

pub use perch_host::{Blocked, ProcessFacts, Tty};

pub use digest::digest;
pub use facts::{Cursor, Facts};
pub use links::mark_links;
use pattern::pattern;
pub use redact::redact;
pub use screen::Screen;
pub use shape::words::effect;
