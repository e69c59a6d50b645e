//! One call to the reader model, with a deadline and a line in the trace log.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use perch_config::{Model, Places, private_file};
use perch_llm::{LlmError, Request};
use perch_protocol::{Timestamp, Usage};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// The log and its one predecessor each stay near this size.
const TRACE_BYTES: u64 = 4 << 20;
const MAX_OUTPUT_TOKENS: u32 = 1500;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Llm(#[from] LlmError),
    #[error("The reader model took more than {0} seconds.")]
    Slow(u64),
    #[error("The reader model's answer did not fit the schema: {0}.")]
    Malformed(serde_json::Error),
    #[error("Today's budget for the reader model is spent.")]
    OverBudget,
    #[error("The reader model was switched off.")]
    Off,
}

pub(crate) struct Call<'a> {
    /// Names the pane or file in the trace log.
    pub about: &'a str,
    pub system: &'static str,
    pub input: String,
    pub schema: Value,
}

pub(crate) struct Caller {
    llm: perch_llm::Client,
    trace: Arc<Mutex<PathBuf>>,
}

impl Caller {
    pub fn new(llm: perch_llm::Client, places: &Places) -> Self {
        Self { llm, trace: Arc::new(Mutex::new(places.data.join("reader.log"))) }
    }

    /// The usage counts even if the answer is of no use.
    pub async fn call<T: DeserializeOwned>(
        &self,
        model: &Model,
        call: Call<'_>,
        deadline: Duration,
    ) -> (Result<T, ReadError>, Usage) {
        let request = Request {
            schema: Some(call.schema),
            max_output_tokens: Some(MAX_OUTPUT_TOKENS),
            ..Request::single(call.system, &call.input)
        };
        let started = Instant::now();
        let (result, answer) = match tokio::time::timeout(deadline, self.llm.complete(model, &request)).await {
            Ok(Ok(answer)) => (answer.json().map_err(ReadError::Malformed), answer),
            Ok(Err(error)) => (Err(error.into()), Default::default()),
            Err(_) => (Err(ReadError::Slow(deadline.as_secs())), Default::default()),
        };
        let line = json!({
            "at": Timestamp::now(), "about": call.about, "model": model.name, "ms": started.elapsed().as_millis(),
            "usage": answer.usage, "error": result.as_ref().err().map(ToString::to_string),
            "input": call.input, "output": perch_protocol::clip(&answer.text, 16_000),
        });
        let trace = self.trace.clone();
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || append(&trace.lock(), &line)).await {
            tracing::warn!("cannot write the reader's trace log: {error}");
        }
        (result, answer.usage)
    }
}

fn append(path: &std::path::Path, line: &Value) -> io::Result<()> {
    if path.metadata().is_ok_and(|file| file.len() > TRACE_BYTES) {
        std::fs::rename(path, path.with_extension("log.1"))?;
    }
    private_file().append(true).open(path)?.write_all(format!("{line}\n").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_trace_log_stays_bounded() {
        let folder = tempfile::tempdir().unwrap();
        let line = json!("x".repeat(1 << 20));
        (0..20).for_each(|_| append(&folder.path().join("reader.log"), &line).unwrap());
        let sizes: Vec<u64> =
            std::fs::read_dir(&folder).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).collect();
        assert!(sizes.len() == 2 && sizes.iter().all(|size| *size < TRACE_BYTES + (2 << 20)), "{sizes:?}");
    }
}
