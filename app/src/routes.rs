//! The app's sections and addresses. They stand apart from the views, so that any view can link to any other.

use perch_protocol::{PaneId, SessionId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Inbox,
    Panes,
    Chats,
    Settings,
}

impl Section {
    pub fn name(self) -> &'static str {
        match self {
            Self::Inbox => "Inbox",
            Self::Panes => "Panes",
            Self::Chats => "Chats",
            Self::Settings => "Settings",
        }
    }
}

pub fn pane_href(pane: &PaneId) -> String {
    format!("/panes/{pane}")
}

pub fn terminal_href(pane: &PaneId) -> String {
    format!("/panes/{pane}?tab=terminal")
}

pub fn chat_href(chat: &SessionId) -> String {
    format!("/chats/{chat}")
}
