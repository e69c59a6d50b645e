//! Paths as the kernel will see them.

use std::ffi::OsStr;
use std::fs::DirEntry;
use std::io;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use perch_config::expand_home;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::sensitive;

const MAX_LINKS: usize = 40;

/// Where a path leads, and by which links.
#[derive(Default)]
pub(crate) struct Followed {
    pub path: PathBuf,
    /// Each link on the way, with its target as it is written.
    pub links: Vec<(PathBuf, PathBuf)>,
}

/// Makes a path absolute, without links or `..`. It may name something that does not exist yet.
pub fn resolve(cwd: &Path, path: &str) -> io::Result<PathBuf> {
    let resolved = follow_links(&cwd.join(expand_home(path)))?.path;
    // The path is passed on as text, and one that is not UTF-8 would then name another file.
    if resolved.to_str().is_some() {
        Ok(resolved)
    } else {
        Err(io::Error::other("it leads to a name that is not UTF-8"))
    }
}

pub(crate) fn follow_links(path: &Path) -> io::Result<Followed> {
    let mut links = Vec::new();
    let path = follow(path, &mut links)?;
    Ok(Followed { path, links })
}

fn follow(path: &Path, links: &mut Vec<(PathBuf, PathBuf)>) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            name => {
                let entry = entry_named(&resolved, name.as_os_str());
                match entry.read_link() {
                    Ok(_) if links.len() == MAX_LINKS => {
                        return Err(io::Error::other("it leads through too many links"));
                    }
                    Ok(target) => {
                        links.push((entry, target.clone()));
                        resolved = follow(&resolved.join(target), links)?;
                    }
                    // On a file system that ignores letter case, this gives the true spelling.
                    Err(_) => resolved = entry.canonicalize().unwrap_or(entry),
                }
            }
        }
    }
    Ok(resolved)
}

/// An accent can be written as one character or as two, and both look the same. So either names the file that is there.
fn entry_named(folder: &Path, name: &OsStr) -> PathBuf {
    let exact = folder.join(name);
    let Some(name) = name.to_str().filter(|name| !name.is_ascii() && exact.symlink_metadata().is_err()) else {
        return exact;
    };
    let looks_the_same = |entry: &DirEntry| entry.file_name().to_str().is_some_and(|own| own.nfc().eq(name.nfc()));
    folder.read_dir().into_iter().flatten().flatten().find(looks_the_same).map_or(exact, |entry| entry.path())
}

/// The folders of a pattern before its first wildcard. One that starts with `**` has none.
pub(crate) fn fixed_start(workspace: &Path, pattern: &str) -> Option<PathBuf> {
    let is_fixed = |part: &Component| !part.as_os_str().to_string_lossy().contains(['*', '?', '[', '{']);
    let fixed: PathBuf = expand_home(pattern).components().take_while(is_fixed).collect();
    (!pattern.starts_with("**")).then(|| workspace.join(fixed).components().collect())
}

/// A relative pattern starts from the workspace, unless it starts with `**`.
pub(crate) fn glob(workspace: &Path, pattern: &str) -> Option<GlobMatcher> {
    let pattern = expand_home(pattern.trim_start_matches("./")).to_string_lossy().into_owned();
    let anchor = if pattern.starts_with(['/']) || pattern.starts_with("**") {
        String::new()
    } else {
        globset::escape(workspace.to_string_lossy().trim_end_matches('/')) + "/"
    };
    let glob = GlobBuilder::new(&(anchor + pattern.trim_end_matches('/'))).literal_separator(true).build();
    glob.ok().map(|glob| glob.compile_matcher())
}

/// A pattern for a folder covers all that is in it.
pub(crate) fn covers(glob: &GlobMatcher, path: &Path) -> bool {
    path.ancestors().any(|path| glob.is_match(path))
}

/// What a search through folders has to leave out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Fence {
    pub(crate) workspace: PathBuf,
    pub(crate) hidden: Vec<PathBuf>,
    pub(crate) denied: Vec<String>,
    /// The home folder, where secrets must be asked for. `None` in a mode that asks for nothing.
    pub(crate) guarded_home: Option<PathBuf>,
}

impl Fence {
    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// Whether reading it needs an approval of its own, which a search that `start`s elsewhere has not had.
    pub fn is_secret(&self, path: &Path, start: &Path) -> bool {
        let is_private = |home| sensitive::is_private(path, home) && !sensitive::is_private(start, home);
        path != start && self.guarded_home.as_deref().is_some_and(|home| sensitive::is_secret(path) || is_private(home))
    }

    pub fn into_test(self) -> impl Fn(&Path) -> bool + Send + Sync + 'static {
        let denied: Vec<GlobMatcher> =
            self.denied.iter().filter_map(|pattern| glob(&self.workspace, pattern)).collect();
        move |path| {
            !self.hidden.iter().any(|hidden| path.starts_with(hidden)) && !denied.iter().any(|glob| covers(glob, path))
        }
    }
}
