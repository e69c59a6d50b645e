//! Sending to a chat, and taking back.

use perch_agent::Removed;
use perch_protocol::{
    ChatChange, Draft, Entry, EntryId, EventBody, Fork, Image, Origin, Problem, ProblemCode, Removal, SessionId, Work,
    limits,
};
use serde_json::json;

use super::Chats;
use super::export::close_open_entries;
use super::host::Caller;
use crate::to_the_end;
use crate::{check_name, check_text};

impl Chats {
    /// Returns once it is stored. The same `client_id` again is the same entry.
    pub async fn send(
        &self,
        session: &SessionId,
        client_id: &str,
        draft: Draft,
        steer: bool,
    ) -> Result<EntryId, Problem> {
        check_name("client_id", client_id)?;
        check_message(&draft)?;
        let mut images = Vec::new();
        for image in &draft.images {
            images.push(Image { data: String::new(), ..self.0.store.image(session, &image.id).await? });
        }
        // However the extensions fail, the message must get through.
        let view = async {
            let setting = self.setting(session).await.ok()?;
            let engine = self.engine(&setting).await.ok().filter(|engine| engine.manifest.has_hook("message"))?;
            engine.call("render", json!(draft.text), Caller::new(self, &setting).into()).await.ok()?
        };
        let view = tokio::time::timeout(std::time::Duration::from_secs(3), view).await.ok().flatten();
        Ok(self
            .0
            .agent
            .send(session, client_id, Entry { text: draft.text, images, steer, view, ..Entry::default() })
            .await?)
    }

    pub async fn stop(&self, session: &SessionId) -> Result<(), Problem> {
        self.0.store.chat(session).await?;
        let (agent, session) = (self.0.agent.clone(), session.clone());
        to_the_end(async move { agent.stop(&session).await }).await
    }

    pub async fn work(&self, session: &SessionId) -> Result<Work, Problem> {
        self.0.store.chat(session).await?;
        Ok(self.0.agent.work(session).await?)
    }

    pub async fn remove(&self, session: &SessionId, entry: &EntryId) -> Result<Removal, Problem> {
        let told = |message: &str| Ok(Removal { message: message.to_owned(), returned: None });
        let (agent, session, entry) = (self.0.agent.clone(), session.clone(), entry.clone());
        match to_the_end(async move { agent.remove(&session, &entry).await }).await? {
            Removed::Gone => Err(ProblemCode::Conflict.because("That entry is no longer in the queue.")),
            Removed::Started => {
                Err(ProblemCode::Conflict.because("That entry has started meanwhile. Stop the turn to end it."))
            }
            Removed::Stopped => told("Stopped."),
            Removed::Taken(entry) => match entry.origin {
                Origin::User => {
                    let returned = Some(Draft { text: entry.text, images: entry.images });
                    Ok(Removal { message: "Your message is back in the input.".to_owned(), returned })
                }
                Origin::Question { .. } => told("Removed. The agent that asked is told that its question failed."),
                Origin::Brief { .. } => told("Removed. The brief is reported as cancelled."),
                Origin::Schedule { .. } => told("Removed. The fire counts as skipped."),
                Origin::Command { .. } | Origin::Result { .. } => told("Removed."),
            },
        }
    }

    /// A new chat with all that came before the message `seq`, which comes back as a draft.
    pub async fn fork(&self, session: &SessionId, seq: u64) -> Result<Fork, Problem> {
        let (log, title) = (self.0.store.chat_log(session).await?, self.0.store.chat(session).await?.summary.title);
        let Some(EventBody::User(entry)) =
            log.events.iter().find(|event| event.seq == seq).map(|event| event.body.clone())
        else {
            return Err(ProblemCode::NotFound.because("There is no message with this number."));
        };
        let mut earlier: Vec<_> = log.events.into_iter().filter(|event| event.seq < seq).collect();
        close_open_entries(&mut earlier);
        let named =
            ChatChange { title: Some(format!("{title} (fork)")), archived: Some(false), ..ChatChange::default() };
        let events = earlier.into_iter().map(|event| event.body).chain([EventBody::Changed(named)]).collect();
        let id =
            self.insert(perch_protocol::ChatHeader { parent: None, result_schema: None, ..log.header }, events).await?;
        let mut images = entry.images;
        for image in &mut images {
            self.0.store.put_image(&id, image).await?;
            image.data.clear();
        }
        Ok(Fork { id, draft: Draft { text: entry.text, images } })
    }
}

pub(super) fn check_message(draft: &Draft) -> Result<(), Problem> {
    check_text(&draft.text)?;
    if draft.images.len() > limits::IMAGES {
        return Err(ProblemCode::BadRequest.because(format!("A message can have at most {} pictures.", limits::IMAGES)));
    }
    if draft.text.trim().is_empty() && draft.images.is_empty() {
        Err(ProblemCode::BadRequest.because("The message is empty."))
    } else {
        Ok(())
    }
}
