//! Files that are known by their names to hold secrets, or to be run by other programs unasked.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use wildmatch::WildMatch;

use crate::git_config::is_git_folder;

const SECRETS: &str = ".env .env.* .env-* *.env .envrc .dev.vars .netrc .npmrc .pypirc .pgpass .htpasswd \
    .git-credentials credentials credentials.json credentials.toml credentials.y*ml .credentials.json auth.json \
    secrets.json secrets.toml secrets.y*ml .secrets *service*account*.json client_secret*.json kubeconfig \
    config.local.toml settings.local.json \
    *.pem *.key *.p12 *.pfx *.jks *.keystore *.tfvars *.tfstate id_rsa id_dsa id_ecdsa id_ed25519";
/// These show the form of a secret file, and are committed.
const EXAMPLES: &str = "*.example *.sample *.template *.dist example.env sample.env";
/// Git's hook managers, other agents, editors and shells run these, or what they name, when a folder is merely used.
const SELF_RUNNING: &str = ".perch .husky .githooks .pre-commit-config.yaml lefthook.yml .lefthook.yml lefthook-local.yml \
    .claude .mcp.json .codex .gemini .cursor .opencode opencode.json opencode.jsonc .pi .aider.conf.yml \
    .envrc .mise.toml mise.toml .vscode/tasks.json .vscode/settings.json .vscode/mcp.json .zed .devcontainer \
    .nvim.lua .exrc .dir-locals.el .profile .bashrc .bash_profile .zshrc .zshenv .zprofile .gitconfig .tmux.conf";
const HOOKS: &str = "pre-commit prepare-commit-msg commit-msg post-commit pre-merge-commit post-merge pre-rebase \
    post-rewrite post-checkout pre-push pre-auto-gc post-index-change reference-transaction applypatch-msg \
    pre-applypatch post-applypatch";

pub(crate) fn is_secret(path: &Path) -> bool {
    has_secret_name(path) && !path.is_dir()
}

pub(crate) fn has_secret_name(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let fits = |pattern| WildMatch::new_case_insensitive(pattern).matches(name);
    let is_named = SECRETS.split_whitespace().any(fits) && !EXAMPLES.split_whitespace().any(fits);
    // The address of a remote may hold a token.
    is_named || path.ends_with(".git/config")
}

/// Whether it is among the settings and logins that programs keep in the home folder.
pub(crate) fn is_private(path: &Path, home: &Path) -> bool {
    let first = path.strip_prefix(home).ok().and_then(|inner| inner.iter().next());
    first.is_some_and(|name| name.as_encoded_bytes().starts_with(b".") || name == "snap" || name == "Library")
}

/// The workspace itself may lie in such a folder, as another agent's worktrees do.
pub(crate) fn is_self_running(path: &Path, workspace: &Path) -> bool {
    let inner = path.strip_prefix(workspace).unwrap_or(path);
    let inner = format!("/{}/", inner.to_string_lossy().to_lowercase());
    let is_named = SELF_RUNNING.split_whitespace().any(|name| inner.contains(&format!("/{name}/")));
    // With a file named HEAD, any folder can be made a repository.
    let is_gits = path.ends_with("HEAD") || path.ancestors().any(is_git_folder);
    let is_own = path.iter().any(|name| name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case(".perch"));
    is_named || is_gits || is_own
}

/// Whether `path` itself has a self-running name, wherever it lies. This is asked of every file in a workspace.
pub(crate) fn has_self_running_name(path: &Path) -> bool {
    static BY_LAST_NAME: LazyLock<HashMap<&OsStr, &str>> = LazyLock::new(|| {
        SELF_RUNNING.split_whitespace().filter_map(|name| Some((Path::new(name).file_name()?, name))).collect()
    });
    path.file_name().and_then(|last| BY_LAST_NAME.get(last)).is_some_and(|name| path.ends_with(name))
}

/// Lists where self-running files would be at the top of a folder.
pub(crate) fn self_running(folder: &Path) -> impl Iterator<Item = PathBuf> {
    SELF_RUNNING.split_whitespace().map(|name| folder.join(name))
}

/// Where git's hooks would be in a folder.
pub(crate) fn hooks_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    HOOKS.split_whitespace().map(|name| folder.join(name))
}
