//! Works through one chat's queue. A file lock keeps two processes from running the same chat.

use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use perch_config::{Config, create_private_dir, private_file};
use perch_protocol::{Entry, EntryId, EventBody, Origin, Outcome, SessionId};
use perch_store::{OpenEntry, StoreError};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::sleep;

use crate::live::Chat;
use crate::{Agent, AgentError, Ended, Result, Role, prompt, turn};

const LOCK_RETRY: Duration = Duration::from_millis(100);
const STORE_RETRY: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum State {
    #[default]
    Asleep,
    Running,
    /// An entry came while it ran, perhaps after it had last looked at the queue.
    RunAgain,
}

impl Agent {
    pub(crate) fn wake(&self, session: &SessionId) {
        let chat = self.chat(session);
        let mut state = chat.runner.lock();
        if *state == State::Asleep {
            *state = State::Running;
            self.0.runners.spawn(self.clone().run(chat.clone()));
        } else {
            *state = State::RunAgain;
        }
    }

    /// Whether this guest has the chat.
    pub fn is_visiting(&self, session: &SessionId) -> bool {
        self.0.visits.lock().contains_key(session)
    }

    /// Those that this guest has queued in a chat.
    pub fn own_entries(&self, session: &SessionId) -> HashSet<EntryId> {
        self.0.visits.lock().get(session).map(|(_, entries)| entries.clone()).unwrap_or_default()
    }

    /// Takes the chat for a guest, which is about to queue `entry` there.
    pub(crate) async fn visit(&self, session: &SessionId, entry: &Entry) -> Result<()> {
        self.0.store.chat(session).await?;
        let claim = |file| {
            let mut visits = self.0.visits.lock();
            if let Some(file) = file {
                visits.insert(session.clone(), (file, Default::default()));
            }
            visits.get_mut(session).map(|(_, entries)| entries.insert(entry.id.clone())).is_some()
        };
        let chat = self.chat(session);
        while !claim(self.try_lock(&chat)?) {
            self.check_for_cycle(&entry.origin, session).await?;
            sleep(LOCK_RETRY).await;
        }
        chat.set_trouble(None);
        Ok(())
    }

    /// Boxed, since a turn can wake another chat, and so this calls itself.
    fn run(self, chat: Arc<Chat>) -> futures::future::BoxFuture<'static, ()> {
        Box::pin(async move {
            while !self.0.shutdown.is_cancelled() {
                match self.drain(&chat).await {
                    // The chat has been deleted.
                    Ok(()) | Err(AgentError::Store(StoreError::NoSuchSession)) => {}
                    Err(error) => {
                        tracing::error!("chat {}: {error}", chat.id);
                        chat.set_trouble(Some(error.to_string()));
                        self.0.shutdown.run_until_cancelled(sleep(STORE_RETRY)).await;
                        continue;
                    }
                }
                let mut state = chat.runner.lock();
                if *state == State::Running {
                    *state = State::Asleep;
                    return;
                }
                *state = State::Running;
            }
        })
    }

    async fn drain(&self, chat: &Chat) -> Result<()> {
        let mut lock = None;
        while self.0.role == Role::Server && lock.is_none() {
            lock = self.try_lock(chat)?;
            if lock.is_none() && self.0.shutdown.run_until_cancelled(sleep(LOCK_RETRY)).await.is_none() {
                return Ok(());
            }
        }
        chat.set_trouble(None);
        // Another process may have added events while it held the lock.
        chat.touch();

        while !self.0.shutdown.is_cancelled() {
            let open = self.0.store.open_entries(&chat.id).await?;
            // Whoever started these held this lock, and so is gone.
            let cut: Vec<Entry> = open.iter().filter(|open| open.started).map(|open| open.entry.clone()).collect();
            match open.first().filter(|_| self.has_business(&chat.id, &open)) {
                None => break,
                Some(_) if !cut.is_empty() => {
                    self.end(&chat.id, &cut, Ended { outcome: Outcome::Interrupted, reply: String::new() }).await?;
                }
                Some(next) => self.take_turn(chat, &next.entry).await?,
            }
        }
        Ok(())
    }

    fn has_business(&self, session: &SessionId, open: &[OpenEntry]) -> bool {
        let visits = self.0.visits.lock();
        let is_own = |open: &OpenEntry| visits.get(session).is_some_and(|(_, own)| own.contains(&open.entry.id));
        self.0.role == Role::Server || open.iter().any(is_own)
    }

    async fn take_turn(&self, chat: &Chat, entry: &Entry) -> Result<()> {
        let Some(place) = self.0.shutdown.run_until_cancelled(self.place_for(entry)).await else { return Ok(()) };
        let _place = place?;
        let stop = chat.stop.lock().clone();
        if !self.0.store.start_entry(&chat.id, entry).await? {
            return Ok(());
        }
        self.queue_changed(&chat.id, &entry.origin);
        let mut entries = vec![entry.clone()];
        let mut ended = turn::run(self, chat, &mut entries, &stop).await?;
        if ended.outcome == Outcome::Stopped && self.0.shutdown.is_cancelled() {
            ended.outcome = Outcome::Interrupted;
        }
        self.end(&chat.id, &entries, ended).await
    }

    /// A brief waits until its parent has few enough children at work.
    async fn place_for(&self, entry: &Entry) -> Result<Option<(Arc<Chat>, OwnedSemaphorePermit)>> {
        let Origin::Brief { from, .. } = &entry.origin else { return Ok(None) };
        let project = self.0.store.chat(from).await?.header.project;
        // With a broken config the turn fails at once, and says why.
        let limit = Config::for_folder(&self.0.places, project.as_ref()).map_or(1, |config| config.subagents.at_once);
        let parent = self.chat(from);
        let places = {
            let mut places = parent.places.lock();
            places.take_if(|(known, _)| *known != limit);
            places.get_or_insert_with(|| (limit, Arc::new(Semaphore::new(limit.into())))).1.clone()
        };
        Ok(places.acquire_owned().await.ok().map(|place| (parent, place)))
    }

    /// Gives every call a result, so that none runs again and every provider takes the history.
    async fn end(&self, session: &SessionId, entries: &[Entry], ended: Ended) -> Result<()> {
        let mut events = Vec::new();
        if ended.outcome != Outcome::Done {
            let (queued, _) = self.0.store.entry_place(session, &entries[0].id).await?;
            let since = self.0.store.events(session, queued, u32::MAX).await?;
            events.extend(prompt::missing_results(&since).into_iter().map(EventBody::Tool));
        }
        self.report(session, &entries[0], &ended).await?;
        events.extend(
            entries
                .iter()
                .map(|entry| EventBody::TurnEnded { entry: entry.id.clone(), outcome: ended.outcome.clone() }),
        );
        self.record(session, &events).await?;
        self.queue_changed(session, &entries[0].origin);
        Ok(())
    }

    fn try_lock(&self, chat: &Chat) -> io::Result<Option<File>> {
        let folder = self.0.places.data.join("locks");
        create_private_dir(&folder)?;
        let file = private_file().open(folder.join(chat.id.as_str()))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::Error(error)) => Err(error),
            Err(TryLockError::WouldBlock) => {
                if !self.is_visiting(&chat.id) {
                    chat.set_trouble(Some("Another Perch process is running this chat. Waiting for it.".to_owned()));
                }
                Ok(None)
            }
        }
    }
}
