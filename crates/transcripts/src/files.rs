//! Reads an agent's files on any host. On this machine that starts no process, since it happens after every look.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::time::Duration;

use perch_host::{Host, HostError, Run};
use perch_protocol::{Problem, ProblemCode, Timestamp};
use perch_tasks::blocking;

const DEADLINE: Duration = Duration::from_secs(30);
/// A status file or an index is read up to this size.
const SMALL_FILE_BYTES: u64 = 64 << 10;

const SIZE: &str = r#"[ -f "$1" ] && wc -c <"$1""#;
const RANGE: &str = r#"[ -f "$1" ] && tail -c "+$2" "$1" | head -c "$3""#;
const END: &str = r#"[ -f "$1" ] && tail -c "$2" "$1""#;
/// Prints the time, size and path of files, the newest first. `stat` takes other options on macOS.
const LIST: &str = r#"
if stat -c %Y / >/dev/null 2>&1; then option=-c format='%Y %s %n'; else option=-f format='%m %z %N'; fi
find -H "$1" -mindepth "$2" -maxdepth "$2" -type f -name "$3" -exec stat "$option" "$format" {} + 2>/dev/null |
  sort -rn | head -n "$4""#;
/// No listing has more files than this.
pub(crate) const MOST_LISTED: usize = 10_000;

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

/// The files that lie `depth` steps below `folder`, and whose names fit `pattern`.
pub(crate) struct Search {
    pub folder: String,
    pub depth: u8,
    pub pattern: &'static str,
}

#[derive(Clone)]
pub(crate) struct Listed {
    pub path: String,
    pub size: u64,
    pub changed_at: Timestamp,
}

/// The first `length` bytes of a file.
pub(crate) struct Stretch {
    pub path: String,
    pub length: u64,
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

    /// Whether there is a socket, or a link to one.
    pub async fn is_socket(&self, path: &str) -> Result<bool, ReadError> {
        Ok(!self.script(r#"[ ! -S "$1" ] || echo yes"#, [path]).await?.is_empty())
    }

    /// Gives the newest files, and those first.
    pub async fn list(&self, search: &Search, count: usize) -> Result<Vec<Listed>, ReadError> {
        let arguments = [search.folder.as_str(), &search.depth.to_string(), search.pattern, &count.to_string()];
        // A large folder takes a while, and on another host a brief run would hold up the looks at panes.
        let listing = self.0.run(Run::script(LIST, arguments, DEADLINE)).await?.text();
        // A line break in a name must not lead to a file elsewhere.
        Ok(listing.lines().filter_map(listed).filter(|file| file.path.starts_with(&search.folder)).collect())
    }

    pub async fn script<const N: usize>(
        &self,
        script: &'static str,
        arguments: [&str; N],
    ) -> Result<String, ReadError> {
        Ok(self.0.run(Run::script(script, arguments, DEADLINE).brief()).await?.text())
    }
}

fn listed(line: &str) -> Option<Listed> {
    let (seconds, rest) = line.split_once(' ')?;
    let (size, path) = rest.split_once(' ')?;
    let changed_at = Timestamp(seconds.parse::<i64>().ok()?.saturating_mul(1000));
    Some(Listed { path: path.to_owned(), size: size.parse().ok()?, changed_at })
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
