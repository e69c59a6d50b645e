//! A chat's temporary folder, what is attached to its messages, and the draft that an editor has.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use perch_config::{claim_private_dir, private_file, read_text, temporary_folder};
use perch_protocol::{Image, Problem, ProblemCode, SessionId, Upload, limits};

use super::{Chats, root_of};
use crate::{check_text, pictures};

pub(super) fn temporary_folder_of(session: &SessionId) -> Result<PathBuf, Problem> {
    let folder = temporary_folder().join(format!("chat-{session}"));
    claim_private_dir(&temporary_folder())
        .and_then(|()| claim_private_dir(&folder))
        .and_then(|()| folder.canonicalize())
        .map_err(cannot_write)
}

/// Removes the folders of chats that have been empty for a day, which is most of them.
pub(crate) fn prune_temporary_folders() {
    let is_old = |entry: &std::fs::DirEntry| {
        entry.metadata().ok().and_then(|folder| folder.modified().ok()?.elapsed().ok())
            > Some(Duration::from_secs(86_400))
    };
    for entry in temporary_folder().read_dir().into_iter().flatten().flatten().filter(is_old) {
        let _ = std::fs::remove_dir(entry.path());
    }
}

fn cannot_write(error: io::Error) -> Problem {
    ProblemCode::Internal.because(format!("Cannot write in the temporary folder: {error}"))
}

impl Chats {
    pub async fn upload(&self, session: &SessionId, name: &str, bytes: Vec<u8>) -> Result<Upload, Problem> {
        if bytes.is_empty() || bytes.len() > limits::FILE_BYTES {
            return Err(ProblemCode::BadRequest.because("A file must have between 1 byte and 25 MiB."));
        }
        let (chat, bytes) = (self.0.store.chat(session).await?.header, Arc::new(bytes));
        if let Some(image) = self.keep_picture(session, bytes.clone()).await? {
            return Ok(Upload::Image(image));
        }
        let name: String =
            name.chars().rev().take(60).map(|ch| if ch.is_alphanumeric() || ch == '.' { ch } else { '-' }).collect();
        let name = format!("-{}", name.chars().rev().collect::<String>());
        let write = |folder: &Path| {
            let mut file = tempfile::Builder::new().prefix("").suffix(&name).tempfile_in(folder)?;
            file.write_all(&bytes)?;
            file.keep().map(|(_, path)| path).map_err(io::Error::other)
        };
        Ok(Upload::Path(write(&temporary_folder_of(root_of(&chat))?).map_err(cannot_write)?.display().to_string()))
    }

    /// `None` for a file that is no picture.
    pub(super) async fn keep_picture(
        &self,
        session: &SessionId,
        bytes: Arc<Vec<u8>>,
    ) -> Result<Option<Image>, Problem> {
        let Some(image) = pictures::for_model(bytes).await? else { return Ok(None) };
        self.0.store.put_image(session, &image).await?;
        Ok(Some(Image { data: String::new(), ..image }))
    }

    /// With its type, which is never one that a browser would run.
    pub async fn picture(&self, session: &SessionId, id: &str) -> Result<(&'static str, Vec<u8>), Problem> {
        let image = self.0.store.image(session, id).await?;
        let bytes = base64::engine::general_purpose::STANDARD
            .decode(image.data)
            .map_err(|error| ProblemCode::Internal.because(error))?;
        Ok((if image.media_type == "image/jpeg" { "image/jpeg" } else { "image/png" }, bytes))
    }

    /// With `text`, opens it in `[ui] editor` in a new tmux window. Either way, returns what has been saved.
    pub async fn edit_draft(&self, session: &SessionId, text: Option<String>) -> Result<String, Problem> {
        let setting = self.setting(session).await?;
        // Beside the chat's own folder, in which its commands could put a link.
        let path = temporary_folder_of(session)?.with_extension("md");
        if let Some(text) = text {
            check_text(&text)?;
            let editor = setting.config.ui.editor.as_ref().zip(self.hub());
            let (editor, hub) =
                editor.ok_or_else(|| ProblemCode::Conflict.because("Set `editor` under [ui] first."))?;
            private_file()
                .truncate(true)
                .open(&path)
                .and_then(|mut file| file.write_all(text.as_bytes()))
                .map_err(cannot_write)?;
            hub.0.panes.open_editor(editor, &path.to_string_lossy()).await?;
        }
        Ok(read_text(&path)?.unwrap_or_default())
    }
}
