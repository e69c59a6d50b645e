//! Goes on in a copy of a chat from before one of its messages, with the files as they were then if the user wishes.

use perch_protocol::{
    ChatChange, ChatHeader, Draft, EventBody, FileToPutBack, Fork, Part, Problem, ProblemCode, SessionId, some_names,
};
use perch_store::ChatLog;

use crate::Sessions;
use crate::export::close_open_entries;
use crate::sessions::events_for;
use crate::turn_ends::files_changed_in;

impl Sessions {
    pub(crate) async fn changed_since(&self, session: &SessionId, seq: u64) -> Result<Vec<FileToPutBack>, Problem> {
        // What a turn has changed is known only at its end.
        self.check_no_turn_runs(session).await?;
        let turns = files_changed_in(&self.store.log.events(session, seq, u32::MAX).await?);
        match &self.server {
            Some(server) if !turns.is_empty() => server.workshop.files_to_put_back(session, &turns).await,
            _ => Ok(Vec::new()),
        }
    }

    pub(crate) async fn fork_at(
        &self,
        session: &SessionId,
        seq: u64,
        files: &[FileToPutBack],
    ) -> Result<Fork, Problem> {
        let ChatLog { header, mut events, .. } = self.store.log.whole(session).await?;
        let later = events.split_off(events.partition_point(|event| event.seq < seq));
        let chosen = later.first().filter(|event| event.seq == seq).map(|event| event.body.clone());
        let Some(EventBody::User(mut message)) = chosen else {
            return Err(ProblemCode::NotFound.because("There is no message with this number."));
        };
        close_open_entries(&mut events);
        let mut bodies: Vec<EventBody> = events.into_iter().map(|event| event.body).collect();

        let chat = self.store.chats.get(session).await?.summary;
        if let Some(server) = self.server.as_ref().filter(|_| !files.is_empty()) {
            self.check_no_turn_runs(session).await?;
            server.workshop.put_back(session, &files_changed_in(&later), files).await?;
            bodies.push(note_on(files));
        }

        // Retry after a change of model is meant for the new one.
        let title = Some(format!("{} (fork)", chat.title));
        let change = ChatChange { title, model: chat.model, archived: Some(false), ..ChatChange::default() };
        bodies.extend(events_for(change));
        let id = self.insert(ChatHeader { parent: None, result_schema: None, ..header }, bodies).await?;
        for image in &mut message.images {
            self.store.chats.put_image(&id, image).await?;
            image.data.clear();
        }
        Ok(Fork { id, draft: Draft { text: message.text, images: message.images } })
    }

    async fn check_no_turn_runs(&self, session: &SessionId) -> Result<(), Problem> {
        let has_turns = self.store.chats.get(session).await?.summary.running;
        if has_turns && !self.agent.is_paused(session) {
            return Err(
                ProblemCode::Conflict.because("This chat is still at work. Stop it first, or wait for its end.")
            );
        }
        Ok(())
    }
}

fn note_on(files: &[FileToPutBack]) -> EventBody {
    let names: Vec<String> = files.iter().map(|file| file.path.clone()).collect();
    let text = format!("{}. To undo that, open Changes.", some_names(&names));
    EventBody::Note { title: "Put back".to_owned(), view: Part::Text { text, tone: None } }
}
