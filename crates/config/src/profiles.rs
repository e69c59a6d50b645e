//! Agents' profiles: Markdown, with YAML front matter.

use std::path::Path;

use perch_protocol::{Persona, is_command_name};
use serde_json::Value;

use crate::file::stem;
use crate::{Config, ConfigError, Found, FrontMatter};

const SHIPPED: [(&str, &str); 4] = [
    ("default", include_str!("../data/agents/default.md")),
    ("general", include_str!("../data/agents/general.md")),
    ("explorer", include_str!("../data/agents/explorer.md")),
    ("reviewer", include_str!("../data/agents/reviewer.md")),
];
/// What other agents call Perch's tools.
const FOREIGN_TOOLS: [(&str, &str); 6] = [
    ("bash", "shell"),
    ("glob", "find"),
    ("ls", "find"),
    ("webfetch", "fetch"),
    ("multiedit", "edit"),
    ("todowrite", "plan"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    pub persona: Persona,
    pub source: String,
    /// What in the file Perch has no use for.
    pub notes: Vec<String>,
}

impl Config {
    pub fn profiles(&self) -> Found<Profile> {
        let shipped = SHIPPED.iter().filter_map(|(name, text)| self.read_profile(Path::new(name), text).ok());
        let items = shipped.map(|profile| Profile { source: "shipped".to_owned(), ..profile }).collect();
        let read = |path: &Path, text: &str| self.read_profile(path, text);
        self.discover(("agents", "md"), Found { items, problems: Vec::new() }, read, |profile| &profile.persona.name)
    }

    pub fn persona(&self, name: &str) -> Result<Persona, ConfigError> {
        let Found { items, problems } = self.profiles();
        let found = items.iter().find(|profile| profile.persona.name.eq_ignore_ascii_case(name));
        found.map(|profile| profile.persona.clone()).ok_or_else(|| {
            let names: Vec<&str> = items.iter().map(|profile| profile.persona.name.as_str()).collect();
            let unread =
                problems.first().map(|problem| format!(". One did not load: {}", problem.trim_end_matches('.')));
            ConfigError::UnknownAgent { name: name.to_owned(), known: names.join(", ") + &unread.unwrap_or_default() }
        })
    }

    fn read_profile(&self, path: &Path, text: &str) -> Result<Profile, ConfigError> {
        let front = FrontMatter::parse(path, text)?;
        let mut persona = Persona { name: stem(path), prompt: front.body.to_owned(), ..Persona::default() };
        let (mut ignored, mut notes) = (Vec::new(), Vec::new());
        for (key, value) in front.fields.iter().filter(|(_, value)| !value.is_null()) {
            let invalid = |cause: &str| ConfigError::invalid(path, front.line_of(key), format!("`{key}`: {cause}"));
            let text = || value.as_str().map(|text| text.trim().to_owned()).ok_or_else(|| invalid("expected text"));
            match key.to_lowercase().as_str() {
                "name" => persona.name = text()?,
                "description" => persona.description = text()?,
                "reasoning" => persona.reasoning = Some(text()?.parse().map_err(|cause: String| invalid(&cause))?),
                "tools" => {
                    persona.tools = Some(tool_names(value).ok_or_else(|| invalid("expected a list of tools' names"))?)
                }
                "model" => match (text()?, self.model(&text()?)) {
                    (_, Ok(model)) => persona.model = Some(model.name),
                    // Perch's own form: better to fail when it is used than to send the work elsewhere.
                    (name, Err(ConfigError::UnknownProvider { .. })) => persona.model = Some(name),
                    (name, Err(_)) => {
                        notes.push(format!("The model {name:?} is not known here, so the chat's is used."))
                    }
                },
                _ => ignored.push(key.clone()),
            }
        }
        persona.name = persona.name.to_lowercase().split_whitespace().collect::<Vec<_>>().join("-").replace('.', "-");
        if !is_command_name(&persona.name) {
            return Err(ConfigError::invalid(
                path,
                1,
                "a name starts with a letter, and has only letters, digits, `-` and `_`",
            ));
        }
        if !ignored.is_empty() {
            notes.push(format!("These keys are ignored: {}.", ignored.join(", ")));
        }
        Ok(Profile { persona, source: path.display().to_string(), notes })
    }
}

/// A list, names with commas between, or a table of switches. In a table, what is not switched off stays on.
fn tool_names(value: &Value) -> Option<Vec<String>> {
    let own = |name: &str| {
        let name = name.trim().to_lowercase();
        FOREIGN_TOOLS.iter().find(|(foreign, _)| *foreign == name).map_or(name, |(_, own)| (*own).to_owned())
    };
    match value {
        Value::String(names) => Some(names.split(',').map(own).collect()),
        Value::Array(names) => names.iter().map(|name| name.as_str().map(own)).collect(),
        Value::Object(switches) => {
            let off = switches.iter().filter(|(_, on)| **on == false).map(|(name, _)| format!("!{}", own(name)));
            Some(std::iter::once("*".to_owned()).chain(off).collect())
        }
        _ => None,
    }
}
