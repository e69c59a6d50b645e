//! The command line. Scripts rely on it: add to it, never rename.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use perch_config::PublicUrl;

/// Your agents, in one place that reaches your phone. Without a command, Perch serves.
#[derive(Parser)]
#[command(name = "perch", version, args_conflicts_with_subcommands = true)]
pub struct Cli {
    /// Run one turn and print the reply. Without PROMPT, it is read from standard input
    #[arg(short, long, value_name = "PROMPT", conflicts_with_all = ["listen", "public_url", "tmux_socket"])]
    pub print: Option<Option<String>>,
    #[command(flatten)]
    pub serve: ServeArgs,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve the app
    Serve(ServeArgs),
    /// Print a one-time link, QR code and code that pair a device
    Pair,
    /// Print a new bearer token for the HTTP API
    Token {
        /// What to call it on the Devices page
        #[arg(long, default_value = "API token")]
        name: String,
    },
    /// Put a question in the inbox, wait for the answer, and print it
    Ask {
        question: String,
        /// An answer to offer; repeat it. Without any, the answer is typed
        #[arg(short, long = "option", value_name = "LABEL")]
        options: Vec<String>,
        /// Give up after this long, such as 90s or 10m, with status 124
        #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
        timeout: Option<Duration>,
    },
    /// Put a notice in the inbox, and push it
    Notify { text: String },
    /// Check tmux, config, models, clipboard, push and the public URL
    Doctor(TmuxArgs),
    /// Record screens, read them, and score the reader
    #[command(subcommand)]
    Screen(ScreenCommand),
    /// Print the shell code that reports each command's exit status to Perch
    ShellInit { shell: Shell },
}

#[derive(Args)]
pub struct ServeArgs {
    /// The address to listen on [default: 127.0.0.1:7373]
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<String>,
    /// The address under which a tunnel shows Perch, such as https://perch.example.com
    #[arg(long, value_name = "URL")]
    pub public_url: Option<PublicUrl>,
    #[command(flatten)]
    pub tmux: TmuxArgs,
}

#[derive(Args)]
pub struct TmuxArgs {
    /// The tmux server, as in `tmux -L NAME`
    #[arg(long, value_name = "NAME")]
    pub tmux_socket: Option<String>,
}

#[derive(Subcommand)]
pub enum ScreenCommand {
    /// Print a pane's screen as a case to label
    Record {
        /// As in `tmux -t`, such as %3
        pane: String,
        #[command(flatten)]
        tmux: TmuxArgs,
    },
    /// Print the card for each recorded screen, as one line of JSON
    Read {
        /// Also ask this model, as provider:name
        #[arg(short, long)]
        model: Option<String>,
        /// Recorded .json files, or plain text or ANSI
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// Score the reader against the labels of recorded screens
    Eval {
        /// Also ask this model, as provider:name
        #[arg(short, long)]
        model: Option<String>,
        #[arg(required = true, value_name = "DIR")]
        folders: Vec<PathBuf>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}
