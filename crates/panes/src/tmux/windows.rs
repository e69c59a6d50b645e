//! Opens, renames, restarts and closes windows.

use std::time::Duration;

use futures::future::join_all;
use perch_protocol::PaneId;
use tmux_interface::{KillPane, NewSession, NewWindow, RenameWindow, RespawnPane, SetOption, TmuxCommand};
use tokio::sync::MutexGuard;

use super::control::{Client, Sender};
use super::guard::{Liveness, was_done};
use super::{PaneInfo, Tmux, TmuxError, within_deadline};

/// The option that marks a name which the user has chosen.
pub(super) const NAMED: &str = "@perch_named";
/// Of a session that nobody has attached to yet.
const SIZE: (usize, usize) = (120, 40);
const WHILE_ATTACHING: Duration = Duration::from_millis(10);

/// Runs in the new pane. The folder comes as an argument, since tmux would expand formats in that of `-c`. A program
/// that fails stays on show. An interactive shell starts it, so that it has what the user's own start would give it.
const START: &str = r#"
PATH=$2; tmux set-option -p -t "$TMUX_PANE" remain-on-exit failed; cd -- "$1" || exit
[ -n "$3" ] || exec "${SHELL:-sh}" -l
exec "${SHELL:-sh}" -i -c "$3""#;

pub struct Window {
    pub session: String,
    pub name: String,
    /// Whether the user has chosen the name.
    pub is_named: bool,
    pub cwd: String,
    /// The PATH to start with.
    pub path: String,
    /// Variables of Perch's own that it must not get.
    pub withheld: Vec<String>,
    /// For the user's shell. Without it, that shell itself.
    pub command: Option<String>,
}

impl Tmux {
    /// Starts the session, and the server too, if need be. What people see in tmux stays as it is.
    pub(crate) async fn open_window(&self, window: &Window) -> Result<PaneId, TmuxError> {
        let _calm = self.hold_attaching().await?;
        let command = window.command.as_deref().unwrap_or_default();
        let finish = |mut new: TmuxCommand<'static>| {
            new.push_option("-F", self.id_format()).push_option("-n", literal(&window.name));
            for word in ["sh", "-c", START, "sh", &window.cwd, &window.path, command] {
                new.push_param(word.to_owned());
            }
            [new]
        };
        let in_session = NewWindow::new().detached().print().target_window(format!("={}:", window.session));
        let reply = match self.spawn(&finish(in_session.build()), &[]).await {
            Err(TmuxError::NoServer | TmuxError::PaneGone) => {
                let new = NewSession::new().detached().print().session_name(literal(&window.session));
                self.spawn_starting_server(&finish(new.width(SIZE.0).height(SIZE.1).build()), &window.withheld).await?
            }
            other => other?,
        };
        let (id, tmux_pane) = self.read_id(&reply).ok_or(TmuxError::PaneGone)?;
        if window.is_named {
            self.run(&[mark_named(&tmux_pane)]).await?;
        }
        Ok(id)
    }

    pub(crate) async fn rename(&self, pane: &PaneInfo, name: &str) -> Result<(), TmuxError> {
        let mut rename = RenameWindow::new().target_window(pane.tmux_pane.clone()).build();
        rename.push_param("--").push_param(literal(name));
        was_done(&self.run(&[self.guarded(pane, Liveness::Any, [rename, mark_named(&pane.tmux_pane)])]).await?)
    }

    /// Ends what runs there, and starts the pane's first command again.
    pub(crate) async fn restart(&self, pane: &PaneInfo) -> Result<(), TmuxError> {
        let mut respawn = RespawnPane::new().kill().target_pane(pane.tmux_pane.clone()).build();
        if !pane.cwd.is_empty() {
            respawn.push_option("-c", literal(&pane.cwd));
        }
        // tmux crashes if it still keeps output of the old program for a control client.
        let _calm = self.hold_attaching().await?;
        let listeners = self.listeners_of(pane).await?;
        let mut reply = set_flow(&listeners, pane, ["pause", "off"]).await;
        if reply.is_ok() {
            reply = self.run(&[self.guarded(pane, Liveness::Any, [respawn])]).await.and_then(|reply| was_done(&reply));
        }
        // A client that fails here is replaced.
        let _ = set_flow(&listeners, pane, ["on", "continue"]).await;
        reply
    }

    async fn listeners_of(&self, pane: &PaneInfo) -> Result<Vec<Sender>, TmuxError> {
        let rows = self.list().await?;
        let clients = self.clients.lock();
        let of_sessions = rows.iter().filter(|row| row.id == pane.id).filter_map(|row| clients.get(&row.session));
        Ok(of_sessions.filter(|client| client.is_ready()).map(Client::sender).collect())
    }

    pub(crate) async fn close(&self, pane: &PaneInfo) -> Result<(), TmuxError> {
        let _calm = self.hold_attaching().await?;
        let kill = KillPane::new().target_pane(pane.tmux_pane.clone()).build();
        // Not through a control client, which may end with the pane's session, and so may the server.
        match self.spawn(&[self.guarded(pane, Liveness::Any, [kill])], &[]).await {
            Err(TmuxError::NoServer) => Ok(()),
            reply => was_done(&reply?),
        }
    }

    /// A session must not come or go while a control client connects: see `CALM` in the sweep.
    async fn hold_attaching(&self) -> Result<MutexGuard<'_, ()>, TmuxError> {
        within_deadline(async {
            let calm = self.changing_sessions.lock().await;
            while self.clients.lock().values().any(|client| !client.is_ready() && !client.has_ended()) {
                tokio::time::sleep(WHILE_ATTACHING).await;
            }
            Ok(calm)
        })
        .await
    }
}

/// `pause` drops what is kept for a client. `off` holds even when the pause after a flood ends.
async fn set_flow(listeners: &[Sender], pane: &PaneInfo, states: [&str; 2]) -> Result<(), TmuxError> {
    let script = format!("refresh-client{}", states.map(|state| format!(" -A '{}:{state}'", pane.tmux_pane)).concat());
    let replies = join_all(listeners.iter().map(|listener| within_deadline(listener.request(script.clone())))).await;
    replies.into_iter().try_for_each(|reply| reply.map(drop))
}

fn mark_named(tmux_pane: &str) -> TmuxCommand<'static> {
    SetOption::new().window().target_pane(tmux_pane.to_owned()).option(NAMED).value("1").build()
}

/// For an argument in which tmux expands formats, and would run `#(…)`.
fn literal(text: &str) -> String {
    text.replace('#', "##")
}
