//! Markdown that may start with YAML between two lines of `---`.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::ConfigError;

pub(crate) struct FrontMatter<'a> {
    pub fields: BTreeMap<String, Value>,
    pub body: &'a str,
    yaml: String,
}

impl<'a> FrontMatter<'a> {
    /// Splits `text` into its fields and its body. `path` is used only in error messages.
    pub fn parse(path: &Path, text: &'a str) -> Result<Self, ConfigError> {
        let (yaml, body) =
            split(text).ok_or_else(|| ConfigError::invalid(path, 1, "the front matter has no closing `---`"))?;
        let fields = parse_yaml(&yaml).map_err(|(line, cause)| ConfigError::invalid(path, line, cause))?;
        Ok(Self { fields, body: body.trim(), yaml })
    }

    pub fn line_of(&self, key: &str) -> usize {
        1 + self.yaml.lines().position(|line| line.trim_start().starts_with(key)).unwrap_or(0)
    }
}

/// Returns the front matter, on the lines that it has in the file, and the rest. Gives `None` if it is never closed.
fn split(text: &str) -> Option<(String, &str)> {
    let is_fence = |line: &str| line.trim() == "---";
    let mut lines = text.split_inclusive('\n');
    let blank = text.lines().take_while(|line| line.trim().is_empty()).count();
    if !lines.nth(blank).is_some_and(is_fence) {
        return Some((String::new(), text));
    }
    let mut front = "\n".repeat(blank + 1);
    while let Some(line) = lines.next() {
        if is_fence(line) {
            return Some((front, &text[text.len() - lines.map(str::len).sum::<usize>()..]));
        }
        front += line;
    }
    None
}

fn parse_yaml(front: &str) -> Result<BTreeMap<String, Value>, (usize, String)> {
    if front.trim().is_empty() {
        return Ok(BTreeMap::new());
    }
    // Other agents let these hold ": " and brackets unquoted, which YAML does not.
    let quoted = |line: &str| match line.split_once(": ") {
        Some((key @ ("description" | "argument-hint"), text)) if is_plain_text(text) => {
            format!("{key}: {}\n", Value::from(text))
        }
        _ => format!("{line}\n"),
    };
    serde_saphyr::from_str(front).or_else(|error| {
        serde_saphyr::from_str(&front.lines().map(quoted).collect::<String>()).map_err(|_| {
            let line = error.location().and_then(|place| place.line().try_into().ok()).unwrap_or(1);
            (line, format!("the front matter is not YAML: {}", error.without_snippet()))
        })
    })
}

/// Whether a value is neither the start of a block nor one quoted string.
fn is_plain_text(value: &str) -> bool {
    match value.chars().next() {
        Some('|' | '>') => false,
        Some(quote @ ('"' | '\'')) => {
            value.matches(quote).count() > 1 && serde_saphyr::from_str::<String>(value).is_err()
        }
        _ => true,
    }
}
