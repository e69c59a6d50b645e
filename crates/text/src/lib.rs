//! Turns bytes into text, and shows what a reader could not see.

mod diff;

use encoding_rs::{Encoding, UTF_8};

pub use diff::reveal;

#[derive(Debug, PartialEq, Eq)]
pub struct Decoded {
    /// The text has no byte-order mark.
    pub text: String,
    pub encoding: &'static str,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("line {line} is not valid {encoding}")]
    Malformed { encoding: &'static str, line: usize },
    #[error("its charset, {0:?}, is not known")]
    UnknownCharset(String),
}

impl DecodeError {
    pub fn line(&self) -> usize {
        match self {
            Self::Malformed { line, .. } => *line,
            Self::UnknownCharset(_) => 1,
        }
    }
}

/// Decodes by the byte-order mark, else by the declared `charset`, else as UTF-8. Nothing is guessed or replaced.
pub fn decode(bytes: &[u8], charset: Option<&str>) -> Result<Decoded, DecodeError> {
    let named = |label: &str| {
        Encoding::for_label_no_replacement(label.as_bytes())
            .ok_or_else(|| DecodeError::UnknownCharset(label.to_owned()))
    };
    let (text, used, is_malformed) = charset.map_or(Ok(UTF_8), named)?.decode(bytes);
    if is_malformed {
        let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        return Err(DecodeError::Malformed { encoding: used.name(), line: 1 + before.matches('\n').count() });
    }
    Ok(Decoded { text: text.into_owned(), encoding: used.name() })
}

/// Reads what programs print, which has no encoding of its own. Each byte that is not UTF-8 is spelt out, as in `\xfc`.
pub fn escaped(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mark_outranks_the_charset_which_outranks_utf_8() {
        let text = |bytes: &[u8], charset| decode(bytes, charset).map(|decoded| decoded.text);
        assert_eq!(text("Grüße".as_bytes(), None).unwrap(), "Grüße");
        assert_eq!(text(b"Gr\xfc\xdfe", Some("ISO-8859-1")).unwrap(), "Grüße");
        assert_eq!(text(b"\xef\xbb\xbf\xc3\xbc", Some("ISO-8859-1")).unwrap(), "ü");
        assert_eq!(text(b"\xff\xfe\xfc\0", None).unwrap(), "ü");
        assert_eq!(text(b"\xfe\xff\0\xfc", None).unwrap(), "ü");
    }

    #[test]
    fn what_does_not_decode_is_an_error_that_names_the_cause() {
        let error = |bytes: &[u8], charset| decode(bytes, charset).unwrap_err().to_string();
        assert_eq!(error(b"a\nGr\xfc\xdfe", None), "line 2 is not valid UTF-8");
        assert_eq!(error(b"\xff\xfea\0b", None), "line 1 is not valid UTF-16LE");
        assert_eq!(error(b"a", Some("klingon")), "its charset, \"klingon\", is not known");
        assert_eq!(escaped(b"\xc3\xbc Gr\xfc\xdfe"), r"ü Gr\xfc\xdfe");
    }
}
