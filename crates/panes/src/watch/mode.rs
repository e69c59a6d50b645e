//! Switches an agent's mode. Agents step through theirs on Shift+Tab, so Perch presses that and looks, until it is there.

use std::time::Duration;

use perch_protocol::{Delivery, Key, ModeKind};
use perch_screen::program::Kind;

use super::Recipient;
use super::pane::Pane;
use crate::PaneError;
use crate::tracker::Tracker;

const SHOWING: Duration = Duration::from_secs(5);
/// A switch gives up after this many steps through an agent's modes.
const MOST_MODES: usize = 6;

pub(super) async fn switch(pane: &mut Pane, wanted: ModeKind, recipient: &Recipient) -> Result<Delivery, PaneError> {
    pane.check_input()?;
    recipient.check(&pane.tracker)?;
    if !pane.tracker.shape().program.modes().contains(&wanted) {
        return Err(PaneError::BadInput("Perch knows no way to put this program in that mode.".to_owned()));
    }
    let first = mode_of(&pane.tracker);
    for step in 0..MOST_MODES {
        let before = mode_of(&pane.tracker);
        if before.0 == wanted {
            return Ok(Delivery::Confirmed);
        }
        if step > 0 && before == first {
            return Err(PaneError::Incomplete(
                "This agent does not offer that mode. It is back in the one that it had.",
            ));
        }
        // The way may lead through a mode that asks for nothing, and in a dialog the same key may grant for good.
        // For a moment, the redrawing after the last step looks like work.
        let patience = if step == 0 { Duration::ZERO } else { SHOWING };
        if !rests_at_its_input(&pane.tracker) && !pane.wait_until(patience, rests_at_its_input).await? {
            let busy = "The mode can be switched only while the agent rests at its input. Stop it, or wait.";
            return Err(if step == 0 { PaneError::BadInput(busy.to_owned()) } else { PaneError::Incomplete(busy) });
        }
        pane.press(Key::ShiftTab).await?;
        if !pane.wait_until(SHOWING, |tracker| mode_of(tracker) != before).await? {
            break;
        }
    }
    Err(PaneError::Incomplete("Shift+Tab was pressed, but the agent does not show that mode. Look at its terminal."))
}

/// Most agents name no mode while they are in the usual one.
fn mode_of(tracker: &Tracker) -> (ModeKind, String) {
    let mode = tracker.shape().details.mode.clone();
    mode.map_or((ModeKind::Normal, String::new()), |mode| (mode.kind, mode.word))
}

fn rests_at_its_input(tracker: &Tracker) -> bool {
    let shape = tracker.shape();
    shape.program.kind == Kind::Agent && shape.has_input && !shape.shows_work && tracker.card().is_at_rest()
}
