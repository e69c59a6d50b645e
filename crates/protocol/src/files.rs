//! The files in the folder of a pane or a chat.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileView {
    /// The path as people write it.
    pub path: String,
    /// This is `None` for the top folder, above which nothing is shown.
    pub parent: Option<String>,
    pub bytes: u64,
    pub content: FileContent,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FileContent {
    /// The name of a folder ends in a slash.
    Folder {
        names: Vec<String>,
        left_out: usize,
    },
    /// The server has made the HTML safe. `is_cut` says that the file goes on.
    Text {
        html: String,
        is_markdown: bool,
        is_cut: bool,
    },
    Picture,
    Binary,
}

/// Whether a name ends like that of a picture which Perch shows. An SVG can hold scripts, so it counts as text.
pub fn is_picture_name(name: &str) -> bool {
    let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    matches!(extension.as_deref(), Some("png" | "jpg" | "jpeg" | "gif" | "webp"))
}

/// Splits `src/cart.js:12:5` or `src/cart.js#L12` into the path and the line.
pub fn split_line_number(place: &str) -> (&str, Option<u32>) {
    let Some((path, rest)) = place.split_once("#L").or(place.split_once(':')) else { return (place, None) };
    let mut numbers = rest.split([':', '-']).map(|number| number.trim_start_matches('L').parse::<u32>().ok());
    match numbers.next().flatten() {
        Some(line) if numbers.all(|number| number.is_some()) => (path, Some(line)),
        _ => (place, None),
    }
}

/// Escapes all but letters, digits and `/-_.~`, so that the text can stand as a value in an address.
pub fn query_value(text: &str) -> String {
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"/-_.~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(escape).collect()
}

/// Gives `84 kB` and the like.
pub fn file_size(bytes: u64) -> String {
    match bytes {
        0..1000 => format!("{bytes} B"),
        1000..1_000_000 => format!("{} kB", bytes / 1000),
        _ => format!("{}.{} MB", bytes / 1_000_000, bytes / 100_000 % 10),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_after_a_path_are_a_line() {
        for place in ["a.js:12", "a.js:12:5", "a.js:12-20", "a.js#L12", "a.js#L12-L20"] {
            assert_eq!(split_line_number(place), ("a.js", Some(12)), "{place}");
        }
        for name in ["a.js", "at 12:30.txt", "a:b"] {
            assert_eq!(split_line_number(name), (name, None));
        }
    }
}
