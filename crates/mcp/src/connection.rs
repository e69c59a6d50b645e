//! One connection to one server.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use perch_protocol::{clip, root_cause};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::ClientConfig;
use rmcp::service::{ClientInitializeError, NotificationContext, RunningService};
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientHandler, RoleClient, ServiceExt};
use tokio::sync::Notify;

use crate::failure_log::{FailureLog, transport_cause};
use crate::{McpError, Wanted, sign_in};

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

pub(crate) async fn connect(
    wanted: &Wanted,
    listener: Listener,
    failure_log: &FailureLog,
) -> Result<RunningService<RoleClient, Listener>, McpError> {
    let settings = &wanted.settings;
    if let Some(url) = &settings.url {
        // An address may hold a key, in its query or its path.
        failure_log.keep_secret([url.as_str()]);
        let mut headers = HashMap::new();
        for (name, value) in &settings.headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(failure_log.fill(value)?).ok());
            headers.extend([header.ok_or_else(|| McpError::BadHeader(clip(name, 60)))?]);
        }
        let config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
        let connected = match sign_in::signed_in(wanted).await? {
            Some(manager) => {
                // A redirect would carry the headers to wherever it points.
                let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build();
                let http = http.map_err(|error| McpError::Unreachable(root_cause(&error)))?;
                listener.serve(StreamableHttpClientTransport::with_client(AuthClient::new(http, manager), config)).await
            }
            None => listener.serve(StreamableHttpClientTransport::from_config(config)).await,
        };
        return connected.map_err(|error| match &error {
            _ if error.is_authorization_required() => McpError::WantsSignIn(wanted.name.clone()),
            _ => McpError::Unreachable(failure_log.safe(&cause_of(&error))),
        });
    }
    let program = settings.command.as_deref().unwrap_or_default();
    let mut command = tokio::process::Command::new(perch_config::expand_home(program));
    command.args(&settings.args).current_dir(&wanted.folder).env_clear().envs(&wanted.environment);
    for (name, value) in &settings.env {
        command.env(name, failure_log.fill(value)?);
    }
    perch_host::end_with_perch(command.kill_on_drop(true));
    let (process, errors) = TokioChildProcess::builder(command)
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| McpError::CannotStart(clip(program, 100), error.to_string()))?;
    if let Some(errors) = errors {
        failure_log.listen_to(errors);
    }
    let Ok(service) = listener.serve(process).await else {
        let _ = tokio::time::timeout(Duration::from_secs(1), failure_log.until_silent()).await;
        return Err(failure_log.ended());
    };
    Ok(service)
}

/// rmcp's own words for a failure of the transport name its Rust types.
fn cause_of(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::TransportError { error, .. } => transport_cause(error),
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => cause_of(fallback),
        other => root_cause(other),
    }
}
