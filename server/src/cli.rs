//! The command line. Scripts rely on it: add to it, never rename.

use std::path::PathBuf;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use perch_chat::ToolOptions;
use perch_config::PublicUrl;
use perch_lua::Wanted;
use perch_protocol::{ExportFormat, PermissionMode, Reasoning};

/// Your agents, in one place that reaches your phone. Without a command, Perch serves.
#[derive(Parser)]
#[command(name = "perch", version, args_conflicts_with_subcommands = true)]
pub struct Cli {
    /// Run one turn or /command and print the reply. Piped input is added to the prompt
    #[arg(short, long, value_name = "PROMPT", conflicts_with_all = ["listen", "public_url", "tmux_socket"])]
    pub print: Option<Option<String>>,
    /// The prompt, where other flags stand between it and -p
    #[arg(hide = true)]
    pub prompt: Option<String>,
    #[command(flatten)]
    pub serve: ServeArgs,
    #[command(flatten)]
    pub chat: ChatArgs,
    #[command(subcommand)]
    pub command: Option<Command>,
}

impl Cli {
    /// Exits on a mistake, as clap does.
    pub fn read() -> Self {
        let mut cli = Self::parse();
        let Some(word) = cli.prompt.take() else { return cli };
        if cli.print == Some(None) {
            return Self { print: Some(Some(word)), ..cli };
        }
        let mut command = Self::command();
        let hint = match perch_config::nearest(&word, command.get_subcommands().map(clap::Command::get_name)) {
            Some(known) if cli.print.is_none() => format!("Did you mean `perch {known}`?"),
            _ => "A prompt goes after -p, in quotes.".to_owned(),
        };
        command.error(ErrorKind::InvalidSubcommand, format!("unexpected argument '{word}'. {hint}")).exit()
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve the app
    Serve(ServeArgs),
    /// Go from nothing to a paired phone, step by step. It asks before each change
    Setup,
    /// Have systemd or launchd keep Perch running
    #[command(subcommand)]
    Service(ServiceCommand),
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
    /// Be an MCP server on standard input and output, so that any agent can ask you and read panes
    Mcp,
    /// List this project's chats, latest first
    Sessions {
        /// Those of every project
        #[arg(short, long)]
        all: bool,
    },
    /// Print a chat
    Export {
        /// The start of its id [default: this project's latest]
        id: Option<String>,
        /// markdown, or json for JSON Lines that `perch import` restores
        #[arg(short, long, default_value = "markdown")]
        format: ExportFormat,
    },
    /// Restore a chat from a JSON Lines export, and print its id
    Import { file: PathBuf },
    /// Copy the data and the config, also while serving, into a folder that works as PERCH_HOME
    Backup { folder: PathBuf },
    /// Print each setting that holds in this folder, and its layer
    Config,
    /// Let a project's .perch folder, as it is now, set config and run code
    Trust {
        #[arg(default_value = ".")]
        folder: PathBuf,
        /// Take the trust back
        #[arg(long)]
        revoke: bool,
    },
    /// Run a Lua script against the extension API
    Lua {
        #[command(flatten)]
        tools: ToolArgs,
        /// Run FILE as tests, with a throwaway store and a scripted model. The arguments are the extensions to load
        #[arg(long)]
        test: bool,
        file: String,
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Check tmux, hosts, config, models, MCP servers, clipboard, push and the public URL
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
    #[command(flatten)]
    pub tools: ToolArgs,
}

#[derive(Args, Default, PartialEq, Eq)]
#[command(next_help_heading = "Chat (without -p, these open it in the web app)")]
pub struct ChatArgs {
    /// As provider:alias, or an alias that only one provider has
    #[arg(short, long)]
    pub model: Option<String>,
    /// none, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL")]
    pub effort: Option<Reasoning>,
    /// ask, accept-edits, plan or bypass
    #[arg(long)]
    pub mode: Option<PermissionMode>,
    /// The persona of a new chat
    #[arg(long, value_name = "NAME", conflicts_with_all = ["latest", "resume"])]
    pub agent: Option<String>,
    /// Go on with this project's latest chat
    #[arg(short = 'c', long = "continue", conflicts_with = "resume")]
    pub latest: bool,
    /// Go on with the chat whose id starts so; without ID, as -c
    #[arg(long, value_name = "ID")]
    pub resume: Option<Option<String>>,
}

#[derive(Args)]
#[command(next_help_heading = "Tools")]
pub struct ToolArgs {
    /// Load only the shipped extensions
    #[arg(long)]
    pub no_extensions: bool,
    /// Offer only these tools; * stands for any text
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub tools: Option<Vec<String>>,
    /// Leave these tools out
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub disable_tool: Vec<String>,
}

impl ToolArgs {
    pub fn is_given(&self) -> bool {
        self.no_extensions || self.tools.is_some() || !self.disable_tool.is_empty()
    }
}

impl From<ToolArgs> for ToolOptions {
    fn from(args: ToolArgs) -> Self {
        let extensions = if args.no_extensions { Wanted::ShippedOnly } else { Wanted::All };
        Self { extensions, only: args.tools, disabled: args.disable_tool }
    }
}

#[derive(Args)]
pub struct TmuxArgs {
    /// The tmux server, as in `tmux -L NAME`
    #[arg(long, value_name = "NAME")]
    pub tmux_socket: Option<String>,
}

#[derive(Clone, Copy, Subcommand)]
pub enum ServiceCommand {
    /// Start Perch now and at every login, with this shell's PATH. Run it again after an upgrade
    Install,
    /// Say whether it runs, and where its log is. The status is 1 unless it does
    Status,
    /// Stop it and remove it. Your data and your panes stay
    Uninstall,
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
