//! Runs a process to its end, within a deadline and a bound on its output.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::Signal;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::time::timeout;

use crate::{Group, HostError};

pub(crate) const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// With this status, `sh` and `env` say that a program is missing.
pub(crate) const NOT_FOUND: i32 = 127;
const MAX_ERROR_BYTES: u64 = 16 << 10;
/// For a program to tidy up in, once it has been told to end.
const GRACE: Duration = Duration::from_millis(200);

#[derive(Clone, Debug)]
pub struct Run {
    /// What to call it in a message.
    pub(crate) program: String,
    pub(crate) argv: Vec<String>,
    pub(crate) input: Vec<u8>,
    pub(crate) deadline: Duration,
    pub(crate) lane: Lane,
}

/// On another machine, programs wait only for others of their own lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    Ordinary,
    Urgent,
    Brief,
}

#[derive(Clone, Debug, Default)]
pub struct Output {
    /// `None` after a signal, or if it was cut.
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
    /// It printed more than 16 MiB, and was ended there.
    pub is_cut: bool,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.status == Some(0)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }
}

impl Run {
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>, deadline: Duration) -> Self {
        let argv: Vec<String> = argv.into_iter().map(Into::into).collect();
        Self {
            program: argv.first().cloned().unwrap_or_default(),
            argv,
            input: Vec::new(),
            deadline,
            lane: Lane::Ordinary,
        }
    }

    /// A script for `sh`. Being static, it cannot hold outside text: that comes as `$1` and so on.
    pub fn script(
        script: &'static str,
        arguments: impl IntoIterator<Item = impl Into<String>>,
        deadline: Duration,
    ) -> Self {
        let shell = ["sh", "-c", script, "sh"].map(str::to_owned);
        Self::new(shell.into_iter().chain(arguments.into_iter().map(Into::into)), deadline)
    }

    /// Names the program that does the work, where another starts it.
    pub fn of(self, program: &str) -> Self {
        Self { program: program.to_owned(), ..self }
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// It never waits behind programs that are not.
    pub fn urgent(self) -> Self {
        Self { lane: Lane::Urgent, ..self }
    }

    /// It ends within moments, and its input and output are text. On another machine that makes it much cheaper.
    pub fn brief(self) -> Self {
        Self { lane: Lane::Brief, ..self }
    }

    /// `place` says where it runs, for a message.
    pub(crate) async fn by(&self, mut command: Command, place: &str) -> Result<Output, HostError> {
        let program = self.program.clone();
        let missing = || HostError::NotInstalled { program: program.clone(), place: place.to_owned() };
        let failed = |cause: io::Error| match cause.kind() {
            io::ErrorKind::NotFound => missing(),
            _ => HostError::Io { program: program.clone(), cause },
        };
        let (mut child, group) = Group::spawn(command.stderr(Stdio::piped())).map_err(failed)?;
        let work = async {
            let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
            let feed = async {
                if let Some(mut stdin) = stdin {
                    // If the program has left already, its own message says why.
                    let _ = stdin.write_all(&self.input).await;
                }
            };
            let read = async {
                let bytes = read_up_to(stdout, MAX_OUTPUT_BYTES as u64 + 1).await?;
                let is_cut = bytes.len() > MAX_OUTPUT_BYTES;
                if is_cut {
                    group.signal(Signal::TERM);
                }
                Ok::<_, io::Error>((bytes, is_cut))
            };
            let ((), read, stderr) = tokio::join!(feed, read, message_from(stderr));
            let (stdout, is_cut) = read?;
            Ok(Output { status: child.wait().await?.code().filter(|_| !is_cut), stdout, stderr, is_cut })
        };
        let Ok(output) = timeout(self.deadline, work).await else {
            group.signal(Signal::TERM);
            let _ = timeout(GRACE, child.wait()).await;
            return Err(HostError::Timeout { program, seconds: self.deadline.as_secs() });
        };
        let output = output.map_err(failed)?;
        group.release();
        if output.status == Some(NOT_FOUND) { Err(missing()) } else { Ok(output) }
    }
}

async fn read_up_to(pipe: Option<impl AsyncRead + Unpin>, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(limit).read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}

/// The start of what a program says. The rest is read too, so that it never waits on the pipe.
pub(crate) async fn message_from(mut pipe: Option<impl AsyncRead + Unpin>) -> String {
    let start = read_up_to(pipe.as_mut(), MAX_ERROR_BYTES).await.unwrap_or_default();
    if let Some(pipe) = &mut pipe {
        let _ = tokio::io::copy(pipe, &mut tokio::io::sink()).await;
    }
    String::from_utf8_lossy(&start).trim().to_owned()
}

/// With pipes, and in a group of its own, so that Ctrl-C at Perch's terminal is for Perch alone.
pub(crate) fn child(program: &str) -> Command {
    let mut command = Command::new(program);
    // Perch may itself run inside tmux, and these would aim commands at its own pane.
    command.env_remove("TMUX").env_remove("TMUX_PANE");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0).kill_on_drop(true);
    command
}

/// Has the kernel end the process if Perch is killed.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the standard library has no safe way to set this")]
pub fn end_with_perch(process: &mut Command) {
    use rustix::process::{Signal, set_parent_process_death_signal};
    // SAFETY: between fork and exec this makes one system call, and neither allocates nor locks.
    unsafe { process.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
}

#[cfg(not(target_os = "linux"))]
pub fn end_with_perch(_: &mut Command) {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Host, LocalHost};

    #[tokio::test]
    async fn a_program_that_floods_hangs_or_is_missing_is_reported() {
        let run = |argv: &[&str], millis| LocalHost.run(Run::new(argv.to_vec(), Duration::from_millis(millis)));
        assert!(run(&["yes"], 30_000).await.unwrap().is_cut);
        assert!(matches!(run(&["sleep", "600"], 10).await, Err(HostError::Timeout { .. })));
        assert!(matches!(run(&["no-such-program"], 30_000).await, Err(HostError::NotInstalled { .. })));
    }
}
