//! `perch setup` holds its dialogue in the terminal, and ends with the code that pairs a phone.

use std::io::{self, BufRead, IsTerminal, Read};

use perch_config::{Config, Places};
use perch_install::{Dialogue, Guide, Machine, Service, State};
use rustix::termios::{LocalModes, OptionalActions, SpecialCodeIndex, tcgetattr, tcsetattr};

use crate::error::Error;
use crate::instance::Instance;
use crate::{terminal, web};

const LONGEST_ANSWER: u64 = 32 << 10;
const CTRL_C: u8 = 3;

pub async fn run(places: &Places) -> Result<(), Error> {
    // A broken config is reported before anything is changed.
    Config::load(places)?;
    if !web::has_bundle() {
        terminal::warn(web::NO_BUNDLE);
    }
    let machine = Machine::from_env()?;
    let serving = Instance::serving(places);
    let failures = Guide::new(places, &machine, &mut Terminal).lead(serving.as_ref()).await?;

    terminal::println("\nPairing")?;
    let service = Service::perch(&machine);
    if service.state().await.is_ok_and(|state| state == State::Running) {
        super::service::until_serving(places, &service).await?;
    }
    let public_url = Config::load(places)?.server.public_url.map(|url| url.to_string());
    match Instance::base_url(places) {
        Some(url) if public_url.is_some_and(|public_url| public_url != url) => {
            terminal::println("Perch does not use its address yet. Restart it, and then run `perch pair`.")?;
        }
        Some(url) => {
            if !url.starts_with("https:") {
                terminal::println("Without a tunnel, this link works only in a browser on this machine.")?;
            }
            super::pair::run(places).await?;
        }
        None => terminal::println("Perch is not serving. Run `perch`, which prints the link that pairs a device.")?,
    }
    if failures.is_empty() {
        return Ok(());
    }
    Err(Error::Failed(format!("These steps have failed: {}. Mend that, and run this again.", failures.join(", "))))
}

struct Terminal;

impl Dialogue for Terminal {
    fn say(&mut self, text: &str) -> io::Result<()> {
        terminal::println(text)
    }

    fn ask(&mut self, question: &str) -> io::Result<Option<String>> {
        terminal::print(&format!("{question} "))?;
        let answer = read_line()?;
        if answer.is_none() || !io::stdin().is_terminal() {
            terminal::println("")?;
        }
        Ok(answer)
    }

    fn ask_in_secret(&mut self, question: &str) -> io::Result<Option<String>> {
        let Ok(usual) = tcgetattr(io::stdin()) else { return self.ask(question) };
        let mut silent = usual.clone();
        // Ctrl-C would end Perch and leave the terminal without its echo. So it ends the line instead.
        silent.local_modes.remove(LocalModes::ECHO | LocalModes::ISIG);
        silent.special_codes[SpecialCodeIndex::VEOL] = CTRL_C;
        tcsetattr(io::stdin(), OptionalActions::Now, &silent)?;
        let typed = terminal::print(&format!("{question} ")).and_then(|()| read_once());
        tcsetattr(io::stdin(), OptionalActions::Now, &usual)?;
        terminal::println("")?;
        Ok(Some(typed?).filter(|typed| typed.ends_with('\n')).map(|typed| typed.trim().to_owned()))
    }
}

/// Gives `None` at the end of the input.
fn read_line() -> io::Result<Option<String>> {
    let mut line = String::new();
    let count = io::stdin().lock().take(LONGEST_ANSWER).read_line(&mut line)?;
    Ok((count > 0).then(|| line.trim().to_owned()))
}

/// A terminal gives one line to each read, with the character that has ended it.
fn read_once() -> io::Result<String> {
    let mut stdin = io::stdin().lock();
    let typed = stdin.fill_buf()?.to_vec();
    stdin.consume(typed.len());
    Ok(String::from_utf8_lossy(&typed).into_owned())
}
