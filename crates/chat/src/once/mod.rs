//! Runs one message or command without a server, for `perch -p`.

mod printer;
mod script;

use std::time::Duration;

use perch_agent::{Live, Subscription, new_id};
use perch_api::{MessagesApi, NewChat, SessionsApi};
use perch_protocol::{
    ChatChange, Draft, Event, Outcome, Problem, ProblemCode, Reaction, SessionId, Work, WorkEntry, parse_command,
};
use perch_render::text::to_markdown;
use tokio::time::timeout;

pub use self::printer::Printed;
use self::printer::Printer;
use crate::Chats;
use crate::commands::Done;
use crate::extensions::check_for_clashes;
use crate::messages::check_message;

/// Whoever has pressed Ctrl-C waits at most this long for each step of the tidying up.
const STOP_DEADLINE: Duration = Duration::from_secs(3);

/// How a message or a command has ended, with what a command has to show.
struct Performed {
    outcome: Outcome,
    shown: Option<String>,
}

impl Chats {
    /// Gives the chat to go on with, or a new one. Nothing is created or changed unless the choices can work.
    pub async fn prepare(
        &self,
        resumed: Option<SessionId>,
        new: NewChat,
        change: ChatChange,
        text: Option<&str>,
    ) -> Result<SessionId, Problem> {
        if let Some(text) = text {
            check_message(&draft_of(text))?;
        }
        let session = match resumed {
            Some(session) => session,
            None => {
                self.check_choices(&new, &change, text).await?;
                self.sessions.create(new).await?
            }
        };
        self.sessions.change(&session, change).await?;
        Ok(session)
    }

    async fn check_choices(&self, new: &NewChat, change: &ChatChange, text: Option<&str>) -> Result<(), Problem> {
        let mut draft = self.services.contexts.draft_in(new.cwd.as_deref()).await?;
        if let Some(agent) = &new.agent {
            draft.persona = draft.config.persona(agent)?;
        }
        draft.chat.summary.model.clone_from(&change.model);
        // A command, such as `/help`, works without any model.
        let is_message = text.is_some_and(|text| parse_command(text).is_none());
        if !is_message && change.model.is_none() && change.reasoning.is_none() {
            return Ok(());
        }
        let (model, _) = draft.models()?;
        if let Some(level) = change.reasoning {
            model.check_level(level)?;
        }
        Ok(())
    }

    /// Once `interrupt` ends, the work is stopped and what it has is kept. This process can run nothing afterwards.
    pub async fn run_once(
        &self,
        session: &SessionId,
        text: &str,
        interrupt: impl Future<Output = ()>,
        print: impl FnMut(Printed),
    ) -> Result<Outcome, Problem> {
        let subscription = self.services.agent.subscribe(session);
        let mut printer = Printer::new(print, self.services.store.chats.get(session).await?.last_seq);
        // Printing needs the store, whose lock the work may be holding, so the two go on together.
        let performed = tokio::select! {
            performed = self.perform(session, text) => Some(performed),
            () = interrupt => None,
            problem = self.print_as_it_comes(session, subscription, &mut printer) => return Err(problem),
        };

        printer.own_entries = self.services.agent.own_entries(session);
        if performed.is_none() {
            let _ = timeout(STOP_DEADLINE, self.withdraw(session)).await;
        }
        let _ = timeout(STOP_DEADLINE, self.shut_down()).await;
        printer.take_stored(&self.events_after(session, printer.cursor).await?);
        self.services.store.chats.mark_read(session).await?;

        let Some(performed) = performed else { return Ok(Outcome::Stopped) };
        let Performed { outcome, shown } = performed?;
        if let Some(text) = shown {
            printer.print(Printed::Note(&text));
        }
        Ok(outcome)
    }

    /// Returns only if the store fails.
    async fn print_as_it_comes(
        &self,
        session: &SessionId,
        mut subscription: Subscription,
        printer: &mut Printer<impl FnMut(Printed)>,
    ) -> Problem {
        let mut seen_changes = 0;
        loop {
            // The subscription itself keeps the sender alive, so this cannot fail.
            let _ = subscription.live.changed().await;
            let live: Live = subscription.live.borrow_and_update().clone();
            let mut events = Vec::new();
            if live.changes != seen_changes {
                seen_changes = live.changes;
                events = match self.events_after(session, printer.cursor).await {
                    Ok(events) => events,
                    Err(problem) => return problem,
                };
            }
            printer.own_entries = self.services.agent.own_entries(session);
            printer.take_stored(&events);
            printer.take_live(&events, live);
        }
    }

    async fn perform(&self, session: &SessionId, text: &str) -> Result<Performed, Problem> {
        let context = self.services.contexts.of(session).await?;
        let engine = self.extensions.engine(&context).await?;
        check_for_clashes(&engine)?;
        if perch_protocol::is_command(text, &engine.manifest.commands) {
            let done = self.commands.execute(session, text.trim()).await?;
            return Ok(Performed { outcome: Outcome::Done, shown: self.as_text(session, done).await? });
        }
        let entry = self.messages.send(session, &new_id(), draft_of(text), false).await?;
        Ok(Performed { outcome: self.services.agent.wait(session, &entry).await?.outcome, shown: None })
    }

    /// Gives what a terminal shows in place of a browser's reaction to a command.
    async fn as_text(&self, session: &SessionId, done: Done) -> Result<Option<String>, Problem> {
        let reaction = match done {
            Done::View { view, .. } => return Ok(Some(to_markdown(&view))),
            Done::React(reaction) => reaction,
        };
        Ok(match reaction {
            Reaction::Nothing => None,
            Reaction::Say(text) | Reaction::Draft(text) => Some(text),
            Reaction::Pick { choices, .. } => {
                Some(choices.into_iter().map(|choice| choice.value).collect::<Vec<_>>().join("\n"))
            }
            Reaction::Open(chat) => chat.map(|chat| chat.to_string()),
            Reaction::Export(format) => Some(self.exports.export(session, format).await?.text),
            Reaction::Removed(removal) => Some(removal.message),
            Reaction::Queue => Some(queue_listing(&self.messages.work(session).await?)),
            _ => return Err(ProblemCode::BadRequest.because("That command needs the web app.")),
        })
    }

    /// Takes back or stops what this process has queued.
    async fn withdraw(&self, session: &SessionId) -> Result<(), Problem> {
        let agent = &self.services.agent;
        // While another process has the chat, its work is not this one's to stop.
        if !agent.is_visiting(session) {
            return Ok(());
        }
        let own_entries = agent.own_entries(session);
        for entry in &own_entries {
            agent.remove(session, entry).await?;
        }
        agent.stop(session).await?;
        for entry in &own_entries {
            agent.wait(session, entry).await?;
        }
        Ok(())
    }

    async fn events_after(&self, session: &SessionId, seq: u64) -> Result<Vec<Event>, Problem> {
        Ok(self.services.store.log.events(session, seq, u32::MAX).await?)
    }
}

fn draft_of(text: &str) -> Draft {
    Draft { text: text.to_owned(), images: Vec::new() }
}

fn queue_listing(work: &Work) -> String {
    let describe = |entry: &WorkEntry| format!("{}: {}", entry.origin.label(), entry.text);
    let mut lines: Vec<String> = work.running.iter().map(|entry| format!("Running  {}", describe(entry))).collect();
    lines.extend((1..).zip(work.numbered()).map(|(number, entry)| format!("{number}  {}", describe(entry))));
    lines.join("\n")
}
