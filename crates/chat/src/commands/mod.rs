//! Slash commands and key bindings: one registry for those that are built in and those from Lua.

mod built_in;
mod choices;
mod export_to;
mod help;
mod keys;
mod panel;
mod paths;
mod table;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use perch_agent::ChatContext;
use perch_api::CommandsApi;
use perch_config::nearest;
use perch_lua::Engine;
use perch_protocol::{
    AskId, Choice, Completions, Controls, EventBody, Part, Problem, ProblemCode, Reaction, Row, RowKind, SessionId,
    clip, limits, parse_command,
};
use perch_render::parts;
use perch_tasks::blocking;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::time::timeout;

pub(crate) use self::built_in::BuiltIn;
pub(crate) use self::help::Help;
pub(crate) use self::panel::ControlPanel;
pub(crate) use self::table::built_in_commands;
use crate::mentions;
use crate::requests::{CommandRunner, Composer};

/// Tunnels give up on a request that takes much longer. The command goes on.
const ANSWER_DEADLINE: Duration = Duration::from_secs(45);
const COMPLETION_DEADLINE: Duration = Duration::from_secs(3);
const COMPLETIONS_OFFERED: usize = 200;

/// What a command has come to. A view is not yet HTML, since a terminal shows it as Markdown.
pub(crate) enum Done {
    React(Reaction),
    View { title: String, view: Part },
}

#[derive(Clone)]
pub struct Commands {
    built_in: Arc<BuiltIn>,
    panel: ControlPanel,
}

impl Commands {
    pub(crate) fn new(built_in: BuiltIn, panel: ControlPanel) -> Self {
        Self { built_in: Arc::new(built_in), panel }
    }

    /// Runs a command to its end, however long that takes.
    pub(crate) async fn execute(&self, session: &SessionId, text: &str) -> Result<Done, Problem> {
        self.execute_beside(session, text, String::new()).await
    }

    /// `draft` is what else the composer holds.
    async fn execute_beside(&self, session: &SessionId, text: &str, draft: String) -> Result<Done, Problem> {
        let Some((name, arguments)) = parse_command(text) else {
            return Err(ProblemCode::BadRequest.because("A command starts with / and its name."));
        };
        let chat = self.panel.contexts.chats.get(session).await?;
        if let Some(command) = built_in_commands().iter().find(|command| command.answers_to(name)) {
            return self.built_in.run(&chat, command, arguments).await;
        }

        // The command may be one of the project's own.
        self.built_in.trust.offer(&chat.header).await;
        let context = self.panel.contexts.of(session).await?;
        let engine = self.panel.extensions.engine(&context).await?;
        let Some(command) = engine.manifest.commands.iter().find(|command| command.answers_to(name)) else {
            return Err(no_such_command(name, &engine, &context));
        };
        let arguments = json!({"name": command.name, "arguments": arguments});
        self.run_lua(&context, &format!("/{}", command.name), "command", arguments, draft).await
    }

    /// Calls Lua in a live row called `title`, which the user can stop.
    async fn run_lua(
        &self,
        context: &Arc<ChatContext>,
        title: &str,
        entry: &'static str,
        arguments: Value,
        draft: String,
    ) -> Result<Done, Problem> {
        let engine = self.panel.extensions.engine(context).await?;
        let row = Row { kind: RowKind::Note, title: title.to_owned(), ..Row::default() };
        let activity = self.built_in.agent.begin_activity(&context.chat.header.id, row);
        self.built_in.agent.announce_list_change(&context.chat.header.id);
        let composer = Composer::new(Arc::new(self.clone()), draft);
        let caller = self.panel.extensions.caller(context).named(title).showing(activity.clone()).at(composer.clone());
        let call = engine.call::<Option<SessionId>>(entry, arguments, caller.into());
        let finished = activity.stop_token().run_until_cancelled(call).await;
        activity.finish();
        self.built_in.agent.announce_list_change(&context.chat.header.id);
        self.built_in.announcer.controls_changed();

        let Some(chat_to_open) = finished else {
            return Ok(Done::React(Reaction::Say(format!("{title} was stopped."))));
        };
        Ok(Done::React(match chat_to_open? {
            Some(chat) => Reaction::Open(Some(chat)),
            None => composer.reaction(),
        }))
    }

    /// Runs `work` apart from its request. If the caller has gone when it ends, what is left to say goes into the chat.
    async fn detached(
        &self,
        session: SessionId,
        work: impl Future<Output = Result<Done, Problem>> + Send + 'static,
    ) -> Result<Reaction, Problem> {
        let agent = self.built_in.agent.clone();
        let (sender, result) = oneshot::channel();
        tokio::spawn(async move {
            let Some(event) = sender.send(work.await).err().and_then(late_event) else { return };
            if let Err(error) = agent.record(&session, &[event]).await {
                tracing::warn!("cannot record how a command ended: {error}");
            }
        });
        let Ok(Ok(done)) = timeout(ANSWER_DEADLINE, result).await else { return Ok(Reaction::Nothing) };
        Ok(match done? {
            Done::React(reaction) => reaction,
            Done::View { title, view } => Reaction::Show { title, html: parts::html(&view) },
        })
    }

    /// Gives the arguments of the command `name` that contain what has been `typed`.
    async fn argument_choices(
        &self,
        context: &Arc<ChatContext>,
        name: &str,
        typed: &str,
    ) -> Result<Vec<Choice>, Problem> {
        let engine = self.panel.extensions.engine(context).await?;
        let mut choices = match engine.manifest.commands.iter().find(|command| command.answers_to(name)) {
            Some(command) => {
                let arguments = json!({"name": command.name, "arguments": typed});
                let call = engine.call("complete", arguments, self.panel.extensions.caller(context).into());
                timeout(COMPLETION_DEADLINE, call).await.ok().and_then(Result::ok).unwrap_or_default()
            }
            None => choices::known(&self.built_in.sessions, context, &name.to_lowercase()).await.unwrap_or_default(),
        };
        let typed = typed.to_lowercase();
        choices.retain(|choice| {
            choice.value.to_lowercase().contains(&typed) || choice.label.to_lowercase().contains(&typed)
        });
        choices.truncate(COMPLETIONS_OFFERED);
        Ok(choices)
    }
}

#[async_trait]
impl CommandsApi for Commands {
    async fn run(&self, session: SessionId, text: String, draft: String) -> Result<Reaction, Problem> {
        limits::check_text(&text)?;
        let commands = self.clone();
        self.detached(session.clone(), async move { commands.execute_beside(&session, text.trim(), draft).await }).await
    }

    async fn tell_view(&self, ask: &AskId, event: String) -> Result<(), Problem> {
        limits::check_text(&event)?;
        let event = serde_json::from_str(&event).ok().filter(Value::is_object);
        self.panel
            .extensions
            .live_views()
            .tell(ask, event.ok_or_else(|| ProblemCode::BadRequest.because("An event is a JSON object."))?)
    }

    async fn press(&self, session: SessionId, binding: usize, draft: String) -> Result<Reaction, Problem> {
        let context = self.panel.contexts.of(&session).await?;
        let engine = self.panel.extensions.engine(&context).await?;
        let Some(key) = engine.manifest.keys.get(binding) else {
            return Err(ProblemCode::NotFound.because("This key is no longer bound."));
        };
        let title = if key.description.is_empty() { key.chord.clone() } else { key.description.clone() };
        let commands = self.clone();
        self.detached(session, async move { commands.run_lua(&context, &title, "key", json!(binding), draft).await })
            .await
    }

    async fn controls(&self, session: Option<&SessionId>, folder: Option<&str>) -> Result<Controls, Problem> {
        Ok(self.panel.controls(session, folder).await)
    }

    async fn complete(
        &self,
        session: Option<&SessionId>,
        folder: Option<&str>,
        text: &str,
        paths: bool,
    ) -> Result<Completions, Problem> {
        let context = self.panel.contexts.of_or_draft(session, folder).await?;
        if mentions::being_typed(text).is_some() {
            let text = text.to_owned();
            return Ok(blocking(move || mentions::complete(context.chat.header.cwd.as_ref(), &text)).await);
        }
        if let Some((name, _)) = parse_command(text)
            && text.contains(' ')
        {
            let typed = text["/".len() + name.len()..].trim_start();
            let choices = self.argument_choices(&context, name, typed).await?;
            if !choices.is_empty() {
                return Ok(Completions { from: text.len() - typed.len(), choices });
            }
        }
        Ok(if paths { paths::complete(context.chat.header.cwd.as_ref(), text) } else { Completions::default() })
    }
}

#[async_trait]
impl CommandRunner for Commands {
    async fn run_for_lua(&self, session: &SessionId, text: &str) -> Result<Reaction, Problem> {
        Ok(match self.execute(session, text).await? {
            Done::React(reaction) => reaction,
            Done::View { view, .. } => Reaction::Say(perch_render::text::to_markdown(&view)),
        })
    }
}

/// Gives what should stay in the chat of a command that has ended with nobody waiting for it.
fn late_event(result: Result<Done, Problem>) -> Option<EventBody> {
    match result {
        Err(problem) => Some(EventBody::Warning { text: problem.message }),
        Ok(Done::React(Reaction::Open(Some(chat)))) => {
            let view = Part::Button { label: "Open the chat".to_owned(), action: format!("/resume {chat}") };
            Some(EventBody::Note { title: "A command".to_owned(), view })
        }
        Ok(Done::React(Reaction::Draft(text))) => {
            Some(EventBody::Note { title: "A draft".to_owned(), view: Part::Code { text, language: None } })
        }
        Ok(_) => None,
    }
}

fn no_such_command(name: &str, engine: &Engine, context: &ChatContext) -> Problem {
    let all = [built_in_commands(), engine.manifest.commands.clone()].concat();
    let known = all.iter().flat_map(|command| command.aliases.iter().chain([&command.name])).map(String::as_str);
    let hint = match nearest(name, known) {
        Some(known) => format!("Did you mean /{known}?"),
        None => "/help lists them.".to_owned(),
    };
    // The command may be in the very file that did not load.
    let problems = [engine.manifest.problems.clone(), context.config.warnings()].concat().join(" ");
    ProblemCode::NotFound.because(format!("There is no command /{}. {hint} {problems}", clip(name, 60)).trim())
}
