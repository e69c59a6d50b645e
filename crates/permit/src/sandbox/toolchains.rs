//! What building needs to read: the system's folders, and the toolchains that the user has installed.

use std::path::{Path, PathBuf};

use perch_config::read_text;

/// The system's folders: those of Linux, and then those of macOS.
const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /etc/resolv.conf /opt /sys /nix /gnu /snap \
    /run/current-system /var/cache/fontconfig /var/lib/ca-certificates /var/lib/dpkg /home/linuxbrew/.linuxbrew \
    /System/Library /System/Cryptexes /Library/Developer /Library/Frameworks /Library/Java /Applications /var/select";
/// The system's secrets, which a command could read if it runs as root.
const SYSTEM_SECRETS: &str = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private";
/// Where toolchains lie in the home folder. Each place holds programs and libraries, and no login.
const INSTALLED: &str = ".rustup .cargo/bin .cargo/env .pyenv .nvm/nvm.sh .nvm/nvm-exec .nvm/alias .nvm/versions \
    .volta/bin .volta/tools .fnm .local/share/fnm .bun/bin .deno/bin .rbenv .asdf .tool-versions .sdkman/candidates \
    .local/share/mise/installs .local/share/mise/shims .local/share/uv/python .local/share/uv/tools \
    .local/share/pipx/venvs .local/pipx/venvs .local/share/virtualenvs .virtualenvs .python-version .nvmrc \
    .ghcup .nix-profile .config/git/ignore .config/git/attributes";
/// Each variable that moves a toolchain, and what is shown of the folder that it names.
const MOVED: [(&str, &str); 11] = [
    ("RUSTUP_HOME", ""),
    ("CARGO_HOME", "bin"),
    ("PYENV_ROOT", ""),
    ("NVM_DIR", "versions"),
    ("GOROOT", ""),
    ("JAVA_HOME", ""),
    ("VIRTUAL_ENV", ""),
    ("CONDA_PREFIX", ""),
    ("SSL_CERT_FILE", ""),
    ("SSL_CERT_DIR", ""),
    ("NODE_EXTRA_CA_CERTS", ""),
];
/// What the programs in a `bin` folder load from beside it.
const BESIDE_BIN: [&str; 5] = ["lib", "lib64", "libexec", "include", "pyvenv.cfg"];
/// The tables of Cargo's config that say how to build, and hold no key.
const CARGO_TABLES: &str = "alias build doc net patch profile registries registry resolver source target term unstable";
/// A file that names a registry among its secrets, the key there, and the variable that says the same.
const REGISTRIES: [(&str, &str, &str); 3] = [
    (".npmrc", "registry", "npm_config_registry"),
    (".pip/pip.conf", "index-url", "PIP_INDEX_URL"),
    (".config/pip/pip.conf", "index-url", "PIP_INDEX_URL"),
];

/// Lists the paths of the system and of the toolchains. Some may not exist.
pub(super) fn readable(home: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = SYSTEM.split_whitespace().map(PathBuf::from).collect();
    paths.extend(INSTALLED.split_whitespace().map(|name| home.join(name)));
    paths.extend(MOVED.iter().filter_map(|(name, part)| Some(variable(name)?.join(part).components().collect())));
    paths.extend(cargo_config(home));
    for folder in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()) {
        if let Some(prefix) = folder.parent().filter(|prefix| *prefix != home && folder.ends_with("bin")) {
            paths.extend(BESIDE_BIN.map(|name| prefix.join(name)));
        }
        paths.push(folder);
    }
    // A folder that holds the home folder is no toolchain, though a variable may name it.
    let is_too_wide = |path: &Path| path == home || path.parent().is_none() || Some(path) == home.parent();
    paths.retain(|path| path.is_absolute() && !is_too_wide(path));
    paths
}

pub(super) fn system_secrets() -> impl Iterator<Item = PathBuf> {
    let secrets = if rustix::process::geteuid().is_root() { SYSTEM_SECRETS } else { "" };
    secrets.split_whitespace().map(PathBuf::from)
}

pub(super) fn cargo_home(home: &Path) -> PathBuf {
    variable("CARGO_HOME").unwrap_or_else(|| home.join(".cargo"))
}

/// The user's config for Cargo, unless it may hold a key.
pub(super) fn cargo_config(home: &Path) -> Option<PathBuf> {
    let path = cargo_home(home).join("config.toml");
    let text = read_text(&path).ok()??;
    let tables: toml::Table = text.parse().ok()?;
    let is_known = |name: &String| CARGO_TABLES.split(' ').any(|known| known == name);
    let has_key = text.to_lowercase().contains("token") || text.split_whitespace().any(has_login);
    (tables.keys().all(is_known) && !has_key).then_some(path)
}

/// Variables that lead npm and pip to the user's registries, whose files are out of sight.
pub(super) fn registries(home: &Path) -> impl Iterator<Item = (&'static str, String)> {
    REGISTRIES.into_iter().filter_map(|(file, key, variable)| {
        let text = read_text(&home.join(file)).ok()??;
        let (_, address) = text.lines().filter_map(|line| line.split_once('=')).find(|(own, _)| own.trim() == key)?;
        (!has_login(address)).then(|| (variable, address.trim().to_owned()))
    })
}

fn has_login(address: &str) -> bool {
    address.split_once("://").is_some_and(|(_, rest)| rest.contains(['@', '?']))
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}
