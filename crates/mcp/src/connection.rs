//! One connection to one server.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use perch_protocol::{clip, root_cause};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::ClientConfig;
use rmcp::service::{NotificationContext, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientHandler, RoleClient, ServiceExt};
use tokio::sync::Notify;

use crate::failure_log::FailureLog;
use crate::{McpError, Wanted};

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
        let connected = listener.serve(StreamableHttpClientTransport::from_config(config)).await;
        return connected.map_err(|error| McpError::Unreachable(failure_log.safe(&root_cause(&error))));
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
