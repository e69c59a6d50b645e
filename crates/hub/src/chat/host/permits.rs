//! Requests for permission.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use perch_permit::{Action, Verdict, is_private, resolve, sandbox};
use perch_protocol::{Problem, ProblemCode};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{Reply, Scope, refusal};
use crate::chat::files::temporary_folder_of;
use crate::chat::root_of;

const LOOKUP_DEADLINE: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Request {
    PermitRead {
        path: String,
    },
    /// Refuses what could never be allowed, before the file is read for the diff.
    CheckEdit {
        path: String,
    },
    PermitEdit {
        path: String,
        diff: Option<String>,
    },
    PermitFetch {
        url: Url,
    },
    PermitTool {
        name: String,
        prompt: Option<String>,
        preview: Option<String>,
    },
    Sandbox {
        command: String,
        #[serde(default)]
        network: bool,
        #[serde(default)]
        outside: bool,
    },
    Fence,
    CallMcp {
        name: String,
        arguments: Value,
    },
}

impl Scope<'_> {
    pub(super) async fn about_permits(&self, request: Request) -> Reply {
        Ok(match request {
            Request::PermitRead { path } => json!(self.permit_path(&path, false, None).await?),
            Request::PermitEdit { path, diff } => json!(self.permit_path(&path, true, diff).await?),
            Request::CheckEdit { path } => {
                let (path, policy) = (self.resolve(&path)?, self.chats.policy(&self.setting).await?);
                for action in [Action::Edit(&path), Action::Read(&path)] {
                    if let Verdict::Refuse(reason) = policy.judge(action) {
                        return Err(ProblemCode::Forbidden.because(reason));
                    }
                }
                // Whether a text matches tells what the file holds.
                if path.exists() && policy.judge(Action::Edit(&path)) != Verdict::Allow {
                    self.permit_path(&path.to_string_lossy(), false, None).await?;
                }
                json!(path.to_string_lossy())
            }
            Request::PermitFetch { url } => json!(self.permit_fetch(&url).await?),
            Request::PermitTool { name, prompt, preview } => {
                json!(
                    self.permit(Action::Tool(&name), prompt.unwrap_or_else(|| format!("Use {name}?")), preview).await?
                )
            }
            Request::Sandbox { command, network, outside } => self.sandbox(&command, network, outside).await?,
            Request::CallMcp { name, arguments } => self.chats.call_mcp(&self.setting, &name, arguments).await?,
            Request::Fence => json!(self.chats.policy(&self.setting).await?.fence()),
        })
    }

    async fn permit(&self, action: Action<'_>, prompt: String, subject: Option<String>) -> Result<(), Problem> {
        self.chats.permit(&self.setting, action, prompt, subject).await
    }

    fn resolve(&self, path: &str) -> Result<PathBuf, Problem> {
        resolve(self.header().cwd.as_ref(), path).map_err(|error| refusal(&format!("Cannot use {path}: {error}.")))
    }

    async fn permit_path(&self, given: &str, edits: bool, diff: Option<String>) -> Result<String, Problem> {
        let path = self.resolve(given)?;
        let shown = path.strip_prefix(&self.header().cwd).unwrap_or(&path).display();
        let verb = if path.exists() { "Change" } else { "Create" };
        let (action, prompt) = if edits {
            (Action::Edit(&path), format!("{verb} {shown}?"))
        } else {
            (Action::Read(&path), format!("Read {shown}?"))
        };
        self.permit(action, prompt, diff).await?;
        // A link may have been put in its way while the user was asked.
        if self.resolve(given)? != path {
            return Err(refusal("The path leads somewhere else now, so nothing was done."));
        }
        Ok(path.to_string_lossy().into_owned())
    }

    /// Returns the addresses that may be connected to.
    async fn permit_fetch(&self, url: &Url) -> Result<Vec<IpAddr>, Problem> {
        let host = url.host_str().filter(|_| matches!(url.scheme(), "http" | "https"));
        let host =
            host.ok_or_else(|| refusal("Only http:// and https:// addresses can be fetched."))?.trim_end_matches('.');
        let literal: Option<IpAddr> = host.trim_matches(['[', ']']).parse().ok();
        // Even looking a name up tells its owner something, so that comes after the asking.
        if host != "localhost" && !literal.is_some_and(is_private) {
            self.permit(
                Action::Fetch { host, is_private: false },
                format!("Fetch from {host}?"),
                Some(url.to_string()),
            )
            .await?;
        }
        let lookup =
            tokio::time::timeout(LOOKUP_DEADLINE, tokio::net::lookup_host((host.trim_matches(['[', ']']), 0))).await;
        let found =
            lookup.ok().and_then(Result::ok).ok_or_else(|| refusal(&format!("Cannot find the host {host}.")))?;
        let addresses: Vec<IpAddr> = found.map(|socket| socket.ip()).collect();
        if host == "localhost" || addresses.iter().copied().any(is_private) {
            let prompt = format!("Fetch from {host}, which is a private address?");
            self.permit(Action::Fetch { host, is_private: true }, prompt, Some(url.to_string())).await?;
        }
        Ok(addresses)
    }

    /// Returns the program and the environment to run the command with.
    async fn sandbox(&self, command: &str, network: bool, outside: bool) -> Reply {
        let sandboxed = !outside && sandbox::is_available();
        let action = Action::Shell { command, network, sandboxed };
        let prompt = match (outside, sandboxed, network) {
            (true, ..) => "Run this outside the sandbox, with all your rights?",
            (_, false, _) => "This system cannot enforce a sandbox. Run this with all your rights?",
            (.., true) => "Run this command, with the network?",
            _ => "Run this command?",
        };
        let policy = self.chats.policy(&self.setting).await?;
        // A command of the user's own extension needs no approval for what the sandbox contains.
        let is_the_users =
            !self.caller.in_turn && sandboxed && !network && !matches!(policy.judge(action), Verdict::Refuse(_));
        if !is_the_users {
            self.permit(action, prompt.to_owned(), Some(command.to_owned())).await?;
        }
        let shell =
            ["/bin/bash", "/usr/bin/bash"].into_iter().find(|shell| Path::new(shell).exists()).unwrap_or("/bin/sh");
        let argv = [shell, "-c", &format!("exec 2>&1; {command}")].map(str::to_owned).to_vec();
        let argv =
            if sandboxed { sandbox::wrap(&self.chats.policy(&self.setting).await?.walls(network), argv) } else { argv };
        Ok(
            json!({"argv": argv, "env": sandbox::environment(&self.setting.config, &temporary_folder_of(root_of(self.header()))?)}),
        )
    }
}
