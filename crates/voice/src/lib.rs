//! Turns speech into text, and sets up what does that. No audio is stored, and none leaves the machine unasked.

mod clip;
mod download;
mod engine;
mod error;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use perch_api::VoiceApi;
use perch_config::{Config, Configs, Edit};
use perch_protocol::{Api, ModelDownload, Problem, ProblemCode, SPEECH_MODELS, VoiceChange, VoiceSetup};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use self::engine::{Engine, find_whisper, model_file};
use self::error::VoiceError;

/// A local engine takes all the cores that it can get.
const AT_ONCE: usize = 2;

#[derive(Clone)]
pub struct Voice {
    configs: Configs,
    download: Arc<Mutex<Option<ModelDownload>>>,
    places: Arc<Semaphore>,
}

impl Voice {
    pub fn new(configs: Configs) -> Self {
        Self { configs, download: Arc::default(), places: Arc::new(Semaphore::new(AT_ONCE)) }
    }

    async fn edit(&self, edits: Vec<Edit>) -> Result<(), Problem> {
        self.configs.off_the_runtime(|places| Config::edit(places, edits)).await?;
        self.configs.reload().await?;
        Ok(())
    }

    /// Without a `place`, the engine is `whisper-cli`.
    async fn choose(&self, place: Option<&str>, model: &str) -> Result<(), Problem> {
        let is_address = |place: &&str| place.contains("://");
        self.edit(vec![
            Edit::new("voice.command", None::<bool>),
            Edit::new("voice.url", place.filter(is_address)),
            Edit::new("voice.provider", place.filter(|place| !is_address(place))),
            Edit::new("voice.model", Some(model).filter(|model| !model.is_empty())),
        ])
        .await
    }

    fn begin_download(&self, model: String) -> Result<(), Problem> {
        let mut download = self.download.lock();
        if download.as_ref().is_some_and(|download| download.failure.is_none()) {
            return Err(ProblemCode::Conflict.because("A model is being fetched already."));
        }
        *download = Some(ModelDownload { model: model.clone(), percent: 0, failure: None });
        tokio::spawn(self.clone().download_and_choose(model));
        Ok(())
    }

    async fn download_and_choose(self, model: String) {
        let config = self.configs.current();
        let show = |percent| self.download.lock().iter_mut().for_each(|download| download.percent = percent);
        let done = async {
            download::fetch(&config.voice.hub, &model_file(&config, &model), show).await?;
            self.choose(None, &model).await
        };
        let failure = done.await.err().map(|problem: Problem| problem.message);
        *self.download.lock() = failure.map(|failure| ModelDownload { model, percent: 0, failure: Some(failure) });
    }
}

#[async_trait]
impl VoiceApi for Voice {
    async fn get(&self) -> VoiceSetup {
        let config = self.configs.current();
        let speaks_openai = |api| matches!(api, Some(Api::OpenaiChat | Api::OpenaiResponses));
        let providers = config.providers.iter().filter(|(_, provider)| speaks_openai(provider.api));
        VoiceSetup {
            engine: Engine::of(&config).ok().map(|engine| engine.to_string()),
            has_whisper: find_whisper().is_some(),
            providers: providers.map(|(name, _)| name.clone()).collect(),
            download: self.download.lock().clone(),
            spoken_approvals: config.voice.spoken_approvals,
        }
    }

    async fn change(&self, change: VoiceChange) -> Result<(), Problem> {
        let config = self.configs.current();
        match change {
            VoiceChange::SpokenApprovals(on) => self.edit(vec![Edit::new("voice.spoken_approvals", Some(on))]).await,
            VoiceChange::Service { place, .. }
                if !place.contains("://") && !config.providers.contains_key(place.trim()) =>
            {
                Err(ProblemCode::BadRequest.because("Give the name of one of your providers, or an address."))
            }
            VoiceChange::Service { place, model } => self.choose(Some(place.trim()), model.trim()).await,
            VoiceChange::Whisper(model) if SPEECH_MODELS.iter().all(|(name, _)| *name != model) => {
                Err(ProblemCode::BadRequest.because("The models are tiny, base and small."))
            }
            VoiceChange::Whisper(model) if model_file(&config, &model).exists() => self.choose(None, &model).await,
            VoiceChange::Whisper(model) => self.begin_download(model),
        }
    }

    async fn transcribe(&self, clip: Vec<u8>, hint: &str) -> Result<String, Problem> {
        let config = self.configs.current();
        let engine = Engine::of(&config)?;
        // Models make words up for silence.
        if clip::is_silent(&clip)? {
            return Ok(String::new());
        }
        let seconds = config.voice.timeout_secs;
        let work = async {
            let _place = self.places.acquire().await;
            engine.transcribe(clip, hint, config.voice.language.as_deref()).await
        };
        let heard =
            timeout(Duration::from_secs(seconds.into()), work).await.map_err(|_| VoiceError::Late(seconds))??;
        Ok(clip::spoken_words(&heard))
    }
}
