//! `perch backup`: a folder that works as a `PERCH_HOME`.

use std::path::Path;
use std::{fs, io};

use perch_config::{Places, create_private_dir};
use perch_protocol::{Problem, ProblemCode};

/// Beside the database. Rocks can be installed again, and locks and sockets mean nothing elsewhere.
const DATA: [&str; 4] = [perch_push::KEY_FILE, "keys", "trusted", "screens"];
const CONFIG: [&str; 8] =
    ["config.toml", "models.toml", "AGENTS.md", "agents", "extensions", "prompts", "skills", "workflows"];
const MAX_DEPTH: usize = 16;

/// Safe while a server runs. The database is checked first.
pub async fn back_up(places: &Places, target: &Path) -> Result<(), Problem> {
    let failed = |error: io::Error| {
        ProblemCode::Internal.because(format!("Cannot write the backup in {}: {error}", target.display()))
    };
    if target.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(ProblemCode::Conflict.because(format!("{} is not empty. Name a new folder.", target.display())));
    }
    let store = crate::open_store(places).await.map_err(|error| ProblemCode::Internal.because(error))?;
    create_private_dir(target).map_err(failed)?;
    store.copy_to(&std::path::absolute(target).map_err(failed)?).await?;
    let files = DATA.iter().map(|name| (&places.data, name)).chain(CONFIG.iter().map(|name| (&places.config, name)));
    files.into_iter().try_for_each(|(folder, name)| copy(&folder.join(name), &target.join(name), 0)).map_err(failed)
}

/// Through links, as into a folder of dotfiles.
fn copy(from: &Path, to: &Path, depth: usize) -> io::Result<()> {
    if from.is_file() {
        return fs::copy(from, to).map(drop);
    }
    if from.is_dir() && depth < MAX_DEPTH {
        create_private_dir(to)?;
        for entry in from.read_dir()? {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name), depth + 1)?;
        }
    }
    Ok(())
}
