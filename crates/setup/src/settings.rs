//! What the settings pages show and change.

use async_trait::async_trait;
use perch_api::SettingsApi;
use perch_config::{Config, Configs, Edit};
use perch_protocol::{DeviceKind, Problem, ProblemCode, ReaderOffer, Setting, Setup};
use perch_store::{DeviceStore, PushStore};

/// This one is fast and cheap enough to read screens all day.
const SUGGESTED_READER: &str = "gemini:gemini-3.1-flash-lite";
const GEMINI_ORIGIN: &str = "https://generativelanguage.googleapis.com";
const GEMINI_KEY: &str = "GEMINI_API_KEY";

pub struct Settings {
    pub configs: Configs,
    pub devices: DeviceStore,
    pub push: PushStore,
    pub push_key: String,
    /// This is the one that the server was started with, by a flag or by the config.
    pub public_url: Option<String>,
    pub port: u16,
}

#[async_trait]
impl SettingsApi for Settings {
    async fn get(&self) -> Result<Setup, Problem> {
        let config = self.configs.current();
        let devices = self.devices.list().await?;
        let subscribers = self.push.subscribers().await?;
        Ok(Setup {
            config_file: self.configs.places().config_file().display().to_string(),
            public_url: self.public_url.clone(),
            port: self.port,
            reader: reader_offer(&config),
            browsers: devices.iter().filter(|device| device.kind == DeviceKind::Browser).count(),
            push_key: self.push_key.clone(),
            subscriptions: subscribers.into_iter().map(|subscriber| subscriber.status).collect(),
            focus_on_tap: config.panes.focus_on_tap,
            hide_content: config.push.hide_content,
            push_finished: config.push.finished,
            quiet_hours: config.push.quiet_hours.map(|hours| hours.to_string()),
        })
    }

    async fn change(&self, setting: Setting) -> Result<(), Problem> {
        self.configs.refresh().await;
        let edits = edits_for(setting, &self.configs.current())?;
        let edited = self.configs.off_the_runtime(|places| Config::edit(places, edits)).await;
        edited.map_err(|error| ProblemCode::BadRequest.because(error))?;
        self.configs.reload().await?;
        Ok(())
    }
}

fn edits_for(setting: Setting, config: &Config) -> Result<Vec<Edit>, Problem> {
    let edit = match setting {
        Setting::Reader(Some(offer)) => return edits_for_reader(offer, config),
        Setting::Reader(None) => {
            return Ok(vec![Edit::new("panes.model", None::<String>), Edit::new("ui.offer_reader", Some(false))]);
        }
        Setting::FocusOnTap(on) => Edit::new("panes.focus_on_tap", Some(on)),
        Setting::HideContent(on) => Edit::new("push.hide_content", Some(on)),
        Setting::PushFinished(on) => Edit::new("push.finished", Some(on)),
        Setting::QuietHours(hours) => Edit::new("push.quiet_hours", hours),
        Setting::DefaultModel(model) => Edit::new("defaults.model", Some(model)),
        Setting::QuickReplies(replies) => Edit::list("ui.quick_replies", replies),
        Setting::Checklist(on) => Edit::new("ui.checklist", Some(on)),
        Setting::OfferReader(on) => Edit::new("ui.offer_reader", Some(on)),
    };
    Ok(vec![edit])
}

fn edits_for_reader(accepted: ReaderOffer, config: &Config) -> Result<Vec<Edit>, Problem> {
    // The user has agreed to the very model and address that the page named, and to no other.
    if reader_offer(config).as_ref() != Some(&accepted) {
        return Err(ProblemCode::Conflict.because("The config has changed since this page was shown. Look again."));
    }
    let mut edits = Vec::new();
    // Only the suggested reader is offered before its provider is in the config.
    if config.model(&accepted.model).is_err() {
        edits.push(Edit::new("providers.gemini.api", Some("gemini")));
        edits.push(Edit::new("providers.gemini.base_url", Some(format!("{GEMINI_ORIGIN}/v1beta"))));
        edits.push(Edit::new("auth.gemini.env", Some(GEMINI_KEY)));
    }
    edits.push(Edit::new("panes.model", Some(accepted.model)));
    Ok(edits)
}

/// Gives the reader in use; else the suggested one, if its provider or its key is there; else the chat's model.
pub fn reader_offer(config: &Config) -> Option<ReaderOffer> {
    if let Some(name) = &config.panes.model {
        return Some(ReaderOffer { in_use: true, ..offer_of(config, name)? });
    }
    if let Some(offer) = offer_of(config, SUGGESTED_READER) {
        return Some(offer);
    }
    if std::env::var_os(GEMINI_KEY).is_some() {
        return Some(ReaderOffer {
            model: SUGGESTED_READER.to_owned(),
            origin: GEMINI_ORIGIN.to_owned(),
            in_use: false,
        });
    }
    offer_of(config, config.defaults.model.as_deref()?)
}

fn offer_of(config: &Config, name: &str) -> Option<ReaderOffer> {
    let model = config.model(name).ok()?;
    Some(ReaderOffer { model: model.name, origin: model.base_url.origin().ascii_serialization(), in_use: false })
}
