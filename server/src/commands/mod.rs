mod doctor;
mod inbox;
mod pair;
mod print;
mod screen;
mod serve;

use perch_config::Places;
use perch_hub::Devices;

use crate::cli::{Cli, Command, Shell};
use crate::error::Error;
use crate::terminal;

pub async fn run(cli: Cli) -> Result<(), Error> {
    if let Some(prompt) = cli.print {
        return print::run(Places::from_env()?, prompt).await;
    }
    match cli.command.unwrap_or(Command::Serve(cli.serve)) {
        Command::Serve(args) => serve::run(Places::from_env()?, args).await,
        Command::Pair => pair::run(&Places::from_env()?).await,
        Command::Token { name } => {
            Ok(terminal::println(&Devices::open(&Places::from_env()?).await?.issue_token(&name).await?)?)
        }
        Command::Ask { question, options, timeout } => {
            inbox::ask(&Places::from_env()?, question, options, timeout).await
        }
        Command::Notify { text } => inbox::notify(&Places::from_env()?, text).await,
        Command::Doctor(args) => doctor::run(&Places::from_env()?, args.tmux_socket).await,
        Command::Screen(command) => screen::run(command).await,
        Command::ShellInit { shell } => Ok(terminal::print(match shell {
            Shell::Bash => include_str!("../../shell/init.bash"),
            Shell::Zsh => include_str!("../../shell/init.zsh"),
            Shell::Fish => include_str!("../../shell/init.fish"),
        })?),
    }
}
