//! Signs in to a remote server with OAuth, and keeps its tokens.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use perch_config::{create_private_dir, private_file};
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialStore, StoredCredentials,
};
use sha2::{Digest, Sha256};
use tokio::time::{Instant, timeout};
use url::Url;

use crate::failure_log::FailureLog;
use crate::{McpError, Wanted};

const DEADLINE: Duration = Duration::from_secs(30);
const OPEN_FOR: Duration = Duration::from_secs(15 * 60);

/// The sign-ins that wait for their callback, by their `state`. That is random, and all that authenticates a callback.
#[derive(Default)]
pub struct SignIns(Mutex<HashMap<String, Begun>>);

struct Begun {
    server: Wanted,
    session: AuthorizationSession,
    at: Instant,
}

impl SignIns {
    /// Gives the address at which the user signs in. Their browser is then sent to `callback`.
    pub async fn begin(&self, server: &Wanted, callback: &str) -> Result<Url, McpError> {
        let is_web = callback.starts_with("https:");
        let request = AuthorizationRequest::new(callback).with_client_name("Perch");
        let request = request.with_application_type(if is_web { "web" } else { "native" });
        let session = within_deadline(server, async {
            let mut manager = manager_for(server).await?;
            let resolution = manager.resolve_metadata().await?;
            manager.set_metadata(resolution.metadata);
            AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)
        });
        let session = session.await?;

        let unusable = || McpError::SignInFailed("the server has named no web page for it.".to_owned());
        let page = Url::parse(session.get_authorization_url()).ok().filter(|url| url.scheme().starts_with("http"));
        let page = page.ok_or_else(unusable)?;
        let state = parameter(page.query().unwrap_or_default(), "state").ok_or_else(unusable)?;
        let mut begun = self.0.lock();
        begun.retain(|_, earlier| earlier.server.name != server.name);
        begun.insert(state, Begun { server: server.clone(), session, at: Instant::now() });
        Ok(page)
    }

    /// Takes the query of a callback, and gives the name of the server that is now signed in to.
    pub async fn finish(&self, query: &str) -> Result<String, McpError> {
        let begun = parameter(query, "state").and_then(|state| self.0.lock().remove(&state));
        let Begun { server, session, .. } =
            begun.filter(|begun| begun.at.elapsed() < OPEN_FOR).ok_or(McpError::NoSuchSignIn)?;
        if let Some(refusal) = parameter(query, "error") {
            return Err(McpError::SignInFailed(perch_protocol::excerpt(&refusal, 100)));
        }
        within_deadline(&server, session.handle_callback_url(&format!("{}?{query}", session.redirect_uri))).await?;
        Ok(server.name)
    }
}

/// Gives what adds the tokens to each request and renews them, if the user has signed in.
pub(crate) async fn signed_in(server: &Wanted) -> Result<Option<AuthorizationManager>, McpError> {
    if !TokenFile::of(server).0.exists() {
        return Ok(None);
    }
    within_deadline(server, async {
        let mut manager = manager_for(server).await?;
        Ok(manager.initialize_from_store().await?.then_some(manager))
    })
    .await
}

async fn manager_for(server: &Wanted) -> Result<AuthorizationManager, AuthError> {
    let mut manager = AuthorizationManager::new(address_of(server)).await?;
    manager.set_credential_store(TokenFile::of(server));
    Ok(manager)
}

async fn within_deadline<T>(server: &Wanted, work: impl Future<Output = Result<T, AuthError>>) -> Result<T, McpError> {
    let result = timeout(DEADLINE, work).await.map_err(|_| McpError::Timeout(DEADLINE.as_secs()))?;
    let log = FailureLog::default();
    log.keep_secret([address_of(server)]);
    result.map_err(|error| McpError::SignInFailed(log.safe(&error.to_string())))
}

fn address_of(server: &Wanted) -> &str {
    server.settings.url.as_ref().map_or("", Url::as_str)
}

fn parameter(query: &str, name: &str) -> Option<String> {
    url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

struct TokenFile(PathBuf);

impl TokenFile {
    /// It is named after the address, so that a token never follows a server's name to another.
    fn of(server: &Wanted) -> Self {
        Self(server.keys.join(format!("mcp-{:x}.json", Sha256::digest(address_of(server)))))
    }

    /// A renewal may void the old tokens, so the file is replaced in one step.
    fn write(&self, credentials: &StoredCredentials) -> io::Result<()> {
        self.0.parent().map(create_private_dir).transpose()?;
        let next = self.0.with_extension("new");
        private_file().truncate(true).open(&next)?.write_all(&serde_json::to_vec(credentials)?)?;
        std::fs::rename(next, &self.0)
    }
}

#[async_trait]
impl CredentialStore for TokenFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(std::fs::read(&self.0).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.write(&credentials).map_err(|error| AuthError::CredentialStoreError(error.to_string()))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        // There may be none.
        let _ = std::fs::remove_file(&self.0);
        Ok(())
    }
}
