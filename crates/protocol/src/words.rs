//! Settings that are one of a few words.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

macro_rules! words {
    ($(#[$doc:meta])* $name:ident, $what:literal: $($(#[$attr:meta])* $variant:ident = $word:literal $(| $alias:literal)*,)+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub enum $name {
            $($(#[$attr])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                match text.trim().to_ascii_lowercase().as_str() {
                    $($word $(| $alias)* => Ok(Self::$variant),)+
                    _ => Err(format!("unknown {} `{}`, expected one of `{}`", $what, crate::clip(text, 40), [$($word),+].join("`, `"))),
                }
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.word())
            }
        }
    };
}

words! {
    /// How hard a model thinks, from least to most.
    Reasoning, "reasoning level":
    None = "none" | "off",
    Minimal = "minimal",
    Low = "low",
    #[default]
    Medium = "medium",
    High = "high",
    Xhigh = "xhigh",
    Max = "max",
}

words! {
    /// What the agent may do without asking.
    PermissionMode, "mode":
    #[default]
    Ask = "ask",
    AcceptEdits = "accept-edits" | "accept_edits",
    /// The agent may only read.
    Plan = "plan",
    Bypass = "bypass",
}

words! {
    /// A provider's wire format.
    Api, "format":
    #[default]
    OpenaiChat = "openai-chat",
    OpenaiResponses = "openai-responses",
    Anthropic = "anthropic",
    Gemini = "gemini",
}

words! {
    Theme, "theme":
    #[default]
    System = "system",
    Light = "light",
    Dark = "dark",
}

words! {
    ExportFormat, "format":
    #[default]
    Markdown = "markdown" | "md",
    /// The export is in JSON Lines.
    Json = "json" | "jsonl",
}

words! {
    /// When a key binding applies.
    KeyContext, "context":
    #[default]
    Any = "any",
    Idle = "idle",
    Turn = "turn",
    Selector = "selector",
}
