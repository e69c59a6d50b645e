//! Pairs devices, recognises them, and revokes them.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use perch_api::DevicesApi;
use perch_protocol::{
    Device, DeviceId, DeviceKind, Pairing, Problem, ProblemCode, Timestamp, clip, one_line, printable,
};
use perch_store::DeviceStore;
use tokio::sync::watch;

use crate::guesses::Guesses;
use crate::invitation::{CODE_LENGTH, Invitation, new_code, normalised_code};
use crate::secret::{hash, token};

const INVITATION_LIFETIME: Duration = Duration::from_secs(600);
/// Whatever is shorter than this is taken for a code, with room for dashes and spaces. A link's key is longer.
const SHORTEST_KEY: usize = 2 * CODE_LENGTH + 4;
/// The time at which a device was last seen is written only this often, so that a request costs no write.
const SEEN_PRECISION: Duration = Duration::from_secs(60);
/// A cookie ends in its device's id, so that a browser which pairs again can be known for the same.
const BEFORE_ID: char = '~';
const NAME_CHARS: usize = 60;

#[derive(Clone)]
pub struct Devices {
    store: DeviceStore,
    guesses: Arc<Guesses>,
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

impl Devices {
    pub fn new(store: DeviceStore) -> Self {
        Self { store, guesses: Arc::default(), revoked: watch::Sender::default() }
    }

    pub async fn invite(&self, base_url: &str) -> Result<Invitation, Problem> {
        let key = token::<18>();
        let code = new_code();
        let expires_at = Timestamp::now() + INVITATION_LIFETIME;
        self.store.add_pairing(&hash(&key), &hash(&code), expires_at).await?;

        let (front, back) = code.split_at(CODE_LENGTH / 2);
        Ok(Invitation { link: format!("{base_url}/pair?key={key}"), code: format!("{front}-{back}"), expires_at })
    }

    /// Spends an invitation, given its code, its link or the link's key. Returns the new device's secret.
    pub async fn pair(&self, offered: &str, name: &str) -> Result<BrowserSecret, Problem> {
        let offered = offered.rsplit("key=").next().unwrap_or_default().trim();
        // A link's key cannot be guessed, so it has no limit, and guessers can never keep the owner from using one.
        if offered.len() >= SHORTEST_KEY {
            return self.redeem(offered, name).await;
        }
        if !self.guesses.allow(Timestamp::now()) {
            return Err(ProblemCode::TooManyRequests
                .because("Too many codes were tried. Wait a minute, or open the pairing link instead."));
        }
        let secret = self.redeem(&normalised_code(offered), name).await?;
        self.guesses.forgive_one();
        Ok(secret)
    }

    async fn redeem(&self, code_or_key: &str, name: &str) -> Result<BrowserSecret, Problem> {
        let device = new_device(name, DeviceKind::Browser);
        let secret = BrowserSecret { cookie: format!("{}{BEFORE_ID}{}", new_secret(), device.id), key: token::<32>() };
        let is_redeemed = self.store.redeem_pairing(&hash(code_or_key), &device, &hash(&secret.joined())).await?;
        if !is_redeemed {
            return Err(ProblemCode::SignedOut
                .because("That code or link is wrong, used or expired. Run `perch pair` for a new one."));
        }
        Ok(secret)
    }

    /// Removes the device that a browser was before it paired again. Only one that has just paired may ask for this.
    pub async fn forget_earlier_self(&self, old_cookie: &str) -> Result<(), Problem> {
        if let Some((_, id)) = old_cookie.split_once(BEFORE_ID)
            && self.store.remove(&DeviceId::new(id)).await?
        {
            self.revoked.send_replace(());
        }
        Ok(())
    }

    /// Whether a link's key could still pair a device. A code is never looked up, since that would be a free guess.
    pub async fn may_be_open(&self, key: &str) -> Result<bool, Problem> {
        Ok(key.len() < SHORTEST_KEY || self.store.has_pairing(&hash(key)).await?)
    }

    pub async fn issue_token(&self, name: &str) -> Result<String, Problem> {
        let secret = new_secret();
        self.store.add(&new_device(name, DeviceKind::Token), &hash(&secret)).await?;
        Ok(secret)
    }

    pub async fn by_token(&self, token: &str) -> Result<Option<Device>, Problem> {
        self.authenticate(token, DeviceKind::Token).await
    }

    pub async fn by_browser_secret(&self, secret: &BrowserSecret) -> Result<Option<Device>, Problem> {
        self.authenticate(&secret.joined(), DeviceKind::Browser).await
    }

    async fn authenticate(&self, secret: &str, kind: DeviceKind) -> Result<Option<Device>, Problem> {
        let found = self.store.by_secret(&hash(secret)).await?;
        let Some(device) = found.filter(|device| device.kind == kind) else { return Ok(None) };
        let now = Timestamp::now();
        // A full disk must not lock the user out, so a failure here is only logged.
        if now.since(device.seen_at) > SEEN_PRECISION
            && let Err(error) = self.store.touch(&device.id, now).await
        {
            tracing::warn!("{error}");
        }
        Ok(Some(device))
    }

    /// Ends with true once the device is gone, and with false if that can no longer be told.
    pub async fn until_revoked(&self, id: &DeviceId) -> bool {
        let mut revoked = self.revoked.subscribe();
        loop {
            let Ok(devices) = self.store.list().await else { return false };
            if devices.iter().all(|device| device.id != *id) {
                return true;
            }
            if revoked.changed().await.is_err() {
                return false;
            }
        }
    }
}

#[async_trait]
impl DevicesApi for Devices {
    async fn list(&self) -> Result<Vec<Device>, Problem> {
        Ok(self.store.list().await?)
    }

    async fn offer_pairing(&self, base_url: &str) -> Result<Pairing, Problem> {
        Ok(self.invite(base_url).await?.into_pairing())
    }

    async fn revoke(&self, device: &DeviceId) -> Result<(), Problem> {
        if !self.store.remove(device).await? {
            return Err(ProblemCode::NotFound.because("There is no such device. It may have been revoked already."));
        }
        self.revoked.send_replace(());
        Ok(())
    }
}

fn new_device(name: &str, kind: DeviceKind) -> Device {
    let name = clip(&one_line(&printable(name)), NAME_CHARS);
    let name = if name.is_empty() { "Unnamed device".to_owned() } else { name };
    let now = Timestamp::now();
    Device { id: DeviceId::new(token::<9>()), name, kind, paired_at: now, seen_at: now }
}

/// The prefix lets people and scanners tell what a leaked secret is for.
fn new_secret() -> String {
    format!("perch_{}", token::<32>())
}

#[cfg(test)]
mod tests {
    use perch_store::Store;
    use tempfile::TempDir;

    use super::*;
    use crate::guesses::{GUESS_WINDOW, GUESSES};

    async fn devices() -> (Devices, TempDir) {
        let home = tempfile::tempdir().unwrap();
        (Devices::new(Store::open(home.path()).await.unwrap().devices), home)
    }

    #[tokio::test]
    async fn guessing_is_limited_for_a_minute_and_locks_out_neither_devices_nor_links() {
        let (devices, _home) = devices().await;
        let typed_loosely = devices.invite("").await.unwrap().code.to_lowercase().replace('-', " ").replace('0', "o");
        let secret = devices.pair(&typed_loosely, "Phone").await.unwrap();

        let invitation = devices.invite("https://perch.example").await.unwrap();
        for _ in 0..GUESSES {
            assert_eq!(devices.pair("AAAA-AAAA", "").await.err().unwrap().code, ProblemCode::SignedOut);
        }
        assert_eq!(devices.pair(&invitation.code, "").await.err().unwrap().code, ProblemCode::TooManyRequests);
        assert_eq!(devices.by_browser_secret(&secret).await.unwrap().unwrap().name, "Phone");
        devices.pair(&invitation.link, "Laptop").await.unwrap();
        assert!(devices.guesses.allow(Timestamp::now() + GUESS_WINDOW));
    }

    #[tokio::test]
    async fn an_invitation_works_once_by_either_of_its_forms() {
        let (devices, _home) = devices().await;
        let invitation = devices.invite("https://perch.example").await.unwrap();
        devices.pair(&invitation.link, "Phone").await.unwrap();
        for again in [&invitation.link, &invitation.code] {
            assert_eq!(devices.pair(again, "Other").await.err().unwrap().code, ProblemCode::SignedOut);
        }
    }

    #[tokio::test]
    async fn revoking_a_token_ends_it_and_wakes_those_who_wait_for_that() {
        let (devices, _home) = devices().await;
        let token = devices.issue_token("script").await.unwrap();
        let device = devices.by_token(&token).await.unwrap().unwrap();

        let (is_revoked, revocation) = tokio::join!(devices.until_revoked(&device.id), devices.revoke(&device.id));
        assert_eq!((is_revoked, revocation), (true, Ok(())));
        assert_eq!(devices.by_token(&token).await, Ok(None));
    }
}
