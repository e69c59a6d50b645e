//! `perch -p`, `perch lua`, and opening a chat in the web app.

use std::io::{self, IsTerminal, Read};
use std::os::unix::fs::FileTypeExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use perch_api::NewChat;
use perch_chat::{Chats, Printed, ToolOptions};
use perch_config::Places;
use perch_protocol::{ChatChange, Outcome, SessionId, limits};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::signal::unix::{SignalKind, signal};

use crate::cli::{ChatArgs, ToolArgs};
use crate::control::Request;
use crate::error::Error;
use crate::instance::Instance;
use crate::terminal;

pub async fn run(places: Places, argument: Option<String>, args: ChatArgs, tools: ToolArgs) -> Result<(), Error> {
    let prompt = prompt(argument)?;
    let chats = open_chats(&places, tools.into()).await?;
    let session = choose(&chats, args, Some(&prompt)).await?;
    let mut output = Output::new();
    let outcome = chats.run_once(&session, &prompt, interrupt()?, |printed| output.take(printed)).await;
    announce(&places).await;
    output.written?;
    match outcome? {
        Outcome::Stopped | Outcome::Interrupted => Err(Error::Interrupted(session)),
        other => other.failure().map_or(Ok(()), |reason| Err(Error::Failed(reason.to_owned()))),
    }
}

pub async fn lua(places: Places, file: &str, arguments: &[String], tools: ToolArgs) -> Result<(), Error> {
    let chats = open_chats(&places, tools.into()).await?;
    let mut output = Output::new();
    let result = chats.run_script(file, arguments, interrupt()?, |printed| output.take(printed)).await;
    announce(&places).await;
    output.written?;
    Ok(result?)
}

pub async fn open_chats(places: &Places, options: ToolOptions) -> Result<Chats, Error> {
    let store = perch_setup::open_store_briefly(places).await?;
    Ok(Chats::without_server(store, places, options))
}

/// Returns the path of the chat's page.
pub async fn page_of(places: &Places, args: ChatArgs) -> Result<String, Error> {
    let chats = open_chats(places, ToolOptions::default()).await?;
    let session = choose(&chats, args, None).await?;
    announce(places).await;
    Ok(format!("/chats/{session}"))
}

/// Prints the address, and opens it where there is a desktop.
pub fn open(places: &Places, page: &str) -> io::Result<()> {
    let url = Instance::base_url(places).unwrap_or_default() + page;
    let has_desktop =
        cfg!(target_os = "macos") || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some());
    if has_desktop && io::stdout().is_terminal() {
        let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
        let _ = Command::new(opener).arg(&url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    }
    terminal::println(&url)
}

/// Tells a server, if one runs, to look at the store again.
pub async fn announce(places: &Places) {
    let _ = super::inbox::call_within(places, Request::ChatsChanged, Duration::from_millis(200)).await;
}

async fn choose(chats: &Chats, args: ChatArgs, prompt: Option<&str>) -> Result<SessionId, Error> {
    let resumed = match args.resume.or(args.latest.then_some(None)) {
        Some(id) => Some(chats.sessions.resolve(id.as_deref(), ".").await?),
        None => None,
    };
    let change = ChatChange { model: args.model, reasoning: args.effort, mode: args.mode, ..ChatChange::default() };
    Ok(chats.prepare(resumed, NewChat { agent: args.agent, ..NewChat::default() }, change, prompt).await?)
}

/// The commands that tools run are in groups of their own, so every way of being ended has to end them too.
fn interrupt() -> io::Result<impl Future<Output = ()>> {
    let mut signals =
        [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?];
    Ok(async move { _ = futures::future::select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await })
}

/// The argument, what is piped in, or both.
fn prompt(argument: Option<String>) -> Result<String, Error> {
    let stdin = io::stdin();
    // Node and ssh hand their children a socket that may stay open and silent for ever.
    let is_silent_socket = || {
        let is_socket = std::fs::metadata("/dev/stdin").is_ok_and(|file| file.file_type().is_socket());
        is_socket
            && poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&Timespec { tv_sec: 0, tv_nsec: 250_000_000 }))
                == Ok(0)
    };
    if stdin.is_terminal() || argument.is_some() && is_silent_socket() {
        return argument.ok_or_else(|| Error::Failed("Give a prompt after -p, or pipe one in.".to_owned()));
    }
    // One byte more than fits, so that the limit is reported and the prompt not cut silently.
    let mut bytes = Vec::new();
    stdin.take(limits::TEXT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limits::TEXT_BYTES {
        return Err(Error::Failed(format!("What was piped in is longer than {} bytes.", limits::TEXT_BYTES)));
    }
    let not_text =
        |error| Error::Failed(format!("Cannot read what was piped in: {error}. Convert it, as with `iconv`."));
    let piped = perch_text::decode(&bytes, None).map_err(not_text)?.text;
    Ok(argument
        .into_iter()
        .chain(Some(piped).filter(|piped| !piped.trim().is_empty()))
        .collect::<Vec<_>>()
        .join("\n\n"))
}

/// A terminal sees the turn as it goes. A pipe gets the last reply alone.
struct Output {
    is_terminal: bool,
    line_open: bool,
    written: io::Result<()>,
}

impl Output {
    fn new() -> Self {
        Self { is_terminal: io::stdout().is_terminal(), line_open: false, written: Ok(()) }
    }

    fn take(&mut self, printed: Printed) {
        match (printed, self.is_terminal) {
            (Printed::Delta(text), true) => self.write(text),
            (Printed::Pause, true) => self.end_line(),
            (Printed::Reply(text), false) | (Printed::Note(text), _) => {
                self.write(text);
                self.end_line();
            }
            (Printed::Activity(text), true) | (Printed::Warning(text), _) => terminal::warn(text),
            _ => {}
        }
    }

    fn write(&mut self, text: &str) {
        if self.written.is_ok() && !text.is_empty() {
            self.written = terminal::print(text);
            self.line_open = !text.ends_with('\n');
        }
    }

    fn end_line(&mut self) {
        if self.line_open {
            self.write("\n");
        }
    }
}
