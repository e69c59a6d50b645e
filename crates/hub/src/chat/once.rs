//! One message or command without a server, for `perch -p`, and one script, for `perch lua`.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use perch_agent::new_id;
use perch_protocol::{
    ChatChange, Draft, EntryId, Event, EventBody, Outcome, Problem, ProblemCode, Reaction, SessionId, WorkEntry,
    parse_command,
};
use serde_json::{Value, json};

use super::approval::NOBODY;
use super::commands::Done;
use super::host::Caller;
use super::messages::check_message;
use super::workshop::{check_for_clashes, failed};
use super::{Chats, NewChat};
use crate::render::parts::to_markdown;

const STOP_DEADLINE: Duration = Duration::from_secs(3);

pub enum Printed<'a> {
    /// More of what the model is saying, in any step of the turn.
    Delta(&'a str),
    /// The step is over.
    Pause,
    /// All of a turn's last reply, which has also come in deltas.
    Reply(&'a str),
    /// What a command shows.
    Note(&'a str),
    /// A tool has run.
    Activity(&'a str),
    Warning(&'a str),
}

impl Chats {
    /// The chat to go on with, or a new one. Nothing is created or changed unless the choices can work.
    pub async fn prepare(
        &self,
        resumed: Option<SessionId>,
        new: NewChat,
        change: ChatChange,
        text: Option<&str>,
    ) -> Result<SessionId, Problem> {
        text.map(|text| check_message(&Draft { text: text.to_owned(), images: Vec::new() })).transpose()?;
        let session = match resumed {
            Some(session) => session,
            None => {
                let mut setting = self.setting_in(new.cwd.as_deref())?;
                setting.persona = setting.config.persona(new.agent.as_ref().unwrap_or(&setting.persona.name))?;
                setting.chat.summary.model.clone_from(&change.model);
                if text.is_some_and(|text| parse_command(text).is_none())
                    || change.model.is_some()
                    || change.reasoning.is_some()
                {
                    let (model, _) = setting.models()?;
                    change.reasoning.map(|level| model.check_level(level)).transpose()?;
                }
                self.create(new).await?
            }
        };
        self.change(&session, change).await?;
        Ok(session)
    }

    /// Stops the work, and keeps what it has, once `interrupt` ends. This process can run nothing afterwards.
    pub async fn run_once(
        &self,
        session: &SessionId,
        text: &str,
        interrupt: impl Future<Output = ()>,
        print: impl FnMut(Printed),
    ) -> Result<Outcome, Problem> {
        let mut subscription = self.0.agent.subscribe(session);
        let setting = self.setting(session).await?;
        let mut printer = Printer {
            print,
            cursor: setting.chat.last_seq,
            own: HashSet::new(),
            running: None,
            said: 0,
            reply: String::new(),
        };
        let outcome = {
            let mut work = std::pin::pin!(async {
                check_for_clashes(&*self.engine(&setting).await?)?;
                self.perform(session, text).await
            });
            let (mut interrupt, mut seen, mut told) = (std::pin::pin!(interrupt), 0, None);
            loop {
                // Catching up needs the store, whose lock `work` may be holding, so both go on together.
                let catching_up = async {
                    let _ = subscription.live.changed().await;
                    let live = subscription.live.borrow_and_update().clone();
                    let events = if live.changes == seen {
                        Vec::new()
                    } else {
                        self.0.store.events(session, printer.cursor, u32::MAX).await?
                    };
                    Ok::<_, Problem>((live, events))
                };
                let (live, events) = tokio::select! {
                    done = &mut work => break Some(done),
                    () = &mut interrupt => break None,
                    caught = catching_up => caught?,
                };
                (seen, printer.own) = (live.changes, self.0.agent.own_entries(session));
                let is_current = events
                    .iter()
                    .all(|event| event.seq <= live.settled || !matches!(event.body, EventBody::Assistant(_)));
                events.iter().for_each(|event| printer.take(event));
                printer.show(if is_current { &live.reply } else { "" });
                if let Some(trouble) = live.trouble.filter(|trouble| told.as_ref() != Some(trouble)) {
                    (printer.print)(Printed::Warning(told.insert(trouble)));
                }
            }
        };
        printer.own = self.0.agent.own_entries(session);
        if outcome.is_none() {
            let _ = tokio::time::timeout(STOP_DEADLINE, self.withdraw(session, &printer.own)).await;
        }
        let _ = tokio::time::timeout(STOP_DEADLINE, self.shut_down()).await;
        self.0.store.events(session, printer.cursor, u32::MAX).await?.iter().for_each(|event| printer.take(event));
        self.0.store.mark_read(session).await?;
        let (outcome, shown) = outcome.unwrap_or(Ok((Outcome::Stopped, None)))?;
        shown.inspect(|text| (printer.print)(Printed::Note(text)));
        Ok(outcome)
    }

    async fn perform(&self, session: &SessionId, text: &str) -> Result<(Outcome, Option<String>), Problem> {
        if parse_command(text).is_none() {
            let entry =
                self.send(session, &new_id(), Draft { text: text.to_owned(), images: Vec::new() }, false).await?;
            return Ok((self.0.agent.wait(session, &entry).await?.outcome, None));
        }
        let shown = match self.execute(session, text.trim()).await? {
            Done::View(_, view) => Some(to_markdown(&view)),
            Done::React(Reaction::Say(text)) => Some(text),
            Done::React(Reaction::Pick { choices, .. }) => {
                Some(choices.into_iter().map(|choice| choice.value).collect::<Vec<_>>().join("\n"))
            }
            Done::React(Reaction::Open(chat)) => chat.map(|chat| chat.to_string()),
            Done::React(Reaction::Export(format)) => Some(self.export(session, format).await?.text),
            Done::React(Reaction::Removed(removal)) => Some(removal.message),
            Done::React(Reaction::Queue) => {
                let work = self.work(session).await?;
                let line = |entry: &WorkEntry| format!("{}: {}", entry.origin.label(), entry.text);
                let running = work.running.iter().map(|entry| format!("Running  {}", line(entry)));
                let numbered = (1..).zip(work.numbered()).map(|(number, entry)| format!("{number}  {}", line(entry)));
                Some(running.chain(numbered).collect::<Vec<_>>().join("\n"))
            }
            Done::React(Reaction::Nothing) => None,
            Done::React(_) => return Err(ProblemCode::BadRequest.because("That command needs the web app.")),
        };
        Ok((Outcome::Done, shown))
    }

    async fn withdraw(&self, session: &SessionId, own: &HashSet<EntryId>) -> Result<(), Problem> {
        // While another process has the chat, its work is not this one's to stop.
        if self.0.agent.is_visiting(session) {
            for entry in own {
                self.0.agent.remove(session, entry).await?;
            }
            self.0.agent.stop(session).await?;
            for entry in own {
                self.0.agent.wait(session, entry).await?;
            }
        }
        Ok(())
    }

    /// Runs a file after the extensions, in a chat of its own. That chat is deleted unless the script has used it.
    pub async fn run_script(
        &self,
        path: &str,
        arguments: &[String],
        interrupt: impl Future<Output = ()>,
        mut print: impl FnMut(Printed),
    ) -> Result<(), Problem> {
        let text = perch_config::read_text(path.as_ref())?
            .ok_or_else(|| ProblemCode::NotFound.because(format!("There is no file {path}.")))?;
        let session = self.create(NewChat::default()).await?;
        let run = async {
            let mut setting = Arc::unwrap_or_clone(self.setting(&session).await?);
            setting.config.extensions.deny.extend(own_name(&setting.config, path));
            let setting = Arc::new(setting);
            let engine = self.load(&setting).await.map_err(failed)?;
            engine
                .manifest
                .problems
                .iter()
                .chain(&setting.config.warnings())
                .for_each(|problem| print(Printed::Warning(problem)));
            let script = json!({"path": path, "text": text, "arguments": arguments});
            engine
                .call::<Value>("script", script, Caller::new(self, &setting).named("perch lua").into())
                .await
                .map(drop)
                .map_err(failed)
        };
        let result = tokio::select! {
            result = run => result,
            () = interrupt => Err(ProblemCode::Incomplete.because("Interrupted.")),
        };
        let _ = tokio::time::timeout(STOP_DEADLINE, self.shut_down()).await;
        let mut printer =
            Printer { print, cursor: 0, own: HashSet::new(), running: None, said: 0, reply: String::new() };
        let events = self.0.store.events(&session, 0, u32::MAX).await?;
        events
            .iter()
            .filter(|event| matches!(event.body, EventBody::Note { .. } | EventBody::Warning { .. }))
            .for_each(|event| printer.take(event));
        if events.iter().all(|event| !matches!(event.body, EventBody::User(_) | EventBody::Spent { .. })) {
            self.delete(&session).await?;
        }
        result
    }
}

/// If the script is one of the extensions, it would clash with itself.
fn own_name(config: &perch_config::Config, path: &str) -> Option<String> {
    let real = |path: &str| std::fs::canonicalize(path).ok();
    config
        .extension_sources()
        .items
        .into_iter()
        .find(|source| real(&source.path) == real(path))
        .map(|source| source.module)
}

struct Printer<F> {
    print: F,
    cursor: u64,
    /// The entries that this process has queued, and the one of them that runs.
    own: HashSet<EntryId>,
    running: Option<EntryId>,
    /// Bytes of the present step's text that have gone out.
    said: usize,
    reply: String,
}

impl<F: FnMut(Printed)> Printer<F> {
    fn show(&mut self, text: &str) {
        if let Some(more) = text.get(self.said..).filter(|more| self.running.is_some() && !more.is_empty()) {
            (self.print)(Printed::Delta(more));
            self.said = text.len();
        }
    }

    fn take(&mut self, event: &Event) {
        self.cursor = event.seq;
        match &event.body {
            EventBody::User(entry) if self.running.is_none() && self.own.contains(&entry.id) => {
                self.running = Some(entry.id.clone())
            }
            EventBody::Warning { text } => (self.print)(Printed::Warning(text)),
            EventBody::Note { view, .. } => (self.print)(Printed::Note(&to_markdown(view))),
            _ if self.running.is_none() => {}
            EventBody::Assistant(reply) => {
                self.show(&reply.text);
                (self.print)(Printed::Pause);
                (self.said, self.reply) = (0, if reply.calls.is_empty() { reply.text.clone() } else { String::new() });
            }
            EventBody::Tool(result) if result.failed && result.text.starts_with(NOBODY) => {
                let about =
                    if result.tool.ends_with(&result.summary) { String::new() } else { format!(" {}", result.summary) };
                (self.print)(Printed::Warning(&format!("Refused: {}{about}. {}", result.tool, result.text)));
            }
            EventBody::Tool(result) => {
                (self.print)(Printed::Activity(format!("{} {} {}", result.title, result.summary, result.status).trim()))
            }
            EventBody::TurnEnded { entry, .. } if Some(entry) == self.running.as_ref() => {
                self.running = None;
                (self.print)(Printed::Reply(&std::mem::take(&mut self.reply)));
            }
            _ => {}
        }
    }
}
