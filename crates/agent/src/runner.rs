//! Works through one chat's queue. A file lock keeps two processes from running the same chat.

use std::fs::{File, TryLockError};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use perch_config::{create_private_dir, private_file};
use perch_protocol::{EventBody, Outcome};
use tokio::time::sleep;

use crate::{AgentError, Chat, Live, Shared, turn};

const LOCK_RETRY: Duration = Duration::from_millis(200);
const STORE_RETRY: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum State {
    #[default]
    Asleep,
    Running,
    /// A message came while it ran, perhaps after it had last looked at the queue.
    RunAgain,
}

pub(crate) fn wake(shared: &Arc<Shared>, chat: Arc<Chat>) {
    let mut state = chat.runner.lock();
    if *state == State::Asleep {
        *state = State::Running;
        shared.runners.spawn(run(shared.clone(), chat.clone()));
    } else {
        *state = State::RunAgain;
    }
}

async fn run(shared: Arc<Shared>, chat: Arc<Chat>) {
    while !shared.shutdown.is_cancelled() {
        if let Err(error) = drain(&shared, &chat).await {
            tracing::error!("chat {}: {error}", chat.id);
            chat.live.send_modify(|live| live.trouble = Some(error.to_string()));
            shared.shutdown.run_until_cancelled(sleep(STORE_RETRY)).await;
            continue;
        }
        let mut state = chat.runner.lock();
        if *state == State::Running {
            *state = State::Asleep;
            return;
        }
        *state = State::Running;
    }
}

async fn drain(shared: &Shared, chat: &Chat) -> Result<(), AgentError> {
    let Some(lock) = shared.shutdown.run_until_cancelled(lock(shared, chat)).await else { return Ok(()) };
    let _lock = lock?;
    // Another process may have added events while it held the lock.
    chat.live.send_modify(|_| {});
    shared.list_changed.send_replace(());

    while !shared.shutdown.is_cancelled()
        && let Some(entry) = shared.store.first_open_entry(&chat.id).await?
    {
        // Whoever started it held this lock, and so is gone.
        if entry.started {
            record(shared, chat, &[EventBody::TurnEnded { entry: entry.id, outcome: Outcome::Interrupted }]).await?;
            continue;
        }
        let stop = shared.shutdown.child_token();
        *chat.stop.lock() = stop.clone();
        record(shared, chat, &[EventBody::User { entry: entry.id.clone(), text: entry.text }]).await?;
        let ending = turn::run(shared, chat, entry.id, &stop).await?;
        record(shared, chat, &ending).await?;
    }
    Ok(())
}

/// Stores events, and then tells those who follow the chat.
pub(crate) async fn record(shared: &Shared, chat: &Chat, events: &[EventBody]) -> Result<(), AgentError> {
    let after = shared.store.append(&chat.id, events).await?;
    chat.live.send_replace(Live { after, ..Live::default() });
    shared.list_changed.send_replace(());
    Ok(())
}

async fn lock(shared: &Shared, chat: &Chat) -> io::Result<File> {
    let folder = shared.places.data.join("locks");
    create_private_dir(&folder)?;
    let file = private_file().open(folder.join(chat.id.as_str()))?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => sleep(LOCK_RETRY).await,
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}
