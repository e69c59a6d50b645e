//! Paths as the kernel will see them.

use std::io;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use perch_config::expand_home;
use serde::{Deserialize, Serialize};

const MAX_LINKS: u8 = 40;

/// An absolute path without links or `..`, also to something that does not exist yet.
pub fn resolve(cwd: &Path, path: &str) -> io::Result<PathBuf> {
    let resolved = follow(&cwd.join(expand_home(path)), &mut 0)?;
    // It goes on as text, and would then name another file.
    if resolved.to_str().is_some() {
        Ok(resolved)
    } else {
        Err(io::Error::other("it leads to a name that is not UTF-8"))
    }
}

fn follow(path: &Path, links: &mut u8) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            name => match resolved.join(name).read_link() {
                Ok(_) if *links == MAX_LINKS => return Err(io::Error::other("it leads through too many links")),
                Ok(target) => {
                    *links += 1;
                    resolved = follow(&resolved.join(target), links)?;
                }
                // On a file system that ignores letter case, this gives the true spelling.
                Err(_) => resolved = resolved.join(name).canonicalize().unwrap_or_else(|_| resolved.join(name)),
            },
        }
    }
    Ok(resolved)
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
}

impl Fence {
    pub fn into_test(self) -> impl Fn(&Path) -> bool + Send + Sync + 'static {
        let denied: Vec<GlobMatcher> =
            self.denied.iter().filter_map(|pattern| glob(&self.workspace, pattern)).collect();
        move |path| {
            !self.hidden.iter().any(|hidden| path.starts_with(hidden)) && !denied.iter().any(|glob| covers(glob, path))
        }
    }
}
