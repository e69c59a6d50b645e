//! Sends messages to a chat, and takes them back.

use std::io::Write;
use std::time::Duration;

use async_trait::async_trait;
use perch_agent::{Agent, Removed};
use perch_api::MessagesApi;
use perch_config::{private_file, read_text};
use perch_protocol::{
    Draft, Entry, EntryId, Image, Origin, Part, Problem, ProblemCode, Removal, SessionId, Work, limits,
};
use perch_store::ChatStore;
use perch_tasks::to_the_end;
use serde_json::json;
use tokio::time::timeout;

use crate::Server;
use crate::contexts::Contexts;
use crate::extensions::Extensions;
use crate::temporary::{cannot_write, temporary_folder_of};

const RENDER_DEADLINE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Messages {
    pub(crate) store: ChatStore,
    pub(crate) agent: Agent,
    pub(crate) contexts: Contexts,
    pub(crate) extensions: Extensions,
    pub(crate) server: Option<Server>,
}

impl Messages {
    /// Lets an extension draw the message. However the extensions fail, the message itself must get through.
    async fn view_of(&self, session: &SessionId, text: &str) -> Option<Part> {
        let context = self.contexts.of(session).await.ok()?;
        let engine = self.extensions.engine(&context).await.ok()?;
        if !engine.manifest.has_hook("message") {
            return None;
        }
        engine.call("render", json!(text), self.extensions.caller(&context).into()).await.ok()?
    }
}

#[async_trait]
impl MessagesApi for Messages {
    async fn send(&self, session: &SessionId, client_id: &str, draft: Draft, steer: bool) -> Result<EntryId, Problem> {
        limits::check_name("client_id", client_id)?;
        check_message(&draft)?;
        let mut images = Vec::new();
        for image in &draft.images {
            let stored = self.store.image(session, &image.id).await?;
            images.push(Image { data: String::new(), ..stored });
        }
        let view = timeout(RENDER_DEADLINE, self.view_of(session, &draft.text)).await.unwrap_or_default();
        let entry = Entry { text: draft.text, images, steer, view, ..Entry::default() };
        Ok(self.agent.send(session, client_id, entry).await?)
    }

    async fn send_spoken(&self, session: &SessionId, client_id: &str, text: String) -> Result<EntryId, Problem> {
        limits::check_name("client_id", client_id)?;
        check_message(&Draft { text: text.clone(), images: Vec::new() })?;
        Ok(self.agent.send(session, client_id, Entry { text, origin: Origin::Call, ..Entry::default() }).await?)
    }

    async fn stop(&self, session: &SessionId) -> Result<(), Problem> {
        self.store.get(session).await?;
        let agent = self.agent.clone();
        let session = session.clone();
        to_the_end(async move { agent.stop(&session).await }).await
    }

    async fn work(&self, session: &SessionId) -> Result<Work, Problem> {
        self.store.get(session).await?;
        Ok(self.agent.work(session).await?)
    }

    async fn remove(&self, session: &SessionId, entry: &EntryId) -> Result<Removal, Problem> {
        let agent = self.agent.clone();
        let session = session.clone();
        let entry = entry.clone();
        match to_the_end(async move { agent.remove(&session, &entry).await }).await? {
            Removed::Gone => Err(ProblemCode::Conflict.because("That entry is no longer in the queue.")),
            Removed::Started => {
                Err(ProblemCode::Conflict.because("That entry has started meanwhile. Stop the turn to end it."))
            }
            Removed::Stopped => Ok(Removal { message: "Stopped.".to_owned(), returned: None }),
            Removed::Taken(entry) => Ok(removal_of(&entry)),
        }
    }

    async fn edit(&self, session: &SessionId, entry: &EntryId, text: Option<String>) -> Result<String, Problem> {
        let waiting = self.agent.waiting_message(session, entry).await?;
        let Some(text) = text else { return Ok(waiting.text) };
        check_message(&Draft { text: text.clone(), images: waiting.images.clone() })?;
        let view = timeout(RENDER_DEADLINE, self.view_of(session, &text)).await.unwrap_or_default();
        self.agent.edit(session, &Entry { text: text.clone(), view, ..waiting }).await?;
        Ok(text)
    }

    async fn move_entry(&self, session: &SessionId, entry: &EntryId, before: Option<&EntryId>) -> Result<(), Problem> {
        Ok(self.agent.move_entry(session, entry, before).await?)
    }

    async fn go_on(&self, session: &SessionId, again: bool) -> Result<(), Problem> {
        self.store.get(session).await?;
        if !again {
            self.agent.go_on(session);
            return Ok(());
        }
        let agent = self.agent.clone();
        let session = session.clone();
        to_the_end(async move { agent.try_again(&session).await }).await
    }

    async fn edit_draft(&self, session: &SessionId, text: Option<String>) -> Result<String, Problem> {
        let context = self.contexts.of(session).await?;
        // The file lies beside the chat's own folder, since its commands could put a link in there.
        let path = temporary_folder_of(session)?.with_extension("md");
        if let Some(text) = text {
            limits::check_text(&text)?;
            let (Some(editor), Some(server)) = (&context.config.ui.editor(), &self.server) else {
                return Err(ProblemCode::Conflict.because("Set `editor` under [ui], or $EDITOR, first."));
            };
            let mut file = private_file().truncate(true).open(&path).map_err(cannot_write)?;
            file.write_all(text.as_bytes()).map_err(cannot_write)?;
            server.panes.open_editor(editor, &path.to_string_lossy()).await?;
        }
        Ok(read_text(&path)?.unwrap_or_default())
    }
}

pub(crate) fn check_message(draft: &Draft) -> Result<(), Problem> {
    limits::check_text(&draft.text)?;
    if draft.images.len() > limits::IMAGES {
        return Err(ProblemCode::BadRequest.because(format!("A message can have at most {} pictures.", limits::IMAGES)));
    }
    if draft.text.trim().is_empty() && draft.images.is_empty() {
        return Err(ProblemCode::BadRequest.because("The message is empty."));
    }
    Ok(())
}

/// Says what the removal of an entry that waited means. The user gets a message of their own back.
fn removal_of(entry: &Entry) -> Removal {
    let message = match entry.origin {
        Origin::User => "Your message is back in the input.",
        Origin::Question { .. } => "Removed. The agent that asked is told that its question failed.",
        Origin::Brief { .. } => "Removed. The brief is reported as cancelled.",
        Origin::Schedule { .. } => "Removed. The fire counts as skipped.",
        Origin::Call | Origin::Command { .. } | Origin::Result { .. } => "Removed.",
    };
    let draft = || Draft { text: entry.text.clone(), images: entry.images.clone() };
    Removal { message: message.to_owned(), returned: (entry.origin == Origin::User).then(draft) }
}
