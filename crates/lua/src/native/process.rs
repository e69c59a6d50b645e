//! Runs a program in a process group of its own, which does not outlive the call.

use std::collections::{BTreeMap, VecDeque};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use mlua::{Function, Lua, Value};
use perch_host::{Group, end_with_perch};
use perch_text::escaped;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use super::{Outcome, reply, seconds};
use crate::value::parse;

/// Of each stream, this much of the start and this much of the end is kept.
const KEPT_BYTES: usize = 4 << 20;
const DEFAULT_SECONDS: f64 = 120.0;
/// A process that has left the group may hold the pipes open for ever.
const LAST_OUTPUT: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Spec {
    argv: Vec<String>,
    cwd: PathBuf,
    /// In place of Perch's own.
    env: Option<BTreeMap<String, String>>,
    stdin: Option<String>,
    timeout: Option<f64>,
}

#[derive(Serialize)]
struct Ended {
    /// As a shell gives it: 128 and the signal's number for one that was killed.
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
    let (limit, mut command) = (seconds(spec.timeout.unwrap_or(DEFAULT_SECONDS))?, Command::new(program));
    if let Some(env) = &spec.env {
        command.env_clear().envs(env);
    }
    command.args(arguments).current_dir(&spec.cwd).stderr(Stdio::piped());
    end_with_perch(&mut command);
    let (mut child, group) = Group::spawn(&mut command)
        .map_err(|error| format!("Cannot run {program} in {}: {error}", spec.cwd.display()))?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (mut out, mut err, mut status) = (Capture::default(), Capture::default(), None);
    {
        let feeding = async {
            if let Some((mut stdin, text)) = stdin.zip(spec.stdin) {
                let _ = stdin.write_all(text.as_bytes()).await;
            }
            Ok(())
        };
        let mut piping = std::pin::pin!(futures::future::try_join3(
            feeding,
            out.fill(stdout, on_output),
            err.fill(stderr, on_output)
        ));
        let mut ending = std::pin::pin!(async {
            status = timeout(limit, child.wait()).await.ok().and_then(Result::ok);
            drop(group);
        });
        tokio::select! {
            piped = &mut piping => {
                piped?;
                ending.await;
            }
            () = &mut ending => tokio::select! {
                piped = piping => piped.map(drop)?,
                () = sleep(LAST_OUTPUT) => {}
            },
        }
    }
    let code = status.map_or(124, |status| status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)));
    Ok(Ended { status: code, timed_out: status.is_none(), stdout: out.into_text(), stderr: err.into_text() })
}

#[derive(Default)]
struct Capture {
    start: Vec<u8>,
    end: VecDeque<u8>,
    dropped: usize,
}

impl Capture {
    async fn fill(&mut self, pipe: Option<impl AsyncRead + Unpin>, on_output: Option<&Function>) -> Outcome<()> {
        let (Some(mut pipe), mut buffer) = (pipe, vec![0; 64 << 10]) else { return Ok(()) };
        let mut unsent = Vec::new();
        while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
            let (first, rest) = buffer[..count].split_at(count.min(KEPT_BYTES - self.start.len()));
            self.start.extend_from_slice(first);
            self.end.extend(rest);
            self.dropped += self.end.drain(..self.end.len().saturating_sub(KEPT_BYTES)).len();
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

    fn into_text(mut self) -> String {
        if self.dropped > 0 {
            self.start.extend(format!("\n[{} bytes were dropped here]\n", self.dropped).bytes());
        }
        self.start.extend(self.end);
        escaped(&self.start)
    }
}
