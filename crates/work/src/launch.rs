//! Starts work in a new pane.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use perch_api::{LaunchApi, NewPane, Worktree};
use perch_config::Configs;
use perch_git::Repo;
use perch_host::{Host, Run};
use perch_inbox::{AuditLog, PaneInput, Timing};
use perch_panes::{Launch, Launchers, Message, Panes, Recipient, Window};
use perch_protocol::{
    Device, Folder, HostInfo, LaunchOptions, PaneId, Problem, ProblemCode, branch_for, clip, limits, printable,
};
use perch_store::{ChatStore, FolderStore};
use perch_tasks::to_the_end;

use crate::control::check_pane_name;
use crate::earlier::Found;
use crate::folders::list_folder;
use crate::repositories::Site;
use crate::{Earlier, SetUp};

const TMUX_DEADLINE: Duration = Duration::from_secs(10);
const FOLDERS_OFFERED: usize = 20;
const CHATS_LOOKED_AT: u32 = 500;

#[derive(Clone)]
pub struct Launcher {
    pub panes: Arc<Panes>,
    pub input: PaneInput,
    pub audit: AuditLog,
    pub folders: FolderStore,
    pub chats: ChatStore,
    pub configs: Configs,
    pub earlier: Earlier,
    pub set_up: SetUp,
}

/// Where a new pane stands.
struct Ground {
    cwd: String,
    /// This is the branch that was asked for.
    branch: Option<String>,
    /// This is the script that must run there first.
    set_up: Option<String>,
}

impl Launcher {
    pub(crate) async fn check_launcher(&self, host_name: Option<&str>, id: &str) -> Result<(), Problem> {
        let host = self.panes.host(host_name).await?;
        let found = Launchers::find(&*host, &self.configs.current().launchers).await?;
        choose(found.all, id).map(drop)
    }

    async fn launch(&self, device: &Device, new: NewPane) -> Result<PaneId, Problem> {
        let mut new = cleaned(new)?;
        let resume_arguments = self.aim_at_earlier_session(&mut new).await?;
        let resumed = new.resume.clone();
        let started = self.start(device, new, &resume_arguments).await;
        if let Some(id) = resumed {
            self.earlier.end_resuming(&id, started.is_ok()).await?;
        }
        started
    }

    async fn start(&self, device: &Device, new: NewPane, resume_arguments: &str) -> Result<PaneId, Problem> {
        let config = self.configs.current();
        let host = self.panes.host(new.host.as_deref()).await?;
        let Launchers { path, all } = Launchers::find(&*host, &config.launchers).await?;
        let launch = choose(all, &new.launcher)?;
        let folder = list_folder(&*host, &new.cwd).await?.path;
        // A missing tmux is found out now, so that it leaves no worktree behind.
        host.run(Run::new(["tmux", "-V"], TMUX_DEADLINE)).await?;
        let Ground { cwd, branch, set_up } = match &new.worktree {
            Some(worktree) => {
                let project = Site { host: new.host.clone(), repo: Repo::find(host.clone(), &folder).await? };
                self.worktree_in(&project, worktree, new.prompt.as_deref().unwrap_or_default()).await?
            }
            None => Ground { cwd: folder.clone(), branch: None, set_up: None },
        };

        let default_name = branch.as_deref().or(folder.rsplit('/').next()).unwrap_or_default();
        let window = Window {
            session: config.panes.session.clone(),
            name: new.name.clone().unwrap_or_else(|| printable(default_name)),
            is_named: new.name.is_some(),
            cwd,
            path,
            withheld: config.secret_variables(),
            command: launch.command.map(|command| command + resume_arguments),
            set_up,
        };
        let pane = self.open_window(&new, &*host, &window).await?;
        let card = self.panes.card(&pane).await?;
        let what = format!("Started {} in {}", launch.launcher.name, window.cwd);
        self.audit.record_done(device, Some(&pane), &card.title(), &what).await;
        self.folders.remember(new.host.as_deref(), &folder).await?;

        if let Some(text) = new.prompt {
            let recipient = if new.agent_only { Recipient::NewAgent } else { launch.recipient };
            let message = Message { text, submit: true, recipient, ..Message::default() };
            self.input.send_message(device, card, message, None, Timing::AtRest).await?;
        }
        Ok(pane)
    }

    async fn worktree_in(&self, project: &Site, worktree: &Worktree, prompt: &str) -> Result<Ground, Problem> {
        let repo = &project.repo;
        self.set_up.check_config(project).await?;
        let branch = match worktree {
            Worktree::NewBranch(branch) | Worktree::ExistingBranch(branch) => branch.trim().to_owned(),
            Worktree::FromPrompt => branch_for(prompt, &repo.branches().await?),
        };
        let cwd = match worktree {
            Worktree::NewBranch(_) | Worktree::FromPrompt => repo.add_worktree(&branch).await?,
            Worktree::ExistingBranch(_) => match repo.checkout_of(&branch).await? {
                Some(there) => {
                    return Ok(Ground { cwd: repo.same_place_in(&there).await?, branch: Some(branch), set_up: None });
                }
                None => repo.open_worktree(&branch).await?,
            },
        };
        let set_up = self.set_up.for_pane(&project.at(&cwd).await?).await.map_err(|mut problem| {
            problem.message += &format!(" The new worktree stays, in {}.", repo.shown(&cwd));
            problem
        })?;
        Ok(Ground { cwd, branch: Some(branch), set_up })
    }

    /// Fills in where a session that is to be resumed ran. Gives what must follow its agent's command, if anything.
    async fn aim_at_earlier_session(&self, new: &mut NewPane) -> Result<String, Problem> {
        let Some(id) = &new.resume else { return Ok(String::new()) };
        if new.worktree.is_some() {
            return Err(ProblemCode::BadRequest.because("A session is resumed in its own folder. Leave out `branch`."));
        }
        let Found { host, session } = self.earlier.find_to_resume(id).await?;
        new.host = host;
        new.launcher = session.vendor.program().to_owned();
        new.cwd.clone_from(&session.cwd);
        Ok(format!(" {}", session.resume_arguments()))
    }

    async fn open_window(&self, new: &NewPane, host: &dyn Host, window: &Window) -> Result<PaneId, Problem> {
        self.panes.open_window(new.host.as_deref(), window).await.map_err(|error| {
            let mut problem = Problem::from(error);
            if new.worktree.is_some() {
                problem.message += &format!(" The new worktree stays, in {}.", host.machine().shorten(&window.cwd));
            }
            problem
        })
    }

    /// Those in which panes were started come first, then those of open panes, then those of chats.
    async fn recent_folders(&self, host_name: Option<&str>, host: &dyn Host) -> Result<Vec<String>, Problem> {
        let mut used = self.folders.recent(host_name).await?;
        let cards = self.panes.cards().await.into_iter().filter(|card| card.host.as_deref() == host_name);
        used.extend(cards.map(|card| card.cwd));
        if !host.is_remote() {
            used.extend(self.chats.list(None, CHATS_LOOKED_AT).await?.into_iter().map(|chat| chat.summary.project));
        }
        let mut folders = Vec::new();
        for folder in used.iter().filter(|folder| !folder.is_empty()) {
            let folder = host.machine().shorten(folder);
            if folders.len() < FOLDERS_OFFERED && !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        Ok(folders)
    }
}

#[async_trait]
impl LaunchApi for Launcher {
    fn hosts(&self) -> Vec<HostInfo> {
        self.panes.board().borrow().hosts.clone()
    }

    async fn options(&self, host_name: Option<&str>) -> Result<LaunchOptions, Problem> {
        let host = self.panes.host(host_name).await?;
        let found = Launchers::find(&*host, &self.configs.current().launchers).await?;
        Ok(LaunchOptions {
            folders: self.recent_folders(host_name, &*host).await?,
            launchers: found.all.into_iter().map(|launch| launch.launcher).collect(),
        })
    }

    async fn browse(&self, host_name: Option<&str>, path: &str) -> Result<Folder, Problem> {
        let host = self.panes.host(host_name).await?;
        let folder = list_folder(&*host, path).await?;
        Ok(Folder { path: host.machine().shorten(&folder.path), ..folder })
    }

    async fn create(&self, device: &Device, new: NewPane) -> Result<PaneId, Problem> {
        let launcher = self.clone();
        let device = device.clone();
        to_the_end(async move { launcher.launch(&device, new).await }).await
    }
}

/// A form sends its empty fields too, and those count as not given.
fn cleaned(new: NewPane) -> Result<NewPane, Problem> {
    let given = |text: Option<String>| text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    let new = NewPane { prompt: given(new.prompt), name: given(new.name), ..new };
    if let Some(prompt) = &new.prompt {
        limits::check_text(prompt)?;
    }
    if let Some(name) = &new.name {
        check_pane_name(name)?;
    }
    Ok(new)
}

fn choose(launches: Vec<Launch>, id: &str) -> Result<Launch, Problem> {
    let known: Vec<&str> = launches.iter().map(|launch| launch.launcher.id.as_str()).collect();
    let refusal = format!("There is no launcher {:?} there. There are: {}.", clip(id, 60), known.join(", "));
    let chosen = launches.into_iter().find(|launch| launch.launcher.id == id);
    chosen.ok_or_else(|| ProblemCode::BadRequest.because(refusal))
}
