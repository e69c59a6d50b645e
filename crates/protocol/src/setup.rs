use serde::{Deserialize, Serialize};

use crate::{Api, DeviceId};

/// What the settings pages and the first-run checklist show.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    pub config_file: String,
    pub public_url: Option<String>,
    /// This is the port that Perch listens on.
    pub port: u16,
    /// The reader that is in use, or else one that could be.
    pub reader: Option<ReaderOffer>,
    pub browsers: usize,
    /// The key that browsers subscribe with.
    pub push_key: String,
    pub subscriptions: Vec<Subscribed>,
    pub focus_on_tap: bool,
    pub hide_content: bool,
    pub push_finished: bool,
    pub quiet_hours: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReaderOffer {
    pub model: String,
    /// Where screens go.
    pub origin: String,
    pub in_use: bool,
}

/// What the page for models shows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Providers {
    pub providers: Vec<ProviderInfo>,
    pub default_model: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProviderInfo {
    pub name: String,
    pub api: Api,
    pub origin: String,
    /// Where its key comes from, in words.
    pub key_source: String,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewProvider {
    pub name: String,
    pub api: Api,
    pub base_url: String,
    /// The key itself, or `$NAME` for an environment variable. It is empty if there is no key.
    #[serde(default)]
    pub key: String,
}

/// Leaves the key out.
impl std::fmt::Debug for NewProvider {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "NewProvider({})", self.name)
    }
}

/// A device that receives pushes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subscribed {
    pub device: String,
    pub device_id: DeviceId,
    /// Whether its push service took the last push; `None` before the first.
    pub delivered: Option<bool>,
    pub error: Option<String>,
}

/// A change that the app may make to the user's config.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    /// Opts in to the reader that was on offer, or out.
    Reader(Option<ReaderOffer>),
    FocusOnTap(bool),
    HideContent(bool),
    PushFinished(bool),
    QuietHours(Option<String>),
    Checklist(bool),
    OfferReader(bool),
    DefaultModel(String),
    QuickReplies(Vec<String>),
}

/// A subscription, as a browser's `PushSubscription` gives it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PushSubscription {
    pub endpoint: String,
    pub keys: PushKeys,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PushKeys {
    pub p256dh: String,
    pub auth: String,
}
