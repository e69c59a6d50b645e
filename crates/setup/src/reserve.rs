//! A file that only takes up room, so that Perch can give itself enough of it to start on a full disk.

use std::path::PathBuf;

use perch_config::{Places, private_file};
use rustix::fs::{FallocateFlags, fallocate, statvfs};

/// SQLite needs a small part of this to open a database at all.
const RESERVED_BYTES: u64 = 1 << 20;

/// Makes the file, if the disk has room to spare. Perch works without it, so a failure is ignored.
pub fn keep_reserve(places: &Places) {
    if free_bytes(places).is_some_and(|free| free > 4 * RESERVED_BYTES)
        && let Ok(file) = private_file().create_new(true).open(path(places))
    {
        let _ = fallocate(file, FallocateFlags::empty(), 0, RESERVED_BYTES);
    }
}

/// Removes the file if the disk is full.
pub fn spend_reserve_if_full(places: &Places) {
    if free_bytes(places).is_some_and(|free| free < RESERVED_BYTES) {
        let _ = std::fs::remove_file(path(places));
    }
}

fn path(places: &Places) -> PathBuf {
    places.data.join("reserve")
}

fn free_bytes(places: &Places) -> Option<u64> {
    let disk = statvfs(&places.data).ok()?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}
