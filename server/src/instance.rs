//! One server for each data folder, and how other commands learn its address.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::PathBuf;

use perch_config::{Places, private_file};

use crate::error::Error;

/// Held for as long as the server runs. The system lets go of it even after a crash.
pub struct Instance {
    _lock: File,
    address: File,
}

impl Instance {
    pub fn claim(places: &Places) -> Result<Self, Error> {
        places.prepare()?;
        let lock = private_file().open(places.data.join("serve.lock"))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { _lock: lock, address: private_file().truncate(true).open(address_file(places))? }),
            Err(TryLockError::WouldBlock) => Err(Error::AlreadyServing(places.data.clone())),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    pub fn announce(&mut self, base_url: &str) -> io::Result<()> {
        self.address.write_all(base_url.as_bytes())?;
        self.address.lock()
    }

    /// Where the running server's links lead, if one is running.
    pub fn base_url(places: &Places) -> Option<String> {
        let file = File::open(address_file(places)).ok()?;
        let is_held = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        is_held.then(|| io::read_to_string(file).ok()).flatten()
    }
}

fn address_file(places: &Places) -> PathBuf {
    places.data.join("serve.url")
}
