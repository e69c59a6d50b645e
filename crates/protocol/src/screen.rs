use serde::{Deserialize, Serialize};

/// A terminal's rows, ready to draw.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScreenView {
    pub rows: Vec<Vec<Span>>,
    /// This is the width of the pane, or zero if that is not known.
    #[serde(default)]
    pub columns: usize,
    /// This is the row that the program writes to, also if it hides the cursor.
    #[serde(default)]
    pub cursor_row: Option<usize>,
    /// A full-screen program leaves no lines above the screen, and does its own scrolling.
    #[serde(default)]
    pub is_full_screen: bool,
}

/// A run of text in one style.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub text: String,
    #[serde(default, skip_serializing_if = "Style::is_plain")]
    pub style: Style,
    /// One character that takes two columns.
    #[serde(default, skip_serializing_if = "is_false")]
    pub wide: bool,
    /// This is the web address that it is a part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Style {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fg: Option<Colour>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bg: Option<Colour>,
    #[serde(skip_serializing_if = "is_false")]
    pub bold: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub dim: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub italic: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub underline: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub reverse: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub struck: bool,
}

impl Style {
    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Colour {
    /// One of the sixteen colours that a theme chooses.
    Palette(u8),
    Rgb(u8, u8, u8),
}

fn is_false(flag: &bool) -> bool {
    !flag
}
