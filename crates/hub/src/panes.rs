//! What can be learnt about panes, and done to them without typing.

use std::io::Write;

use perch_config::{create_private_dir, private_file};
use perch_panes::{Action, Board, PaneError};
use perch_protocol::{Card, PaneId, PaneState, Problem, ProblemCode, ScreenView, Timestamp};

use crate::Hub;

impl Hub {
    /// Waiting, running, idle.
    pub async fn cards(&self) -> Vec<Card> {
        sorted(&self.0.panes.settled_board().await)
    }

    pub(crate) async fn card(&self, pane: &PaneId) -> Result<Card, Problem> {
        let card = self.0.panes.settled_board().await.cards.get(pane).map(|card| Card::clone(card));
        Ok(card.ok_or(PaneError::NoSuchPane)?)
    }

    pub async fn mute_pane(&self, pane: &PaneId, muted: bool) -> Result<(), Problem> {
        self.0.panes.act(pane, Action::Mute(muted)).await?;
        Ok(())
    }

    /// The user has seen the pane. `opened` if they tapped its card, which may focus it in tmux.
    pub async fn view_pane(&self, pane: &PaneId, opened: bool) -> Result<(), Problem> {
        self.0.panes.act(pane, Action::MarkSeen).await?;
        if opened && self.0.config.borrow().panes.focus_on_tap {
            self.0.panes.act(pane, Action::Focus).await?;
        }
        Ok(())
    }

    pub async fn scrollback(&self, pane: &PaneId) -> Result<ScreenView, Problem> {
        Ok(self.0.panes.scrollback(pane).await?)
    }

    pub async fn screen_with_scrollback(&self, pane: &PaneId) -> Result<ScreenView, Problem> {
        Ok(self.0.panes.screen_with_scrollback(pane).await?)
    }

    /// Saves the screen, labelled with the state that it should have read as. Returns the file's path.
    pub async fn save_case(&self, pane: &PaneId, state: PaneState) -> Result<String, Problem> {
        let mut case = self.0.panes.case(pane)?;
        case.expect.get_or_insert_default().state = Some(state);
        case.how = Some("saved from its card as misread".to_owned());
        let folder = self.0.places.data.join("screens");
        let path = folder.join(format!("misread-{}.json", Timestamp::now().0));
        let write = || {
            create_private_dir(&folder)?;
            private_file().open(&path)?.write_all(&serde_json::to_vec_pretty(&case)?)
        };
        write().map_err(|error| ProblemCode::Internal.because(format!("Cannot write {}: {error}", path.display())))?;
        Ok(path.display().to_string())
    }
}

pub(crate) fn sorted(board: &Board) -> Vec<Card> {
    let mut cards: Vec<Card> = board.cards.values().map(|card| Card::clone(card)).collect();
    cards.sort_by_cached_key(Card::sort_key);
    cards
}
