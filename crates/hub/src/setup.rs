//! What the settings pages show and change.

use perch_config::{Config, Edit};
use perch_protocol::{DeviceKind, Problem, ProblemCode, ReaderOffer, Setting, Setup};

use crate::Hub;

/// Fast and cheap enough to read screens all day.
const SUGGESTED_READER: &str = "gemini:gemini-3.1-flash-lite";
const GEMINI_ORIGIN: &str = "https://generativelanguage.googleapis.com";
const GEMINI_KEY: &str = "GEMINI_API_KEY";

impl Hub {
    pub async fn setup(&self) -> Result<Setup, Problem> {
        let config = self.0.config.borrow().clone();
        Ok(Setup {
            config_file: self.0.places.config_file().display().to_string(),
            public_url: self.0.public_url.clone(),
            reader: reader_offer(&config),
            browsers: self.0.devices.list().await?.iter().filter(|device| device.kind == DeviceKind::Browser).count(),
            push_key: self.0.sender.public_key(),
            subscriptions: self.0.store.subscribers().await?.into_iter().map(|subscriber| subscriber.status).collect(),
            focus_on_tap: config.panes.focus_on_tap,
            hide_content: config.push.hide_content,
            push_finished: config.push.finished,
            quiet_hours: config.push.quiet_hours.map(|hours| hours.to_string()),
        })
    }

    pub fn change_setting(&self, setting: Setting) -> Result<(), Problem> {
        self.reload_config();
        let config = self.0.config.borrow().clone();
        let edits = match setting {
            // Consent is to the very model and address that the page named.
            Setting::Reader(Some(offer)) if Some(&offer) != reader_offer(&config).as_ref() => {
                return Err(
                    ProblemCode::Conflict.because("The config has changed since this page was shown. Look again.")
                );
            }
            Setting::Reader(Some(offer)) if config.model(&offer.model).is_err() => vec![
                Edit::new("providers.gemini.api", Some("gemini")),
                Edit::new("providers.gemini.base_url", Some(format!("{GEMINI_ORIGIN}/v1beta"))),
                Edit::new("auth.gemini.env", Some(GEMINI_KEY)),
                Edit::new("panes.model", Some(offer.model)),
            ],
            Setting::Reader(offer) => vec![Edit::new("panes.model", offer.map(|offer| offer.model))],
            Setting::FocusOnTap(on) => vec![Edit::new("panes.focus_on_tap", Some(on))],
            Setting::HideContent(on) => vec![Edit::new("push.hide_content", Some(on))],
            Setting::PushFinished(on) => vec![Edit::new("push.finished", Some(on))],
            Setting::QuietHours(hours) => vec![Edit::new("push.quiet_hours", hours)],
            Setting::DefaultModel(model) => vec![Edit::new("defaults.model", Some(model))],
            Setting::QuickReplies(replies) => vec![Edit::list("ui.quick_replies", replies)],
            Setting::Checklist(on) => vec![Edit::new("ui.checklist", Some(on))],
        };
        Config::edit(&self.0.places, edits).map_err(|error| ProblemCode::BadRequest.because(error))?;
        self.reload_config();
        Ok(())
    }
}

/// The reader in use; else the suggested one, if its provider or key is there; else the chat's model.
fn reader_offer(config: &Config) -> Option<ReaderOffer> {
    let offer = |name: &str, in_use| {
        let model = config.model(name).ok()?;
        Some(ReaderOffer { model: model.name, origin: model.base_url.origin().ascii_serialization(), in_use })
    };
    let by_key = || {
        std::env::var_os(GEMINI_KEY).map(|_| ReaderOffer {
            model: SUGGESTED_READER.to_owned(),
            origin: GEMINI_ORIGIN.to_owned(),
            in_use: false,
        })
    };
    match config.panes.model.as_deref() {
        Some(name) => offer(name, true),
        None => {
            offer(SUGGESTED_READER, false).or_else(by_key).or_else(|| offer(config.defaults.model.as_deref()?, false))
        }
    }
}
