//! Follows the list of chats for one browser. It reads and sends only the chats that have changed.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures::stream::{self, BoxStream, StreamExt};
use perch_agent::ListChange;
use perch_api::SessionsApi;
use perch_protocol::{ChatSummary, Problem, ServerMessage, SessionId};
use perch_store::StoreError;
use perch_tasks::BETWEEN_TICKS;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::{RecvError, TryRecvError};
use tokio::time::sleep;

use crate::Sessions;

struct ListFollower {
    sessions: Sessions,
    changes: Receiver<ListChange>,
    sent: HashMap<SessionId, ChatSummary>,
}

/// The chats that may have changed.
enum Suspects {
    These(HashSet<SessionId>),
    All,
}

impl Sessions {
    /// Gives the list as it is, and each change to it from then on.
    pub async fn follow_list(
        &self,
    ) -> Result<(Vec<ChatSummary>, BoxStream<'static, Result<ServerMessage, Problem>>), Problem> {
        let changes = self.agent.list_changes();
        let chats = self.list().await?;
        let sent = chats.iter().map(|chat| (chat.id.clone(), chat.clone())).collect();
        let follower = ListFollower { sessions: self.clone(), changes, sent };
        let differences = stream::unfold((follower, Duration::ZERO), async |(mut follower, pause)| {
            sleep(pause).await;
            let suspects = follower.next_suspects().await?;
            Some((follower.difference(suspects).await.transpose(), (follower, BETWEEN_TICKS)))
        });
        Ok((chats, differences.filter_map(std::future::ready).boxed()))
    }
}

impl ListFollower {
    /// Waits for a change, and takes with it all that have come since.
    async fn next_suspects(&mut self) -> Option<Suspects> {
        let mut suspects = Suspects::These(HashSet::new());
        match self.changes.recv().await {
            Ok(change) => suspects.add(change),
            Err(RecvError::Lagged(_)) => suspects = Suspects::All,
            Err(RecvError::Closed) => return None,
        }
        loop {
            match self.changes.try_recv() {
                Ok(change) => suspects.add(change),
                Err(TryRecvError::Lagged(_)) => suspects = Suspects::All,
                Err(TryRecvError::Empty | TryRecvError::Closed) => return Some(suspects),
            }
        }
    }

    async fn difference(&mut self, suspects: Suspects) -> Result<Option<ServerMessage>, Problem> {
        let (mut changed, mut gone) = match suspects {
            Suspects::These(ids) => (self.read(ids).await?, Vec::new()),
            Suspects::All => (self.sessions.list().await?, self.sent.keys().cloned().collect()),
        };
        let present: HashSet<&SessionId> = changed.iter().map(|chat| &chat.id).collect();
        gone.retain(|id| !present.contains(id));
        for id in &gone {
            self.sent.remove(id);
        }
        changed.retain(|chat| self.sent.insert(chat.id.clone(), chat.clone()).as_ref() != Some(chat));
        Ok((!changed.is_empty() || !gone.is_empty()).then_some(ServerMessage::Chats { changed, gone }))
    }

    /// A child is not listed, but its parent runs while it does.
    async fn read(&self, ids: HashSet<SessionId>) -> Result<Vec<ChatSummary>, Problem> {
        let mut unread: Vec<SessionId> = ids.iter().cloned().collect();
        let mut seen = ids;
        let mut chats = Vec::new();
        while let Some(id) = unread.pop() {
            let chat = match self.sessions.store.chats.get(&id).await {
                // A deletion is announced as a change to anything.
                Err(StoreError::NoSuchSession) => continue,
                found => found?.summary,
            };
            match chat.parent {
                Some(parent) => unread.extend(seen.insert(parent.clone()).then_some(parent)),
                None => chats.push(self.sessions.as_listed(chat)),
            }
        }
        Ok(chats)
    }
}

impl Suspects {
    fn add(&mut self, change: ListChange) {
        match (change, &mut *self) {
            (ListChange::Chat(id), Self::These(ids)) => _ = ids.insert(id),
            _ => *self = Self::All,
        }
    }
}
