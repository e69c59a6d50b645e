//! Notes what a server's turn has done to the files, and tells the user of its end.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use perch_agent::Agent;
use perch_protocol::{
    ChatHeader, Entry, EntryId, Event, EventBody, Origin, Outcome, Problem, SessionId, TurnFiles, excerpt,
};
use perch_store::ChatStore;
use serde_json::json;

use crate::Server;

/// This is the key, in a chat's state, of the files that its last turn has changed. The log has the earlier ones.
const FILES: &str = "turn:files";
/// A notice quotes this much of a message.
const NAMED_CHARS: usize = 80;

pub(crate) struct TurnEnds {
    server: Server,
    agent: Agent,
    chats: ChatStore,
    begun: Mutex<HashMap<EntryId, Instant>>,
}

impl TurnEnds {
    pub fn new(server: Server, agent: Agent, chats: ChatStore) -> Self {
        Self { server, agent, chats, begun: Mutex::default() }
    }

    pub async fn begin(&self, chat: &ChatHeader, entry: &Entry) -> Result<(), Problem> {
        self.begun.lock().insert(entry.id.clone(), Instant::now());
        self.server.people.has_seen(&chat.id);
        self.server.workshop.before_turn(chat).await
    }

    /// This is also called for an entry that was removed before it began.
    pub async fn end(&self, chat: &ChatHeader, entry: &Entry, outcome: &Outcome) -> Result<(), Problem> {
        let begun = self.begun.lock().remove(&entry.id);
        // A broken config fails a turn before it has begun here.
        let has_paused = matches!(outcome, Outcome::Failed { .. }) && self.agent.is_paused(&chat.id);
        if has_paused {
            let title = self.chats.get(&chat.id).await?.summary.title;
            let text = format!(
                "The chat “{title}” failed at “{}”, which paused its queue.",
                excerpt(&entry.text, NAMED_CHARS)
            );
            self.server.people.report_failure(&text, Some(&chat.id)).await?;
        }
        let Some(begun) = begun.filter(|_| chat.parent.is_none()) else { return Ok(()) };
        // A schedule reports for itself, and a question's answer goes to the agent that has asked.
        if !has_paused && !matches!(entry.origin, Origin::Schedule { .. } | Origin::Question { .. }) {
            tokio::spawn(self.tell_once_stored(chat.id.clone(), entry.id.clone(), begun.elapsed()));
        }
        if let Some(files) = self.server.workshop.after_turn(&chat.id).await? {
            self.agent.record(&chat.id, &[EventBody::State { key: FILES.to_owned(), value: json!(files) }]).await?;
        }
        Ok(())
    }

    fn tell_once_stored(
        &self,
        session: SessionId,
        entry: EntryId,
        worked: Duration,
    ) -> impl Future<Output = Result<(), Problem>> + use<> {
        let agent = self.agent.clone();
        let chats = self.chats.clone();
        let people = self.server.people.clone();
        async move {
            let outcome = agent.wait(&session, &entry).await?.outcome;
            if matches!(outcome, Outcome::Done | Outcome::Failed { .. }) {
                people.turn_ended(&chats.get(&session).await?.summary, worked, outcome.failure());
                // A browser may have shown it in between.
                if !chats.get(&session).await?.summary.unread {
                    people.has_seen(&session);
                }
            }
            Ok(())
        }
    }
}

/// Gives what each turn among `events` has done to the files.
pub(crate) fn files_changed_in(events: &[Event]) -> Vec<TurnFiles> {
    let files = |event: &Event| match &event.body {
        EventBody::State { key, value } if key == FILES => serde_json::from_value(value.clone()).ok(),
        _ => None,
    };
    events.iter().filter_map(files).collect()
}
