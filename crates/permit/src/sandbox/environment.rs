//! The variables that a command is given.

use std::collections::BTreeMap;
use std::path::Path;

use perch_config::{Config, matches_any};

/// All other variables are left out, since any of them may hold a key.
const HARMLESS: &str = "PATH HOME USER LOGNAME SHELL LANG LANGUAGE LC_* TZ CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN GOPATH \
    GOROOT JAVA_HOME VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT NVM_DIR SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS";

/// The whole environment of a command, in the sandbox or outside it.
pub fn environment(config: &Config, temporary: &Path) -> BTreeMap<String, String> {
    let passed: Vec<String> =
        HARMLESS.split_whitespace().map(str::to_owned).chain(config.permissions.env.clone()).collect();
    let secrets = config.secret_variables();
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
    own.filter(|(name, _)| matches_any(&passed, name) && !secrets.contains(name)).chain(set).collect()
}
