//! Works through one chat's queue. A file lock keeps two processes from running the same chat.

use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use perch_config::{create_private_dir, private_file};
use perch_protocol::{Entry, EntryId, EventBody, Origin, Outcome, SessionId};
use perch_store::{OpenEntry, StoreError};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::sleep;

use crate::live::Chat;
use crate::{Agent, AgentError, Ended, Result, Role, prompt, turn};

const LOCK_RETRY: Duration = Duration::from_millis(100);
const PAUSED: &str = "The queue is paused, since what waits would fail in the same way. Mend the cause first.";
pub(crate) const STORE_RETRY: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum State {
    #[default]
    Asleep,
    Running,
    /// An entry came while it ran, perhaps after it had last looked at the queue.
    RunAgain,
}

impl Agent {
    /// Whether this guest holds the chat's lock.
    pub fn is_visiting(&self, session: &SessionId) -> bool {
        self.0.visits.lock().contains_key(session)
    }

    /// Returns the entries that this guest has queued in a chat.
    pub fn own_entries(&self, session: &SessionId) -> HashSet<EntryId> {
        self.0.visits.lock().get(session).map(|(_, entries)| entries.clone()).unwrap_or_default()
    }
}

pub(crate) fn wake(agent: &Agent, session: &SessionId) {
    let chat = agent.chat(session);
    chat.go_on();
    let mut state = chat.runner.lock();
    if *state == State::Asleep {
        *state = State::Running;
        agent.0.runners.spawn(run(agent.clone(), chat.clone()));
    } else {
        *state = State::RunAgain;
    }
}

/// Takes the chat for a guest, which is about to queue `entry` there.
pub(crate) async fn visit(agent: &Agent, session: &SessionId, entry: &Entry) -> Result<()> {
    agent.0.store.chats.get(session).await?;
    let claim = |file| {
        let mut visits = agent.0.visits.lock();
        if let Some(file) = file {
            visits.insert(session.clone(), (file, Default::default()));
        }
        visits.get_mut(session).map(|(_, entries)| entries.insert(entry.id.clone())).is_some()
    };
    let chat = agent.chat(session);
    while !claim(try_lock(agent, &chat)?) {
        agent.check_for_cycle(&entry.origin, session).await?;
        sleep(LOCK_RETRY).await;
    }
    chat.set_trouble(None);
    Ok(())
}

/// Works through the queue. The future is boxed because it is recursive: a turn can wake another chat.
fn run(agent: Agent, chat: Arc<Chat>) -> futures::future::BoxFuture<'static, ()> {
    Box::pin(async move {
        while !agent.0.shutdown.is_cancelled() {
            match drain(&agent, &chat).await {
                // The chat has been deleted.
                Ok(()) | Err(AgentError::Store(StoreError::NoSuchSession)) => {}
                Err(error) => {
                    tracing::error!("chat {}: {error}", chat.id);
                    chat.set_trouble(Some(error.to_string()));
                    agent.0.shutdown.run_until_cancelled(sleep(STORE_RETRY)).await;
                    continue;
                }
            }
            // The chat's lock is free during a pause, so that the command line can use the chat.
            if chat.is_paused() {
                agent.0.shutdown.run_until_cancelled(chat.until_it_goes_on()).await;
                continue;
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

async fn drain(agent: &Agent, chat: &Chat) -> Result<()> {
    let mut lock = None;
    while agent.0.role == Role::Server && lock.is_none() {
        lock = try_lock(agent, chat)?;
        if lock.is_none() && agent.0.shutdown.run_until_cancelled(sleep(LOCK_RETRY)).await.is_none() {
            return Ok(());
        }
    }
    chat.set_trouble(None);
    // Another process may have added events while it held the lock.
    chat.touch();

    while !agent.0.shutdown.is_cancelled() && !chat.is_paused() {
        let open = agent.0.store.queue.open_entries(&chat.id).await?;
        // Whoever started these held this lock, and so is gone.
        let cut: Vec<Entry> = open.iter().filter(|open| open.started).map(|open| open.entry.clone()).collect();
        let Some(next) = open.first() else { break };
        if !has_business(agent, &chat.id, &open) {
            break;
        }
        if cut.is_empty() {
            take_turn(agent, chat, &next.entry).await?;
        } else {
            end(agent, &chat.id, &cut, Ended { outcome: Outcome::Interrupted, reply: String::new() }).await?;
        }
    }
    Ok(())
}

fn has_business(agent: &Agent, session: &SessionId, open: &[OpenEntry]) -> bool {
    let visits = agent.0.visits.lock();
    let is_own = |open: &OpenEntry| visits.get(session).is_some_and(|(_, own)| own.contains(&open.entry.id));
    agent.0.role == Role::Server || open.iter().any(is_own)
}

async fn take_turn(agent: &Agent, chat: &Chat, entry: &Entry) -> Result<()> {
    let Some(place) = agent.0.shutdown.run_until_cancelled(place_for(agent, entry)).await else { return Ok(()) };
    let _place = place?;
    let stop = chat.stop.lock().clone();
    if !agent.0.store.queue.start_entry(&chat.id, entry).await? {
        return Ok(());
    }
    agent.queue_changed(&chat.id, &entry.origin);
    let mut entries = vec![entry.clone()];
    let (mut ended, would_fail_again) = turn::run(agent, chat, &mut entries, &stop).await?;
    if would_fail_again && agent.0.role == Role::Server {
        let open = agent.0.store.queue.open_entries(&chat.id).await?;
        // Any other kind of entry has somebody waiting for it, who had better hear of the failure.
        if open.iter().find(|open| !open.started).is_some_and(|next| next.entry.origin == Origin::User) {
            chat.pause(PAUSED);
        }
    }
    if ended.outcome == Outcome::Stopped && agent.0.shutdown.is_cancelled() {
        ended.outcome = Outcome::Interrupted;
    }
    end(agent, &chat.id, &entries, ended).await
}

/// A brief waits until its parent has few enough children at work.
async fn place_for(agent: &Agent, entry: &Entry) -> Result<Option<(Arc<Chat>, OwnedSemaphorePermit)>> {
    let Origin::Brief { from, .. } = &entry.origin else { return Ok(None) };
    let project = agent.0.store.chats.get(from).await?.header.project;
    // With a broken config the turn fails at once, and says why.
    let limit = agent.0.configs.fresh_for(project.as_ref()).await.map_or(1, |config| config.subagents.at_once);
    let parent = agent.chat(from);
    let places = {
        let mut places = parent.places.lock();
        places.take_if(|(known, _)| *known != limit);
        places.get_or_insert_with(|| (limit, Arc::new(Semaphore::new(limit.into())))).1.clone()
    };
    Ok(places.acquire_owned().await.ok().map(|place| (parent, place)))
}

/// Gives every call a result, so that none runs again and every provider takes the history.
async fn end(agent: &Agent, session: &SessionId, entries: &[Entry], ended: Ended) -> Result<()> {
    let mut events = Vec::new();
    if ended.outcome != Outcome::Done {
        let (queued, _) = agent.0.store.queue.entry_place(session, &entries[0].id).await?;
        let since = agent.0.store.log.events(session, queued, u32::MAX).await?;
        events.extend(prompt::missing_results(&since).into_iter().map(EventBody::Tool));
    }
    agent.report(session, &entries[0], &ended).await?;
    events.extend(
        entries.iter().map(|entry| EventBody::TurnEnded { entry: entry.id.clone(), outcome: ended.outcome.clone() }),
    );
    agent.record_patiently(session, &events).await?;
    agent.queue_changed(session, &entries[0].origin);
    Ok(())
}

fn try_lock(agent: &Agent, chat: &Chat) -> io::Result<Option<File>> {
    let folder = agent.0.configs.places().data.join("locks");
    create_private_dir(&folder)?;
    let file = private_file().open(folder.join(chat.id.as_str()))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::Error(error)) => Err(error),
        Err(TryLockError::WouldBlock) => {
            if !agent.is_visiting(&chat.id) {
                chat.set_trouble(Some("Another Perch process is running this chat. Waiting for it.".to_owned()));
            }
            Ok(None)
        }
    }
}
