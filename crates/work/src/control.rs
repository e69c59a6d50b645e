//! What the user can learn about a pane, and do to it without typing.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use perch_api::PanesApi;
use perch_config::{Configs, create_private_dir, private_file};
use perch_inbox::{Interrupted, PaneInput};
use perch_panes::{Action, Panes};
use perch_protocol::{
    Card, ConversationPage, Device, ModeKind, PaneId, PaneState, Problem, ProblemCode, ScreenView, Timestamp,
    Workplace, limits,
};
use perch_screen::eval::Case;
use perch_tasks::to_the_end;

use crate::earlier::page_of;
use crate::{Repositories, completion};

const NAME_CHARS: usize = 100;

#[derive(Clone)]
pub struct PaneControl {
    pub panes: Arc<Panes>,
    pub input: PaneInput,
    pub repositories: Repositories,
    pub interrupted: Interrupted,
    pub configs: Configs,
}

impl PaneControl {
    async fn act_and_log(&self, device: &Device, pane: &PaneId, what: &str, action: Action) -> Result<(), Problem> {
        let card = self.panes.card(pane).await?;
        self.input.act(device, card, what.to_owned(), action).await?;
        Ok(())
    }
}

#[async_trait]
impl PanesApi for PaneControl {
    async fn list(&self) -> Vec<Card> {
        self.panes.cards().await
    }

    async fn mute(&self, pane: &PaneId, muted: bool) -> Result<(), Problem> {
        self.panes.act(pane, Action::Mute(muted)).await?;
        Ok(())
    }

    async fn mark_seen(&self, pane: &PaneId, opened: bool) -> Result<(), Problem> {
        self.panes.act(pane, Action::MarkSeen).await?;
        if opened && self.configs.current().panes.focus_on_tap {
            self.panes.act(pane, Action::Focus).await?;
        }
        Ok(())
    }

    async fn dismiss(&self, pane: &PaneId) -> Result<(), Problem> {
        self.panes.act(pane, Action::Dismiss).await?;
        Ok(())
    }

    async fn scrollback(&self, pane: &PaneId) -> Result<ScreenView, Problem> {
        Ok(self.panes.scrollback(pane).await?)
    }

    async fn screen_with_scrollback(&self, pane: &PaneId) -> Result<ScreenView, Problem> {
        Ok(self.panes.screen_with_scrollback(pane).await?)
    }

    async fn conversation(&self, pane: &PaneId, before: Option<u64>) -> Result<Option<ConversationPage>, Problem> {
        let card = self.panes.card(pane).await?;
        let Some(report) = self.panes.report(pane)? else { return Ok(None) };
        let host = self.panes.host(card.host.as_deref()).await?;
        Ok(Some(page_of(&report.conversation, before, host).await?))
    }

    async fn modes(&self, pane: &PaneId) -> Result<Vec<ModeKind>, Problem> {
        Ok(completion::program_of(&self.panes.card(pane).await?).modes().to_vec())
    }

    async fn complete(&self, pane: &PaneId, word: &str) -> Result<Vec<String>, Problem> {
        limits::check_name("word", word)?;
        let card = reachable_card(&self.panes, pane).await?;
        completion::complete(&*self.panes.host(card.host.as_deref()).await?, &card, word).await
    }

    async fn save_case(&self, pane: &PaneId, state: PaneState) -> Result<String, Problem> {
        let mut case = self.panes.case(pane)?;
        case.expect.get_or_insert_default().state = Some(state);
        case.how = Some("saved from its card as misread".to_owned());

        let folder = self.configs.places().data.join("screens");
        let path = folder.join(format!("misread-{}.json", Timestamp::now().0));
        let written = create_private_dir(&folder).and_then(|()| write_case(&case, &path));
        written.map_err(|error| ProblemCode::Internal.because(format!("Cannot write {}: {error}", path.display())))?;
        Ok(path.display().to_string())
    }

    async fn rename(&self, device: &Device, pane: &PaneId, name: &str) -> Result<(), Problem> {
        let name = name.trim();
        check_pane_name(name)?;
        self.act_and_log(device, pane, &format!("Renamed to {name}"), Action::Rename(name.to_owned())).await
    }

    async fn restart(&self, device: &Device, pane: &PaneId) -> Result<(), Problem> {
        self.act_and_log(device, pane, "Restarted", Action::Restart).await
    }

    async fn close(&self, device: &Device, pane: &PaneId) -> Result<(), Problem> {
        self.act_and_log(device, pane, "Closed", Action::Close).await?;
        Ok(self.interrupted.forget_pane(pane).await?)
    }

    async fn close_with_worktree(&self, device: &Device, pane: &PaneId) -> Result<(), Problem> {
        let worktree = self.repositories.removable_worktree(&Workplace::Pane(pane.clone())).await?;
        let control = self.clone();
        let device = device.clone();
        let pane = pane.clone();
        to_the_end(async move {
            control.close(&device, &pane).await?;
            let folder = worktree.root().to_owned();
            let removal = control.repositories.remove_worktree(worktree).await;
            // The page that asked has gone with its pane, so only a notice reaches the user.
            if let Err(problem) = &removal {
                let text = format!("The pane was closed, but its worktree {folder} stays. {problem}");
                control.repositories.notices.report(&text).await?;
            }
            removal
        })
        .await
    }
}

fn write_case(case: &Case, path: &Path) -> io::Result<()> {
    private_file().open(path)?.write_all(&serde_json::to_vec_pretty(case)?)
}

pub(crate) fn check_pane_name(name: &str) -> Result<(), Problem> {
    if name.is_empty() || name.chars().count() > NAME_CHARS || name.contains(char::is_control) {
        let refusal = format!("A name must have 1 to {NAME_CHARS} characters, on one line.");
        return Err(ProblemCode::BadRequest.because(refusal));
    }
    Ok(())
}

/// Gives the pane's card, unless that is only the last that was known of a host which is out of reach.
pub(crate) async fn reachable_card(panes: &Panes, pane: &PaneId) -> Result<Card, Problem> {
    let card = panes.card(pane).await?;
    if card.lost {
        return Err(ProblemCode::Unavailable.because(format!("{} is out of reach just now.", card.title())));
    }
    Ok(card)
}
