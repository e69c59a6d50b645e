//! Turning speech into text.

use serde::{Deserialize, Serialize};

/// Five minutes of 16 kHz mono, and a little more.
pub const CLIP_BYTES: usize = 10 << 20;
/// These are whisper.cpp's models that Perch can fetch, each with its size in MiB.
pub const SPEECH_MODELS: [(&str, u32); 3] = [("tiny", 75), ("base", 142), ("small", 466)];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct VoiceSetup {
    /// Says in words where audio goes. It is `None` if there is no engine.
    pub engine: Option<String>,
    pub has_whisper: bool,
    /// These providers speak OpenAI's format, and so may take audio.
    pub providers: Vec<String>,
    pub download: Option<ModelDownload>,
    pub spoken_approvals: bool,
}

/// A model that is being fetched, or could not be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelDownload {
    pub model: String,
    pub percent: u8,
    pub failure: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VoiceChange {
    /// Use `whisper-cli` with this model, which is fetched if need be.
    Whisper(String),
    /// `place` is the name of a provider, or an address.
    Service {
        place: String,
        model: String,
    },
    SpokenApprovals(bool),
}
