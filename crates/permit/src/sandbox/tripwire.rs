//! When the user replaces a file, as most editors do to save it, the kernel lifts the mount that guarded it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A file's inode and time of creation. The inode's number alone is soon given to another file.
type Identity = (u64, Option<SystemTime>);

/// Tells when a guard has gone, so that the command can be ended.
#[derive(Clone, Default)]
pub(super) struct Tripwire(Vec<(PathBuf, Option<Identity>)>);

impl Tripwire {
    /// Git replaces its config in daily work, so that is left to the aftermath, which can tell what is harmless.
    pub fn over(mounted: &[PathBuf]) -> Self {
        let is_gits_config = |path: &Path| path.ends_with("config") && path.with_file_name("HEAD").exists();
        let watched = mounted.iter().filter(|path| !is_gits_config(path));
        Self(watched.map(|path| (path.clone(), identity_of(path))).collect())
    }

    /// Returns a path that is no longer guarded, if there is one.
    pub fn tripped(&self) -> Option<&Path> {
        // One that is gone with its folder has been moved, and its mount with it.
        let is_replaced = |path: &Path, before| identity_of(path) != before && path.parent().is_some_and(Path::exists);
        self.0.iter().find(|(path, before)| is_replaced(path, *before)).map(|(path, _)| path.as_path())
    }
}

fn identity_of(path: &Path) -> Option<Identity> {
    path.symlink_metadata().ok().map(|found| (found.ino(), found.created().ok()))
}
