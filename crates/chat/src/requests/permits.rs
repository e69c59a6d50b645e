//! Requests for permission to read, edit, fetch or use a tool.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use perch_permit::{Action, Verdict, is_private};
use perch_protocol::{Problem, ProblemCode, limits};
use serde_json::{Value, json};
use tokio::net::lookup_host;
use tokio::time::timeout;
use url::Url;

use super::scope::refusal;
use super::{Reply, Scope};
use crate::attachments::write_new_file;

const LOOKUP_DEADLINE: Duration = Duration::from_secs(10);
const SECRETS_WARNING: &str = " It may hold secrets, which would go to the model's provider.";

/// Gives the real path, which is the one that may be read.
pub(super) async fn read(scope: &Scope<'_>, given: &str) -> Reply {
    let path = scope.resolve(given)?;
    let policy = scope.policy().await?;
    let holds_secrets = policy.holds_secrets(&path);
    // A `.env` is often a link to a file with a plain name.
    let named = Path::new(&scope.header().cwd).join(given);
    if !holds_secrets && named.is_symlink() && policy.holds_secrets(&named) {
        scope.permit(Action::Read(&named), format!("Read {given}?{SECRETS_WARNING}"), None).await?;
    }
    let warning = if holds_secrets { SECRETS_WARNING } else { "" };
    scope.permit(Action::Read(&path), format!("Read {}?{warning}", shown(scope, &path)), None).await?;
    check_still_leads_to(scope, given, &path)?;
    Ok(json!(path.to_string_lossy()))
}

/// Gives the real path, which is the one that may be written.
pub(super) async fn edit(scope: &Scope<'_>, given: &str, diff: Option<&str>) -> Reply {
    let path = scope.resolve(given)?;
    let verb = if path.exists() { "Change" } else { "Create" };
    let prompt = format!("{verb} {}?", shown(scope, &path));
    scope.permit(Action::Edit(&path), prompt, diff.map(perch_text::reveal)).await?;
    check_still_leads_to(scope, given, &path)?;
    Ok(json!(path.to_string_lossy()))
}

/// Refuses an edit that could never be allowed, before the file is read to make its diff.
pub(super) async fn check_edit(scope: &Scope<'_>, given: &str) -> Reply {
    let path = scope.resolve(given)?;
    let policy = scope.policy().await?;
    for action in [Action::Edit(&path), Action::Read(&path)] {
        if let Verdict::Refuse(reason) = policy.judge(action) {
            return Err(ProblemCode::Forbidden.because(reason));
        }
    }
    // Whether an edit's old text is found tells what the file holds, so trying it counts as reading.
    let is_free = policy.judge(Action::Edit(&path)) == Verdict::Allow && !policy.holds_secrets(&path);
    if path.exists() && !is_free {
        read(scope, &path.to_string_lossy()).await?;
    }
    Ok(json!(path.to_string_lossy()))
}

/// A link may have been put in the path's way while the user was asked.
pub(super) fn check_still_leads_to(scope: &Scope<'_>, given: &str, path: &Path) -> Result<(), Problem> {
    if scope.resolve(given)? != path {
        return Err(refusal("The path leads somewhere else now, so nothing was done."));
    }
    Ok(())
}

fn shown(scope: &Scope<'_>, path: &Path) -> String {
    path.strip_prefix(&scope.header().cwd).unwrap_or(path).display().to_string()
}

/// Gives the addresses that may be connected to.
pub(super) async fn fetch(scope: &Scope<'_>, url: &Url) -> Reply {
    let ("http" | "https", Some(host)) = (url.scheme(), url.host_str()) else {
        return Err(refusal("Only http:// and https:// addresses can be fetched."));
    };
    let host = host.trim_end_matches('.');
    let without_brackets = host.trim_matches(['[', ']']);
    let is_plainly_private = host == "localhost" || without_brackets.parse().is_ok_and(is_private);
    // Even looking a name up tells its owner something, so that comes after the asking.
    if !is_plainly_private {
        let prompt = format!("Fetch from {host}?");
        scope.permit(Action::Fetch { host, is_private: false }, prompt, Some(url.to_string())).await?;
    }

    let Ok(Ok(found)) = timeout(LOOKUP_DEADLINE, lookup_host((without_brackets, 0))).await else {
        return Err(refusal(format!("Cannot find the host {host}.")));
    };
    let addresses: Vec<IpAddr> = found.map(|socket| socket.ip()).collect();
    if is_plainly_private || addresses.iter().copied().any(is_private) {
        let prompt = format!("Fetch from {host}, which is a private address?");
        scope.permit(Action::Fetch { host, is_private: true }, prompt, Some(url.to_string())).await?;
    }
    Ok(json!(addresses))
}

pub(super) async fn insist(scope: &Scope<'_>, name: &str, prompt: String, preview: String) -> Reply {
    if let Verdict::Refuse(reason) = scope.policy().await?.judge(Action::Tool(name)) {
        return Err(ProblemCode::Forbidden.because(reason));
    }
    scope.services.approvals.insist(scope.header(), prompt, preview).await?;
    Ok(Value::Null)
}

pub(super) async fn tool(scope: &Scope<'_>, name: &str, prompt: Option<String>, preview: Option<String>) -> Reply {
    let prompt = prompt.unwrap_or_else(|| format!("Use {name}?"));
    scope.permit(Action::Tool(name), prompt, preview).await?;
    Ok(Value::Null)
}

/// Asks the policy, and then the server. The value is a result as a tool in Lua gives it.
pub(super) async fn call_mcp(scope: &Scope<'_>, name: &str, arguments: Value) -> Reply {
    let servers = &scope.services.mcp;
    let tool = servers.find(&scope.context.config, name).await?;
    let short_name = name.rsplit('.').next().unwrap_or(name);
    let prompt = format!("Use {short_name} of the MCP server “{}”?", tool.server.name);
    scope.permit(Action::Tool(name), prompt, Some(format!("{arguments:#}"))).await?;
    let called = servers.call(tool, arguments).await?;

    let folder = scope.temporary_folder()?;
    let images = called.images.iter().take(limits::IMAGES);
    let paths: Vec<PathBuf> = images.filter_map(|data| save_picture(&folder, data)).collect();
    Ok(json!({"text": called.text, "failed": called.failed, "images": paths}))
}

fn save_picture(folder: &Path, base64: &str) -> Option<PathBuf> {
    let bytes = STANDARD.decode(base64).ok().filter(|bytes| perch_pictures::is_picture(bytes))?;
    write_new_file(folder, "picture-", "", &bytes).ok()
}
