//! All that the `perch` binary does: its command line, and its HTTP server.
// Without `erase_components`, as where RUSTFLAGS replaces the project's flags, the types of views nest deeply.
#![recursion_limit = "512"]

mod cli;
mod commands;
mod control;
mod error;
mod instance;
mod listener;
mod terminal;
mod web;

use std::process::ExitCode;

use perch_lua::restricted;
use perch_permit::sandbox;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::cli::Cli;
use crate::error::Error;

/// The status that a shell gives for a command that it cannot run.
const CANNOT_RUN: u8 = 126;

pub fn main() -> ExitCode {
    if let Some(code) = run_as_helper() {
        return code;
    }
    let cli = Cli::read();
    let level = std::env::var("PERCH_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::WARN);
    let log = tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(level).with_target(false);
    // It would report a log on a full disk with `eprintln!`, which then panics.
    let log = log.log_internal_errors(false).finish();
    // The MCP library logs failures by their Rust types, and Perch reports the same ones in words.
    let for_mcp = if level >= LevelFilter::DEBUG { level } else { LevelFilter::OFF };
    log.with(Targets::new().with_default(level).with_target("rmcp", for_mcp)).init();

    // Two workers are plenty for one person, however many cores the machine has.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let result = runtime.map_err(Error::Io).and_then(|runtime| {
        let result = runtime.block_on(commands::run(cli));
        runtime.shutdown_background();
        result
    });
    result.map_or_else(|error| error.report(), |()| ExitCode::SUCCESS)
}

/// Perch starts itself for two jobs, each of which needs a process with one thread and nothing open.
fn run_as_helper() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    match arguments.next()?.to_str()? {
        sandbox::HELPER => {
            let status = sandbox::enter(&arguments.collect::<Vec<_>>());
            Some(status.inspect_err(|error| terminal::warn(&error.to_string())).unwrap_or(CANNOT_RUN).into())
        }
        restricted::HELPER => Some(restricted::serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)),
        _ => None,
    }
}
