use sha2::{Digest, Sha256};

/// Gives a hash that is the same in every version, since fingerprints are stored.
pub fn digest(parts: impl IntoIterator<Item = impl AsRef<str>>) -> u64 {
    let mut text = String::new();
    for part in parts {
        text.push_str(part.as_ref());
        text.push('\0');
    }
    Sha256::digest(text).iter().take(8).fold(0, |hash, byte| hash << 8 | u64::from(*byte))
}
