//! `[voice]`: what turns speech into text.

use serde::Deserialize;
use url::Url;

/// The first of `command`, `url` and `provider` that is set is the engine. With none, it is `whisper-cli`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VoiceSettings {
    /// A program that reads a WAV file on its standard input, and prints the text.
    pub command: Vec<String>,
    pub url: Option<Url>,
    /// The name of a provider, whose address and key are used.
    pub provider: Option<String>,
    /// A service's name for the model; or for `whisper-cli` a name such as `base`, or a path.
    pub model: Option<String>,
    pub language: Option<String>,
    pub timeout_secs: u16,
    pub spoken_approvals: bool,
    /// The address under which whisper.cpp's models lie.
    pub hub: String,
}
