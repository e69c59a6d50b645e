//! Encrypts a payload so that only the subscribed browser can read it (RFC 8291).

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use perch_protocol::PushKeys;
use web_push_native::p256::PublicKey;

/// The length of a point that is not compressed, which is how a browser gives its key.
const PUBLIC_KEY_BYTES: usize = 65;
/// Payloads are padded to a multiple of this, so that the length says little of what waits.
const BLOCK_BYTES: usize = 128;
/// The place of the record's size in the header, which is neither encrypted nor authenticated.
const RECORD_SIZE_FIELD: Range<usize> = 16..20;
const RECORD_SIZE: u32 = 4096;

/// The keys of one browser.
pub(crate) struct Recipient {
    public_key: PublicKey,
    secret: [u8; 16],
}

impl Recipient {
    pub fn new(keys: &PushKeys) -> Option<Self> {
        let point = URL_SAFE_NO_PAD.decode(&keys.p256dh).ok().filter(|point| point.len() == PUBLIC_KEY_BYTES)?;
        let public_key = PublicKey::from_sec1_bytes(&point).ok()?;
        let secret = URL_SAFE_NO_PAD.decode(&keys.auth).ok()?.try_into().ok()?;
        Some(Self { public_key, secret })
    }

    /// The payload must be JSON, since it is padded with spaces.
    pub fn encrypt(&self, json: &[u8]) -> Result<Vec<u8>, web_push_native::Error> {
        let mut padded = json.to_vec();
        padded.resize(json.len().next_multiple_of(BLOCK_BYTES), b' ');
        let mut message = web_push_native::encrypt(padded, &self.public_key, &self.secret.into())?;
        // The crate states the record's exact size, but the RFC demands a greater one.
        message[RECORD_SIZE_FIELD].copy_from_slice(&RECORD_SIZE.to_be_bytes());
        Ok(message)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use web_push_native::p256::SecretKey;
    use web_push_native::p256::elliptic_curve::sec1::ToEncodedPoint;

    use super::*;

    const SECRET: [u8; 16] = [7; 16];

    fn private_key() -> SecretKey {
        SecretKey::from_slice(&[1; 32]).unwrap()
    }

    pub(crate) fn keys() -> PushKeys {
        let point = private_key().public_key().to_encoded_point(false);
        PushKeys { p256dh: URL_SAFE_NO_PAD.encode(point), auth: URL_SAFE_NO_PAD.encode(SECRET) }
    }

    #[test]
    fn short_payloads_are_of_one_length_and_stay_json() {
        let recipient = Recipient::new(&keys()).unwrap();
        let [short, longer] =
            [r#"["a"]"#, r#"["a longer one"]"#].map(|json| recipient.encrypt(json.as_bytes()).unwrap());
        assert_eq!(short.len(), longer.len());

        let read = web_push_native::decrypt(short, &private_key(), &SECRET.into()).unwrap();
        assert_eq!(serde_json::from_slice::<[String; 1]>(&read).unwrap(), ["a"]);
    }

    #[test]
    fn keys_that_no_browser_has_made_are_refused() {
        let off_the_curve = PushKeys { p256dh: URL_SAFE_NO_PAD.encode([4; PUBLIC_KEY_BYTES]), ..keys() };
        let short_secret = PushKeys { auth: URL_SAFE_NO_PAD.encode([7; 15]), ..keys() };
        assert!(Recipient::new(&off_the_curve).is_none());
        assert!(Recipient::new(&short_secret).is_none());
    }
}
