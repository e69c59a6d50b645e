//! The keys of a profile that limit its tools, in the forms of Perch and of other agents.
//!
//! A limit that is not understood is an error. To ignore it would give the profile every tool.

use serde_json::Value;

use crate::nearest;

/// What other agents call Perch's tools.
const FOREIGN_TOOLS: [(&str, &str); 8] = [
    ("bash", "shell"),
    ("glob", "find"),
    ("ls", "find"),
    ("webfetch", "fetch"),
    ("multiedit", "edit"),
    ("todowrite", "plan"),
    ("task", "subagents.*"),
    ("agent", "subagents.*"),
];
/// A slip in one of these names would leave the tool on.
const POWERFUL_TOOLS: [&str; 6] = ["write", "edit", "shell", "bash", "fetch", "webfetch"];
/// A key with one of these in its name is meant as a limit.
const LIMITING_WORDS: [&str; 7] = ["tool", "permission", "readonly", "deny", "denied", "disallow", "sandbox"];

#[derive(Debug, thiserror::Error)]
pub(crate) enum Unclear {
    #[error("expected a list of tools' names, or `[]` for none")]
    NoList,
    #[error(
        "Perch gives or withholds a tool whole, so it cannot keep to {0}. Name the tool, and use [permissions] rules"
    )]
    Partial(String),
    #[error("there is no tool `{0}`. Did you mean `{1}`?")]
    Slip(String, &'static str),
    #[error("Perch does not know this limit. Use `tools` or `disallowedTools`")]
    UnknownKey,
}

#[derive(Default)]
pub(crate) struct Restrictions {
    only: Option<Vec<String>>,
    never: Vec<String>,
}

impl Restrictions {
    /// Takes in one key of the front matter. Returns whether the key was a limit.
    pub fn read(&mut self, key: &str, value: &Value) -> Result<bool, Unclear> {
        match (plain(key).as_str(), value) {
            ("tools", Value::Object(switches)) => {
                for (name, is_on) in switches {
                    if !is_on.as_bool().ok_or(Unclear::NoList)? {
                        self.withhold(name)?;
                    }
                }
            }
            ("tools" | "allowedtools", _) => {
                let names = names_in(value)?;
                self.only.get_or_insert_default().extend(names.into_iter().map(own_name));
            }
            ("disallowedtools", _) => names_in(value)?.into_iter().try_for_each(|name| self.withhold(name))?,
            ("permission", Value::Object(rules)) => {
                rules.iter().try_for_each(|(name, rule)| self.read_permission(name, rule))?;
            }
            // These ask for no less than Perch's own modes give.
            ("permissionmode", Value::String(mode)) if mode != "plan" => return Ok(false),
            (_, Value::Bool(false)) if plain(key) == "readonly" => return Ok(false),
            _ if is_limiting(key) => return Err(Unclear::UnknownKey),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Reads a permission in OpenCode's form, where `edit` stands for writing too.
    fn read_permission(&mut self, name: &str, rule: &Value) -> Result<(), Unclear> {
        match rule.as_str() {
            Some("allow" | "ask") => Ok(()),
            Some("deny") if name == "edit" => self.withhold("edit").and_then(|()| self.withhold("write")),
            Some("deny") => self.withhold(name),
            _ => Err(Unclear::Partial(format!("the rule for `{name}`"))),
        }
    }

    fn withhold(&mut self, name: &str) -> Result<(), Unclear> {
        let own = own_name(name);
        let is_a_slip = |known: &&str| strsim::damerau_levenshtein(&own, known) == 1 && !own.contains('*');
        if let Some(meant) = POWERFUL_TOOLS.into_iter().find(is_a_slip) {
            return Err(Unclear::Slip(name.to_owned(), meant));
        }
        self.never.push(format!("!{own}"));
        Ok(())
    }

    /// Gives the patterns of the allowed tools, or `None` for every tool. A pattern that starts with `!` takes tools
    /// away again.
    pub fn into_patterns(self) -> Option<Vec<String>> {
        if self.only.is_none() && self.never.is_empty() {
            return None;
        }
        Some([self.only.unwrap_or_else(|| vec!["*".to_owned()]), self.never].concat())
    }
}

/// Finds the line of a limit in what was meant as front matter, though something stands above it.
pub(crate) fn misplaced_line(text: &str) -> Option<usize> {
    let is_fence = |line: &str| ["---", "+++"].iter().any(|fence| line.trim_start().starts_with(fence));
    let is_a_limit = |line: &str| line.split_once([':', '=']).is_some_and(|(key, _)| is_limiting(key.trim()));
    let mut after_fence = text.lines().enumerate().skip_while(|(_, line)| !is_fence(line));
    let (index, _) = after_fence.find(|(_, line)| is_a_limit(line))?;
    after_fence.any(|(_, line)| is_fence(line)).then_some(index + 1)
}

fn is_limiting(key: &str) -> bool {
    let name = plain(key);
    let is_near = name.len() <= 6 && nearest(&name, ["tools"]).is_some();
    !key.contains(' ') && (is_near || LIMITING_WORDS.iter().any(|word| name.contains(word)))
}

fn plain(key: &str) -> String {
    key.to_lowercase().replace(['-', '_'], "")
}

/// Reads names from a list, or from a text with commas or spaces between them.
fn names_in(value: &Value) -> Result<Vec<&str>, Unclear> {
    let texts = match value {
        Value::String(text) => vec![text.as_str()],
        Value::Array(items) => items.iter().map(Value::as_str).collect::<Option<_>>().ok_or(Unclear::NoList)?,
        _ => return Err(Unclear::NoList),
    };
    if let Some(partial) = texts.iter().flat_map(|text| text.split(',')).find(|name| name.contains('(')) {
        return Err(Unclear::Partial(format!("`{}`", partial.trim())));
    }
    Ok(texts.into_iter().flat_map(|text| text.split([',', ';', ' ', '\n'])).filter(|name| !name.is_empty()).collect())
}

fn own_name(name: &str) -> String {
    let name = name.to_lowercase();
    match name.strip_prefix("mcp__").map(|rest| rest.split_once("__").unwrap_or((rest, "*"))) {
        Some((server, tool)) => format!("mcp.{server}.{tool}"),
        None => FOREIGN_TOOLS.iter().find(|(foreign, _)| *foreign == name).map_or(name, |(_, own)| (*own).to_owned()),
    }
}
