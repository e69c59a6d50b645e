//! The `[mcp]` section of the config.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::Deserialize;
use url::Url;
use wildmatch::WildMatch;

use crate::settings::http_url;
use crate::{Auth, Config, Layer, expand_home};

/// A server may be handed these too, but they are no secrets, and a shell needs them.
const COMMON_VARIABLES: &str =
    "PATH HOME USER LOGNAME SHELL PWD TERM TMPDIR TMUX_TMPDIR TZ LANG LC_* XDG_* DISPLAY WAYLAND_DISPLAY SSH_AUTH_SOCK";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpSettings {
    /// Whether `perch mcp` offers to type into panes.
    pub allow_send: bool,
    /// Whether it offers to start, check, finish and close tasks.
    pub allow_tasks: bool,
    pub servers: BTreeMap<String, McpServer>,
}

/// A program to start, or an address. `${NAME}` in `env` and `headers` stands for one of Perch's own variables.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: Option<String>,
    #[serde(deserialize_with = "http_url")]
    pub url: Option<Url>,
    pub headers: BTreeMap<String, String>,
    pub enabled: bool,
    /// How long a turn waits for it to start.
    pub wait_secs: u16,
    /// How long one call may take.
    pub timeout_secs: u16,
}

impl Default for McpServer {
    fn default() -> Self {
        Self {
            command: None,
            args: Vec::new(),
            env: BTreeMap::new(),
            cwd: None,
            url: None,
            headers: BTreeMap::new(),
            enabled: true,
            wait_secs: 5,
            timeout_secs: 120,
        }
    }
}

/// Leaves everything out, since any of it may hold a key.
impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("McpServer")
    }
}

impl McpServer {
    pub(crate) fn fault(&self) -> Option<&'static str> {
        (self.command.is_some() == self.url.is_some()).then_some("a server needs either `command` or `url`")
    }
}

impl Config {
    /// The variables that hold a provider's key, and those that are handed to an MCP server.
    pub fn secret_variables(&self) -> Vec<String> {
        let keys = self.auth.values().filter_map(|auth| if let Auth::Env(name) = auth { Some(&**name) } else { None });
        let texts = self.mcp.servers.values().flat_map(|server| server.env.values().chain(server.headers.values()));
        let named = texts.flat_map(|text| text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)));
        let is_common = |name: &str| COMMON_VARIABLES.split(' ').any(|common| WildMatch::new(common).matches(name));
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|ch| ch.is_alphanumeric() || ch == '_');
        keys.chain(named.filter(|name| is_name(name) && !is_common(name))).map(str::to_owned).collect()
    }

    /// The enabled servers, each with the folder to start it in. A project's own start in the project; the user's
    /// serve every chat, and start at home.
    pub fn mcp_servers(&self) -> impl Iterator<Item = (&str, &McpServer, PathBuf)> {
        self.mcp.servers.iter().filter(|(_, server)| server.enabled).map(|(name, server)| {
            let layer = self.values.get(&format!("mcp.servers.{name}.command")).map(|shown| shown.layer);
            let is_the_projects = matches!(layer, Some(Layer::Project | Layer::Local));
            let project = if is_the_projects { self.project.as_ref() } else { None };
            let base = project.map_or_else(|| expand_home("~"), |project| project.root.clone());
            (name.as_str(), server, base.join(expand_home(server.cwd.as_deref().unwrap_or_default())))
        })
    }
}
