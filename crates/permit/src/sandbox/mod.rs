//! Runs a command behind walls that the operating system keeps.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod seatbelt;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use perch_config::{Auth, Config, matches_any};
use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
pub use self::linux::{enter, is_available, wrap};
#[cfg(not(target_os = "linux"))]
pub use self::seatbelt::{enter, is_available, wrap};

/// The first argument with which Perch starts itself to [`enter`] the sandbox.
pub const HELPER: &str = "--enter-sandbox";

/// All other variables are left out, since any of them may hold a key.
const HARMLESS: &str = "PATH HOME USER LOGNAME SHELL LANG LANGUAGE LC_* TZ CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GOPATH \
    GOROOT JAVA_HOME VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT NVM_DIR SSL_CERT_FILE SSL_CERT_DIR";

/// All that is not named here can be read and not written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Walls {
    pub writable: Vec<PathBuf>,
    /// Even inside what is writable.
    pub read_only: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    pub network: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("The sandbox cannot be enforced, so the command did not run: {0}")]
pub struct SandboxError(String);

/// The whole environment of a command, in the sandbox or outside it.
pub fn environment(config: &Config, temporary: &Path) -> BTreeMap<String, String> {
    let passed: Vec<String> =
        HARMLESS.split_whitespace().map(str::to_owned).chain(config.permissions.env.clone()).collect();
    let is_key = |name: &str| config.auth.values().any(|auth| matches!(auth, Auth::Env(own) if own == name));
    let own =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let set = [
        ("TMPDIR", &*temporary.to_string_lossy()),
        ("TERM", "dumb"),
        ("NO_COLOR", "1"),
        ("PAGER", "cat"),
        ("GIT_TERMINAL_PROMPT", "0"),
    ]
    .map(|(name, value)| (name.to_owned(), value.to_owned()));
    own.filter(|(name, _)| matches_any(&passed, name) && !is_key(name)).chain(set).collect()
}
