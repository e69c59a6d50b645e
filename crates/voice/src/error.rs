use perch_protocol::{Problem, ProblemCode, plural};

#[derive(Debug, thiserror::Error)]
pub(crate) enum VoiceError {
    #[error(
        "Nothing turns speech into text yet. Set that up in Settings › Voice, or use your keyboard's microphone key."
    )]
    NoEngine,
    #[error("The clip is no WAV file of 16 bits: {0}.")]
    BadClip(#[from] hound::Error),
    #[error("The speech engine gave no answer in {}. Try a smaller model, or raise `voice.timeout_secs`.", plural((*.0).into(), "second"))]
    Late(u16),
    #[error("The speech engine has failed: {0}")]
    Engine(String),
    #[error("The model could not be fetched: {0}")]
    Download(String),
}

impl From<VoiceError> for Problem {
    fn from(error: VoiceError) -> Self {
        match error {
            VoiceError::NoEngine => ProblemCode::Conflict.because(error),
            VoiceError::BadClip(_) => ProblemCode::BadRequest.because(error),
            VoiceError::Late(_) | VoiceError::Engine(_) | VoiceError::Download(_) => {
                ProblemCode::Unavailable.because(error)
            }
        }
    }
}
