//! Functions on files. They take [resolved](resolve) paths, and follow no link.

use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use mlua::{BString, Lua};
use perch_permit::{open_exactly, replace_exactly};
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

pub(super) fn resolve(path: String) -> Outcome<PathBuf> {
    perch_permit::resolve(Path::new("/"), &path).map_err(|error| format!("Cannot use {path}: {error}."))
}

pub(super) async fn read(_: Lua, path: PathBuf) -> mlua::Result<(Option<BString>, Option<String>)> {
    let bytes =
        off_thread(move || contents(&path).map_err(|error| format!("Cannot read {}: {error}", path.display()))).await;
    Ok((bytes.as_ref().ok().map(|bytes| bytes.as_slice().into()), bytes.err()))
}

/// Writes a file. With `expected`, it does so only if the file still holds that. A missing file counts as empty.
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
        replace_exactly(&path, &text).map_err(|error| format!("Cannot write {}: {error}", path.display()))
    });
    Ok((true, written.await.err()))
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

/// Lists the names in a folder, sorted. A folder's name ends in a slash.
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
    let file = open_exactly(path)?;
    let mut bytes = Vec::new();
    if file.metadata()?.len() > MAX_BYTES {
        return Err(io::Error::other("a file can have at most 32 MiB"));
    }
    file.take(MAX_BYTES).read_to_end(&mut bytes).map(|_| bytes)
}
