//! Opens, renames, restarts and closes windows.

use perch_protocol::PaneId;
use tmux_interface::{
    KillPane, NewSession, NewWindow, RenameWindow, RespawnPane, SelectPane, SelectWindow, SetOption, TmuxCommand,
};

use super::fields::Format;
use super::guard::{Liveness, was_done};
use super::query::ID_FIELDS;
use super::{PaneInfo, Tmux, TmuxError};
use crate::shells;

/// The option that marks a name which the user has chosen.
pub(super) const NAMED: &str = "@perch_named";
/// The option that holds a pane's [`Starting`].
pub(super) const STARTING: &str = "@perch_starting";
/// The size of a session that nobody has attached to yet.
const SIZE: (usize, usize) = (120, 40);

/// Runs in the new pane, with the folder, the PATH, the command, each shell's integration and the set-up as its arguments.
const START: &str = include_str!("start.sh");
/// What a person would type to put a start right. The values are in the environment, so no shell reads them as words.
pub(crate) const TYPED_CD: &str = r#" cd "$PERCH_FOLDER""#;
pub(crate) const TYPED_COMMAND: &str = r#" cd "$PERCH_FOLDER" && eval "$PERCH_COMMAND""#;
pub(crate) const TYPED_SET_UP: &str = r#" sh -c 'eval "$PERCH_SETUP"'; exit"#;

/// What the user's start-up files may yet undo.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Starting {
    /// A shell is to stand in this folder.
    ShellIn(String),
    /// The launcher's command has not begun.
    Command,
    /// The worktree's set-up, which comes before all else, has not begun.
    SetUp,
    SettingUp,
}

impl Starting {
    pub(super) fn parse(option: &str) -> Option<Self> {
        match option {
            "" => None,
            "command" => Some(Self::Command),
            "set-up" => Some(Self::SetUp),
            "setting-up" => Some(Self::SettingUp),
            folder => Some(Self::ShellIn(folder.to_owned())),
        }
    }
}

pub struct Window {
    pub session: String,
    pub name: String,
    /// Whether the user has chosen the name.
    pub is_named: bool,
    pub cwd: String,
    /// The PATH to start with.
    pub path: String,
    /// The variables of Perch's own that the window must not inherit.
    pub withheld: Vec<String>,
    /// The user's shell runs this command. Without one, the window runs that shell itself.
    pub command: Option<String>,
    /// The path of a script for `sh`, which must succeed before anything else starts.
    pub set_up: Option<String>,
}

/// Opens, renames, restarts and closes the panes of one server.
pub(crate) struct Windows<'a> {
    tmux: &'a Tmux,
}

impl Tmux {
    pub(crate) fn windows(&self) -> Windows<'_> {
        Windows { tmux: self }
    }
}

impl Windows<'_> {
    /// Starts the session, and the server too, if need be. What people see in tmux stays as it is.
    pub async fn open(&self, window: &Window) -> Result<PaneId, TmuxError> {
        let format = Format::new(ID_FIELDS);
        let command = window.command.as_deref().unwrap_or_default();
        let set_up = window.set_up.as_deref().unwrap_or_default();
        let finish = |mut new: TmuxCommand<'static>| {
            new.push_option("-F", format.text()).push_option("-n", literal(&window.name));
            let start = ["sh", "-c", START, "sh", &window.cwd, &window.path, command];
            for word in start.into_iter().chain([shells::BASH, shells::ZSH, shells::FISH, set_up]) {
                new.push_param(word.to_owned());
            }
            new
        };
        let session = format!("={}:", window.session);
        let in_session = NewWindow::new().detached().print().target_window(session.clone());
        let reply = match self.tmux.run(&[finish(in_session.build())]).await {
            Err(missing @ (TmuxError::NoServer | TmuxError::PaneGone)) => {
                let new = NewSession::new().detached().print().session_name(literal(&window.session));
                // The user's config may end whatever nobody is attached to, and nobody is attached to this.
                let keep_session = SetOption::new().target_pane(session).option("destroy-unattached").value("off");
                let mut commands = vec![finish(new.width(SIZE.0).height(SIZE.1).build()), keep_session.build()];
                if matches!(missing, TmuxError::NoServer) {
                    commands.push(SetOption::new().server().option("exit-unattached").value("off").build());
                }
                self.tmux.run_starting_server(&commands, &window.withheld).await?
            }
            other => other?,
        };
        let record = format.records(&reply).next().ok_or(TmuxError::PaneGone)?;
        let id = self.tmux.pane_id(&record).ok_or(TmuxError::PaneGone)?;
        if window.is_named {
            self.tmux.run(&[mark_named(&record.get("pane_id"))]).await?;
        }
        Ok(id)
    }

    /// Makes it the current pane of the current window, for whoever sits at the desk.
    pub async fn focus(&self, pane: &PaneInfo) -> Result<(), TmuxError> {
        let window = SelectWindow::new().target_window(&pane.tmux_pane).build();
        self.tmux.run(&[window, SelectPane::new().target_pane(&pane.tmux_pane).build()]).await.map(drop)
    }

    /// The path goes by the environment, so that the shell never reads it as words.
    pub async fn open_editor(&self, editor: &str, path: &str) -> Result<(), TmuxError> {
        let window = NewWindow::new().window_name("perch-draft").environment(format!("PERCH_DRAFT={path}"));
        self.tmux.run(&[window.shell_command(format!("{editor} \"$PERCH_DRAFT\"")).build()]).await.map(drop)
    }

    /// Takes away the pane's [`Starting`].
    pub async fn mark_started(&self, pane: &PaneInfo) -> Result<(), TmuxError> {
        let unset = SetOption::new().pane().unset().target_pane(pane.tmux_pane.clone()).option(STARTING).build();
        was_done(&self.tmux.run(&[self.tmux.guarded(pane, Liveness::Any, [unset])]).await?)
    }

    pub async fn rename(&self, pane: &PaneInfo, name: &str) -> Result<(), TmuxError> {
        let mut rename = RenameWindow::new().target_window(pane.tmux_pane.clone()).build();
        rename.push_param("--").push_param(literal(name));
        was_done(
            &self.tmux.run(&[self.tmux.guarded(pane, Liveness::Any, [rename, mark_named(&pane.tmux_pane)])]).await?,
        )
    }

    /// Ends what runs there, and starts the pane's first command again.
    pub async fn restart(&self, pane: &PaneInfo) -> Result<(), TmuxError> {
        let mut respawn = RespawnPane::new().kill().target_pane(pane.tmux_pane.clone()).build();
        if !pane.cwd.is_empty() {
            respawn.push_option("-c", literal(&pane.cwd));
        }
        was_done(&self.tmux.run(&[self.tmux.guarded(pane, Liveness::Any, [respawn])]).await?)
    }

    pub async fn close(&self, pane: &PaneInfo) -> Result<(), TmuxError> {
        let kill = KillPane::new().target_pane(pane.tmux_pane.clone()).build();
        match self.tmux.run(&[self.tmux.guarded(pane, Liveness::Any, [kill])]).await {
            // The server ends with its last pane.
            Err(TmuxError::NoServer) => Ok(()),
            reply => was_done(&reply?),
        }
    }
}

fn mark_named(tmux_pane: &str) -> TmuxCommand<'static> {
    SetOption::new().window().target_pane(tmux_pane.to_owned()).option(NAMED).value("1").build()
}

/// Escapes text for an argument in which tmux expands formats, and would run `#(…)`.
fn literal(text: &str) -> String {
    text.replace('#', "##")
}
