//! An invitation, in the forms in which people are given it.

use perch_protocol::{Pairing, Timestamp};
use qrcode::render::{svg, unicode};
use qrcode::{EcLevel, QrCode};

use crate::secret::random;

/// This is Crockford's base 32, which has no letters that look like digits.
const CODE_ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
pub(crate) const CODE_LENGTH: usize = 8;

/// Lets one device in, once, by its link or by its code.
pub struct Invitation {
    pub link: String,
    pub code: String,
    pub expires_at: Timestamp,
}

impl Invitation {
    /// Draws the link as a QR code in half blocks, light on dark.
    pub fn qr_text(&self) -> String {
        let Some(qr) = self.qr() else { return String::new() };
        qr.render().dark_color(unicode::Dense1x2::Light).light_color(unicode::Dense1x2::Dark).build()
    }

    pub(crate) fn into_pairing(self) -> Pairing {
        let document = self.qr().map(|qr| qr.render::<svg::Color>().build()).unwrap_or_default();
        // A page takes the element without the XML declaration before it.
        let start = document.find("<svg").unwrap_or(0);
        Pairing { link: self.link, code: self.code, qr_svg: document[start..].to_owned(), expires_at: self.expires_at }
    }

    fn qr(&self) -> Option<QrCode> {
        QrCode::with_error_correction_level(&self.link, EcLevel::L).ok()
    }
}

pub(crate) fn new_code() -> String {
    let symbol = |byte: &u8| char::from(CODE_ALPHABET[usize::from(byte % 32)]);
    random::<CODE_LENGTH>().iter().map(symbol).collect()
}

/// Forgives case, dashes, spaces, and letters that were typed for the digits that they look like.
pub(crate) fn normalised_code(typed: &str) -> String {
    let symbols: String = typed.chars().filter(char::is_ascii_alphanumeric).collect();
    symbols.to_ascii_uppercase().replace('O', "0").replace(['I', 'L'], "1")
}
