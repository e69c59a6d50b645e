//! Runs the command that the command line names.

mod config;
mod doctor;
mod inbox;
mod lua_test;
mod mcp;
mod pair;
mod print;
mod screen;
mod serve;
mod service;
mod sessions;
mod setup;

use clap::CommandFactory;
use perch_config::Places;

use crate::cli::{ChatArgs, Cli, Command, Shell};
use crate::error::Error;
use crate::instance::Instance;
use crate::terminal;

pub async fn run(cli: Cli) -> Result<(), Error> {
    if let Some(prompt) = cli.print {
        return print::run(Places::from_env()?, prompt, cli.chat, cli.serve.tools).await;
    }
    if cli.chat != ChatArgs::default() {
        let places = Places::from_env()?;
        let is_serving = Instance::base_url(&places).is_some();
        if is_serving && cli.serve.tools.is_given() {
            return Err(Error::Failed(
                "The running server has its own tools. Give these flags to it, or use -p.".to_owned(),
            ));
        }
        let page = print::page_of(&places, cli.chat).await?;
        return if is_serving {
            Ok(print::open(&places, &page)?)
        } else {
            serve::run(places, cli.serve, Some(page)).await
        };
    }
    match cli.command.unwrap_or(Command::Serve(cli.serve)) {
        Command::Serve(args) => serve::run(Places::from_env()?, args, None).await,
        Command::Sessions { all } => sessions::list(Places::from_env()?, all).await,
        Command::Export { id, format } => sessions::export(Places::from_env()?, id.as_deref(), format).await,
        Command::Import { file } => sessions::import(Places::from_env()?, &file).await,
        Command::Backup { folder } => {
            perch_setup::back_up(&Places::from_env()?, &folder).await?;
            Ok(terminal::println(&std::path::absolute(folder)?.display().to_string())?)
        }
        Command::Config => config::show(&Places::from_env()?),
        Command::Trust { folder, revoke } => config::trust(&Places::from_env()?, &folder, revoke).await,
        Command::Lua { tools, test: true, file, arguments } => lua_test::run(&file, &arguments, tools).await,
        Command::Lua { tools, test: false, file, arguments } => {
            print::lua(Places::from_env()?, &file, &arguments, tools).await
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "perch", &mut script);
            Ok(terminal::print(&String::from_utf8_lossy(&script))?)
        }
        Command::Setup => setup::run(&Places::from_env()?).await,
        Command::Service(command) => service::run(&Places::from_env()?, command).await,
        Command::Pair => pair::run(&Places::from_env()?).await,
        Command::Token { name } => pair::token(&Places::from_env()?, &name).await,
        Command::Ask { question, options, timeout } => {
            inbox::ask(&Places::from_env()?, question, options, timeout).await
        }
        Command::Notify { text } => inbox::notify(&Places::from_env()?, text).await,
        Command::Mcp => mcp::run(Places::from_env()?).await,
        Command::Doctor(args) => doctor::run(&Places::from_env()?, args.tmux_socket).await,
        Command::Screen(command) => screen::run(command).await,
        Command::ShellInit { shell } => Ok(terminal::print(match shell {
            Shell::Bash => perch_panes::shells::BASH,
            Shell::Zsh => perch_panes::shells::ZSH,
            Shell::Fish => perch_panes::shells::FISH,
        })?),
    }
}
