//! Adds to a chat's queue, takes from it, and waits on it.

use std::collections::HashSet;
use std::sync::Weak;

use perch_protocol::{
    Entry, EntryId, Event, EventBody, Origin, Outcome, SessionId, TRY_AGAIN, Work, WorkEntry, excerpt,
};
use perch_store::OpenEntry;

use crate::{Agent, AgentError, Result, Role, new_id, prompt, runner};

const SHOWN_CHARS: usize = 300;

/// How an entry ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ended {
    pub outcome: Outcome,
    /// The turn's last words, or the result of the tool that ended it.
    pub reply: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Removed {
    /// It had not started.
    Taken(Box<Entry>),
    /// It was running for the chat that asked, and has been told to stop.
    Stopped,
    /// It has started, and goes on.
    Started,
    /// It is over, or does not belong to this chat.
    Gone,
}

impl Agent {
    /// Returns once the entry is stored. The same `client_id` again gives the same entry.
    pub async fn send(&self, session: &SessionId, client_id: &str, entry: Entry) -> Result<EntryId> {
        let entry = Entry { id: EntryId::new(new_id()), ..entry };
        let stop = entry.origin.sender().map(|sender| self.chat(sender).stop.lock().clone());
        if self.0.role == Role::Guest {
            runner::visit(self, session, &entry).await?;
        }
        // The queuing is a task of its own, so that a caller who goes away cannot leave a stored entry unstarted.
        let agent = self.clone();
        let session = session.clone();
        let client_id = client_id.to_owned();
        let queued = tokio::spawn(async move {
            let _turn = agent.0.asking.lock().await;
            let origin = entry.origin.clone();
            if stop.is_some_and(|stop| stop.is_cancelled()) {
                return Err(AgentError::Stopped);
            }
            agent.check_for_cycle(&origin, &session).await?;
            let id = agent.0.store.queue.enqueue(&session, &client_id, entry).await?;
            agent.queue_changed(&session, &origin);
            runner::wake(&agent, &session);
            Ok(id)
        });
        queued.await.map_err(std::io::Error::other)?
    }

    pub async fn wait(&self, session: &SessionId, entry: &EntryId) -> Result<Ended> {
        let mut subscription = self.subscribe(session);
        loop {
            let seen = subscription.live.borrow_and_update().changes;
            if let (queued, true) = self.0.store.queue.entry_place(session, entry).await? {
                return Ok(ending_of(entry, &self.0.store.log.events(session, queued, u32::MAX).await?));
            }
            let _ = subscription.live.wait_for(|live| live.changes != seen).await;
        }
    }

    pub async fn work(&self, session: &SessionId) -> Result<Work> {
        let from_here = self.0.store.queue.entries_from(session).await?.into_iter().map(shown).collect();
        let mut work = Work { from_here, paused: self.chat(session).is_paused(), ..Work::default() };
        for open in self.0.store.queue.open_entries(session).await? {
            match open.entry.origin {
                _ if open.started => &mut work.running,
                Origin::Result { .. } => &mut work.arriving,
                _ => &mut work.waiting,
            }
            .push(shown(open));
        }
        Ok(work)
    }

    /// Ends a pause of the queue.
    pub fn go_on(&self, session: &SessionId) {
        self.chat(session).go_on();
        self.chat(session).touch();
    }

    /// Ends a pause of the queue, with the turn that has failed taken again before those that wait.
    pub async fn try_again(&self, session: &SessionId) -> Result<()> {
        let _turn = self.0.asking.lock().await;
        // A second tap finds the pause over.
        if !self.is_paused(session) {
            return Ok(());
        }
        let queue = &self.0.store.queue;
        let first = queue.open_entries(session).await?.into_iter().find(|open| !open.started);
        let entry = Entry { id: EntryId::new(new_id()), text: TRY_AGAIN.to_owned(), ..Entry::default() };
        let id = queue.enqueue(session, &new_id(), entry).await?;
        queue.move_entry(session, &id, first.as_ref().map(|open| &open.entry.id)).await?;
        self.go_on(session);
        Ok(())
    }

    pub fn is_paused(&self, session: &SessionId) -> bool {
        let chat = self.0.chats.lock().get(session).and_then(Weak::upgrade);
        chat.is_some_and(|chat| chat.is_paused())
    }

    /// Gives a message that the user has written and that still waits.
    pub async fn waiting_message(&self, session: &SessionId, id: &EntryId) -> Result<Entry> {
        let open = self.0.store.queue.open_entries(session).await?.into_iter();
        let mut waiting = open.filter(|open| !open.started).map(|open| open.entry);
        waiting.find(|entry| entry.id == *id && entry.origin == Origin::User).ok_or(AgentError::NotWaiting)
    }

    /// Puts `entry` in the place of the waiting one with its id.
    pub async fn edit(&self, session: &SessionId, entry: &Entry) -> Result<()> {
        let is_edited = self.0.store.queue.edit_entry(session, entry).await?;
        self.chat(session).touch();
        is_edited.then_some(()).ok_or(AgentError::NotWaiting)
    }

    /// Moves a waiting entry before another, or else to the end.
    pub async fn move_entry(&self, session: &SessionId, id: &EntryId, before: Option<&EntryId>) -> Result<()> {
        let is_moved = self.0.store.queue.move_entry(session, id, before).await?;
        self.chat(session).touch();
        is_moved.then_some(()).ok_or(AgentError::NotWaiting)
    }

    /// Takes out an entry of this chat's, or one that it has put elsewhere.
    pub async fn remove(&self, session: &SessionId, id: &EntryId) -> Result<Removed> {
        let all =
            [self.0.store.queue.open_entries(session).await?, self.0.store.queue.entries_from(session).await?].concat();
        let Some(open) = all.into_iter().find(|open| open.entry.id == *id) else { return Ok(Removed::Gone) };
        if self.0.store.queue.remove_entry(&open.session, &open.entry).await? {
            let ended = Ended { outcome: open.entry.origin.outcome_of_removal(), reply: String::new() };
            if self.0.store.queue.open_entries(&open.session).await?.is_empty() {
                self.chat(&open.session).go_on();
            }
            self.queue_changed(&open.session, &open.entry.origin);
            self.report(&open.session, &open.entry, &ended).await?;
            return Ok(Removed::Taken(Box::new(open.entry)));
        }
        if self.0.store.queue.entry_place(&open.session, id).await?.1 {
            return Ok(Removed::Gone);
        }
        if open.session == *session {
            return Ok(Removed::Started);
        }
        Box::pin(self.stop(&open.session)).await?;
        Ok(Removed::Stopped)
    }

    /// Ends the chat's running turn and commands, and its children's. Its waiting entries go on.
    pub async fn stop(&self, session: &SessionId) -> Result<()> {
        let stopping = std::mem::replace(&mut *self.chat(session).stop.lock(), self.0.shutdown.child_token());
        stopping.cancel();
        // An entry that the chat is in the middle of queuing has to be in the store first.
        drop(self.0.asking.lock().await);
        let sent = self.0.store.queue.entries_from(session).await?;
        let (started, waiting): (Vec<_>, Vec<_>) = sent.into_iter().partition(|open| open.started);
        // Waiting entries are removed first, or they would take the places that the running ones leave.
        let mut result = Ok(());
        for open in waiting {
            if result.is_ok() {
                result = self.remove(session, &open.entry.id).await.map(drop);
            }
        }
        // This writes nothing, and so works on a full disk too.
        for open in started.iter().filter(|open| matches!(open.entry.origin, Origin::Brief { .. })) {
            result = result.and(Box::pin(self.stop(&open.session)).await);
        }
        result
    }

    /// Reports an entry's end to those who are not waiting for it. This is safe to repeat after a crash.
    pub(crate) async fn report(&self, session: &SessionId, entry: &Entry, ended: &Ended) -> Result<()> {
        let chat = self.0.store.chats.get(session).await?.header;
        self.tools().ended(&chat, entry, ended).await;
        let Origin::Brief { from, background: true, .. } = &entry.origin else { return Ok(()) };
        let text = ended
            .outcome
            .failure()
            .map_or_else(|| ended.reply.clone(), |reason| format!("It did not finish. {reason}"));
        let result =
            Entry { text, origin: Origin::Result { child: session.clone(), name: chat.agent }, ..Entry::default() };
        let text = prompt::text_of(&result);
        // Whoever stopped it does not want a new turn to start because of that.
        let wakes = !matches!(ended.outcome, Outcome::Stopped | Outcome::Cancelled);
        if wakes && self.send(from, &format!("result-{}", entry.id), result).await.is_ok() {
            return Ok(());
        }
        self.record_patiently(from, &[EventBody::Context { text }]).await.map(drop)
    }

    pub(crate) fn queue_changed(&self, session: &SessionId, origin: &Origin) {
        std::iter::once(session).chain(origin.sender()).for_each(|id| self.announce_change(id));
    }

    pub(crate) async fn check_for_cycle(&self, origin: &Origin, target: &SessionId) -> Result<()> {
        let Some(waiter) = waiter_of(origin) else { return Ok(()) };
        let mut pending = vec![target.clone()];
        let mut seen = HashSet::new();
        while let Some(chat) = pending.pop() {
            if chat == *waiter {
                return Err(AgentError::Cycle);
            }
            if seen.insert(chat.clone()) {
                let sent = self.0.store.queue.entries_from(&chat).await?.into_iter();
                pending.extend(sent.filter(|open| waiter_of(&open.entry.origin).is_some()).map(|open| open.session));
            }
        }
        Ok(())
    }
}

fn waiter_of(origin: &Origin) -> Option<&SessionId> {
    if matches!(origin, Origin::Brief { background: true, .. }) { None } else { origin.sender() }
}

fn shown(OpenEntry { session, entry, started, queued_at }: OpenEntry) -> WorkEntry {
    let text = excerpt(&entry.text, SHOWN_CHARS);
    WorkEntry { entry: entry.id, session, origin: entry.origin, text, steer: entry.steer, started, queued_at }
}

fn ending_of(id: &EntryId, events: &[Event]) -> Ended {
    let mut started = false;
    let mut reply = "";
    for event in events {
        match &event.body {
            EventBody::User(entry) if entry.id == *id => started = true,
            EventBody::Assistant(said) if started => reply = &said.text,
            EventBody::Tool(result) if started && result.ends_turn => reply = &result.text,
            EventBody::TurnEnded { entry, outcome } if entry == id => {
                return Ended { outcome: outcome.clone(), reply: reply.to_owned() };
            }
            _ => {}
        }
    }
    Ended { outcome: Outcome::Interrupted, reply: reply.to_owned() }
}
