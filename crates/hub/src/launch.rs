//! Starts work in a new pane, and renames, restarts and closes panes.

use std::time::Duration;

use perch_git::Repo;
use perch_host::{Host, Run};
use perch_panes::{Action, Launchers, Message, Window};
use perch_protocol::{
    Delivery, Device, HostInfo, LaunchOptions, PaneId, Problem, ProblemCode, Workplace, clip, printable,
};
use perch_store::Typing;

use crate::folders::list_folder;
use crate::{Hub, check_text, to_the_end};

const DEADLINE: Duration = Duration::from_secs(10);
const NAME_CHARS: usize = 100;

#[derive(Default)]
pub struct NewPane {
    pub host: Option<String>,
    pub cwd: String,
    pub launcher: String,
    pub prompt: Option<String>,
    /// Starts it in a new worktree, on a new branch of this name.
    pub branch: Option<String>,
    pub name: Option<String>,
}

impl Hub {
    pub fn hosts(&self) -> Vec<HostInfo> {
        self.0.panes.board().borrow().hosts.clone()
    }

    pub async fn launch_options(&self, name: Option<&str>) -> Result<LaunchOptions, Problem> {
        let host = self.0.panes.host(name).await?;
        let launchers = self.launchers(&*host).await?.all.into_iter().map(|launch| launch.launcher).collect();
        Ok(LaunchOptions { folders: self.recent_folders(name, &*host).await?, launchers })
    }

    pub async fn create_pane(&self, device: &Device, new: NewPane) -> Result<PaneId, Problem> {
        let (hub, device) = (self.clone(), device.clone());
        to_the_end(async move { hub.launch(&device, new).await }).await
    }

    async fn launch(&self, device: &Device, new: NewPane) -> Result<PaneId, Problem> {
        let given = |text: Option<String>| text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        let (prompt, branch, name) = (given(new.prompt), given(new.branch), given(new.name));
        prompt.as_deref().map(check_text).transpose()?;
        name.as_deref().map(check_pane_name).transpose()?;
        let host = self.0.panes.host(new.host.as_deref()).await?;
        let Launchers { path, all } = self.launchers(&*host).await?;
        let known = all.iter().map(|launch| launch.launcher.id.as_str()).collect::<Vec<_>>().join(", ");
        let launch = all.into_iter().find(|launch| launch.launcher.id == new.launcher).ok_or_else(|| {
            ProblemCode::BadRequest
                .because(format!("There is no launcher {:?} there. There are: {known}.", clip(&new.launcher, 60)))
        })?;
        let folder = list_folder(&*host, &new.cwd).await?.path;
        // Found out now, a missing tmux leaves no worktree behind.
        host.run(Run::new(["tmux", "-V"], DEADLINE)).await?;
        let cwd = match &branch {
            Some(branch) => Repo::find(host.clone(), &folder).await?.add_worktree(branch).await?,
            None => folder.clone(),
        };
        let plain_name = branch.as_deref().or(folder.rsplit('/').next()).unwrap_or_default();
        let window = Window {
            session: self.0.config.borrow().panes.session.clone(),
            name: name.clone().unwrap_or_else(|| printable(plain_name)),
            is_named: name.is_some(),
            cwd,
            path,
            withheld: self.0.config.borrow().secret_variables(),
            command: launch.command,
        };
        let id = self.0.panes.open_window(new.host.as_deref(), &window).await.map_err(|error| {
            let mut problem = Problem::from(error);
            if branch.is_some() {
                problem.message += &format!(" The new worktree stays, in {}.", host.machine().shorten(&window.cwd));
            }
            problem
        })?;
        let card = self.card(&id).await?;
        let (target, what) = (card.title(), format!("Started {} in {}", launch.launcher.name, window.cwd));
        let delivery = Delivery::Confirmed;
        let started =
            Typing { device: &device.name, pane: Some(&id), target: &target, what: &what, delivery, client_id: None };
        self.0.store.claim_typing(started).await?;
        self.0.store.remember_folder(new.host.as_deref(), &folder).await?;
        if let Some(text) = prompt {
            let message = Message { text, submit: true, recipient: launch.recipient, ..Message::default() };
            self.send_message(device, card, message, None, true).await?;
        }
        Ok(id)
    }

    async fn launchers(&self, host: &dyn Host) -> Result<Launchers, Problem> {
        let own = self.0.config.borrow().launchers.clone();
        Ok(Launchers::find(host, &own).await?)
    }

    pub async fn rename_pane(&self, device: &Device, pane: &PaneId, name: &str) -> Result<(), Problem> {
        let name = name.trim();
        check_pane_name(name)?;
        let action = Action::Rename(name.to_owned());
        self.type_into(device, self.card(pane).await?, format!("Renamed to {name}"), action).await.map(drop)
    }

    pub async fn restart_pane(&self, device: &Device, pane: &PaneId) -> Result<(), Problem> {
        self.type_into(device, self.card(pane).await?, "Restarted".to_owned(), Action::Restart).await.map(drop)
    }

    /// If its worktree is to go and cannot, the pane stays too.
    pub async fn close_pane(&self, device: &Device, pane: &PaneId, remove_worktree: bool) -> Result<(), Problem> {
        let mut worktree = None;
        if remove_worktree {
            worktree = Some(self.removable_worktree(&Workplace::Pane(pane.clone())).await?);
        }
        let (hub, device, card) = (self.clone(), device.clone(), self.card(pane).await?);
        to_the_end(async move {
            hub.type_into(&device, card, "Closed".to_owned(), Action::Close).await?;
            if let Some(worktree) = worktree {
                hub.remove_and_tell(worktree).await?;
            }
            Ok::<_, Problem>(())
        })
        .await
    }
}

fn check_pane_name(name: &str) -> Result<(), Problem> {
    if name.is_empty() || name.chars().count() > NAME_CHARS || name.contains(char::is_control) {
        return Err(
            ProblemCode::BadRequest.because(format!("A name must have 1 to {NAME_CHARS} characters, on one line."))
        );
    }
    Ok(())
}
