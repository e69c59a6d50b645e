//! One server for each data folder, and how other commands learn its address.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use perch_config::{Places, private_file};
use perch_install::Serving;

use crate::error::Error;

const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
const LONGEST_START: Duration = Duration::from_secs(30);

/// Held for as long as the server runs. The system lets go of it even after a crash.
pub struct Instance {
    lock: File,
    address: File,
}

impl Instance {
    pub fn claim(places: &Places) -> Result<Self, Error> {
        places.prepare()?;
        let lock = private_file().open(places.data.join("serve.lock"))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { lock, address: private_file().truncate(true).open(address_file(places))? }),
            Err(TryLockError::WouldBlock) => Err(Error::AlreadyServing(places.data.clone())),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    pub fn announce(&mut self, base_url: &str, addresses: &[SocketAddr]) -> io::Result<()> {
        write!(self.address, "{base_url}")?;
        for address in addresses {
            write!(self.address, "\n{address}")?;
        }
        self.address.lock()
    }

    /// Waits for a server that is starting, which may first have a large database to migrate.
    pub async fn until_serving(places: &Places) -> Option<String> {
        let serving = async {
            loop {
                match Self::base_url(places) {
                    Some(url) => return url,
                    None => tokio::time::sleep(BETWEEN_LOOKS).await,
                }
            }
        };
        tokio::time::timeout(LONGEST_START, serving).await.ok()
    }

    /// Where the running server's links lead, if one is running.
    pub fn base_url(places: &Places) -> Option<String> {
        Self::serving(places).map(|serving| serving.url)
    }

    pub fn serving(places: &Places) -> Option<Serving> {
        let file = File::open(address_file(places)).ok()?;
        let is_held = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        let announced = is_held.then(|| io::read_to_string(file).ok()).flatten()?;
        let mut lines = announced.lines();
        let url = lines.next()?.to_owned();
        Some(Serving { url, addresses: lines.filter_map(|line| line.parse().ok()).collect() })
    }
}

/// A child that has been forked, and has yet to start its program, has the files open too. It would keep their locks
/// from the next server.
impl Drop for Instance {
    fn drop(&mut self) {
        let _ = self.address.unlock();
        let _ = self.lock.unlock();
    }
}

fn address_file(places: &Places) -> PathBuf {
    places.data.join("serve.url")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_has_ended_makes_way_although_a_child_still_has_its_files() {
        let home = tempfile::tempdir().unwrap();
        let places = Places::under(home.path());
        let mut first = Instance::claim(&places).unwrap();
        first.announce("http://first", &[]).unwrap();
        let _in_a_child = [&first.lock, &first.address].map(|file| file.try_clone().unwrap());
        assert!(matches!(Instance::claim(&places), Err(Error::AlreadyServing(_))));

        drop(first);
        assert_eq!(Instance::base_url(&places), None);
        assert!(Instance::claim(&places).is_ok());
    }
}
