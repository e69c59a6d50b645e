//! Gets a command approved, and says how to run it.

use std::path::{Path, PathBuf};

use perch_permit::sandbox::{self, Enforced, Mechanism};
use perch_permit::{Action, Verdict};
use perch_protocol::{Problem, ProblemCode};
use serde::Deserialize;
use serde_json::json;

use super::{Reply, Scope, refusal};
use crate::chat::files::temporary_folder_of;
use crate::chat::root_of;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Call {
    command: String,
    network: bool,
    outside: bool,
    read: Vec<String>,
    write: Vec<String>,
}

impl Scope<'_> {
    /// Returns the program and the environment to run the command with.
    pub(super) async fn sandbox(&self, call: Call) -> Reply {
        let mechanism = Mechanism::detect();
        let enforced = if call.outside { Enforced::Not } else { mechanism.enforced() };
        self.permit_command(&call, &mechanism, enforced).await?;

        let shells = ["/bin/bash", "/usr/bin/bash"];
        let shell = shells.into_iter().find(|shell| Path::new(shell).exists()).unwrap_or("/bin/sh");
        let argv = [shell, "-c", &format!("exec 2>&1; {}", call.command)].map(str::to_owned).to_vec();
        let argv = if enforced == Enforced::Not {
            sandbox::wrap_without_walls(argv)
        } else {
            let shown = self.permit_paths(&call, false).await?;
            let opened = self.permit_paths(&call, true).await?;
            let mut walls = self.chats.policy(&self.setting).await?.walls(call.network);
            walls.readable.extend(shown);
            walls.writable.extend(opened);
            sandbox::wrap(mechanism, walls, argv)
        };
        let argv = argv.map_err(|error| ProblemCode::Internal.because(format!("Cannot start the command: {error}")))?;
        let temporary = temporary_folder_of(root_of(self.header()))?;
        Ok(json!({"argv": argv, "env": sandbox::environment(&self.setting.config, &temporary)}))
    }

    async fn permit_command(&self, call: &Call, mechanism: &Mechanism, enforced: Enforced) -> Result<(), Problem> {
        let action = Action::Shell { command: &call.command, network: call.network, enforced };
        let question = if call.network { "Run this command, with the network?" } else { "Run this command?" };
        let prompt = match mechanism.shortfall() {
            _ if call.outside => "Run this outside the sandbox, with all your rights?".to_owned(),
            Some(shortfall) => format!("{question} {shortfall}"),
            None => question.to_owned(),
        };
        let is_refused = matches!(self.chats.policy(&self.setting).await?.judge(action), Verdict::Refuse(_));
        // A command of the user's own extension needs no approval for what the sandbox contains.
        if !self.caller.in_turn && enforced == Enforced::Fully && !call.network && !is_refused {
            return Ok(());
        }
        self.permit(action, prompt, Some(call.command.clone())).await
    }

    async fn permit_paths(&self, call: &Call, writes: bool) -> Result<Vec<PathBuf>, Problem> {
        let mut permitted = Vec::new();
        for given in if writes { &call.write } else { &call.read } {
            let path = self.resolve(given)?;
            let (action, verb) = if writes { (Action::Open(&path), "write in") } else { (Action::Show(&path), "read") };
            let prompt = format!("Let this command {verb} {}?", path.display());
            self.permit(action, prompt, Some(call.command.clone())).await?;
            // A link may have been put in its way while the user was asked.
            if self.resolve(given)? != path {
                return Err(refusal("The path leads somewhere else now, so nothing was done."));
            }
            if writes && !path.exists() {
                let failed = |error| refusal(&format!("Cannot make the folder {}: {error}.", path.display()));
                std::fs::create_dir_all(&path).map_err(failed)?;
            }
            permitted.push(path);
        }
        Ok(permitted)
    }
}
