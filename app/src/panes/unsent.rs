//! What the browser keeps beside a pane's draft, through a change of page and a reload.

use perch_protocol::PaneId;

use crate::browser;

/// Returns the card's `program` from when the draft was begun. The words are meant for that program, whatever the card
/// shows by now.
pub fn meant_for(pane: &PaneId) -> Option<String> {
    browser::load(&format!("meant-for:{pane}"))
}

pub fn set_meant_for(pane: &PaneId, program: Option<&str>) {
    browser::store(&format!("meant-for:{pane}"), program.unwrap_or_default());
}

/// Returns the `client_id` to send this text with. If an earlier try got no answer, its id is reused, so that the text
/// is typed only once.
pub fn client_id(pane: &PaneId, text: &str) -> String {
    let key = format!("unanswered:{pane}");
    let stored = browser::load(&key).unwrap_or_default();
    let earlier = stored.split_once(' ').filter(|(_, earlier)| *earlier == text);
    let id = earlier.map_or_else(browser::client_id, |(id, _)| id.to_owned());
    browser::store(&key, &format!("{id} {text}"));
    id
}

pub fn mark_answered(pane: &PaneId) {
    browser::store(&format!("unanswered:{pane}"), "");
}
