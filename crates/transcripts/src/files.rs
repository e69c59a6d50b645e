//! Reads an agent's files on any host. On this machine that starts no process, since it happens after every look.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::time::Duration;

use perch_host::{Host, HostError, Run};
use perch_protocol::{Problem, ProblemCode};
use perch_tasks::blocking;

const DEADLINE: Duration = Duration::from_secs(30);
/// A status file or an index is read up to this size.
const SMALL_FILE_BYTES: u64 = 64 << 10;

const SIZE: &str = r#"[ -f "$1" ] && wc -c <"$1""#;
const RANGE: &str = r#"[ -f "$1" ] && tail -c "+$2" "$1" | head -c "$3""#;
const END: &str = r#"[ -f "$1" ] && tail -c "$2" "$1""#;
const NEWEST: &str = r#"find "$1" -type f -name "$2" -mtime -30 -exec ls -t {} + 2>/dev/null | head -n "$3""#;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Host(#[from] HostError),
    #[error("Cannot read {path}: {cause}.")]
    File { path: String, cause: io::Error },
}

impl From<ReadError> for Problem {
    fn from(error: ReadError) -> Self {
        ProblemCode::Unavailable.because(error)
    }
}

#[derive(Clone)]
pub(crate) struct Files(pub Arc<dyn Host>);

impl Files {
    /// Gives `None` if there is no such file, or if it is not a plain one.
    pub async fn size(&self, path: &str) -> Result<Option<u64>, ReadError> {
        if self.0.is_remote() {
            return Ok(self.script(SIZE, [path]).await?.trim().parse().ok());
        }
        let path = path.to_owned();
        Ok(blocking(move || plain_size(&path).ok()).await)
    }

    /// Gives up to `length` bytes from `offset` on.
    pub async fn range(&self, path: &str, offset: u64, length: u64) -> Result<Vec<u8>, ReadError> {
        if self.0.is_remote() {
            // Offsets must be exact, so this is no brief run, whose output would be decoded as text.
            let arguments = [path.to_owned(), (offset + 1).to_string(), length.to_string()];
            return Ok(self.0.run(Run::script(RANGE, arguments, DEADLINE)).await?.stdout);
        }
        let path = path.to_owned();
        blocking(move || read_range(&path, offset, length).map_err(|cause| ReadError::File { path, cause })).await
    }

    /// Gives a small file whole, and the end of a larger one. A file that cannot be read is empty.
    pub async fn small_text(&self, path: &str) -> Result<String, ReadError> {
        if self.0.is_remote() {
            return self.script(END, [path, &SMALL_FILE_BYTES.to_string()]).await;
        }
        let path = path.to_owned();
        let read = move || read_range(&path, plain_size(&path)?.saturating_sub(SMALL_FILE_BYTES), SMALL_FILE_BYTES);
        Ok(String::from_utf8_lossy(&blocking(read).await.unwrap_or_default()).into_owned())
    }

    /// Lists the files under `folder` that fit `pattern` and have changed within a month, the newest first.
    pub async fn newest(&self, folder: &str, pattern: &str, count: usize) -> Result<Vec<String>, ReadError> {
        let listing = self.script(NEWEST, [folder, pattern, &count.to_string()]).await?;
        Ok(listing.lines().map(str::to_owned).collect())
    }

    pub async fn script<const N: usize>(
        &self,
        script: &'static str,
        arguments: [&str; N],
    ) -> Result<String, ReadError> {
        Ok(self.0.run(Run::script(script, arguments, DEADLINE).brief()).await?.text())
    }
}

/// Opening a named pipe would wait for ever, so anything but a plain file is refused.
fn plain_size(path: &str) -> io::Result<u64> {
    let metadata = std::fs::metadata(path)?;
    if metadata.is_file() { Ok(metadata.len()) } else { Err(io::Error::other("it is not a plain file")) }
}

fn read_range(path: &str, offset: u64, length: u64) -> io::Result<Vec<u8>> {
    plain_size(path)?;
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    let mut bytes = Vec::new();
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}
