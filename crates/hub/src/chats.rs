use std::path::{Path, PathBuf};

use perch_config::{Config, ConfigError, Places};
use perch_protocol::{ChatSetup, ChatSummary, EntryId, Problem, ProblemCode, SessionId};

use crate::{Hub, check_name, check_text};

impl Hub {
    pub async fn chats(&self) -> Result<Vec<ChatSummary>, Problem> {
        Ok(self.0.store.sessions().await?)
    }

    /// Another process has changed a chat.
    pub fn chats_changed(&self) {
        self.0.agent.announce_list_change();
    }

    pub async fn create_chat(
        &self,
        agent: Option<&str>,
        cwd: Option<&str>,
        model: Option<&str>,
    ) -> Result<SessionId, Problem> {
        if agent.is_some_and(|agent| agent != "default") {
            return Err(ProblemCode::NotFound.because("There is no such agent. The only one is `default`."));
        }
        if let Some(model) = model {
            check_name("model", model)?;
            Config::load(&self.0.places)
                .and_then(|config| config.model(model))
                .map_err(|error| ProblemCode::BadRequest.because(error))?;
        }
        Ok(self.0.agent.create(&working_directory(cwd)?, model).await?)
    }

    pub async fn send_to_chat(&self, session: SessionId, client_id: String, text: String) -> Result<EntryId, Problem> {
        check_name("client_id", &client_id)?;
        check_message(&text)?;
        // A task of its own, so that a caller who hangs up cannot leave a stored message unstarted.
        let agent = self.0.agent.clone();
        let sent = tokio::spawn(async move { agent.send(&session, &client_id, &text).await });
        Ok(sent.await.map_err(|error| ProblemCode::Internal.because(error))??)
    }

    pub async fn stop_chat(&self, session: &SessionId) -> Result<(), Problem> {
        self.0.store.session(session).await?;
        self.0.agent.stop(session);
        Ok(())
    }
}

pub(crate) fn check_message(text: &str) -> Result<(), Problem> {
    check_text(text)?;
    if text.trim().is_empty() { Err(ProblemCode::BadRequest.because("The message is empty.")) } else { Ok(()) }
}

pub(crate) fn working_directory(chosen: Option<&str>) -> Result<String, Problem> {
    let path = chosen.map_or_else(|| PathBuf::from("."), PathBuf::from);
    match path.canonicalize() {
        Ok(folder) if Path::is_dir(&folder) => Ok(folder.to_string_lossy().into_owned()),
        _ => Err(ProblemCode::BadRequest
            .because(format!("`cwd` is not a folder: {}", perch_protocol::clip(&path.to_string_lossy(), 200)))),
    }
}

pub(crate) fn setup(config: &Config, places: &Places) -> ChatSetup {
    match config.chat_models(None).map(|models| models.into_iter().next()) {
        Ok(Some(model)) => ChatSetup::Ready { model: model.name },
        Ok(None) | Err(ConfigError::NoModel(_)) => {
            ChatSetup::NoModel { config_file: places.config_file().display().to_string() }
        }
        Err(error) => ChatSetup::Broken { reason: error.to_string() },
    }
}
