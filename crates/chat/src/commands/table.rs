//! The names of the built-in commands, which no extension can take.

use perch_protocol::CommandInfo;

/// `/help` gives this as the source of what is built in.
pub(super) const SOURCE: &str = "built-in";

/// Each has its usage, its aliases and its description.
const COMMANDS: [(&str, &[&str], &str); 18] = [
    ("/help", &[], "List the commands and keys"),
    ("/model [provider:alias]", &[], "Choose the model"),
    ("/reasoning [level]", &[], "Set how hard the model thinks"),
    ("/mode [mode]", &[], "Set what the agent may do unasked"),
    ("/resume [id]", &[], "Switch to another chat"),
    ("/new", &["clear"], "Start a new chat here"),
    ("/status", &[], "Show this chat's model, context and cost"),
    ("/compact [focus]", &[], "Summarise the chat to free the window"),
    ("/theme [system|light|dark]", &[], "Choose the theme"),
    ("/show [memory|tools on|off]", &[], "Choose which rows appear"),
    ("/verbose [tools|memory|system|thinking on|off]", &[], "Choose how much they show"),
    ("/queue [rm N]", &[], "List what runs and waits, or remove an entry"),
    ("/export [markdown|json] [path]", &[], "Save the chat as a file"),
    ("/rename TITLE", &[], "Give the chat a title"),
    ("/archive", &[], "Put the chat away, or bring it back"),
    ("/signin SERVER", &[], "Sign in to an MCP server"),
    ("/reload", &[], "Load the extensions again"),
    ("/quit", &[], "Leave the chat; its work goes on"),
];

pub(crate) fn built_in_commands() -> Vec<CommandInfo> {
    let info = |(usage, aliases, description): (&str, &[&str], &str)| CommandInfo {
        name: usage.trim_start_matches('/').split(' ').next().unwrap_or_default().to_owned(),
        description: description.to_owned(),
        usage: usage.to_owned(),
        aliases: aliases.iter().map(ToString::to_string).collect(),
        source: SOURCE.to_owned(),
    };
    COMMANDS.into_iter().map(info).collect()
}
