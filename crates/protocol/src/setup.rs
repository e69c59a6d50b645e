use serde::{Deserialize, Serialize};

/// What the settings pages and the first-run checklist show.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    pub config_file: String,
    pub public_url: Option<String>,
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

/// A device that receives pushes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subscribed {
    pub device: String,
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
}

/// As a browser's `PushSubscription` gives it.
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
