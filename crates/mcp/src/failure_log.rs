//! Says why a server failed, without giving away its secrets.

use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use perch_protocol::{excerpt, root_cause};
use regex::Regex;
use rmcp::service::ServiceError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio_util::task::TaskTracker;

use crate::McpError;

const LAST_WORDS_BYTES: usize = 1000;
const MESSAGE_CHARS: usize = 300;

/// The end of what a server's program has said on standard error, and the values to keep out of any message.
#[derive(Clone, Default)]
pub(crate) struct FailureLog {
    last_words: Arc<Mutex<Vec<u8>>>,
    secrets: Arc<Mutex<Vec<String>>>,
    listening: TaskTracker,
}

impl FailureLog {
    pub fn ended(&self) -> McpError {
        let said = String::from_utf8_lossy(&self.last_words.lock()).into_owned();
        let line = said.lines().rfind(|line| !line.trim().is_empty());
        McpError::Ended(line.map(|line| format!(" Its last words: {}", self.safe(line))).unwrap_or_default())
    }

    /// Waits until the program, if there is one, has closed its standard error.
    pub async fn until_silent(&self) {
        self.listening.close();
        self.listening.wait().await;
    }

    pub fn safe(&self, text: &str) -> String {
        let secrets = self.secrets.lock();
        excerpt(&secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]")), MESSAGE_CHARS)
    }

    /// Replaces each `${NAME}` with the value of that variable, and keeps the result out of messages.
    pub fn fill(&self, text: &str) -> Result<String, McpError> {
        static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{(\w+)\}").expect("the pattern is valid"));
        let mut filled = text.to_owned();
        for (whole, [name]) in VARIABLE.captures_iter(text).map(|found| found.extract()) {
            let value = std::env::var(name).map_err(|_| McpError::NoVariable(name.to_owned()))?;
            filled = filled.replace(whole, &value);
        }
        self.keep_secret(filled.split_whitespace());
        Ok(filled)
    }

    pub fn keep_secret<'a>(&self, words: impl IntoIterator<Item = &'a str>) {
        self.secrets.lock().extend(words.into_iter().filter(|word| word.len() >= 8).map(str::to_owned));
    }

    pub fn listen_to(&self, errors: impl AsyncRead + Unpin + Send + 'static) {
        self.listening.spawn(self.clone().listen(errors));
    }

    async fn listen(self, mut errors: impl AsyncRead + Unpin) {
        let mut buffer = [0; LAST_WORDS_BYTES];
        while let Ok(count @ 1..) = errors.read(&mut buffer).await {
            let mut kept = self.last_words.lock();
            kept.extend(&buffer[..count]);
            let excess = kept.len().saturating_sub(LAST_WORDS_BYTES);
            kept.drain(..excess);
        }
    }

    pub fn explain(&self, error: ServiceError) -> McpError {
        match error {
            ServiceError::McpError(error) => McpError::Refused(self.safe(&error.message)),
            ServiceError::TransportClosed => self.ended(),
            ServiceError::TransportSend(error) => McpError::Unreachable(self.safe(&transport_cause(&error))),
            other => McpError::Unreachable(self.safe(&root_cause(&other))),
        }
    }
}

pub(crate) fn transport_cause(error: &DynamicTransportError) -> String {
    match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(cause)) => root_cause(cause),
        Some(StreamableHttpError::Auth(_) | StreamableHttpError::AuthRequired(_)) => {
            "it no longer takes the sign-in.".to_owned()
        }
        _ => error.error.to_string(),
    }
}
