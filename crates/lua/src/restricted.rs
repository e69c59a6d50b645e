//! Runs a model's own script in a child process, since only a process can be killed in mid-instruction.
//!
//! The two exchange lines of JSON: the script, then requests and their answers, and last the result.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Stdio;

use mlua::chunk::ChunkMode;
use mlua::{Function, Lua, LuaOptions, StdLib, Value};
use perch_host::Group;
use rustix::process::{Resource, Rlimit, setrlimit};
use serde_json::{Value as Json, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

use crate::native::{Outcome, reply};
use crate::value::{to_json, to_lua};
use crate::{LuaError, builtin};

/// The only argument with which Perch starts itself to [`serve`].
pub const HELPER: &str = "--run-script";
const MEMORY_BYTES: usize = 64 << 20;
const CPU_SECONDS: u64 = 3;
const LINE_BYTES: u64 = 4 << 20;

/// Runs a script from the parent's side. An error in `answer` ends the script, even if the script tries to catch it.
pub(crate) async fn run(
    lua: Lua,
    (source, answer, seconds): (String, Function, u32),
) -> mlua::Result<(Value, Option<String>)> {
    let finished =
        tokio::time::timeout(std::time::Duration::from_secs(seconds.into()), converse(&lua, source, answer)).await;
    reply(&lua, finished.unwrap_or_else(|_| Err(format!("The script was ended after its limit of {seconds} seconds."))))
}

async fn converse(lua: &Lua, source: String, answer: Function) -> Outcome<Json> {
    let failed = |error: io::Error| format!("Cannot run the script: {error}");
    let program = if cfg!(target_os = "linux") {
        PathBuf::from("/proc/self/exe")
    } else {
        std::env::current_exe().map_err(failed)?
    };
    let (mut child, _group) =
        Group::spawn(Command::new(program).arg(HELPER).env_clear().stderr(Stdio::null())).map_err(failed)?;
    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or("The script has no pipes.")?;
    let mut stdout = BufReader::new(stdout);
    let mut next = json!(source);
    loop {
        let mut line = String::new();
        stdin.write_all(format!("{next}\n").as_bytes()).await.map_err(failed)?;
        (&mut stdout).take(LINE_BYTES).read_line(&mut line).await.map_err(failed)?;
        let message: Json = serde_json::from_str(&line).map_err(|_| match line.len() {
            0 => format!("The script was ended: it computed for more than {CPU_SECONDS} seconds."),
            _ => "The script was ended: it sent more than 4 MiB at once.".to_owned(),
        })?;
        let Some(request) = message.get("request") else {
            return message["error"].as_str().map_or(Ok(message["result"].clone()), |error| Err(error.to_owned()));
        };
        let answered = async { to_json(&answer.call_async(to_lua(lua, request)?).await?) };
        next = answered.await.map_err(|error| LuaError::from(error).to_string())?;
    }
}

/// Runs in the child process: receives the script, evaluates it within limits, and sends the result.
pub fn serve() -> io::Result<()> {
    setrlimit(Resource::Cpu, Rlimit { current: Some(CPU_SECONDS), maximum: Some(CPU_SECONDS) })?;
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    let source = receive()?;
    send(&match evaluate(source.as_str().unwrap_or_default()) {
        Ok(result) => json!({"result": result}),
        Err(error) => json!({"error": LuaError::from(error).to_string()}),
    })
}

fn evaluate(source: &str) -> mlua::Result<Json> {
    let lua = Lua::new_with(
        StdLib::TABLE | StdLib::STRING | StdLib::MATH | StdLib::UTF8 | StdLib::COROUTINE,
        LuaOptions::new(),
    )?;
    lua.set_memory_limit(MEMORY_BYTES)?;
    let exchange = lua.create_function(|lua, request: Value| {
        send(&json!({"request": to_json(&request)?}))?;
        to_lua(lua, &receive()?)
    })?;
    let jobs = builtin::load(&lua, "perch:jobs")?;
    builtin::load(&lua, "perch:restricted")?.call::<()>((exchange, jobs))?;
    to_json(&lua.load(source).set_name("=script").set_mode(ChunkMode::Text).call(())?)
}

fn send(message: &Json) -> io::Result<()> {
    writeln!(io::stdout(), "{message}")
}

fn receive() -> io::Result<Json> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}
