//! Puts a chat together with the config and the persona that apply to it.

use std::path::Path;
use std::sync::Arc;

use perch_agent::ChatContext;
use perch_config::{Configs, Places, Project, expand_home};
use perch_protocol::{ChatHeader, ChatSummary, PermissionMode, Problem, ProblemCode, SessionId, Timestamp, clip};
use perch_store::{ChatRecord, ChatStore};

#[derive(Clone)]
pub(crate) struct Contexts {
    pub configs: Configs,
    pub chats: ChatStore,
}

impl Contexts {
    /// Gives a chat's context, with its config as the files are now.
    pub async fn of(&self, session: &SessionId) -> Result<Arc<ChatContext>, Problem> {
        let chat = self.chats.get(session).await?;
        let config = self.configs.fresh_for(chat.header.project.as_ref()).await?;
        Ok(Arc::new(ChatContext::new(chat, config)?))
    }

    /// Gives what a chat in `folder` would have, for one that does not exist yet. Its id is empty.
    pub async fn draft_in(&self, folder: Option<&str>) -> Result<ChatContext, Problem> {
        let header = self.header_in(folder).await?;
        let config = self.configs.fresh_for(header.cwd.as_ref()).await?;
        let persona = config.persona(&config.defaults.agent)?;
        let chat = ChatRecord {
            header: ChatHeader { agent: persona.name.clone(), ..header },
            summary: ChatSummary::default(),
            totals: Default::default(),
            created_at: Timestamp::now(),
            last_seq: 0,
        };
        Ok(ChatContext { chat, config, persona })
    }

    pub async fn of_or_draft(
        &self,
        session: Option<&SessionId>,
        folder: Option<&str>,
    ) -> Result<Arc<ChatContext>, Problem> {
        match session {
            Some(session) => self.of(session).await,
            None => self.draft_in(folder).await.map(Arc::new),
        }
    }

    /// Fills in the folder and the project. Without a `folder`, they are those of this process.
    pub async fn header_in(&self, folder: Option<&str>) -> Result<ChatHeader, Problem> {
        let folder = folder.map(str::trim).filter(|folder| !folder.is_empty()).unwrap_or(".");
        let path = expand_home(folder);
        self.configs.off_the_runtime(move |places| header_for(places, &path)).await
    }

    /// The mode is read anew each time, so that a change holds from the next call of a tool on.
    pub async fn mode(&self, context: &ChatContext) -> Result<PermissionMode, Problem> {
        let root = root_of(&context.chat.header);
        let chosen = if is_draft(root) { None } else { self.chats.get(root).await?.summary.mode };
        Ok(chosen.unwrap_or(context.config.permissions.mode))
    }
}

/// Gives the chat whose extensions, mode and grants apply, since a child has none of its own.
pub(crate) fn root_of(chat: &ChatHeader) -> &SessionId {
    chat.parent.as_ref().unwrap_or(&chat.id)
}

/// Whether this is the id of a chat that is not stored, as from [`Contexts::draft_in`].
pub(crate) fn is_draft(session: &SessionId) -> bool {
    session.as_str().is_empty()
}

fn header_for(places: &Places, path: &Path) -> Result<ChatHeader, Problem> {
    let Some(cwd) = path.canonicalize().ok().filter(|cwd| cwd.is_dir()) else {
        let shown = clip(&path.to_string_lossy(), 200);
        return Err(ProblemCode::BadRequest.because(format!("`cwd` is not a folder: {shown}")));
    };
    Ok(ChatHeader {
        project: Project::root_of(places, &cwd).to_string_lossy().into_owned(),
        cwd: cwd.to_string_lossy().into_owned(),
        ..ChatHeader::default()
    })
}
