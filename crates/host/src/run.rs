//! Describes a program to run on some host, and gathers its output up to a bound.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use crate::HostError;
use crate::runner::{Leftovers, Runner};

pub(crate) const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// With this status, `sh` and `env` say that a program is missing.
pub(crate) const NOT_FOUND: i32 = 127;
const MAX_ERROR_BYTES: u64 = 16 << 10;

#[derive(Clone, Debug)]
pub struct Run {
    /// Messages call the program by this name.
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
    /// This is `None` if a signal ended the program, or if its output was cut.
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

    /// Describes a script for `sh`. Being static, it cannot hold outside text: that comes as `$1` and so on.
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

    /// Marks the program as urgent, so that it never waits behind programs that are not.
    pub fn urgent(self) -> Self {
        Self { lane: Lane::Urgent, ..self }
    }

    /// Marks a program that ends within moments, and whose input and output are text. On another machine that makes it
    /// much cheaper.
    pub fn brief(self) -> Self {
        Self { lane: Lane::Brief, ..self }
    }

    /// Runs it on this machine. `prepare` may give it a folder or an environment of its own.
    pub async fn here(&self, prepare: impl FnOnce(&mut Command)) -> Result<Output, HostError> {
        let mut command = Command::new(self.argv.first().map_or("", String::as_str));
        command.args(self.argv.iter().skip(1));
        prepare(&mut command);
        self.by(command, "on this machine").await
    }

    /// Does the same for code that is not async. It uses a thread of its own, so the caller may be on any thread.
    pub fn here_blocking(&self, prepare: impl FnOnce(&mut Command) + Send) -> Result<Output, HostError> {
        let failed = |cause| HostError::Io { program: self.program.clone(), cause };
        let run = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
            runtime.block_on(self.here(prepare))
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, run).map_err(failed)?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// `place` says where it runs, for a message.
    pub(crate) async fn by(&self, mut command: Command, place: &str) -> Result<Output, HostError> {
        let program = &self.program;
        let missing = || HostError::NotInstalled { program: program.clone(), place: place.to_owned() };
        let failed = |cause: io::Error| match cause.kind() {
            io::ErrorKind::NotFound => missing(),
            _ => HostError::Io { program: program.clone(), cause },
        };
        let (runner, stdout, stderr) = Runner::start(&mut command).map_err(failed)?;

        let mut output = Output::default();
        let reading_stdout = async {
            output.stdout = read_up_to(Some(stdout), MAX_OUTPUT_BYTES as u64 + 1).await.map_err(Stop::Broken)?;
            if output.stdout.len() > MAX_OUTPUT_BYTES { Err(Stop::TooMuch) } else { Ok(()) }
        };
        let reading_stderr = async {
            output.stderr = message_from(Some(stderr)).await;
            Ok(())
        };
        let reading = async { tokio::try_join!(reading_stdout, reading_stderr).map(drop) };

        match runner.finish(&self.input, reading, self.deadline, Leftovers::Keep).await {
            Ok(Some(status)) if status.code() == Some(NOT_FOUND) => Err(missing()),
            Ok(Some(status)) => Ok(Output { status: status.code(), ..output }),
            Ok(None) => Err(HostError::Timeout { program: program.clone(), seconds: self.deadline.as_secs() }),
            Err(Stop::TooMuch) => Ok(Output { is_cut: true, ..output }),
            Err(Stop::Broken(cause)) => Err(failed(cause)),
        }
    }
}

/// Why a program's output was not read to its end.
enum Stop {
    TooMuch,
    Broken(io::Error),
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

/// Prepares a command with pipes and a group of its own, so that Ctrl-C at Perch's terminal is for Perch alone.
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

    #[tokio::test]
    async fn code_that_is_not_async_has_the_same_input_environment_and_deadline() {
        let echo = Run::script(r#"cat; printf %s "$WORD""#, [""; 0], Duration::from_secs(30)).input("in ");
        assert_eq!(echo.here_blocking(|command| _ = command.env("WORD", "here")).unwrap().text(), "in here");
        let hang = Run::new(["sleep", "600"], Duration::from_millis(10));
        assert!(matches!(hang.here_blocking(|_| {}), Err(HostError::Timeout { .. })));
    }
}
