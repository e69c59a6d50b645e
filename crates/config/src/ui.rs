//! The `[ui]` section of the config.

use std::collections::BTreeMap;

use perch_protocol::{Looks, Switch, Theme};
use serde::Deserialize;

/// The tokens of the stylesheet that can be given another colour.
const COLOUR_NAMES: &str = "chrome canvas surface inset pressed line line-strong line-field ink ink-2 ink-3 on-ink needs \
    needs-ink needs-wash on-needs good good-wash bad bad-wash teal teal-wash violet violet-wash term term-ink term-dim";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UiSettings {
    /// Whether the inbox points at the first-run checklist.
    pub checklist: bool,
    /// Whether the inbox offers a model that could read screens.
    pub offer_reader: bool,
    /// A command that opens a file in a terminal.
    editor: Option<String>,
    pub(crate) quick_replies: Vec<String>,
    theme: Theme,
    #[serde(alias = "colors")]
    colours: BTreeMap<ColourName, Colour>,
    tools_collapsed: bool,
    show: Show,
    verbose: Verbose,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Show {
    memory: bool,
    tools: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Verbose {
    tools: bool,
    memory: bool,
    system: bool,
    thinking: bool,
}

impl UiSettings {
    pub fn editor(&self) -> Option<String> {
        let from_variables = ["VISUAL", "EDITOR"].into_iter().filter_map(|name| std::env::var(name).ok());
        self.editor.clone().into_iter().chain(from_variables).find(|command| !command.trim().is_empty())
    }

    pub fn looks(&self) -> Looks {
        let is_on = |switch: &Switch| match switch {
            Switch::ShowMemory => self.show.memory,
            Switch::ShowTools => self.show.tools,
            Switch::VerboseTools => self.verbose.tools,
            Switch::VerboseMemory => self.verbose.memory,
            Switch::VerboseSystem => self.verbose.system,
            Switch::VerboseThinking => self.verbose.thinking,
        };
        Looks {
            theme: self.theme,
            colours: self.colours.iter().map(|(name, colour)| (name.0.clone(), colour.0.clone())).collect(),
            switches: Switch::ALL.into_iter().filter(is_on).collect(),
            tools_collapsed: self.tools_collapsed,
            has_editor: self.editor().is_some(),
            quick_replies: self.quick_replies.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct ColourName(String);

impl TryFrom<String> for ColourName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let known: Vec<&str> = COLOUR_NAMES.split_whitespace().collect();
        let token = name.to_lowercase().replace('_', "-");
        if known.contains(&token.as_str()) {
            return Ok(Self(token));
        }
        Err(format!("unknown colour `{name}`, expected one of `{}`", known.join("`, `")))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Colour(String);

impl TryFrom<String> for Colour {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_hex =
            |digits: &str| matches!(digits.len(), 3 | 6 | 8) && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        text.strip_prefix('#').is_some_and(is_hex).then_some(Self(text)).ok_or("expected a colour such as \"#1a7f64\"")
    }
}
