//! Web apps that run in panes.

use serde::{Deserialize, Serialize};

use crate::PaneId;

/// A port on which one of a pane's processes listens.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenPort {
    pub pane: PaneId,
    pub port: u16,
}

/// Two addresses that each let one browser into the app, once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preview {
    pub url: String,
    /// A tab may have other cookies than a frame in the installed app, so it gets a ticket of its own.
    pub tab_url: String,
}
