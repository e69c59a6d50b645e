//! `perch backup` writes a folder that works as a `PERCH_HOME`.

use std::path::Path;
use std::{fs, io};

use perch_config::{Places, create_private_dir};
use perch_protocol::{Problem, ProblemCode};
use walkdir::WalkDir;

use crate::open_store_briefly;

/// These lie beside the database. Rocks can be installed again, and locks and sockets mean nothing elsewhere.
const DATA: [&str; 4] = [perch_push::KEY_FILE, "keys", "trusted", "screens"];
const CONFIG: [&str; 8] =
    ["config.toml", "models.toml", "AGENTS.md", "agents", "extensions", "prompts", "skills", "workflows"];
const MAX_DEPTH: usize = 16;

/// This is safe while a server runs. The database is checked first.
pub async fn back_up(places: &Places, target: &Path) -> Result<(), Problem> {
    let failed = |error: io::Error| {
        ProblemCode::Internal.because(format!("Cannot write the backup in {}: {error}", target.display()))
    };
    if target.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(ProblemCode::Conflict.because(format!("{} is not empty. Name a new folder.", target.display())));
    }
    let store = open_store_briefly(places).await.map_err(|error| ProblemCode::Internal.because(error))?;
    create_private_dir(target).map_err(failed)?;
    store.copy_to(&std::path::absolute(target).map_err(failed)?).await?;
    for name in DATA {
        copy(&places.data, name, target).map_err(failed)?;
    }
    for name in CONFIG {
        copy(&places.config, name, target).map_err(failed)?;
    }
    Ok(())
}

/// Copies the file or the tree `name`, if there is one. Links are followed, since they often lead to dotfiles.
fn copy(from: &Path, name: &str, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from.join(name)).follow_links(true).max_depth(MAX_DEPTH) {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) if leads_nowhere(&error) => continue,
            Err(error) => return Err(error.into()),
        };
        let copy = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            create_private_dir(&copy)?;
        } else if entry.file_type().is_file() {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

/// A missing file, a broken link and a link to a folder above it hold nothing that the backup would lack.
fn leads_nowhere(error: &walkdir::Error) -> bool {
    error.loop_ancestor().is_some() || error.path().is_some_and(|path| !path.exists())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[tokio::test]
    async fn a_backup_follows_links_passes_over_those_that_lead_nowhere_and_overwrites_nothing() {
        let root = tempfile::tempdir().unwrap();
        let [home, dotfiles, target] = ["home", "dotfiles", "backup"].map(|name| root.path().join(name));
        fs::create_dir(&home).unwrap();
        fs::create_dir(&dotfiles).unwrap();
        fs::write(dotfiles.join("hello.lua"), "return 1").unwrap();
        symlink(&dotfiles, home.join("extensions")).unwrap();
        symlink(&dotfiles, dotfiles.join("loop")).unwrap();
        symlink("missing", dotfiles.join("broken")).unwrap();

        back_up(&Places::under(&home), &target).await.unwrap();
        assert_eq!(fs::read_to_string(target.join("extensions/hello.lua")).unwrap(), "return 1");
        assert_eq!(target.join("extensions").read_dir().unwrap().count(), 1);
        assert_eq!(back_up(&Places::under(&home), &target).await.unwrap_err().code, ProblemCode::Conflict);
    }
}
