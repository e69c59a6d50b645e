//! The one way in which Perch runs a program to its end.
//!
//! The program gets a process group of its own and a deadline. The caller brings a reader for each of its two streams,
//! which bounds what is kept of them. [`Run`](crate::Run) is the usual caller.

use std::io;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::Signal;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::time::{Instant, timeout, timeout_at};

use crate::group::Group;

/// A program has this long to tidy up once it has been told to end.
const GRACE: Duration = Duration::from_millis(200);
/// A process that has left the group may hold the pipes open for ever, so they are read for only this much longer.
const LAST_OUTPUT: Duration = Duration::from_secs(1);
/// An extension may name any deadline, and the clock cannot count to all of them.
const LONGEST_DEADLINE: Duration = Duration::from_secs(365 * 86_400);

/// What becomes of the processes that a program leaves behind when it ends in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leftovers {
    /// They run on, as a tmux server must. What they print before the deadline counts as the program's output.
    Keep,
    Kill,
}

/// A program that has been started. Dropping this kills it, with all that it has started.
pub struct Runner {
    child: Child,
    group: Group,
}

impl Runner {
    /// Returns the pipes for the caller to read, in the future that it gives to [`Self::finish`].
    pub fn start(command: &mut Command) -> io::Result<(Self, ChildStdout, ChildStderr)> {
        let (mut child, group) = Group::spawn(command.stderr(Stdio::piped()))?;
        let pipes = child.stdout.take().zip(child.stderr.take());
        let (stdout, stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((Self { child, group }, stdout, stderr))
    }

    /// Feeds the program its input while `reading` takes its output. An error of `reading` ends the program.
    ///
    /// Returns `None` if the deadline has passed.
    pub async fn finish<E>(
        mut self,
        input: &[u8],
        reading: impl Future<Output = Result<(), E>>,
        deadline: Duration,
        leftovers: Leftovers,
    ) -> Result<Option<ExitStatus>, E> {
        let stdin = self.child.stdin.take();
        let feeding = async {
            if let Some(mut stdin) = stdin {
                // If the program has left already, its own message says why.
                let _ = stdin.write_all(input).await;
            }
            Ok(())
        };
        let mut piping = pin!(async { tokio::try_join!(feeding, reading).map(drop) });
        let ends_at = Instant::now() + deadline.min(LONGEST_DEADLINE);

        let mut is_piped = false;
        let status = loop {
            tokio::select! {
                piped = &mut piping, if !is_piped => {
                    if let Err(error) = piped {
                        self.end().await;
                        return Err(error);
                    }
                    is_piped = true;
                }
                status = timeout_at(ends_at, self.child.wait()) => break status.ok().and_then(Result::ok),
            }
        };

        if status.is_some() && leftovers == Leftovers::Keep {
            if !is_piped {
                let Ok(piped) = timeout_at(ends_at, piping).await else { return Ok(None) };
                piped?;
            }
            self.group.release();
            return Ok(status);
        }
        self.end().await;
        if !is_piped && let Ok(piped) = timeout(LAST_OUTPUT, piping).await {
            piped?;
        }
        Ok(status)
    }

    /// Asks the whole group to end, and kills what is left of it once its first process has gone or had its time.
    async fn end(mut self) {
        self.group.signal(Signal::TERM);
        let _ = timeout(GRACE, self.child.wait()).await;
    }
}
