//! Presses single keys for the user.

use std::time::Duration;

use perch_protocol::{AskId, Delivery, Key, Timestamp};
use perch_screen::shape::Layout;

use super::pane::Pane;
use super::typist::ECHO;
use crate::PaneError;
use crate::tracker::Tracker;

const BETWEEN_KEYS: Duration = Duration::from_millis(150);

pub(super) async fn press_keys(pane: &mut Pane, keys: &[Key], ask: Option<&AskId>) -> Result<Delivery, PaneError> {
    pane.check_input()?;
    let is_seen = if ask.is_some() { pane.tracker.open_ask() == ask } else { question_in(&pane.tracker).is_none() };
    if !is_seen {
        return Err(PaneError::Stale);
    }
    pane.tracker.mark_seen();
    let expected = question_in(&pane.tracker);
    for (index, key) in keys.iter().enumerate() {
        if question_in(&pane.tracker) != expected {
            return Err(PaneError::Incomplete(
                "The pane's question changed after the first keys, so the rest were not pressed.",
            ));
        }
        // These may answer, and then the id must not be good again, however slowly the pane redraws.
        let is_menu = pane
            .tracker
            .dialog()
            .is_some_and(|dialog| !dialog.choices.is_empty() && dialog.layout != Layout::Column { editing: true });
        let may_answer = *key == Key::Enter
            || is_menu && !pane.tracker.look().facts.line_mode() && matches!(key, Key::Char(ch) if *ch != ' ');
        let spends = may_answer && ask.is_some();
        if spends {
            pane.tracker.begin_answer();
        }
        let before = pane.tracker.look().capture.clone();
        let mut pressed = pane.press(*key).await;
        let is_plain_text = ask.is_none() && matches!(key, Key::Char(_) | Key::Backspace);
        if pressed.is_ok() && (ask.is_some() || index + 1 < keys.len()) {
            let patience = if spends {
                ECHO
            } else if is_plain_text {
                Duration::ZERO
            } else {
                BETWEEN_KEYS
            };
            let looked = pane.wait_until(patience, |tracker| tracker.look().capture != before).await;
            pressed = if index + 1 < keys.len() { looked.map(drop) } else { Ok(()) };
        }
        if spends {
            pane.tracker.finish_answer(false, Timestamp::now());
        }
        pressed?;
    }
    pane.expect_output();
    Ok(Delivery::Sent)
}

/// Gives the fingerprint of the dialog that a key could answer. A guess comes and goes while somebody types, and a
/// question in prose is answered by a whole message, so neither stops a key.
fn question_in(tracker: &Tracker) -> Option<u64> {
    let dialog = tracker.dialog().filter(|dialog| !matches!(dialog.layout, Layout::Unread | Layout::Prose))?;
    Some(dialog.fingerprint)
}
