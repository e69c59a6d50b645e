//! Slash commands and keys.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{ExportFormat, KeyContext, Removal, SessionId, Theme};

/// All that a chat can be told beside messages, with what extensions add.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Controls {
    pub commands: Vec<CommandInfo>,
    /// The first that matches wins.
    pub keys: Vec<Binding>,
    /// The footer shows these.
    pub segments: Vec<String>,
    /// Extensions and files that did not load, each with its place.
    pub problems: Vec<String>,
    /// The looks include what the chat's project sets.
    pub looks: Option<Looks>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CommandInfo {
    pub name: String,
    pub description: String,
    pub usage: String,
    pub aliases: Vec<String>,
    /// `built-in`, or an extension's file.
    pub source: String,
}

impl CommandInfo {
    pub fn answers_to(&self, name: &str) -> bool {
        std::iter::once(&self.name).chain(&self.aliases).any(|own| own.eq_ignore_ascii_case(name))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    /// A chord such as `alt+m`, with modifiers in the order `ctrl`, `alt`, `shift`. `ctrl` is also ⌘.
    pub chord: String,
    pub context: KeyContext,
    pub description: String,
    pub action: KeyAction,
    pub source: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyAction {
    Command(String),
    CollapseTools,
    Editor,
    ClearView,
    Palette,
    Steer,
    /// The binding with this number among the extensions'.
    Extension(usize),
}

/// What the client is to do once a command has run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reaction {
    Nothing,
    /// A line that passes.
    Say(String),
    /// HTML that the server has made safe.
    Show {
        title: String,
        html: String,
    },
    /// Offer these. The value of the chosen one is the next command.
    Pick {
        title: String,
        choices: Vec<Choice>,
    },
    /// Go to a chat, or to the list.
    Open(Option<SessionId>),
    Queue,
    Removed(Removal),
    /// Put this in the composer.
    Draft(String),
    Export(ExportFormat),
    Theme(Theme),
    /// Set one switch, or list them all.
    Switch(Option<(Switch, bool)>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub value: String,
    pub label: String,
    pub note: String,
}

/// Ways to go on with a draft.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Completions {
    /// The byte from which each value replaces the text.
    pub from: usize,
    pub choices: Vec<Choice>,
}

/// `/show` decides whether a row appears, and `/verbose` how much of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Switch {
    ShowMemory,
    ShowTools,
    VerboseTools,
    VerboseMemory,
    VerboseSystem,
    VerboseThinking,
}

impl Switch {
    pub const ALL: [Self; 6] = [
        Self::ShowMemory,
        Self::ShowTools,
        Self::VerboseTools,
        Self::VerboseMemory,
        Self::VerboseSystem,
        Self::VerboseThinking,
    ];

    /// Gives the switch's command, and its name in that command.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::ShowMemory => ("show", "memory"),
            Self::ShowTools => ("show", "tools"),
            Self::VerboseTools => ("verbose", "tools"),
            Self::VerboseMemory => ("verbose", "memory"),
            Self::VerboseSystem => ("verbose", "system"),
            Self::VerboseThinking => ("verbose", "thinking"),
        }
    }
}

/// How a page starts out, from `[ui]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Looks {
    pub theme: Theme,
    /// The key is the token's name.
    pub colours: BTreeMap<String, String>,
    /// The switches that are on.
    pub switches: Vec<Switch>,
    pub tools_collapsed: bool,
    /// Whether the large editor is a program in a tmux window.
    pub has_editor: bool,
    pub quick_replies: Vec<String>,
}

/// The name and the arguments, if `text` is a command. Text that starts with a path is none.
pub fn parse_command(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix('/')?;
    let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    is_command_name(name).then(|| (name, arguments.trim()))
}

/// Whether `text` is for one of these commands, or for a mistyped one. `/tmp is full` is a message.
pub fn is_command(text: &str, commands: &[CommandInfo]) -> bool {
    const FOLDERS: &str = "app bin boot data dev etc home lib media mnt nix opt proc root run sbin srv sys tmp usr var \
        Applications Library Users Volumes";
    parse_command(text).is_some_and(|(name, _)| {
        commands.iter().any(|command| command.answers_to(name)) || !FOLDERS.split(' ').any(|folder| folder == name)
    })
}

pub fn is_command_name(name: &str) -> bool {
    name.starts_with(|ch: char| ch.is_ascii_alphabetic())
        && name.chars().all(|ch| ch.is_ascii_alphanumeric() || matches!(ch, '-' | '_' | ':'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_no_command() {
        assert_eq!(parse_command("/workflow:ship  it now "), Some(("workflow:ship", "it now")));
        assert_eq!(["/etc/hosts is odd", "/a.txt", "/", "// note", " /new"].map(parse_command), [None; 5]);
        assert_eq!(["/tmp is full, why?", "/modle gpt"].map(|text| is_command(text, &[])), [false, true]);
    }
}
