//! Opens a [resolved](crate::resolve) path without following any link, since one can be put in its way after the check.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags, mkdirat, open, openat, renameat, unlinkat};
use rustix::io::Errno;

const NO_LINK: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);
/// Passing through a folder should not need the right to list it.
#[cfg(target_os = "linux")]
const FOLDER: OFlags = NO_LINK.union(OFlags::DIRECTORY).union(OFlags::PATH);
#[cfg(not(target_os = "linux"))]
const FOLDER: OFlags = NO_LINK.union(OFlags::DIRECTORY);

/// Opens a file for reading. Anything but a plain file is refused.
pub fn open_exactly(path: &Path) -> io::Result<File> {
    open_in(&folder_of(path, false)?, path)
}

/// Replaces a file atomically, and makes any folders that are missing. The file keeps its mode and its owner.
pub fn replace_exactly(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = folder_of(path, true)?;
    let old = match open_in(&folder, path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        other => Some(other?.metadata()?),
    };
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::other("it is read-only"));
    }
    let draft =
        format!(".perch-{}-{}", std::process::id(), std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos());
    let mode = Mode::from_raw_mode(if old.is_some() { 0o600 } else { 0o666 });
    let mut file = File::from(openat(&folder, &draft, NO_LINK | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL, mode)?);
    let fill = || {
        file.write_all(bytes)?;
        if let Some(old) = old {
            // Only root can give a file away, and only root needs to.
            let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
            file.set_permissions(old.permissions())?;
        }
        file.sync_all()?;
        Ok(renameat(&folder, &draft, &folder, path.file_name().unwrap_or_default())?)
    };
    fill().inspect_err(|_| _ = unlinkat(&folder, &draft, AtFlags::empty()))
}

fn open_in(folder: &OwnedFd, path: &Path) -> io::Result<File> {
    // Opening a pipe would otherwise wait for ever.
    let file = File::from(openat(
        folder,
        path.file_name().unwrap_or_default(),
        NO_LINK | OFlags::NONBLOCK | OFlags::NOCTTY,
        Mode::empty(),
    )?);
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a plain file")) }
}

fn folder_of(path: &Path, create: bool) -> io::Result<OwnedFd> {
    let names = path.parent().into_iter().flat_map(Path::iter).skip(1);
    names.into_iter().try_fold(open("/", FOLDER, Mode::empty())?, |folder, name| {
        match openat(&folder, name, FOLDER, Mode::empty()) {
            Err(Errno::NOENT) if create => {
                mkdirat(&folder, name, Mode::from_raw_mode(0o777))?;
                Ok(openat(&folder, name, FOLDER, Mode::empty())?)
            }
            other => Ok(other?),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_that_has_been_put_in_the_way_is_not_followed() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().canonicalize().unwrap().join(name);
        replace_exactly(&path("real/file"), b"kept").unwrap();
        std::os::unix::fs::symlink(path("real"), path("folder")).unwrap();
        std::os::unix::fs::symlink(path("real/file"), path("file")).unwrap();
        for name in ["folder/file", "file"] {
            assert!(open_exactly(&path(name)).is_err() && replace_exactly(&path(name), b"x").is_err(), "{name}");
        }
        assert_eq!(io::read_to_string(open_exactly(&path("real/file")).unwrap()).unwrap(), "kept");
    }
}
