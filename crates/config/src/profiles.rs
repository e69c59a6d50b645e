//! Agents' profiles: Markdown, with YAML front matter.

use std::path::Path;

use perch_protocol::{Persona, is_command_name};

use crate::file::stem;
use crate::restrictions::{Restrictions, Unclear, misplaced_line};
use crate::{Config, ConfigError, Found, FrontMatter};

const SHIPPED: [(&str, &str); 4] = [
    ("default", include_str!("../data/agents/default.md")),
    ("general", include_str!("../data/agents/general.md")),
    ("explorer", include_str!("../data/agents/explorer.md")),
    ("reviewer", include_str!("../data/agents/reviewer.md")),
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
        self.known_profiles().clone()
    }

    pub fn persona(&self, name: &str) -> Result<Persona, ConfigError> {
        let profiles = self.known_profiles();
        let found = profiles.items.iter().find(|profile| profile.persona.name.eq_ignore_ascii_case(name));
        // If the user's own is broken, the shipped one of that name may have tools that theirs was to take away.
        let own_problem = profiles.problem_of(name);
        if let (Some(profile), None) = (found, own_problem) {
            return Ok(profile.persona.clone());
        }
        let names: Vec<&str> = profiles.items.iter().map(|profile| profile.persona.name.as_str()).collect();
        let mut known = names.join(", ");
        if let Some(problem) = own_problem.or(profiles.problems.first()) {
            known += &format!(". One did not load: {}", problem.trim_end_matches('.'));
        }
        Err(ConfigError::UnknownAgent { name: name.to_owned(), known })
    }

    pub(crate) fn known_profiles(&self) -> &Found<Profile> {
        self.profiles.get_or_init(|| {
            let shipped = SHIPPED.iter().filter_map(|(name, text)| self.read_profile(Path::new(name), text).ok());
            let items = shipped.map(|profile| Profile { source: "shipped".to_owned(), ..profile }).collect();
            let read = |path: &Path, text: &str| self.read_profile(path, text);
            self.discover(("agents", "md"), Found { items, ..Found::default() }, read, |profile| &profile.persona.name)
        })
    }

    pub(crate) fn read_profile(&self, path: &Path, text: &str) -> Result<Profile, ConfigError> {
        let front = FrontMatter::parse(path, text)?;
        let mut persona = Persona { name: stem(path), prompt: front.body.to_owned(), ..Persona::default() };
        let mut ignored = Vec::new();
        let mut notes = Vec::new();
        let mut restrictions = Restrictions::default();
        if front.fields.is_empty()
            && let Some(line) = misplaced_line(text)
        {
            let cause =
                "this would limit the tools, but front matter must come first in the file, between lines of `---`";
            return Err(ConfigError::invalid(path, line, cause));
        }
        for (key, value) in &front.fields {
            let invalid = |cause: &str| ConfigError::invalid(path, front.line_of(key), format!("`{key}`: {cause}"));
            let text = || value.as_str().map(|text| text.trim().to_owned()).ok_or_else(|| invalid("expected text"));
            let name = front.fields.get("name").and_then(|name| name.as_str()).unwrap_or(&persona.name);
            let unclear = |cause: Unclear| ConfigError::UnclearLimit {
                fault: Box::new(invalid(&cause.to_string())),
                agent: name.to_owned(),
            };
            if restrictions.read(key, value).map_err(unclear)? || value.is_null() {
                continue;
            }
            match key.to_lowercase().as_str() {
                "name" => persona.name = text()?,
                "description" => persona.description = text()?,
                "reasoning" => persona.reasoning = Some(text()?.parse().map_err(|cause: String| invalid(&cause))?),
                "model" => match (text()?, self.model(&text()?)) {
                    (_, Ok(model)) => persona.model = Some(model.name),
                    // The name has Perch's own form, so it is better to fail on use than to send the work elsewhere.
                    (name, Err(ConfigError::UnknownProvider { .. })) => persona.model = Some(name),
                    (name, Err(_)) => {
                        notes.push(format!("The model {name:?} is not known here, so the chat's is used."))
                    }
                },
                _ => ignored.push(key.clone()),
            }
        }
        persona.tools = restrictions.into_patterns();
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
