//! The `[hosts.NAME]` sections of the config.

use serde::Deserialize;

/// A further tmux server: another machine's, or another socket's on this one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HostSettings {
    pub ssh: Option<SshArguments>,
    /// The name of the server's socket, as in `tmux -L`.
    pub tmux_socket: Option<String>,
}

/// What the user would type after `ssh`, as words.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct SshArguments(pub Vec<String>);

impl TryFrom<String> for SshArguments {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let words = shlex::split(text.trim().strip_prefix("ssh ").unwrap_or(&text)).filter(|words| !words.is_empty());
        words.map(Self).ok_or("expected what you type after `ssh`, such as \"user@host\"")
    }
}

impl HostSettings {
    pub(crate) fn fault(&self) -> Option<&'static str> {
        (self.ssh.is_none() && self.tmux_socket.is_none()).then_some("a host needs `ssh`, `tmux_socket` or both")
    }
}
