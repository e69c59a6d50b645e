//! The key by which push services know this Perch, and the tokens that it signs (RFC 8292).

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use parking_lot::Mutex;
use perch_config::private_file;
use serde_json::json;
use url::Url;
use web_push_native::p256::ecdsa::signature::Signer;
use web_push_native::p256::ecdsa::{Signature, SigningKey};

const KEY_BYTES: usize = 32;
const TOKEN_LASTS: Duration = Duration::from_secs(12 * 3600);
/// Apple asks that a token is signed at most once an hour.
const TOKEN_REUSED: Duration = Duration::from_secs(6 * 3600);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Claims {
    audience: String,
    subject: String,
}

struct Token {
    signed_at: SystemTime,
    text: String,
}

pub(crate) struct Vapid {
    key: SigningKey,
    tokens: Mutex<HashMap<Claims, Token>>,
}

impl Vapid {
    /// Makes the key on first use. Subscriptions are tied to it, so it is never replaced.
    pub fn open(path: &Path) -> io::Result<Self> {
        if !path.exists() {
            create_key(path)?;
        }
        let encoded = std::fs::read_to_string(path)?;
        let bytes = URL_SAFE_NO_PAD.decode(encoded.trim()).ok().filter(|bytes| bytes.len() == KEY_BYTES);
        let key = bytes.and_then(|bytes| SigningKey::from_slice(&bytes).ok());
        let key = key.ok_or_else(|| io::Error::other("it is not a key"))?;
        Ok(Self { key, tokens: Mutex::default() })
    }

    pub fn public_key(&self) -> String {
        let is_compressed = false;
        URL_SAFE_NO_PAD.encode(self.key.verifying_key().to_encoded_point(is_compressed))
    }

    /// Gives the `Authorization` header for a push to `endpoint`. `subject` says whom the service can contact.
    pub fn authorization(&self, endpoint: &Url, subject: String) -> String {
        let claims = Claims { audience: endpoint.origin().ascii_serialization(), subject };
        let mut tokens = self.tokens.lock();
        // Unlike a timer, the clock goes on while a laptop sleeps.
        tokens.retain(|_, token| token.signed_at.elapsed().is_ok_and(|age| age < TOKEN_REUSED));
        let token = tokens.entry(claims).or_insert_with_key(|claims| self.sign(claims));
        format!("vapid t={}, k={}", token.text, self.public_key())
    }

    /// The crate can sign a token too, but it leaves the port out of the audience.
    fn sign(&self, claims: &Claims) -> Token {
        let signed_at = SystemTime::now();
        let expires = signed_at.duration_since(UNIX_EPOCH).unwrap_or_default() + TOKEN_LASTS;
        let header = json!({"typ": "JWT", "alg": "ES256"});
        let body = json!({"aud": claims.audience, "sub": claims.subject, "exp": expires.as_secs()});
        let signed = [header, body].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature: Signature = self.key.sign(signed.as_bytes());
        Token { signed_at, text: format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature.to_bytes())) }
    }
}

fn create_key(path: &Path) -> io::Result<()> {
    let mut key = [0; KEY_BYTES];
    getrandom::fill(&mut key).map_err(|error| io::Error::other(error.to_string()))?;
    // The file is linked into place, so that nobody reads half a key and two makers agree on one.
    let unfinished = path.with_extension(format!("{}.new", std::process::id()));
    let mut file = private_file().truncate(true).open(&unfinished)?;
    file.write_all(URL_SAFE_NO_PAD.encode(key).as_bytes())?;
    file.sync_all()?;
    let linked = std::fs::hard_link(&unfinished, path);
    std::fs::remove_file(unfinished)?;
    if path.exists() { Ok(()) } else { linked }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_stored_key(key: &str) -> io::Result<Vapid> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, key).unwrap();
        Vapid::open(file.path())
    }

    #[test]
    fn a_stored_key_keeps_the_public_key_that_devices_have_subscribed_with() {
        // The key is the bytes from 1 to 32, and Node's `createECDH` has derived the public one.
        let vapid = with_stored_key("AQIDBAUGBwgJCgsMDQ4PEBESExQVFhcYGRobHB0eHyA\r\n").unwrap();
        let public = "BFFcPW6545a5BNP-yn9U_c0MwemXvzddylFa0KbDtANfRTa-OlDzGPv5pUdZAqIhUCvvDVfgjFOyzApW8X2fk1Q";
        assert_eq!(vapid.public_key(), public);
    }

    #[test]
    fn a_key_that_is_cut_or_no_point_of_the_curve_is_refused() {
        for bytes in [&[1; KEY_BYTES - 1][..], &[0; KEY_BYTES], &[0xff; KEY_BYTES]] {
            assert!(with_stored_key(&URL_SAFE_NO_PAD.encode(bytes)).is_err(), "{bytes:?}");
        }
    }

    #[test]
    fn a_token_serves_one_service_until_it_is_old() {
        let vapid = with_stored_key(&URL_SAFE_NO_PAD.encode([1; KEY_BYTES])).unwrap();
        let header = |endpoint: &str| vapid.authorization(&endpoint.parse().unwrap(), "mailto:a@example.com".into());
        let grow_older = |by: Duration| vapid.tokens.lock().values_mut().for_each(|token| token.signed_at -= by);
        header("https://push.example/a");
        vapid.tokens.lock().values_mut().for_each(|token| token.text = "first".to_owned());

        grow_older(TOKEN_REUSED / 2);
        assert!(header("https://push.example/b").starts_with("vapid t=first, k="));
        assert!(!header("https://push.example:8443/a").contains("t=first"));
        grow_older(TOKEN_REUSED / 2);
        assert!(!header("https://push.example/a").contains("t=first"));
    }
}
