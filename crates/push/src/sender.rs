//! Posts a payload to the push service of one subscription.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use perch_config::{Places, PushSettings};
use perch_protocol::{PushSubscription, clip, one_line, root_cause};
use reqwest::header::{AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE};
use url::Url;

use crate::encryption::Recipient;
use crate::vapid::Vapid;

/// The file in the data folder that holds the VAPID key.
pub const KEY_FILE: &str = "vapid.key";
const KNOWN_HOSTS: [&str; 6] = [
    "fcm.googleapis.com",
    "android.googleapis.com",
    "jmt17.google.com",
    "updates.push.services.mozilla.com",
    ".push.apple.com",
    ".notify.windows.com",
];
const DEADLINE: Duration = Duration::from_secs(15);
/// A phone that comes online later than this should look at the inbox instead.
const TTL_SECS: u32 = 4 * 3600;
/// Names that end in one of these mean something only within one network.
const PRIVATE_DOMAINS: [&str; 8] =
    [".localhost", ".local", ".lan", ".home", ".home.arpa", ".internal", ".localdomain", ".test"];
const MAX_ENDPOINT_BYTES: usize = 4096;

#[derive(Debug, thiserror::Error)]
pub enum PushError {
    #[error("Cannot use the push key in {0}: {1}. If it is damaged, delete it; devices then subscribe anew.")]
    Key(PathBuf, String),
    #[error("{0} is not a known push service over HTTPS. If you trust it, add it to `hosts` under [push].")]
    UnknownHost(String),
    #[error("The subscription is malformed. Turn notifications off and on again on that device.")]
    Malformed,
    #[error("The push service no longer knows this device. Turn notifications on again there.")]
    Gone,
    #[error("The push service found the notification too large.")]
    TooLarge,
    #[error("The push service cannot be reached, or is busy: {cause}.")]
    Busy { cause: String, retry_after: Option<Duration> },
    #[error(
        "The push service refused with {0}: {1}. Check this machine's clock and `contact` under [push], \
         then turn notifications off and on again on that device."
    )]
    Refused(u16, String),
}

pub struct Sender {
    vapid: Vapid,
    /// The client is made on first use, since root certificates take time and memory.
    http: OnceLock<reqwest::Client>,
}

impl Sender {
    pub fn open(places: &Places) -> Result<Self, PushError> {
        let path = places.data.join(KEY_FILE);
        let vapid = Vapid::open(&path).map_err(|error| PushError::Key(path, error.to_string()))?;
        Ok(Self { vapid, http: OnceLock::new() })
    }

    pub fn public_key(&self) -> String {
        self.vapid.public_key()
    }

    /// Makes one attempt to send `payload`, which is JSON. `origin` is where the device opens Perch.
    pub async fn send(
        &self,
        settings: &PushSettings,
        subscription: &PushSubscription,
        origin: &str,
        payload: &[u8],
    ) -> Result<(), PushError> {
        let endpoint = check_subscription(settings, subscription)?;
        let recipient = Recipient::new(&subscription.keys).ok_or(PushError::Malformed)?;
        let body = recipient.encrypt(payload).map_err(|_| PushError::Malformed)?;
        let authorization = self.vapid.authorization(&endpoint, subject(settings, origin));

        let busy =
            |error: reqwest::Error| PushError::Busy { cause: root_cause(&error.without_url()), retry_after: None };
        let http = self.http().map_err(busy)?;
        let request = http
            .post(endpoint)
            .header(AUTHORIZATION, authorization)
            .header(CONTENT_ENCODING, "aes128gcm")
            .header(CONTENT_TYPE, "application/octet-stream")
            .header("TTL", TTL_SECS)
            .header("Urgency", "high")
            .body(body);
        let mut response = request.send().await.map_err(busy)?;
        let retry_after = response.headers().get("retry-after").and_then(|value| retry_after(value.to_str().ok()?));
        match response.status().as_u16() {
            200..=299 => Ok(()),
            404 | 410 => Err(PushError::Gone),
            413 => Err(PushError::TooLarge),
            status @ (408 | 429 | 500..) => {
                Err(PushError::Busy { cause: format!("it answered {status}"), retry_after })
            }
            status => {
                let reason = response.chunk().await.ok().flatten().unwrap_or_default();
                Err(PushError::Refused(status, clip(&one_line(&String::from_utf8_lossy(&reason)), 200)))
            }
        }
    }

    fn http(&self) -> reqwest::Result<&reqwest::Client> {
        if let Some(client) = self.http.get() {
            return Ok(client);
        }
        // A redirect could lead away from the hosts that are allowed.
        let client =
            reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(DEADLINE).build()?;
        Ok(self.http.get_or_init(|| client))
    }
}

/// An endpoint comes from a browser, and Perch must not be made to post to just any address.
pub fn check_subscription(settings: &PushSettings, subscription: &PushSubscription) -> Result<Url, PushError> {
    let is_sound = Recipient::new(&subscription.keys).is_some() && subscription.endpoint.len() <= MAX_ENDPOINT_BYTES;
    let url = Url::parse(&subscription.endpoint)
        .ok()
        .filter(|url| is_sound && url.username().is_empty() && url.password().is_none());
    let url = url.ok_or(PushError::Malformed)?;

    let host = url.host_str().unwrap_or_default();
    let authority = url.authority();
    let is_known =
        KNOWN_HOSTS.iter().any(|known| if known.starts_with('.') { host.ends_with(known) } else { host == *known });
    let is_named = settings.hosts.iter().any(|named| named.eq_ignore_ascii_case(authority));
    match url.scheme() {
        "https" if is_named || is_known && url.port().is_none() => Ok(url),
        "http" if is_named => Ok(url),
        _ => Err(PushError::UnknownHost(clip(authority, 100))),
    }
}

/// Apple refuses a subject that is missing or local.
fn subject(settings: &PushSettings, origin: &str) -> String {
    let is_public = |url: &Url| {
        url.scheme() == "https"
            && url.host_str().is_some_and(|host| {
                host.contains('.')
                    && host.parse::<IpAddr>().is_err()
                    && !PRIVATE_DOMAINS.iter().any(|domain| host.ends_with(domain))
            })
    };
    let own = Url::parse(origin).ok().filter(is_public).map(|_| origin.to_owned());
    settings.contact.clone().or(own).unwrap_or_else(|| "mailto:perch@example.com".to_owned())
}

/// Reads a `Retry-After` header, which holds either seconds or a date.
fn retry_after(value: &str) -> Option<Duration> {
    let until =
        || jiff::fmt::rfc2822::parse(value).ok()?.timestamp().duration_since(jiff::Timestamp::now()).try_into().ok();
    value.trim().parse().ok().map(Duration::from_secs).or_else(until)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encryption::tests::keys;

    #[test]
    fn a_name_of_a_private_network_is_no_contact() {
        for origin in ["https://desk.local", "https://desk.lan:8443", "https://10.0.0.2", "http://perch.example"] {
            assert!(subject(&PushSettings::default(), origin).starts_with("mailto:"), "{origin}");
        }
        assert_eq!(subject(&PushSettings::default(), "https://desk.tail1.ts.net"), "https://desk.tail1.ts.net");
    }

    #[test]
    fn only_known_services_over_https_and_named_hosts_are_endpoints() {
        let settings = PushSettings { hosts: vec!["push.example:8443".into()], ..PushSettings::default() };
        let allows = |endpoint: &str| {
            check_subscription(&settings, &PushSubscription { endpoint: endpoint.into(), keys: keys() }).is_ok()
        };
        for endpoint in ["https://fcm.googleapis.com/x", "https://web.push.apple.com/x", "https://push.example:8443/x"]
        {
            assert!(allows(endpoint), "{endpoint}");
        }
        for endpoint in [
            "http://fcm.googleapis.com/x",
            "https://fcm.googleapis.com:8443/x",
            "https://fcm.googleapis.com.other.example/x",
            "https://fcm.googleapis.com@other.example/x",
            "https://notpush.apple.com/x",
            "https://push.example/x",
            &format!("https://fcm.googleapis.com/{}", "x".repeat(MAX_ENDPOINT_BYTES)),
        ] {
            assert!(!allows(endpoint), "{endpoint}");
        }
    }

    #[test]
    fn the_subject_is_never_local() {
        let of = |origin| subject(&PushSettings::default(), origin);
        assert_eq!(of("https://perch.example"), "https://perch.example");
        assert!(
            ["http://127.0.0.1:7373", "https://localhost:8443", "https://192.0.2.1"]
                .iter()
                .all(|origin| of(origin).starts_with("mailto:"))
        );
    }

    #[test]
    fn the_key_is_made_once_and_a_damaged_one_is_reported() {
        let home = tempfile::tempdir().unwrap();
        let open = || Sender::open(&Places::under(home.path())).map(|sender| sender.public_key());
        assert_eq!(open().unwrap(), open().unwrap());
        std::fs::write(home.path().join("vapid.key"), "c2hvcnQ").unwrap();
        assert!(matches!(open(), Err(PushError::Key(..))));
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(retry_after("7"), Some(Duration::from_secs(7)));
        assert!(retry_after("Fri, 01 Jan 2100 00:00:00 GMT").is_some_and(|wait| wait.as_secs() > 86_400));
    }
}
