//! The files that go with a chat's messages. A picture is stored with the chat, and anything else becomes a path.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use perch_protocol::{Image, Problem, ProblemCode, SessionId, Upload, limits};
use perch_store::ChatStore;
use perch_tasks::blocking;

use crate::contexts::root_of;
use crate::temporary::{cannot_write, temporary_folder_of};

const NAME_CHARS: usize = 60;

#[derive(Clone)]
pub struct Attachments {
    pub(crate) store: ChatStore,
}

impl Attachments {
    pub async fn upload(&self, session: &SessionId, name: &str, bytes: Vec<u8>) -> Result<Upload, Problem> {
        limits::check_file(&bytes)?;
        let chat = self.store.get(session).await?.header;
        let bytes = Arc::new(bytes);
        if let Some(image) = self.keep_picture(session, bytes.clone()).await? {
            return Ok(Upload::Image(image));
        }
        let folder = temporary_folder_of(root_of(&chat))?;
        let suffix = format!("-{}", plain_name(name));
        let path = blocking(move || write_new_file(&folder, "", &suffix, &bytes)).await.map_err(cannot_write)?;
        Ok(Upload::Path(path.display().to_string()))
    }

    /// Gives a stored picture with its media type, which is never one that a browser would run.
    pub async fn picture(&self, session: &SessionId, id: &str) -> Result<(&'static str, Vec<u8>), Problem> {
        let image = self.store.image(session, id).await?;
        let media_type = if image.media_type == "image/jpeg" { "image/jpeg" } else { "image/png" };
        let bytes = STANDARD.decode(image.data).map_err(|error| ProblemCode::Internal.because(error))?;
        Ok((media_type, bytes))
    }

    /// Stores a picture, and gives a reference to it without its data. A file that is no picture gives `None`.
    pub(crate) async fn keep_picture(
        &self,
        session: &SessionId,
        bytes: Arc<Vec<u8>>,
    ) -> Result<Option<Image>, Problem> {
        let Some(image) = perch_pictures::for_model(bytes).await? else { return Ok(None) };
        self.store.put_image(session, &image).await?;
        Ok(Some(Image { data: String::new(), ..image }))
    }
}

/// Writes a file whose name has a random part between `prefix` and `suffix`.
pub(crate) fn write_new_file(folder: &Path, prefix: &str, suffix: &str, bytes: &[u8]) -> io::Result<PathBuf> {
    let mut file = tempfile::Builder::new().prefix(prefix).suffix(suffix).tempfile_in(folder)?;
    file.write_all(bytes)?;
    let (_, path) = file.keep()?;
    Ok(path)
}

/// Keeps the end of a long name, since that has the extension.
fn plain_name(name: &str) -> String {
    let excess = name.chars().count().saturating_sub(NAME_CHARS);
    name.chars().skip(excess).map(|ch| if ch.is_alphanumeric() || ch == '.' { ch } else { '-' }).collect()
}
