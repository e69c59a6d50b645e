//! Holds the place of a file that a command must not make, since only what exists can be mounted read-only.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{AtFlags, unlinkat};

/// A file that holds a place. Removing it would lift the mount of every other command that runs there, so the last one
/// to end removes it.
pub(super) struct Placeholder {
    /// It is held open, since the command may move it.
    folder: File,
    name: OsString,
    lock: File,
}

impl Placeholder {
    /// `text` must mean the same to git as no file. Returns `None` if something else is there.
    pub fn hold(path: &Path, text: &str) -> io::Result<Option<Self>> {
        loop {
            match path.symlink_metadata() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => create(path, text)?,
                Ok(found) if !found.is_file() || found.len() != text.len() as u64 => return Ok(None),
                other => _ = other?,
            }
            let lock = match File::open(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                other => other?,
            };
            lock.lock_shared()?;
            // The last holder may have removed it while this one waited.
            if lock.metadata()?.nlink() > 0 {
                let is_placeholder = io::read_to_string(&lock).is_ok_and(|found| found == text);
                let folder = File::open(path.parent().unwrap_or(path))?;
                let name = path.file_name().unwrap_or_default().to_owned();
                return Ok(is_placeholder.then(|| Self { folder, name, lock }));
            }
        }
    }
}

/// Creates the file in one step, since git must never find it half written.
fn create(path: &Path, text: &str) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
    match draft.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}

impl Drop for Placeholder {
    fn drop(&mut self) {
        let is_last = self.lock.try_lock().is_ok();
        let is_still_there = self.lock.metadata().is_ok_and(|own| own.nlink() > 0);
        if is_last && is_still_there {
            // One that stays does no harm, and the next command takes it over.
            let _ = unlinkat(&self.folder, &self.name, AtFlags::empty());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_holder_removes_it_and_a_real_file_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("commondir");
        let first = Placeholder::hold(&path, "./\n").unwrap();
        let second = Placeholder::hold(&path, "./\n").unwrap();
        drop(first);
        assert!(path.exists());
        drop(second);
        assert!(!path.exists());

        std::fs::write(&path, "..\n").unwrap();
        assert!(Placeholder::hold(&path, "./\n").unwrap().is_none() && path.exists());
    }
}
