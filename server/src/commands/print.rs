use std::io::{self, IsTerminal, Read};
use std::time::Duration;

use perch_config::Places;
use perch_hub::Printed;
use perch_protocol::{Outcome, limits};
use tokio::signal::unix::{SignalKind, signal};

use crate::control::Request;
use crate::error::Error;
use crate::terminal;

pub async fn run(places: Places, prompt: Option<String>) -> Result<(), Error> {
    let prompt = prompt.map_or_else(piped_prompt, Ok)?;
    let mut interrupts = signal(SignalKind::interrupt())?;
    let (mut written, mut line_open) = (Ok(()), false);
    let print = |printed: Printed| match printed {
        Printed::Reply(text) if written.is_ok() && !text.is_empty() => {
            (written, line_open) = (terminal::print(text), !text.ends_with('\n'))
        }
        Printed::Reply(_) => {}
        Printed::Warning(text) => terminal::warn(text),
    };
    let outcome =
        perch_hub::run_one_turn(places.clone(), &prompt, async { _ = interrupts.recv().await }, print).await?;
    // A server, if one runs, should list the new chat.
    let _ = super::inbox::call_within(&places, Request::ChatsChanged, Duration::from_millis(200)).await;
    written?;
    if line_open {
        terminal::println("")?;
    }
    match outcome {
        Outcome::Done => Ok(()),
        Outcome::Stopped | Outcome::Interrupted => Err(Error::Interrupted),
        Outcome::Failed { reason } => Err(Error::Failed(reason)),
    }
}

fn piped_prompt() -> Result<String, Error> {
    if io::stdin().is_terminal() {
        return Err(Error::Failed("Give a prompt after -p, or pipe one in.".to_owned()));
    }
    // One byte more than fits, so that the limit is reported and the prompt not cut silently.
    let mut bytes = Vec::new();
    io::stdin().take(limits::TEXT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
