//! Requests for permission.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use perch_permit::{Action, Verdict, is_private, resolve};
use perch_protocol::{Problem, ProblemCode};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::shell::Call;
use super::{Reply, Scope, refusal};

const LOOKUP_DEADLINE: Duration = Duration::from_secs(10);
const SECRETS_WARNING: &str = " It may hold secrets, which would go to the model's provider.";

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
    PermitPane {
        pane: String,
    },
    Sandbox(Call),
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
            Request::PermitEdit { path, diff } => {
                json!(self.permit_path(&path, true, diff.as_deref().map(perch_text::reveal)).await?)
            }
            Request::CheckEdit { path } => {
                let (path, policy) = (self.resolve(&path)?, self.chats.policy(&self.setting).await?);
                for action in [Action::Edit(&path), Action::Read(&path)] {
                    if let Verdict::Refuse(reason) = policy.judge(action) {
                        return Err(ProblemCode::Forbidden.because(reason));
                    }
                }
                // Whether a text matches tells what the file holds.
                let is_free = policy.judge(Action::Edit(&path)) == Verdict::Allow && !policy.holds_secrets(&path);
                if path.exists() && !is_free {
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
            Request::PermitPane { pane } => json!(self.permit_pane(&pane).await?),
            Request::Sandbox(call) => self.sandbox(call).await?,
            Request::CallMcp { name, arguments } => self.chats.call_mcp(&self.setting, &name, arguments).await?,
            Request::Fence => json!(self.chats.policy(&self.setting).await?.fence()),
        })
    }

    pub(super) async fn permit(
        &self,
        action: Action<'_>,
        prompt: String,
        subject: Option<String>,
    ) -> Result<(), Problem> {
        self.chats.permit(&self.setting, action, prompt, subject).await
    }

    pub(super) fn resolve(&self, path: &str) -> Result<PathBuf, Problem> {
        resolve(self.header().cwd.as_ref(), path).map_err(|error| refusal(&format!("Cannot use {path}: {error}.")))
    }

    async fn permit_path(&self, given: &str, edits: bool, diff: Option<String>) -> Result<String, Problem> {
        let path = self.resolve(given)?;
        let shown = path.strip_prefix(&self.header().cwd).unwrap_or(&path).display();
        // A `.env` is often a link to a file with a plain name.
        let (named, policy) = (Path::new(&self.header().cwd).join(given), self.chats.policy(&self.setting).await?);
        if !edits && named.is_symlink() && policy.holds_secrets(&named) && !policy.holds_secrets(&path) {
            self.permit(Action::Read(&named), format!("Read {given}?{SECRETS_WARNING}"), None).await?;
        }
        let verb = if path.exists() { "Change" } else { "Create" };
        let (action, prompt) = if edits {
            (Action::Edit(&path), format!("{verb} {shown}?"))
        } else {
            let warning = if policy.holds_secrets(&path) { SECRETS_WARNING } else { "" };
            (Action::Read(&path), format!("Read {shown}?{warning}"))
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
}
