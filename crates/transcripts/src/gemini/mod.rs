//! Gemini CLI. Its terminal's title says what it is doing, and its transcript all else.

mod records;
mod tools;

pub(crate) use self::records::Records;
use crate::Activity;
use crate::files::{Files, ReadError};

pub(crate) fn activity_in(title: &str) -> Activity {
    let words = title.trim_start_matches(|ch: char| !ch.is_alphanumeric());
    let states =
        [("Ready (", Activity::Resting), ("Action Required (", Activity::Waiting), ("Working…", Activity::Working)];
    states.into_iter().find(|(start, _)| words.starts_with(start)).map_or(Activity::Unknown, |(_, activity)| activity)
}

/// A transcript does not name its folder, but a file beside its own folder does.
pub(crate) async fn folder_of(files: &Files, transcript: &str) -> Result<String, ReadError> {
    let Some((project, _)) = transcript.rsplit_once("/chats/") else { return Ok(String::new()) };
    let folder = files.small_text(&format!("{project}/.project_root")).await?;
    Ok(folder.trim_end_matches('\n').to_owned())
}
