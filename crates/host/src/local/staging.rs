//! Files that wait on this machine for a program in a pane to read them.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use perch_config::{claim_private_dir, private_file};

use crate::staged_name;

const LIFETIME: Duration = Duration::from_secs(86_400);

pub(super) fn stage(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<PathBuf> {
    claim_private_dir(folder)?;
    let path = folder.join(staged_name(name));
    private_file().create_new(true).open(&path)?.write_all(bytes)?;
    Ok(path)
}

pub(super) fn prune(folder: &Path) -> io::Result<()> {
    if !folder.exists() {
        return Ok(());
    }
    claim_private_dir(folder)?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_file() && entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > LIFETIME) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn names_are_generated_and_old_files_go() {
        let temp = tempfile::tempdir().unwrap();
        let folder = temp.path().join("staged");
        let [old, odd] = ["../report.PDF", "a.b; rm -rf"].map(|name| stage(&folder, name, b"x").unwrap());
        assert_eq!((old.parent(), old.extension(), odd.extension()), (Some(&*folder), Some("PDF".as_ref()), None));

        fs::File::open(&old).unwrap().set_modified(SystemTime::now() - LIFETIME * 2).unwrap();
        prune(&folder).unwrap();
        assert!(!old.exists() && odd.exists());
    }

    #[test]
    fn a_link_or_an_open_folder_is_refused() {
        let temp = tempfile::tempdir().unwrap();
        let (link, open) = (temp.path().join("link"), temp.path().join("open"));
        stage(&open, "", b"x").unwrap();
        std::os::unix::fs::symlink(&open, &link).unwrap();
        assert!(stage(&link, "", b"x").is_err() && prune(&link).is_err());
        fs::set_permissions(&open, fs::Permissions::from_mode(0o755)).unwrap();
        assert!(stage(&open, "", b"x").is_err());
    }
}
