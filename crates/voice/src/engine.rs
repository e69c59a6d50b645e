//! The program or the service that hears a clip.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use perch_config::{Auth, Config, expand_home};
use perch_host::Run;
use perch_protocol::{SPEECH_MODELS, excerpt, root_cause};
use reqwest::multipart::{Form, Part};
use serde_json::Value;
use url::Url;

use crate::error::VoiceError;

const WHISPER: &str = "whisper-cli";
const USUAL_MODEL: &str = "gpt-transcribe";
/// The caller has a deadline of its own, which ends the program sooner.
const LONGEST_RUN: Duration = Duration::from_secs(86_400);
const ANSWER_BYTES: usize = 1 << 20;

pub(crate) enum Engine {
    Whisper { program: PathBuf, model: PathBuf },
    Command(Vec<String>),
    Service { url: Url, model: String, auth: Option<Auth> },
}

impl Engine {
    /// A service is used only where the user has named it under `[voice]`.
    pub fn of(config: &Config) -> Result<Self, VoiceError> {
        let voice = &config.voice;
        let model = || voice.model.clone().unwrap_or_else(|| USUAL_MODEL.to_owned());
        if !voice.command.is_empty() {
            return Ok(Self::Command(voice.command.clone()));
        }
        if let Some(url) = &voice.url {
            return Ok(Self::Service { url: url.clone(), model: model(), auth: None });
        }
        if let Some(name) = &voice.provider {
            let url = config
                .providers
                .get(name)
                .and_then(|provider| provider.base_url.clone())
                .ok_or(VoiceError::NoEngine)?;
            return Ok(Self::Service { url, model: model(), auth: config.auth.get(name).cloned() });
        }
        let names = voice.model.as_deref().into_iter().chain(SPEECH_MODELS.iter().rev().map(|(name, _)| *name));
        let model = names.map(|name| model_file(config, name)).find(|file| file.is_file());
        find_whisper().zip(model).map(|(program, model)| Self::Whisper { program, model }).ok_or(VoiceError::NoEngine)
    }

    pub async fn transcribe(&self, clip: Vec<u8>, hint: &str, language: Option<&str>) -> Result<String, VoiceError> {
        match self {
            Self::Whisper { program, model } => {
                let [program, model] = [program, model].map(|path| path.to_string_lossy());
                let language = language.unwrap_or("auto");
                // Without the last three words it prints nothing.
                let options = ["-l", language, "--prompt", hint, "-nt", "-np", "-f", "-", "-otxt", "-of", "-"];
                run(Run::new([&program, "-m", &model].into_iter().chain(options), LONGEST_RUN).input(clip), hint).await
            }
            Self::Command(argv) => run(Run::new(argv, LONGEST_RUN).input(clip), hint).await,
            Self::Service { url, model, auth } => {
                let file = Part::bytes(clip).file_name("clip.wav").mime_str("audio/wav").map_err(failure)?;
                let fields = [("model", Some(model.as_str())), ("prompt", Some(hint)), ("language", language)];
                let given = fields
                    .into_iter()
                    .filter_map(|(name, value)| Some((name, value.filter(|value| !value.is_empty())?)));
                let form =
                    given.fold(Form::new().part("file", file), |form, (name, value)| form.text(name, value.to_owned()));
                post(url, auth.as_ref(), form).await
            }
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Whisper { model, .. } => {
                let name = model.file_name().unwrap_or_default().display();
                write!(formatter, "{WHISPER} with {name} hears your clips, on Perch's machine.")
            }
            Self::Command(_) => write!(formatter, "The command under [voice] hears your clips, on Perch's machine."),
            Self::Service { url, model, .. } => {
                let origin = url.origin().ascii_serialization();
                write!(
                    formatter,
                    "Your clips go to {origin} ({model}), with the names of the project, its branch and some files."
                )
            }
        }
    }
}

pub(crate) fn find_whisper() -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(WHISPER))
        .find(|file| file.is_absolute() && file.is_file())
}

pub(crate) fn model_file(config: &Config, name: &str) -> PathBuf {
    if name.contains('/') { expand_home(name) } else { config.places.data.join(format!("voice/ggml-{name}.bin")) }
}

async fn run(run: Run, hint: &str) -> Result<String, VoiceError> {
    let output = run.here(|command| _ = command.env("PERCH_HINT", hint)).await;
    let output = output.map_err(|error| VoiceError::Engine(error.to_string()))?;
    // `whisper-cli` exits with 0 after some errors.
    let complaint =
        output.stderr.lines().rfind(|line| line.starts_with("error") || !output.succeeded() && !line.trim().is_empty());
    match complaint {
        Some(line) if !output.succeeded() || output.text().trim().is_empty() => {
            Err(VoiceError::Engine(excerpt(line, 300)))
        }
        None if !output.succeeded() => Err(VoiceError::Engine("it ended with an error, and said nothing.".to_owned())),
        _ => Ok(output.text()),
    }
}

async fn post(base: &Url, auth: Option<&Auth>, form: Form) -> Result<String, VoiceError> {
    let mut url = base.clone();
    url.set_path(&format!("{}/audio/transcriptions", base.path().trim_end_matches('/')));
    // A redirect would carry the audio and the key to wherever it points.
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let client = if url.scheme() == "https" { builder } else { builder.tls_certs_only([]) }.build().map_err(failure)?;
    let mut request = client.post(url).multipart(form);
    let mut key = String::new();
    if let Some(auth) = auth {
        key = perch_llm::fetch_key(auth).await.map_err(|error| VoiceError::Engine(error.to_string()))?;
        request = request.bearer_auth(&key);
    }

    let mut response = request.send().await.map_err(failure)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failure)?.filter(|_| body.len() < ANSWER_BYTES) {
        body.extend_from_slice(&chunk);
    }
    // whisper.cpp's server refuses with a status of 200.
    let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
    if let Some(text) = answer["text"].as_str().filter(|_| response.status().is_success() && answer["error"].is_null())
    {
        return Ok(text.to_owned());
    }
    let said = answer["error"]["message"].as_str().or(answer["error"].as_str()).unwrap_or("no text");
    let said = if key.is_empty() { said.to_owned() } else { said.replace(&key, "[key]") };
    Err(VoiceError::Engine(format!("it answered {}: {}", response.status().as_u16(), excerpt(&said, 300))))
}

fn failure(error: reqwest::Error) -> VoiceError {
    VoiceError::Engine(root_cause(&error.without_url()))
}
