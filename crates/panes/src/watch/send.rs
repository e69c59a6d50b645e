//! Sends a message: pastes it, presses Enter, and says only what the screen has shown to have happened.

use std::time::Duration;

use perch_protocol::{Delivery, Key, clip};
use perch_screen::Blocked;
use perch_screen::program::Kind;
use perch_screen::shape::{Dialog, Layout};

use super::own_draft::OwnDraft;
use super::pane::Pane;
use super::typist::{AGENTS_ECHO, ECHO};
use super::{Message, Recipient};
use crate::PaneError;
use crate::tmux::Pasting;
use crate::tracker::Tracker;

/// How long an agent has to take a message before Enter is pressed again.
const TAKING: Duration = Duration::from_millis(1500);
const ENTERS: usize = 3;

pub(super) async fn send(pane: &mut Pane, message: Message) -> Result<Delivery, PaneError> {
    pane.check_input()?;
    message.recipient.check(&pane.tracker)?;
    pane.check_text(&message.text)?;
    let waived = message.despite_ask.is_some();
    if waived && message.despite_ask.as_ref() != pane.tracker.open_ask() {
        return Err(PaneError::Stale);
    }
    let tolerated = blocking_dialog(&pane.tracker).cloned();
    if !waived && let Some(dialog) = &tolerated {
        return Err(PaneError::Dialog(clip(&dialog.prompt, 200)));
    }
    check_draft(pane, message.add_to_draft || message.text.is_empty())?;

    pane.tracker.mark_seen();
    let program = pane.tracker.program_id();
    let is_agent = pane.tracker.shape().program.kind == Kind::Agent;
    let pasting = pasting_for(&pane.tracker);
    let echoed = message.text.is_empty() || type_text(pane, &message, pasting).await?;
    if !message.submit {
        return Ok(if echoed { Delivery::Confirmed } else { Delivery::Sent });
    }

    check_question(pane, tolerated.as_ref())?;
    // Lines that are typed ahead into a shell are expected to start and end programs.
    let is_bound =
        is_agent || pasting == Pasting::AsKeys || message.recipient != Recipient::Any && !message.text.contains('\n');
    if is_bound && pane.tracker.program_id() != program {
        // A single key, such as `q`, has done all that was meant if it has ended the program.
        let is_done = pasting == Pasting::AsKeys && message.text.chars().count() == 1;
        let ended = "The text was typed, but the program ended just then, so Enter was not pressed.";
        return if is_done { Ok(Delivery::Confirmed) } else { Err(PaneError::Incomplete(ended)) };
    }
    let delivery = if is_agent && tolerated.is_none() { submit_to_agent(pane).await } else { submit(pane).await };
    pane.tracker.typed("\n");
    if delivery.is_ok() {
        pane.own_draft = OwnDraft::default();
    }
    delivery
}

pub(super) async fn paste_clipboard(
    pane: &mut Pane,
    add_to_draft: bool,
    recipient: &Recipient,
) -> Result<Delivery, PaneError> {
    pane.check_input()?;
    recipient.check(&pane.tracker)?;
    if let Some(dialog) = blocking_dialog(&pane.tracker) {
        return Err(PaneError::Dialog(clip(&dialog.prompt, 200)));
    }
    check_draft(pane, add_to_draft)?;
    pane.tracker.mark_seen();
    let before = pane.tracker.shape().draft.clone();
    pane.press(Key::Control('v')).await?;
    // Agents show an image as a placeholder in the draft, once they have read the clipboard.
    let shape = pane.tracker.shape();
    let patience = if shape.has_input && shape.program.kind == Kind::Agent { AGENTS_ECHO } else { Duration::ZERO };
    let shown = pane.wait_until(patience, |tracker| tracker.shape().draft != before).await?;
    pane.own_draft.add(before.as_deref(), "", pane.tracker.shape().draft.clone());
    Ok(if shown { Delivery::Confirmed } else { Delivery::Sent })
}

/// Perch may add to what it has typed itself, but not unasked to what somebody else has.
fn check_draft(pane: &Pane, add_to_draft: bool) -> Result<(), PaneError> {
    match &pane.tracker.shape().draft {
        Some(draft) if !add_to_draft && !pane.own_draft.covers(draft) => Err(PaneError::Draft(clip(draft, 200))),
        _ => Ok(()),
    }
}

/// Enter must not reach any dialog but the one that the sender has seen.
fn check_question(pane: &Pane, tolerated: Option<&Dialog>) -> Result<(), PaneError> {
    let is_safe = match (tolerated, blocking_dialog(&pane.tracker)) {
        (Some(before), Some(now)) => before.is_continued_by(now),
        // If the text itself has answered a menu, an Enter would answer what comes next.
        (Some(before), None) => before.choices.is_empty(),
        (None, now) => now.is_none(),
    };
    let changed = "The text was typed, but the pane's question changed just then, so Enter was not pressed.";
    if is_safe { Ok(()) } else { Err(PaneError::Incomplete(changed)) }
}

/// Returns whether the text showed.
async fn type_text(pane: &mut Pane, message: &Message, pasting: Pasting) -> Result<bool, PaneError> {
    let shape = pane.tracker.shape();
    let before = shape.draft.clone();
    let mut text = message.text.clone();
    if message.submit && shape.program.kind == Kind::Agent && shape.has_input && would_catch_enter(&text) {
        text.push(' ');
    }
    pane.tracker.typed(&text);
    let echoed = pane.paste(&text, pasting).await?;
    pane.own_draft.add(before.as_deref(), &text, pane.tracker.shape().draft.clone());
    Ok(echoed)
}

/// Confirmed means that the message stood in the input, has left it, and has had an effect.
async fn submit_to_agent(pane: &mut Pane) -> Result<Delivery, PaneError> {
    let before = pane.tracker.shape().clone();
    let program = pane.tracker.program_id();
    let Some(draft) = &before.draft else {
        // The text was never seen in an input, so nothing on the screen can show that it was taken.
        pane.press(Key::Enter).await?;
        pane.expect_output();
        return Ok(Delivery::Sent);
    };
    let was_taken = |tracker: &Tracker| {
        let shape = tracker.shape();
        let facts = &tracker.look().facts;
        if shape.dialog.is_some() || tracker.program_id() != program {
            true
        } else if shape.has_input {
            shape.draft.is_none() && (shape.content != before.content || shape.shows_work)
        } else {
            // A plain prompt goes away while the agent works. A cursor further in may be on the draft's next line.
            shape.shows_work || facts.line_mode() || facts.cursor.is_some_and(|cursor| cursor.col == 0)
        }
    };
    // A second Enter in a command's menu would choose from that menu.
    let enters = if draft.starts_with('/') { 1 } else { ENTERS };
    for _ in 0..enters {
        pane.press(Key::Enter).await?;
        match pane.wait_until(TAKING, was_taken).await {
            Ok(true) => return Ok(Delivery::Confirmed),
            // Enter may well have ended the pane.
            Err(_) => return Ok(Delivery::Sent),
            // A busy agent may have read the Enter as part of the paste, and then the text stands as it was.
            Ok(false) if pane.tracker.shape().draft.as_ref() == Some(draft) => {}
            Ok(false) => break,
        }
    }
    let stands = "The text was typed and Enter was pressed, but it still stands in the agent's input.";
    if pane.tracker.shape().draft.is_some() { Err(PaneError::Incomplete(stands)) } else { Ok(Delivery::Sent) }
}

async fn submit(pane: &mut Pane) -> Result<Delivery, PaneError> {
    let before = pane.tracker.look().clone();
    let draft = pane.tracker.shape().draft.clone();
    // In line mode the kernel echoes by itself, also for a program that never reads.
    let is_read = !before.facts.line_mode()
        || before.facts.process.blocked == Blocked::ReadingTerminal
        || pane.tracker.shape().has_input;
    pane.press(Key::Enter).await?;
    let went = |tracker: &Tracker| {
        let still_there = draft.is_some() && tracker.shape().draft == draft;
        let look = tracker.look();
        !still_there && (look.capture != before.capture || look.facts.cursor != before.facts.cursor)
    };
    // Enter may well have ended the pane.
    let has_gone = pane.wait_until(ECHO, went).await.unwrap_or(false);
    Ok(if has_gone && is_read { Delivery::Confirmed } else { Delivery::Sent })
}

/// A dialog that would swallow a message.
fn blocking_dialog(tracker: &Tracker) -> Option<&Dialog> {
    tracker.dialog().filter(|dialog| !matches!(dialog.layout, Layout::Prose | Layout::Unread))
}

/// An editor or a pager would put a paste into its buffer, where `:q!` is only text.
fn pasting_for(tracker: &Tracker) -> Pasting {
    let shape = tracker.shape();
    let takes_keys = match shape.program.kind {
        Kind::Agent | Kind::Shell => false,
        Kind::Viewer | Kind::Monitor => true,
        Kind::Relay | Kind::Other => tracker.look().facts.alternate_screen && !shape.has_input,
    };
    if takes_keys { Pasting::AsKeys } else { Pasting::AsText }
}

/// Whether an agent would take Enter after this text to complete its last word, as in `@src/cart.js` or `:smile`, or
/// to break the line, as after a backslash. A space ends the word, and agents drop it when they send the message.
fn would_catch_enter(text: &str) -> bool {
    let last_word = text.rsplit(char::is_whitespace).next().unwrap_or_default();
    // After a command's bare name, a space would open the menu of its arguments.
    let is_command = text.starts_with('/') && last_word == text;
    let opens_a_list = |ch: char| ch.is_ascii_punctuation() && !"\"'`([{<*_-".contains(ch);
    let has_sign = last_word.starts_with(opens_a_list) || last_word.contains('@');
    !is_command && has_sign || last_word.ends_with('\\')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_ending_that_an_agent_would_act_on_gets_a_space() {
        for text in ["look at @src/cart.js", "@a", "see (@a)", r"C:\tmp\", "use $", "smile :sm", "/review @a", "a\n#1"]
        {
            assert!(would_catch_enter(text), "{text}");
        }
        for text in ["Fix the total.", "why?", "/model", "@a is wrong", "@a ", "@a\n", "日本語"] {
            assert!(!would_catch_enter(text), "{text}");
        }
    }
}
