//! Reads as much of a transcript's start as says whose it is and what it is about.

use perch_tasks::blocking;

use crate::files::{Files, ReadError};
use crate::log::Origin;
use crate::tail::Lines;
use crate::{Vendor, gemini, opencode};

const CHUNK_BYTES: u64 = 64 << 10;
/// The system prompt and pictures may come before the first words.
const MOST_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Opening {
    pub origin: Origin,
    pub first_prompt: Option<String>,
}

impl Opening {
    pub async fn read(files: &Files, vendor: Vendor, path: &str) -> Result<Self, ReadError> {
        if vendor == Vendor::Opencode {
            return opencode::opening(files, path).await;
        }
        let mut lines = Lines::new(vendor, 0, u64::MAX);
        let mut offset = 0;
        while lines.log.first_prompt.is_none() && offset < MOST_BYTES {
            // Each read is as long as all before it, since on another host it is a command.
            let chunk = files.range(path, offset, CHUNK_BYTES.max(offset)).await?;
            if chunk.is_empty() {
                break;
            }
            offset += chunk.len() as u64;
            lines = blocking(move || lines.with(&chunk)).await;
        }
        let mut origin = lines.log.origin.unwrap_or_default();
        if vendor == Vendor::Gemini {
            origin.cwd = gemini::folder_of(files, path).await?;
        }
        Ok(Self { origin, first_prompt: lines.log.first_prompt })
    }
}
