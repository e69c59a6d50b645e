//! Runs a program in a process group of its own, which does not outlive the call.

use std::collections::{BTreeMap, VecDeque};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

use mlua::{Function, Lua, Value};
use perch_host::{Leftovers, Runner, end_with_perch};
use perch_text::escaped;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use super::{Outcome, reply, seconds};
use crate::value::parse;

/// Of each stream, this much of the start and this much of the end is kept.
const KEPT_BYTES: usize = 4 << 20;
const DEFAULT_SECONDS: f64 = 120.0;
/// The status of a program that ran out of time, which is the one that the `timeout` command gives.
const TIMED_OUT: i32 = 124;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Spec {
    argv: Vec<String>,
    cwd: PathBuf,
    /// The program's whole environment, in place of Perch's own.
    env: Option<BTreeMap<String, String>>,
    stdin: Option<String>,
    timeout: Option<f64>,
}

#[derive(Serialize)]
struct Ended {
    /// The exit status as a shell gives it: 128 plus the signal's number for a program that was killed.
    status: i32,
    timed_out: bool,
    stdout: String,
    stderr: String,
}

pub(super) async fn run(
    lua: Lua,
    (spec, on_output): (Value, Option<Function>),
) -> mlua::Result<(Value, Option<String>)> {
    reply(&lua, async { execute(parse(&spec)?, on_output.as_ref()).await }.await)
}

async fn execute(spec: Spec, on_output: Option<&Function>) -> Outcome<Ended> {
    let (program, arguments) = spec.argv.split_first().ok_or("There is no program to run.")?;
    let deadline = seconds(spec.timeout.unwrap_or(DEFAULT_SECONDS))?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(&spec.cwd);
    if let Some(env) = &spec.env {
        command.env_clear().envs(env);
    }
    end_with_perch(&mut command);
    let cannot_run = |error| format!("Cannot run {program} in {}: {error}", spec.cwd.display());
    let (runner, stdout_pipe, stderr_pipe) = Runner::start(&mut command).map_err(cannot_run)?;

    let mut stdout = Capture::default();
    let mut stderr = Capture::default();
    let reading =
        async { tokio::try_join!(stdout.fill(stdout_pipe, on_output), stderr.fill(stderr_pipe, on_output)).map(drop) };
    let input = spec.stdin.as_deref().unwrap_or_default();
    let status = runner.finish(input.as_bytes(), reading, deadline, Leftovers::Kill).await?;

    let code = match status {
        Some(status) => status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)),
        None => TIMED_OUT,
    };
    Ok(Ended { status: code, timed_out: status.is_none(), stdout: stdout.into_text(), stderr: stderr.into_text() })
}

/// The start and the end of what a program prints on one stream.
#[derive(Default)]
struct Capture {
    start: Vec<u8>,
    end: VecDeque<u8>,
    dropped: usize,
}

impl Capture {
    async fn fill(&mut self, mut pipe: impl AsyncRead + Unpin, on_output: Option<&Function>) -> Outcome<()> {
        let mut buffer = vec![0; 64 << 10];
        let mut unsent = Vec::new();
        while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
            let (first, rest) = buffer[..count].split_at(count.min(KEPT_BYTES - self.start.len()));
            self.start.extend_from_slice(first);
            // Room is made first, or the queue would double its capacity.
            self.dropped += self.end.drain(..(self.end.len() + rest.len()).saturating_sub(KEPT_BYTES)).len();
            self.end.extend(rest);
            if let Some(on_output) = on_output {
                unsent.extend_from_slice(&buffer[..count]);
                // A read may end in the middle of a character.
                let unfinished = unsent.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
                let text = escaped(unsent.drain(..unsent.len() - unfinished).as_slice());
                on_output.call_async::<()>(text).await.map_err(|error| error.to_string())?;
            }
            // A program that never stops printing must not use up the caller's budget.
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    fn into_text(self) -> String {
        let Self { start: mut bytes, end, dropped } = self;
        let gap = if dropped > 0 { format!("\n[{dropped} bytes were dropped here]\n") } else { String::new() };
        bytes.reserve_exact(gap.len() + end.len());
        bytes.extend(gap.bytes());
        bytes.extend(end);
        String::from_utf8(bytes).unwrap_or_else(|error| escaped(error.as_bytes()))
    }
}
