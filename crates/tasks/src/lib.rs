//! The few ways in which Perch runs work beside its caller.

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use perch_protocol::{Problem, ProblemCode};
use tokio::sync::watch;
use tokio::time::sleep;
pub use tokio_util::task::AbortOnDropHandle;

/// Changes that come closer together than this are reported as one.
pub const BETWEEN_TICKS: Duration = Duration::from_millis(15);
/// A loop that panics on every start must not fill the log or take a core.
const BEFORE_RESTART: Duration = Duration::from_secs(1);

/// Runs a loop until it returns or its handle is dropped. If it panics, that is logged and it is started again.
pub fn supervise<S, F>(name: &'static str, state: S, run: impl Fn(S) -> F + Send + 'static) -> AbortOnDropHandle<()>
where
    S: Clone + Send + 'static,
    F: Future<Output = ()> + Send + 'static,
{
    AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            let attempt = AssertUnwindSafe(run(state.clone()));
            if attempt.catch_unwind().await.is_ok() {
                return;
            }
            tracing::error!("{name} panicked, and is started again");
            sleep(BEFORE_RESTART).await;
        }
    }))
}

/// Finishes `work` even if the caller hangs up, so that nothing is left half done.
pub async fn to_the_end<T, E>(work: impl Future<Output = Result<T, E>> + Send + 'static) -> Result<T, Problem>
where
    T: Send + 'static,
    E: Into<Problem> + Send + 'static,
{
    let result = tokio::spawn(work).await.map_err(|error| ProblemCode::Internal.because(error))?;
    result.map_err(Into::into)
}

/// Runs `work`, which waits for the disk, on a thread where that holds up nothing else. Its panic is the caller's.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) if error.is_panic() => resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop the caller too.
        Err(_) => std::future::pending().await,
    }
}

/// Like [`blocking`], for a library that works on outside input: its panic becomes an error.
pub async fn isolated<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Problem> {
    tokio::task::spawn_blocking(work).await.map_err(|error| ProblemCode::Internal.because(error))
}

/// Gives one item for each change, or for each burst of changes. It ends when the sender is dropped.
pub fn ticks<T: Send + Sync + 'static>(changes: watch::Receiver<T>) -> BoxStream<'static, ()> {
    let ticks = stream::unfold((changes, Duration::ZERO), async |(mut changes, pause)| {
        sleep(pause).await;
        changes.changed().await.ok()?;
        Some(((), (changes, BETWEEN_TICKS)))
    });
    ticks.boxed()
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn a_loop_that_panics_is_started_again_and_one_that_returns_is_not() {
        let starts = watch::Sender::new(0);
        let task = supervise("a loop", starts.clone(), async |starts: watch::Sender<u32>| {
            starts.send_modify(|count| *count += 1);
            assert!(*starts.borrow() > 1, "the first start fails");
        });
        task.await.unwrap();
        assert_eq!(*starts.borrow(), 2);
    }

    #[tokio::test]
    async fn work_is_finished_after_its_caller_has_gone() {
        let (allow, allowed) = oneshot::channel();
        let (report, reported) = oneshot::channel();
        let caller = to_the_end(async move {
            allowed.await.unwrap();
            report.send("finished").unwrap();
            Ok::<_, Problem>(())
        });
        assert!(caller.now_or_never().is_none());

        allow.send(()).unwrap();
        assert_eq!(reported.await.unwrap(), "finished");
    }

    #[tokio::test]
    async fn a_panic_on_outside_input_is_an_error() {
        let result: Result<(), Problem> = isolated(|| panic!("a bad file")).await;
        assert_eq!(result.unwrap_err().code, ProblemCode::Internal);
    }

    #[tokio::test]
    async fn a_burst_of_changes_is_one_tick() {
        let (sender, receiver) = watch::channel(0);
        for number in 1..=3 {
            sender.send_replace(number);
        }
        drop(sender);
        assert_eq!(ticks(receiver).count().await, 1);
    }
}
