use std::fmt;

use serde::Deserialize;

/// `shell(cargo test *)`, `edit(src/**)`, or a name alone, which covers all that the tool does.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Rule {
    pub name: String,
    pub pattern: Option<String>,
}

/// The names that take a pattern.
const PATTERNED: [&str; 5] = ["read", "edit", "shell", "network", "fetch"];

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let Some((name, rest)) = text.split_once('(') else {
            return Ok(Self { name: name_of(&text), pattern: None });
        };
        let name = name_of(name);
        let pattern = rest.trim_end().strip_suffix(')').ok_or("a rule's pattern must end in `)`")?.trim();
        if !PATTERNED.contains(&name.as_str()) {
            return Err(format!("unknown rule `{name}`, expected one of `{}`", PATTERNED.join("`, `")));
        }
        if matches!(name.as_str(), "read" | "edit") {
            globset::Glob::new(pattern).map_err(|error| error.to_string())?;
        }
        Ok(Self { name, pattern: Some(pattern.to_owned()) })
    }
}

/// The tools `write` and `edit` need the same permission.
fn name_of(text: &str) -> String {
    Some(text.trim().to_lowercase()).filter(|name| name != "write").unwrap_or_else(|| "edit".to_owned())
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.pattern {
            Some(pattern) => write!(f, "{}({pattern})", self.name),
            None => f.write_str(&self.name),
        }
    }
}
