//! The data that a page brings with it from the server.

use leptos::prelude::document;
use perch_protocol::{Device, Overview};
use serde::{Deserialize, Serialize};

/// The server renders a page from this, and the browser hydrates from the same data, so that the two agree.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Boot {
    /// The page was rendered for this path and query.
    pub address: String,
    pub device: Device,
    pub overview: Overview,
    /// This names the binary's assets, so that a page can tell when the server has been replaced.
    pub build: String,
    /// This is false if the binary lacks the WASM, without which pages do not update.
    pub has_bundle: bool,
}

impl Boot {
    pub(crate) const ELEMENT_ID: &str = "boot";

    /// Reads the data back from the element that the server wrote it into.
    pub fn from_page() -> Option<Self> {
        let element = document().get_element_by_id(Self::ELEMENT_ID)?;
        let json = element.text_content()?;
        serde_json::from_str(&json).ok()
    }
}
