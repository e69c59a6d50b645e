//! The folders of a host in which work can be started.

use std::time::Duration;

use perch_host::{Host, Run};
use perch_protocol::{Folder, Problem, ProblemCode, clip};

use crate::{Hub, check_path};

const DEADLINE: Duration = Duration::from_secs(10);
const FOLDERS_OFFERED: usize = 20;
const CHILDREN_LISTED: usize = 1000;
const LIST_FOLDER: &str = r#"cd -- "$1" && printf '%s/\0' "$(pwd -P)" */"#;

impl Hub {
    pub(crate) async fn recent_folders(&self, name: Option<&str>, host: &dyn Host) -> Result<Vec<String>, Problem> {
        let mut used = self.0.store.recent_folders(name).await?;
        used.extend(self.cards().await.into_iter().filter(|card| card.host.as_deref() == name).map(|card| card.cwd));
        if !host.is_remote() {
            used.extend(self.0.chats.list().await?.into_iter().map(|chat| chat.project));
        }
        let mut folders = Vec::new();
        for folder in used.iter().filter(|folder| !folder.is_empty()).map(|folder| host.machine().shorten(folder)) {
            if !folders.contains(&folder) && folders.len() < FOLDERS_OFFERED {
                folders.push(folder);
            }
        }
        Ok(folders)
    }

    pub async fn browse(&self, host: Option<&str>, path: &str) -> Result<Folder, Problem> {
        let host = self.0.panes.host(host).await?;
        let folder = list_folder(&*host, path).await?;
        Ok(Folder { path: host.machine().shorten(&folder.path), ..folder })
    }
}

/// With its whole path.
pub(crate) async fn list_folder(host: &dyn Host, path: &str) -> Result<Folder, Problem> {
    check_path(path)?;
    let listed = host.run(Run::script(LIST_FOLDER, [host.machine().expand(path.trim())], DEADLINE)).await?;
    if !listed.succeeded() {
        return Err(ProblemCode::BadRequest
            .because(format!("There is no folder {}, or it cannot be entered.", clip(path, 200))));
    }
    let listing = listed.text();
    let mut entries = listing.split_terminator("/\0");
    let path = entries.next().unwrap_or_default().to_owned();
    // Where nothing fits a pattern, the shell gives the pattern.
    let children = entries.filter(|entry| *entry != "*/").map(|entry| entry.trim_end_matches('/').to_owned());
    Ok(Folder { path, children: children.take(CHILDREN_LISTED).collect() })
}
