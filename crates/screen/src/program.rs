//! Tells from process names which program a pane runs.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use perch_protocol::ModeKind;
use serde::Deserialize;

use crate::Facts;

static KNOWN: LazyLock<Known> =
    LazyLock::new(|| toml::from_str(include_str!("../data/programs.toml")).expect("programs.toml is valid"));

#[derive(Deserialize)]
struct Known {
    shells: Vec<String>,
    launchers: Vec<String>,
    relays: Vec<String>,
    monitors: Vec<String>,
    viewers: Vec<String>,
    agents: BTreeMap<String, Look>,
}

#[derive(Deserialize)]
struct Look {
    name: String,
    mark: String,
    #[serde(default)]
    modes: Vec<ModeKind>,
    #[serde(default)]
    commands: String,
    #[serde(default)]
    command_folders: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    pub kind: Kind,
    pub name: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    Agent,
    /// The shell is interactive. One that runs a script is `Other`.
    Shell,
    Relay,
    Monitor,
    Viewer,
    #[default]
    Other,
}

impl Program {
    pub fn identify(facts: &Facts) -> Self {
        let process = &facts.process;
        let command = [facts.command.clone()];
        let argv = if process.foreground.is_empty() { &command[..] } else { &process.foreground };
        // An agent that shells out is still among the relatives.
        let mut names = process.relatives.iter().map(Vec::as_slice).chain([argv, &command]).map(name_of);
        if let Some(name) = names.find(|name| KNOWN.agents.contains_key(name)) {
            return Self { kind: Kind::Agent, name };
        }
        let name = name_of(argv);
        let kind = if KNOWN.shells.contains(&name) && !runs_script(argv) {
            Kind::Shell
        } else {
            let kinds =
                [(&KNOWN.relays, Kind::Relay), (&KNOWN.monitors, Kind::Monitor), (&KNOWN.viewers, Kind::Viewer)];
            kinds.into_iter().find(|(names, _)| names.contains(&name)).map_or(Kind::Other, |(_, kind)| kind)
        };
        Self { kind, name }
    }

    /// Marks the program as an agent, for when what it draws has shown it to be one.
    pub fn into_agent(self) -> Self {
        let anonymous = self.name.is_empty()
            || self.name == "other"
            || self.name == "shell"
            || [&KNOWN.relays, &KNOWN.launchers, &KNOWN.shells].iter().any(|names| names.contains(&self.name));
        Self { kind: Kind::Agent, name: if anonymous { "agent".to_owned() } else { self.name } }
    }

    /// Gives the value of the card's `tool` field.
    pub fn tool(&self) -> &str {
        match self.kind {
            Kind::Agent => &self.name,
            Kind::Shell => "shell",
            _ => "other",
        }
    }

    pub fn display_name(&self) -> String {
        KNOWN.agents.get(&self.name).map_or(&self.name, |look| &look.name).clone()
    }

    /// Gives the modes through which Shift+Tab is known to lead.
    pub fn modes(&self) -> &'static [ModeKind] {
        KNOWN.agents.get(&self.name).map_or(&[], |look| &look.modes)
    }

    /// Gives the names of its most used slash commands.
    pub fn commands(&self) -> impl Iterator<Item = &str> {
        KNOWN.agents.get(&self.name).into_iter().flat_map(|look| look.commands.split_whitespace())
    }

    /// Gives the folders, in a project or in the home folder, whose entries are slash commands of the user's own.
    pub fn command_folders(&self) -> &'static [String] {
        KNOWN.agents.get(&self.name).map_or(&[], |look| &look.command_folders)
    }

    pub fn mark(&self) -> String {
        let mut letters = self.name.chars().filter(|ch| ch.is_alphanumeric());
        match (KNOWN.agents.get(&self.name), letters.next()) {
            (Some(look), _) => look.mark.clone(),
            (None, Some(first)) if self.kind == Kind::Agent => first.to_uppercase().chain(letters.next()).collect(),
            _ => "$".to_owned(),
        }
    }
}

/// Lists each known agent's program, and what to call it.
pub fn agents() -> impl Iterator<Item = (&'static str, &'static str)> {
    KNOWN.agents.iter().map(|(program, look)| (program.as_str(), look.name.as_str()))
}

/// Writes a command line as a person would have typed it.
pub fn command_line(argv: &[String]) -> String {
    let program = argv.first().map(|path| file_name(path));
    let line: Vec<&str> = program.into_iter().chain(argv.iter().skip(1).map(String::as_str)).collect();
    perch_protocol::clip(&perch_protocol::one_line(&line.join(" ")), 200)
}

fn name_of(argv: &[String]) -> String {
    let mut names =
        argv.iter().enumerate().filter(|(index, arg)| *index == 0 || !arg.starts_with('-')).map(|(_, arg)| stem(arg));
    let first = names.next().unwrap_or_default();
    if !KNOWN.launchers.contains(&first) {
        return first;
    }
    let is_name = |name: &String| name.chars().all(|ch| ch.is_alphanumeric() || "-_".contains(ch));
    names.find(|name| !KNOWN.launchers.contains(name) && name != "run").filter(is_name).unwrap_or(first)
}

/// Reduces a path to a program's name: `/usr/bin/python3.11` is `python`, `-zsh` is `zsh`, `cli.js` is `cli`.
fn stem(path: &str) -> String {
    let name = file_name(path).trim_start_matches(['-', '.']).split('.').next().unwrap_or_default().to_lowercase();
    if name.starts_with("python") { "python".to_owned() } else { name }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn runs_script(argv: &[String]) -> bool {
    let takes_value = |flag: &str| matches!(flag, "--rcfile" | "--init-file" | "--init-command" | "-C" | "-o" | "-O");
    argv.windows(2).any(|pair| !pair[1].starts_with(['-', '+']) && !takes_value(&pair[0]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ProcessFacts;

    fn tool(foreground: &str, relatives: &[&str]) -> String {
        let words = |line: &str| line.split(' ').map(str::to_owned).collect();
        let relatives = relatives.iter().copied().map(words).collect();
        let process = ProcessFacts { foreground: words(foreground), relatives, ..ProcessFacts::default() };
        Program::identify(&Facts { process, ..Facts::default() }).tool().to_owned()
    }

    #[test]
    fn the_name_is_found_behind_an_interpreter() {
        assert_eq!(tool("/opt/bin/python3.11 /opt/bin/aider --yes", &[]), "aider");
        assert_eq!(tool("node --no-warnings /opt/bin/codex.js", &[]), "codex");
        assert_eq!(tool("vim claude", &[]), "other");
    }

    #[test]
    fn a_script_is_no_shell() {
        assert_eq!(tool("-zsh", &[]), "shell");
        assert_eq!(tool("bash --rcfile my.rc -i", &[]), "shell");
        assert_eq!(tool("bash deploy.sh", &[]), "other");
    }

    #[test]
    fn an_agent_that_shells_out_stays_that_agent() {
        assert_eq!(tool("bash", &["zsh", "claude --resume"]), "claude");
    }
}
