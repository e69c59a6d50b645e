//! The app's sections and addresses. They stand apart from the views, so that any view can link to any other.

use perch_protocol::{PaneId, SessionId, query_value};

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

/// Leads to the changes in a folder that need not have a pane.
pub fn folder_href(host: Option<&str>, folder: &str) -> String {
    format!("/panes?folder={}&host={}", query_value(folder), query_value(host.unwrap_or_default()))
}

/// Leads to the worktrees of the project that `folder` is in.
pub fn worktrees_href(host: Option<&str>, folder: &str) -> String {
    format!("/panes?worktrees={}&host={}", query_value(folder), query_value(host.unwrap_or_default()))
}

/// Opens a file over whichever pane, chat or folder is shown.
pub fn file_href(path: &str) -> String {
    format!("#file={}", query_value(path))
}

/// Makes links of the paths that the server has marked in its HTML. They start from `folder`, which is empty or ends in
/// a slash. No text can pass for such a mark, since the server has escaped all text.
pub fn with_file_links(html: &str, folder: &str) -> String {
    html.replace(r#"<a data-file=""#, &format!(r#"<a href="{}"#, file_href(folder)))
}
