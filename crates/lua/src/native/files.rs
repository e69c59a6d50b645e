use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use mlua::{BString, Lua};
use serde::Serialize;

use super::{Outcome, off_thread};

const MAX_BYTES: u64 = 32 << 20;
const MAX_ENTRIES: usize = 100_000;

#[derive(Serialize)]
pub(super) struct Stat {
    kind: &'static str,
    size: u64,
    /// Seconds since the Unix epoch.
    modified: i64,
}

pub(super) async fn read(_: Lua, path: PathBuf) -> mlua::Result<(Option<BString>, Option<String>)> {
    let bytes =
        off_thread(move || contents(&path).map_err(|error| format!("Cannot read {}: {error}", path.display()))).await;
    Ok((bytes.as_ref().ok().map(|bytes| bytes.as_slice().into()), bytes.err()))
}

/// With `expected`, only if the file still holds that. A missing file holds nothing.
pub(super) async fn write(
    _: Lua,
    (path, text, expected): (PathBuf, BString, Option<BString>),
) -> mlua::Result<(bool, Option<String>)> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let written = off_thread(move || {
        let _turn = ONE_AT_A_TIME.lock();
        if expected.is_some_and(|expected| contents(&path).unwrap_or_default() != *expected) {
            return Err(format!("{} has changed meanwhile, so nothing was written. Read it again.", path.display()));
        }
        write_atomically(&path, &text).map_err(|error| format!("Cannot write {}: {error}", path.display()))
    });
    Ok((true, written.await.err()))
}

/// All or nothing, through a link, and with the mode and the owner that the file had.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = perch_permit::resolve(Path::new("/"), &path.to_string_lossy())?;
    let (folder, old) = (path.parent().unwrap_or(&path), path.metadata().ok());
    if old.as_ref().is_some_and(|old| !old.is_file() || old.permissions().readonly()) {
        return Err(io::Error::other("it is read-only, or not a plain file"));
    }
    fs::create_dir_all(folder)?;
    let mode = old.as_ref().map_or(0o666, |old| old.mode() & 0o777);
    let mut file =
        tempfile::Builder::new().prefix(".perch-").permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    file.write_all(bytes)?;
    if let Some(old) = old {
        // Only root can give a file away, and only root needs to.
        let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(&path).map(drop).map_err(|error| error.error)
}

pub(super) fn stat(path: PathBuf) -> Outcome<Option<Stat>> {
    Ok(path.metadata().ok().map(|found| {
        let kind = [(found.is_file(), "file"), (found.is_dir(), "folder")]
            .iter()
            .find(|(is, _)| *is)
            .map_or("other", |(_, kind)| kind);
        Stat { kind, size: found.len(), modified: found.mtime() }
    }))
}

/// Sorted. A folder's name ends in a slash.
pub(super) fn list(path: PathBuf) -> Outcome<Vec<String>> {
    let entries = path
        .read_dir()
        .map_err(|error| format!("Cannot list {}: {error}", path.display()))?
        .flatten()
        .take(MAX_ENTRIES);
    let name = |entry: fs::DirEntry| {
        entry.file_name().to_string_lossy().into_owned() + if entry.path().is_dir() { "/" } else { "" }
    };
    let mut names: Vec<String> = entries.map(name).collect();
    names.sort();
    Ok(names)
}

fn contents(path: &Path) -> io::Result<Vec<u8>> {
    let found = path.metadata()?;
    // Opening a pipe would wait for ever.
    if !found.is_file() || found.len() > MAX_BYTES {
        return Err(io::Error::other("it is not a plain file of at most 32 MiB"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes).map(|_| bytes)
}
