//! One connection to one server.

use std::collections::{HashMap, HashSet};
use std::process::Stdio;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use perch_protocol::{ToolSpec, clip, excerpt, root_cause};
use regex::Regex;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, CancelledNotificationParam, ClientConfig, ContentBlock,
    RequestId, ResourceContents, ServerResult, Tool,
};
use rmcp::service::{NotificationContext, PeerRequestOptions, RunningService, ServiceError};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientHandler, Peer, RoleClient, ServiceExt};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::Notify;
use tokio_util::task::TaskTracker;

use crate::Wanted;

const MAX_TOOLS: usize = 200;
const MAX_PAGES: usize = 50;
const MAX_SCHEMA_BYTES: usize = 64 << 10;
const DESCRIPTION_CHARS: usize = 4000;
/// With `mcp__` before it and `__` within, a name must fit the 64 characters that providers allow.
const NAME_BYTES: usize = 57;
const LAST_WORDS_BYTES: usize = 1000;

#[derive(Clone, Debug, thiserror::Error)]
pub enum McpError {
    #[error("The variable {0} is not set for Perch.")]
    NoVariable(String),
    #[error("Its header {0} is not valid.")]
    BadHeader(String),
    #[error("Cannot start `{0}`: {1}.")]
    CannotStart(String, String),
    #[error("It did not answer within {0} seconds.")]
    Timeout(u64),
    #[error("It has ended.{0}")]
    Ended(String),
    #[error("It said: {0}")]
    Refused(String),
    #[error("It cannot be reached: {0}")]
    Unreachable(String),
}

#[derive(Clone, Debug)]
pub struct RemoteTool {
    /// Its name is `mcp.SERVER.TOOL`.
    pub spec: ToolSpec,
    /// As the server knows it.
    pub own_name: String,
}

#[derive(Debug, Default)]
pub struct Called {
    pub text: String,
    pub failed: bool,
    /// In Base64.
    pub images: Vec<String>,
}

pub(crate) struct Listener {
    pub tools_changed: Arc<Notify>,
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(Default::default(), crate::perch())
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }
}

/// The end of what a server's program has said on standard error, and the values to keep out of any message.
#[derive(Clone, Default)]
pub(crate) struct Witness {
    last_words: Arc<Mutex<Vec<u8>>>,
    secrets: Arc<Mutex<Vec<String>>>,
    listening: TaskTracker,
}

impl Witness {
    pub fn ended(&self) -> McpError {
        let said = String::from_utf8_lossy(&self.last_words.lock()).into_owned();
        let line = said.lines().rfind(|line| !line.trim().is_empty());
        McpError::Ended(line.map(|line| format!(" Its last words: {}", self.safe(line))).unwrap_or_default())
    }

    /// Until the program, if there is one, has closed its standard error.
    pub async fn until_silent(&self) {
        self.listening.close();
        self.listening.wait().await;
    }

    fn safe(&self, text: &str) -> String {
        let secrets = self.secrets.lock();
        excerpt(&secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]")), 300)
    }

    /// Fills in `${NAME}`.
    fn fill(&self, text: &str) -> Result<String, McpError> {
        static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{(\w+)\}").expect("the pattern is valid"));
        let mut filled = text.to_owned();
        for (whole, [name]) in VARIABLE.captures_iter(text).map(|found| found.extract()) {
            let value = std::env::var(name).map_err(|_| McpError::NoVariable(name.to_owned()))?;
            filled = filled.replace(whole, &value);
        }
        self.keep_secret(filled.split_whitespace());
        Ok(filled)
    }

    fn keep_secret<'a>(&self, words: impl IntoIterator<Item = &'a str>) {
        self.secrets.lock().extend(words.into_iter().filter(|word| word.len() >= 8).map(str::to_owned));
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

    fn explain(&self, error: ServiceError) -> McpError {
        match error {
            ServiceError::McpError(error) => McpError::Refused(self.safe(&error.message)),
            ServiceError::TransportClosed => self.ended(),
            other => McpError::Unreachable(self.safe(&root_cause(&other))),
        }
    }
}

pub(crate) async fn connect(
    wanted: &Wanted,
    listener: Listener,
    witness: &Witness,
) -> Result<RunningService<RoleClient, Listener>, McpError> {
    let settings = &wanted.settings;
    if let Some(url) = &settings.url {
        // An address may hold a key, in its query or its path.
        witness.keep_secret([url.as_str()]);
        let mut headers = HashMap::new();
        for (name, value) in &settings.headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(witness.fill(value)?).ok());
            headers.extend([header.ok_or_else(|| McpError::BadHeader(clip(name, 60)))?]);
        }
        let config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
        let connected = listener.serve(StreamableHttpClientTransport::from_config(config)).await;
        return connected.map_err(|error| McpError::Unreachable(witness.safe(&root_cause(&error))));
    }
    let program = settings.command.as_deref().unwrap_or_default();
    let mut command = tokio::process::Command::new(perch_config::expand_home(program));
    command.args(&settings.args).current_dir(&wanted.folder).env_clear().envs(&wanted.environment);
    for (name, value) in &settings.env {
        command.env(name, witness.fill(value)?);
    }
    perch_host::end_with_perch(command.kill_on_drop(true));
    let (process, errors) = TokioChildProcess::builder(command)
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| McpError::CannotStart(clip(program, 100), error.to_string()))?;
    if let Some(errors) = errors {
        witness.listening.spawn(witness.clone().listen(errors));
    }
    let Ok(service) = listener.serve(process).await else {
        let _ = tokio::time::timeout(Duration::from_secs(1), witness.until_silent()).await;
        return Err(witness.ended());
    };
    Ok(service)
}

/// A tool that no provider would take is left out, since it would fail every request.
pub(crate) async fn list(
    peer: &Peer<RoleClient>,
    server: &str,
    witness: &Witness,
) -> Result<Vec<RemoteTool>, McpError> {
    if peer.peer_info().is_some_and(|info| info.capabilities.tools.is_none()) {
        return Ok(Vec::new());
    }
    let tools = peer.list_all_tools_with_max_pages(MAX_PAGES).await.map_err(|error| witness.explain(error))?;
    let mut names = HashSet::new();
    let usable = tools.items.into_iter().filter_map(|tool| remote_tool(server, tool));
    Ok(usable.filter(|tool| names.insert(tool.spec.name.clone())).take(MAX_TOOLS).collect())
}

fn remote_tool(server: &str, tool: Tool) -> Option<RemoteTool> {
    let mut name = tool.name.replace(|ch: char| !ch.is_ascii_alphanumeric() && ch != '-', "_");
    name.truncate(NAME_BYTES.saturating_sub(server.len()));
    let mut schema = Arc::unwrap_or_clone(tool.input_schema);
    schema.remove("$schema");
    schema.entry("type").or_insert("object".into());
    let parameters = Value::Object(schema);
    let is_usable =
        !name.is_empty() && parameters["type"] == "object" && parameters.to_string().len() <= MAX_SCHEMA_BYTES;
    let description = clip(tool.description.as_deref().unwrap_or(&tool.name), DESCRIPTION_CHARS);
    let spec = ToolSpec { name: format!("mcp.{server}.{name}"), description, parameters, parallel: false };
    is_usable.then(|| RemoteTool { spec, own_name: tool.name.into_owned() })
}

/// Tells the server that nobody waits for a call any more.
struct Cancellation(Option<(Peer<RoleClient>, RequestId)>);

impl Drop for Cancellation {
    fn drop(&mut self) {
        if let Some((peer, id)) = self.0.take() {
            tokio::spawn(async move { peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await });
        }
    }
}

pub(crate) async fn call(
    peer: &Peer<RoleClient>,
    name: String,
    arguments: Value,
    witness: &Witness,
) -> Result<Called, McpError> {
    let arguments = if let Value::Object(arguments) = arguments { arguments } else { Default::default() };
    let request = CallToolRequest::new(CallToolRequestParams::new(name).with_arguments(arguments));
    let sent = peer.send_cancellable_request(request.into(), PeerRequestOptions::no_options()).await;
    let sent = sent.map_err(|error| witness.explain(error))?;
    let mut cancellation = Cancellation(Some((peer.clone(), sent.id.clone())));
    let answer = sent.await_response().await;
    cancellation.0 = None;
    match answer.map_err(|error| witness.explain(error))? {
        ServerResult::CallToolResult(result) => Ok(called(result)),
        _ => Err(McpError::Refused("something other than a result, such as a request for input.".to_owned())),
    }
}

fn called(result: CallToolResult) -> Called {
    let (mut parts, mut images) = (Vec::new(), Vec::new());
    for block in result.content {
        match block {
            ContentBlock::Text(text) => parts.push(text.text),
            ContentBlock::Image(image) => images.push(image.data),
            ContentBlock::ResourceLink(link) => parts.push(format!("{}: {}", link.name, link.uri)),
            ContentBlock::Resource(embedded) => parts.push(match embedded.resource {
                ResourceContents::TextResourceContents { text, .. } => text,
                _ => "[A binary resource is left out.]".to_owned(),
            }),
            _ => parts.push("[Something that is neither text nor a picture is left out.]".to_owned()),
        }
    }
    if parts.is_empty() {
        parts.push(result.structured_content.map_or_else(|| "Done.".to_owned(), |value| value.to_string()));
    }
    Called { text: parts.join("\n"), failed: result.is_error == Some(true), images }
}
