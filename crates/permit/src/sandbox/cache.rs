//! A workspace's own caches. What a command wrote in the user's would later be built outside the sandbox.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use perch_config::{Places, create_private_dir};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::{Walls, toolchains};

const FOLDER: &str = "caches";
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);
/// Each cache's name here, its usual place in the home folder, and the variable that moves it.
const CACHES: [(&str, &str, &str); 7] = [
    ("common", ".cache", "XDG_CACHE_HOME"),
    ("npm", ".npm", "npm_config_cache"),
    ("pnpm", ".local/share/pnpm/store", "npm_config_store_dir"),
    ("yarn", ".yarn/berry", "YARN_GLOBAL_FOLDER"),
    ("bun", ".bun/install/cache", "BUN_INSTALL_CACHE_DIR"),
    ("go", "go/pkg", "GOPATH"),
    ("gradle", ".gradle", "GRADLE_USER_HOME"),
];
/// What Cargo has downloaded for the user, and whether it changes when Cargo asks the network.
const CARGO_SEEDS: [(&str, bool); 3] = [("registry/cache", false), ("registry/index", true), ("git/db", true)];
/// Takes a source and a target for each seed, up to `--`, and then becomes the command. It runs in the sandbox, since
/// an earlier command may have left links in the cache. A seed without a source has its links taken out.
const LINK_SEEDS: &str = r#"while [ "$1" != -- ]; do
  if [ -n "$1" ]; then mkdir -p "$2" && cp -Rsn "$1/." "$2"; else find "$2" -type l -delete; fi 2>/dev/null
  shift 2
done; shift; exec "$@""#;

#[derive(Default)]
pub(super) struct Cache {
    pub folders: Vec<Folder>,
    pub seeds: Vec<Seed>,
    /// Where the supervisor leaves files for the command, which cannot write there.
    pub settings: PathBuf,
    /// Variables that lead programs to the folders, where those cannot be mounted at their usual places.
    pub variables: Vec<(&'static str, PathBuf)>,
}

pub(super) struct Folder {
    pub private: PathBuf,
    /// The cache's usual place. Cargo would build everything anew if its sources seemed to lie elsewhere.
    pub usual: PathBuf,
}

/// A part of the user's cache that is linked into the private one, so that a project builds without the network.
pub(super) struct Seed {
    pub source: PathBuf,
    pub shown_at: PathBuf,
    target: PathBuf,
    is_refreshed: bool,
}

pub(crate) fn cache_of(data: &Path, workspace: &Path) -> PathBuf {
    let digest = format!("{:x}", Sha256::digest(workspace.as_os_str().as_encoded_bytes()));
    data.join(FOLDER).join(&digest[..16])
}

/// Removes the caches of workspaces in which no command has run for a month.
pub fn prune_caches(places: &Places) {
    for cache in places.data.join(FOLDER).read_dir().into_iter().flatten().flatten() {
        let age = cache.metadata().and_then(|folder| folder.modified()).ok().and_then(|used| used.elapsed().ok());
        if age > Some(KEPT_FOR) {
            // Go makes the folders of its modules read-only.
            let folders = WalkDir::new(cache.path()).into_iter().flatten().filter(|entry| entry.file_type().is_dir());
            folders.for_each(|folder| _ = fs::set_permissions(folder.path(), Permissions::from_mode(0o700)));
            // What cannot be removed now is tried again the next time.
            let _ = fs::remove_dir_all(cache.path());
        }
    }
}

impl Cache {
    pub fn prepare(walls: &Walls, writable: &[PathBuf], uses_cargo: bool, has_mounts: bool) -> io::Result<Self> {
        let mut cache = Self { settings: walls.cache.join("settings"), ..Self::default() };
        create_private_dir(&cache.settings)?;
        File::open(&walls.cache)?.set_modified(SystemTime::now())?;
        for (name, usual, variable) in CACHES {
            cache.add(walls.cache.join(name), &walls.home.join(usual))?;
            cache.variables.extend((!has_mounts).then(|| (variable, walls.cache.join(name))));
        }

        let users = toolchains::cargo_home(&walls.home);
        let private = walls.cache.join("cargo");
        for name in ["registry", "git"] {
            cache.add(private.join(name), &users.join(name))?;
        }
        cache.variables.extend((!has_mounts).then(|| ("CARGO_HOME", private.clone())));
        if !has_mounts && let Some(config) = toolchains::cargo_config(&walls.home) {
            fs::copy(config, private.join("config.toml"))?;
        }
        // A user who has made Cargo's own folder writable needs no copy of it.
        let is_seeded = uses_cargo && !(has_mounts && super::is_within(&users.join("registry"), writable));
        if !is_seeded {
            return Ok(cache);
        }
        for (name, is_refreshed) in CARGO_SEEDS {
            let Ok(source) = users.join(name).canonicalize() else { continue };
            let shown_at = if has_mounts { Path::new("/run/cargo").join(name) } else { source.clone() };
            let target = if has_mounts { users.join(name) } else { private.join(name) };
            cache.seeds.push(Seed { source, shown_at, target, is_refreshed });
        }
        Ok(cache)
    }

    fn add(&mut self, private: PathBuf, usual: &Path) -> io::Result<()> {
        fs::create_dir_all(&private)?;
        let usual = crate::paths::follow_links(usual)?.path;
        self.folders.push(Folder { private, usual });
        Ok(())
    }

    /// The words to put before the command.
    pub fn prelude(&self, network: bool) -> Vec<OsString> {
        if self.seeds.is_empty() {
            return Vec::new();
        }
        let mut words = ["/bin/sh", "-c", LINK_SEEDS, "sh"].map(OsString::from).to_vec();
        for seed in &self.seeds {
            // Cargo cannot write through a link to what is read-only.
            let source = if network && seed.is_refreshed { Path::new("") } else { &seed.shown_at };
            words.extend([source.into(), seed.target.clone().into()]);
        }
        words.push("--".into());
        words
    }

    /// Lists what a command may read here. A mechanism without mounts uses this and [`Self::writable`].
    pub fn readable(&self) -> Vec<PathBuf> {
        let seeds = self.seeds.iter().map(|seed| seed.source.clone());
        seeds.chain(self.settings.parent().map(Path::to_owned)).collect()
    }

    pub fn writable(&self) -> Vec<PathBuf> {
        self.folders.iter().map(|folder| folder.private.clone()).collect()
    }
}
