//! Who may come in: invitations, paired browsers and bearer tokens. Only hashes are stored.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use perch_config::Places;
use perch_protocol::{Device, DeviceId, DeviceKind, Pairing, Problem, ProblemCode, Timestamp, clip, one_line};
use perch_store::Store;
use qrcode::QrCode;
use qrcode::render::{svg, unicode};
use tokio::sync::watch;

use crate::StartError;
use crate::secret::{hash, random, token};

const INVITATION_LIFETIME: Duration = Duration::from_secs(600);
/// Crockford's base 32, which has no letters that look like digits.
const CODE_ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const CODE_LENGTH: usize = 8;
const GUESSES: usize = 10;
const GUESS_WINDOW: Duration = Duration::from_secs(60);
const SEEN_PRECISION: Duration = Duration::from_secs(60);

pub struct Devices {
    store: Store,
    /// One count for everybody, since a tunnel makes all visitors look alike.
    guesses: Mutex<VecDeque<Timestamp>>,
    revoked: watch::Sender<()>,
}

/// A browser signs in with both. It sends its cookie to every port of the host, but keeps its key for Perch's alone.
pub struct BrowserSecret {
    pub cookie: String,
    pub key: String,
}

impl BrowserSecret {
    fn joined(&self) -> String {
        format!("{}.{}", self.cookie, self.key)
    }
}

/// Lets one device in, once, by its link or its code.
pub struct Invitation {
    pub link: String,
    pub code: String,
    pub expires_at: Timestamp,
}

impl Devices {
    pub(crate) fn new(store: Store) -> Self {
        Self { store, guesses: Mutex::default(), revoked: watch::Sender::default() }
    }

    /// For commands that work whether or not a server is running.
    pub async fn open(places: &Places) -> Result<Self, StartError> {
        Ok(Self::new(crate::open_store(places).await?))
    }

    pub async fn invite(&self, base_url: &str) -> Result<Invitation, Problem> {
        let key = token::<18>();
        let code: String =
            random::<CODE_LENGTH>().iter().map(|byte| char::from(CODE_ALPHABET[usize::from(byte % 32)])).collect();
        let expires_at = Timestamp::now() + INVITATION_LIFETIME;
        self.store.add_pairing(&hash(&key), &hash(&code), expires_at).await?;
        Ok(Invitation {
            link: format!("{base_url}/pair?key={key}"),
            code: format!("{}-{}", &code[..4], &code[4..]),
            expires_at,
        })
    }

    /// Spends an invitation, given its code, its link or the link's key. Returns the new device's secret.
    pub async fn pair(&self, offered: &str, name: &str) -> Result<BrowserSecret, Problem> {
        let offered = offered.rsplit("key=").next().unwrap_or_default().trim();
        let code = normalised_code(offered);
        // A link's key cannot be guessed, so guessers can never keep the owner from using one.
        let is_guessable = offered.len() < 2 * CODE_LENGTH + 4;
        if is_guessable && !self.allow_guess(Timestamp::now()) {
            return Err(ProblemCode::TooManyRequests
                .because("Too many codes were tried. Wait a minute, or open the pairing link instead."));
        }
        let (device, cookie) = new_device(name, DeviceKind::Browser);
        let secret = BrowserSecret { cookie, key: token::<32>() };
        if !self
            .store
            .redeem_pairing(&hash(if is_guessable { &code } else { offered }), &device, &hash(&secret.joined()))
            .await?
        {
            return Err(ProblemCode::SignedOut
                .because("That code or link is wrong, used or expired. Run `perch pair` for a new one."));
        }
        if is_guessable {
            self.guesses.lock().pop_back();
        }
        Ok(secret)
    }

    pub async fn issue_token(&self, name: &str) -> Result<String, Problem> {
        let (device, secret) = new_device(name, DeviceKind::Token);
        self.store.add_device(&device, &hash(&secret)).await?;
        Ok(secret)
    }

    pub async fn by_token(&self, token: &str) -> Result<Option<Device>, Problem> {
        self.authenticate(token, DeviceKind::Token).await
    }

    pub async fn by_browser_secret(&self, secret: &BrowserSecret) -> Result<Option<Device>, Problem> {
        self.authenticate(&secret.joined(), DeviceKind::Browser).await
    }

    async fn authenticate(&self, secret: &str, kind: DeviceKind) -> Result<Option<Device>, Problem> {
        let device = self.store.device_by_secret(&hash(secret)).await?.filter(|device| device.kind == kind);
        let now = Timestamp::now();
        if let Some(device) = device.as_ref().filter(|device| now.since(device.seen_at) > SEEN_PRECISION)
            && let Err(error) = self.store.touch_device(&device.id, now).await
        {
            tracing::warn!("{error}");
        }
        Ok(device)
    }

    pub async fn list(&self) -> Result<Vec<Device>, Problem> {
        Ok(self.store.devices().await?)
    }

    pub async fn revoke(&self, id: &DeviceId) -> Result<(), Problem> {
        if !self.store.remove_device(id).await? {
            return Err(ProblemCode::NotFound.because("There is no such device. It may have been revoked already."));
        }
        self.revoked.send_replace(());
        Ok(())
    }

    /// Ends with true once the device is gone, and with false if that can no longer be told.
    pub async fn until_revoked(&self, id: &DeviceId) -> bool {
        let mut revoked = self.revoked.subscribe();
        loop {
            match self.list().await {
                Ok(devices) if devices.iter().all(|device| device.id != *id) => return true,
                Ok(_) if revoked.changed().await.is_ok() => {}
                _ => return false,
            }
        }
    }

    fn allow_guess(&self, now: Timestamp) -> bool {
        let mut guesses = self.guesses.lock();
        guesses.retain(|at| now.since(*at) < GUESS_WINDOW);
        let allowed = guesses.len() < GUESSES;
        guesses.extend(allowed.then_some(now));
        allowed
    }
}

impl Invitation {
    /// The link as a QR code in half blocks, light on dark.
    pub fn qr_text(&self) -> String {
        let draw =
            |qr: QrCode| qr.render().dark_color(unicode::Dense1x2::Light).light_color(unicode::Dense1x2::Dark).build();
        self.qr().map(draw).unwrap_or_default()
    }

    pub fn into_pairing(self) -> Pairing {
        let qr_svg = self.qr().map(|qr| qr.render::<svg::Color>().build()).unwrap_or_default();
        let qr_svg = qr_svg[qr_svg.find("<svg").unwrap_or(0)..].to_owned();
        Pairing { link: self.link, code: self.code, qr_svg, expires_at: self.expires_at }
    }

    fn qr(&self) -> Option<QrCode> {
        QrCode::with_error_correction_level(&self.link, qrcode::EcLevel::L).ok()
    }
}

fn new_device(name: &str, kind: DeviceKind) -> (Device, String) {
    let name = clip(&one_line(&perch_protocol::printable(name)), 60);
    let now = Timestamp::now();
    let device = Device {
        id: DeviceId::new(token::<9>()),
        name: if name.is_empty() { "Unnamed device".to_owned() } else { name },
        kind,
        paired_at: now,
        seen_at: now,
    };
    (device, format!("perch_{}", token::<32>()))
}

/// Forgives case, dashes, spaces, and letters typed for the digits that they look like.
fn normalised_code(typed: &str) -> String {
    let symbols: String = typed.chars().filter(char::is_ascii_alphanumeric).collect();
    symbols.to_ascii_uppercase().replace('O', "0").replace(['I', 'L'], "1")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn guessing_is_limited_for_a_minute_and_locks_out_neither_devices_nor_links() {
        let home = tempfile::tempdir().unwrap();
        let devices = Devices::open(&Places::under(home.path())).await.unwrap();
        let typed_loosely = devices.invite("").await.unwrap().code.to_lowercase().replace('-', " ").replace('0', "o");
        let secret = devices.pair(&typed_loosely, "Phone").await.unwrap();

        let invitation = devices.invite("https://perch.example").await.unwrap();
        for _ in 0..GUESSES {
            assert_eq!(devices.pair("AAAA-AAAA", "").await.err().unwrap().code, ProblemCode::SignedOut);
        }
        assert_eq!(devices.pair(&invitation.code, "").await.err().unwrap().code, ProblemCode::TooManyRequests);
        assert_eq!(devices.by_browser_secret(&secret).await.unwrap().unwrap().name, "Phone");
        devices.pair(&invitation.link, "Laptop").await.unwrap();
        assert!(devices.allow_guess(Timestamp::now() + GUESS_WINDOW));
    }
}
