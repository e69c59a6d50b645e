//! The `[push]` section of the config.

use std::fmt;
use std::str::FromStr;

use jiff::civil::Time;
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PushSettings {
    /// Whether to keep questions, names and actions off the lock screen.
    pub hide_content: bool,
    /// Whether to push also when a long turn or command ends unseen.
    pub finished: bool,
    pub quiet_hours: Option<QuietHours>,
    /// The time zone of the quiet hours. Without it, the machine's own is used.
    #[serde(deserialize_with = "time_zone")]
    pub time_zone: Option<TimeZone>,
    /// Further push services, each as `host` or `host:port`.
    pub hosts: Vec<String>,
    /// A `mailto:` or `https:` address at which a push service can reach the owner.
    pub contact: Option<String>,
}

/// A span of the day, which may pass midnight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct QuietHours {
    from: Time,
    until: Time,
}

impl QuietHours {
    pub fn contain(self, time: Time) -> bool {
        if self.from <= self.until {
            (self.from..self.until).contains(&time)
        } else {
            time >= self.from || time < self.until
        }
    }
}

impl FromStr for QuietHours {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let time = |text: &str| Time::strptime("%H:%M", text.trim()).ok();
        let span =
            text.split_once(['-', '–']).and_then(|(from, until)| Some(Self { from: time(from)?, until: time(until)? }));
        span.ok_or_else(|| "expected two times of day, such as \"22:00-07:00\"".to_owned())
    }
}

impl TryFrom<String> for QuietHours {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for QuietHours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.from.strftime("%H:%M"), self.until.strftime("%H:%M"))
    }
}

fn time_zone<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<TimeZone>, D::Error> {
    let zone = TimeZone::get(&String::deserialize(deserializer)?);
    zone.map(Some)
        .map_err(|_| serde::de::Error::custom("expected a time zone that this system knows, such as \"Europe/Berlin\""))
}
