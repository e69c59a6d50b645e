//! `perch screen` records screens, reads them, and scores the reading.

use std::path::PathBuf;

use perch_config::{Config, Places};
use perch_panes::replay::{self, Evaluator};
use perch_panes::{Tmux, TmuxError};
use perch_protocol::Card;
use perch_screen::eval::{Case, Score};
use serde::Serialize;

use crate::cli::ScreenCommand;
use crate::error::Error;
use crate::terminal;

#[derive(Serialize)]
struct Line<'a> {
    file: &'a str,
    #[serde(flatten)]
    card: Card,
}

pub async fn run(command: ScreenCommand) -> Result<(), Error> {
    match command {
        ScreenCommand::Record { pane, tmux } => record(&pane, tmux.tmux_socket).await,
        ScreenCommand::Read { model, files } => read(&evaluator(model)?, &files).await,
        ScreenCommand::Eval { model, folders } => eval(&evaluator(model)?, &folders).await,
    }
}

async fn record(pane: &str, socket: Option<String>) -> Result<(), Error> {
    let socket = socket.or(Config::load(&Places::from_env()?)?.server.tmux_socket);
    let case = match replay::record(&Tmux::local(socket.as_deref()), pane).await {
        Err(TmuxError::PaneGone) => {
            return Err(Error::Failed(format!("There is no pane {pane}. `tmux list-panes -a` lists them.")));
        }
        case => case?,
    };
    Ok(terminal::println(&serde_json::to_string_pretty(&case).map_err(std::io::Error::from)?)?)
}

/// A bad file is named, and the others are still read.
async fn read(evaluator: &Evaluator, files: &[PathBuf]) -> Result<(), Error> {
    let mut unread = 0;
    for (file, case) in load(files, &mut unread) {
        let line = Line { file: &file, card: evaluator.read(&file, &case).await.card };
        terminal::println(&serde_json::to_string(&line).map_err(std::io::Error::from)?)?;
    }
    check_all_read(unread)
}

async fn eval(evaluator: &Evaluator, folders: &[PathBuf]) -> Result<(), Error> {
    let files = folders.iter().map(|folder| Case::find(folder)).collect::<Result<Vec<_>, _>>()?.concat();
    if files.is_empty() {
        return Err(Error::Failed("There are no .json screens there. `perch screen record` makes them.".to_owned()));
    }
    let mut score = Score::default();
    let mut unread = 0;
    for (file, case) in load(&files, &mut unread) {
        score.add(&file, &case, &evaluator.read(&file, &case).await);
    }
    terminal::print(&score.to_string())?;
    check_all_read(unread)
}

fn load<'a>(files: &'a [PathBuf], unread: &'a mut usize) -> impl Iterator<Item = (String, Case)> {
    files.iter().filter_map(move |path| match Case::load(path) {
        Ok(case) => Some((path.display().to_string(), case)),
        Err(error) => {
            terminal::warn(&error.to_string());
            *unread += 1;
            None
        }
    })
}

fn check_all_read(unread: usize) -> Result<(), Error> {
    if unread == 0 { Ok(()) } else { Err(Error::Failed(format!("{unread} of the files could not be read."))) }
}

/// Only `--model` sends screens anywhere; `[panes] model` is for live panes.
fn evaluator(model: Option<String>) -> Result<Evaluator, Error> {
    let Some(name) = model else { return Ok(Evaluator::default()) };
    let places = Places::from_env()?;
    places.prepare()?;
    let config = Config::load(&places)?;
    Ok(Evaluator::with_model(config.model(&name)?, &config, &places))
}
