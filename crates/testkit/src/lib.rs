//! Real parts for tests: a private tmux server, a repository, an sshd, and a model scripted at the HTTP boundary.

mod fuzz;
mod git;
mod model;
mod sshd;
mod tmux;

use std::time::Duration;

pub use fuzz::{mutants, samples};
pub use git::{Repository, shell};
pub use model::{ClosedPort, ModelServer, Recorded, Script};
pub use sshd::{Network, Sshd};
pub use tmux::PrivateTmux;

/// This only turns a hang into a failure; no test measures time with it.
const PATIENCE: Duration = Duration::from_secs(30);

/// Awaits something that must happen.
pub async fn soon<T>(what: &str, future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// Asks until `probe` has an answer, for things outside the process that send no event.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    soon(what, async {
        loop {
            match probe().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(15)).await,
            }
        }
    })
    .await
}
