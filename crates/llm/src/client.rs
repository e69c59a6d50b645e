use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use perch_config::{Api, Model};
use perch_protocol::{clip, one_line, root_cause};
use reqwest::header::{HeaderName, HeaderValue};
use serde_json::Value;
use sse_stream::{Sse, SseStream};
use tokio::time::timeout;

use crate::{Answer, Delta, LlmError, Request, gemini, key, openai_chat};

const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
/// Long, because a local model may read its prompt for minutes before the first token.
const STALL_DEADLINE: Duration = Duration::from_secs(300);
const MAX_STREAM_BYTES: usize = 128 << 20;
const MAX_ANSWER_BYTES: usize = 2 << 20;
const MAX_ERROR_BYTES: usize = 16 << 10;

/// What differs between wire formats.
pub(crate) struct Format {
    /// Appended to the provider's `base_url`.
    pub path: fn(&Model) -> String,
    pub query: Option<&'static str>,
    pub key_header: (&'static str, &'static str),
    pub body: fn(&Model, &Request) -> Value,
    pub parse: fn(&Value) -> Vec<Delta>,
}

/// Cheap to clone; clones share connections.
#[derive(Clone, Default)]
pub struct Client {
    // Made on first use, so that a local model never pays for loading root certificates.
    plain: Arc<OnceLock<reqwest::Client>>,
    secure: Arc<OnceLock<reqwest::Client>>,
}

impl Client {
    pub async fn stream(&self, model: &Model, request: &Request) -> Result<Reply, LlmError> {
        let format = match model.api {
            Api::OpenaiChat => &openai_chat::FORMAT,
            Api::Gemini => &gemini::FORMAT,
            Api::OpenaiResponses | Api::Anthropic => return Err(LlmError::UnsupportedApi),
        };
        let unreachable = |error: reqwest::Error| LlmError::Unreachable {
            origin: model.base_url.origin().ascii_serialization(),
            cause: root_cause(&error.without_url()),
        };
        let mut url = model.base_url.clone();
        url.set_path(&format!("{}/{}", model.base_url.path().trim_end_matches('/'), (format.path)(model)));
        url.set_query(format.query.or(model.base_url.query()));
        let mut call = self.http(url.scheme()).map_err(unreachable)?.post(url).json(&(format.body)(model, request));

        let mut secret = None;
        if let Some(auth) = &model.auth {
            let key = key::fetch(auth).await?;
            let (name, prefix) = format.key_header;
            let mut value = HeaderValue::try_from(format!("{prefix}{key}")).map_err(|_| LlmError::KeyUnusable)?;
            value.set_sensitive(true);
            call = call.header(HeaderName::from_static(name), value);
            secret = Some(key);
        }

        let response = timeout(STALL_DEADLINE, call.send()).await.map_err(|_| stalled())?.map_err(unreachable)?;
        let status = response.status();
        if !status.is_success() {
            let message = without(secret.as_deref(), &error_body(response).await);
            return Err(LlmError::Status { status: status.as_u16(), message });
        }
        Ok(Reply::new(response, format, secret))
    }

    /// The whole answer at once.
    pub async fn complete(&self, model: &Model, request: &Request) -> Result<Answer, LlmError> {
        let mut reply = self.stream(model, request).await?;
        let mut answer = Answer::default();
        while let Some(delta) = reply.next().await? {
            answer.add(delta);
        }
        Ok(answer)
    }

    fn http(&self, scheme: &str) -> reqwest::Result<&reqwest::Client> {
        let secure = scheme == "https";
        let slot = if secure { &self.secure } else { &self.plain };
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        // A redirect would carry the key to wherever it points.
        let builder = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("perch/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_DEADLINE);
        let client = if secure { builder } else { builder.tls_certs_only([]) }.build()?;
        Ok(slot.get_or_init(|| client))
    }
}

/// An answer in progress. Dropping it closes the connection.
pub struct Reply {
    events: BoxStream<'static, Result<Sse, sse_stream::Error>>,
    format: &'static Format,
    secret: Option<String>,
    pending: VecDeque<Delta>,
    answer_bytes: usize,
    stopped: bool,
}

impl Reply {
    fn new(response: reqwest::Response, format: &'static Format, secret: Option<String>) -> Self {
        let mut stream_bytes = 0;
        let bytes = response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(io::Error::other)?;
            stream_bytes += chunk.len();
            if stream_bytes > MAX_STREAM_BYTES { Err(io::Error::from(io::ErrorKind::FileTooLarge)) } else { Ok(chunk) }
        });
        let events = SseStream::from_bytes_stream(bytes).boxed();
        Self { events, format, secret, pending: VecDeque::new(), answer_bytes: 0, stopped: false }
    }

    /// The next piece, or `None` at the end. A stream that ends without a stop reason is an error.
    pub async fn next(&mut self) -> Result<Option<Delta>, LlmError> {
        while self.pending.is_empty() {
            match timeout(STALL_DEADLINE, self.events.next()).await.map_err(|_| stalled())? {
                Some(Ok(event)) if event.data.as_deref() != Some("[DONE]") => {
                    self.take(&event.data.unwrap_or_default())?
                }
                _ if self.stopped => return Ok(None),
                None | Some(Ok(_) | Err(sse_stream::Error::Body(_))) => return Err(LlmError::CutShort),
                Some(Err(error)) => return Err(LlmError::Malformed(format!("no event stream ({error})"))),
            }
        }
        Ok(self.pending.pop_front())
    }

    fn take(&mut self, data: &str) -> Result<(), LlmError> {
        if data.trim().is_empty() {
            return Ok(());
        }
        let chunk: Value = serde_json::from_str(data).map_err(|error| LlmError::Malformed(error.to_string()))?;
        if let Some(message) = error_message(&chunk) {
            return Err(LlmError::Provider(without(self.secret.as_deref(), &message)));
        }
        for delta in (self.format.parse)(&chunk) {
            match &delta {
                Delta::Text(text) | Delta::Thinking(text) => self.answer_bytes += text.len(),
                Delta::Stop(_) => self.stopped = true,
                Delta::Usage(_) => {}
            }
            self.pending.push_back(delta);
        }
        if self.answer_bytes > MAX_ANSWER_BYTES { Err(LlmError::TooLong) } else { Ok(()) }
    }
}

fn stalled() -> LlmError {
    LlmError::Stalled(STALL_DEADLINE.as_secs())
}

async fn error_body(mut response: reqwest::Response) -> String {
    let mut body = Vec::new();
    let read = async {
        while let Ok(Some(chunk)) = response.chunk().await
            && body.len() < MAX_ERROR_BYTES
        {
            body.extend_from_slice(&chunk);
        }
    };
    // What has arrived by then is explanation enough.
    let _ = timeout(CONNECT_DEADLINE, read).await;
    let json = serde_json::from_slice(&body).ok();
    json.as_ref().and_then(error_message).unwrap_or_else(|| String::from_utf8_lossy(&body).into_owned())
}

fn error_message(json: &Value) -> Option<String> {
    let error = json.get(0).unwrap_or(json).get("error").filter(|error| !error.is_null())?;
    Some(error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned))
}

/// Providers quote a rejected key, and their messages are stored and shown.
fn without(secret: Option<&str>, message: &str) -> String {
    let message = secret.map_or_else(|| message.to_owned(), |secret| message.replace(secret, "[key]"));
    clip(&one_line(&message), 500)
}
