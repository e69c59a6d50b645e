//! Says of a connection whether anybody has signed in on it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A listener gives one to each connection, and its requests carry it.
#[derive(Clone, Debug, Default)]
pub struct Visit(Arc<AtomicBool>);

impl Visit {
    pub fn sign_in(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn has_signed_in(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
