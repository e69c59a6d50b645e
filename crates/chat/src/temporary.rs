//! Each chat's temporary folder, which holds its attachments and serves its commands as `TMPDIR`.

use std::fs::DirEntry;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use perch_config::{Places, claim_private_dir, temporary_folder};
use perch_protocol::{Problem, ProblemCode, SessionId};

const EMPTY_FOLDER_KEPT: Duration = Duration::from_secs(86_400);

/// Makes the folder if it is not there.
pub(crate) fn temporary_folder_of(session: &SessionId) -> Result<PathBuf, Problem> {
    let folder = temporary_folder().join(format!("chat-{session}"));
    claim_private_dir(&temporary_folder()).map_err(cannot_write)?;
    claim_private_dir(&folder).map_err(cannot_write)?;
    folder.canonicalize().map_err(cannot_write)
}

/// Extensions keep files here, until the chat is deleted.
pub(crate) fn lasting_folder_of(places: &Places, session: &SessionId) -> PathBuf {
    places.data.join("chat-files").join(session.as_str())
}

/// Removes the folders that have been empty for a day, which is most of them.
pub fn prune_temporary_folders() {
    let age = |entry: &DirEntry| entry.metadata().ok()?.modified().ok()?.elapsed().ok();
    let Ok(entries) = temporary_folder().read_dir() else { return };
    for entry in entries.flatten().filter(|entry| age(entry) > Some(EMPTY_FOLDER_KEPT)) {
        // This fails for a folder with something in it, which is to stay.
        let _ = std::fs::remove_dir(entry.path());
    }
}

pub(crate) fn cannot_write(error: io::Error) -> Problem {
    ProblemCode::Internal.because(format!("Cannot write in the temporary folder: {error}"))
}
