//! Fetches one of whisper.cpp's models.

use std::path::Path;
use std::time::Duration;

use perch_config::create_private_dir;
use perch_protocol::root_cause;
use tokio::io::AsyncWriteExt;

use crate::error::VoiceError;

const STALL: Duration = Duration::from_secs(60);
const LARGEST: u64 = 1 << 30;
/// Each model starts with these bytes, which a portal's page for signing in does not.
const MAGIC: &[u8] = b"lmgg";

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// `file` has the same name on the hub. It appears only once it is whole.
pub(crate) async fn fetch(hub: &str, file: &Path, progress: impl Fn(u8)) -> Result<(), VoiceError> {
    let name = file.file_name().unwrap_or_default().display();
    let address = format!("{}/{name}", hub.trim_end_matches('/'));
    let part = file.with_extension("part");
    let fetched = async {
        save(&address, &part, progress).await?;
        Ok::<_, Failure>(tokio::fs::rename(&part, file).await?)
    };
    fetched.await.map_err(|error| {
        // There may be none.
        let _ = std::fs::remove_file(&part);
        VoiceError::Download(format!("{}. You can put the file at {} yourself.", root_cause(&*error), file.display()))
    })
}

async fn save(address: &str, path: &Path, progress: impl Fn(u8)) -> Result<(), Failure> {
    let client = reqwest::Client::builder().connect_timeout(STALL).read_timeout(STALL).build()?;
    let mut response = client.get(address).send().await?.error_for_status()?;
    let size = response.content_length().unwrap_or(LARGEST).max(1);
    path.parent().map(create_private_dir).transpose()?;
    let mut file = tokio::fs::File::create(path).await?;
    let mut start: Vec<u8> = Vec::new();
    let mut written = 0;
    while let Some(chunk) = response.chunk().await? {
        start.extend(chunk.iter().take(MAGIC.len() - start.len()));
        written += chunk.len() as u64;
        if written > LARGEST || !MAGIC.starts_with(&start) {
            break;
        }
        file.write_all(&chunk).await?;
        progress((written * 100 / size).min(100) as u8);
    }
    if start != MAGIC || written > LARGEST {
        return Err("what the hub has sent is no model".into());
    }
    Ok(file.sync_all().await?)
}
