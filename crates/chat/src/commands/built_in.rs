//! Runs the built-in commands.

use std::num::NonZeroUsize;
use std::str::FromStr;

use perch_agent::{Agent, AgentError};
use perch_api::{MessagesApi, SessionsApi};
use perch_protocol::{
    ChatChange, ChatHeader, CommandInfo, Part, Problem, ProblemCode, Reaction, SessionId, Switch, plural, short_count,
};
use perch_store::ChatRecord;

use super::{Done, Help, choices, export_to, help};
use crate::announcer::Announcer;
use crate::approvals::Approvals;
use crate::contexts::Contexts;
use crate::extensions::Extensions;
use crate::mcp::McpServers;
use crate::trust::TrustOffers;
use crate::{Exports, GlobalHooks, Messages, Sessions};

pub(crate) struct BuiltIn {
    pub agent: Agent,
    pub llm: perch_llm::Client,
    pub mcp: McpServers,
    pub contexts: Contexts,
    pub sessions: Sessions,
    pub messages: Messages,
    pub exports: Exports,
    pub approvals: Approvals,
    pub trust: TrustOffers,
    pub extensions: Extensions,
    pub hooks: GlobalHooks,
    pub announcer: Announcer,
    pub help: Help,
}

impl BuiltIn {
    pub(super) async fn run(&self, chat: &ChatRecord, command: &CommandInfo, arguments: &str) -> Result<Done, Problem> {
        let session = &chat.header.id;
        let (title, view) = match command.name.as_str() {
            "help" => ("Help", self.help.view(&chat.header).await?),
            "status" => ("Status", help::status_view(&self.sessions.status(session).await?)),
            "signin" => ("Sign in", self.sign_in(session, arguments).await?),
            _ => return self.react(chat, command, arguments).await.map(Done::React),
        };
        Ok(Done::View { title: title.to_owned(), view })
    }

    async fn react(&self, chat: &ChatRecord, command: &CommandInfo, arguments: &str) -> Result<Reaction, Problem> {
        let session = &chat.header.id;
        let name = command.name.as_str();
        let words: Vec<&str> = arguments.split_whitespace().collect();
        if let Some((change, confirmation)) = change_for(chat, name, &words, arguments)? {
            self.sessions.change(session, change).await?;
            return Ok(Reaction::Say(confirmation));
        }
        let misused = || ProblemCode::BadRequest.because(format!("Write it as `{}`.", command.usage));
        Ok(match (name, words.as_slice()) {
            ("model" | "reasoning" | "mode" | "resume" | "theme", []) => self.selector(session, command).await?,
            ("resume", [id]) => Reaction::Open(Some(self.sessions.resolve(Some(id), &chat.header.cwd).await?)),
            ("new", []) => Reaction::Open(Some(self.sessions.create_after(chat).await?)),
            ("quit", []) => Reaction::Open(None),
            ("theme", [theme]) => Reaction::Theme(parse_word(theme)?),
            ("compact", _) => self.compact(session, arguments).await?,
            ("show" | "verbose", []) => Reaction::Switch(None),
            ("show" | "verbose", [switch, state @ ("on" | "off")]) => {
                let switch = Switch::ALL.into_iter().find(|own| own.words() == (name, *switch)).ok_or_else(misused)?;
                Reaction::Switch(Some((switch, *state == "on")))
            }
            ("queue", []) => Reaction::Queue,
            ("queue", ["rm", number]) => self.remove_entry(session, number.parse().map_err(|_| misused())?).await?,
            ("export", _) => export_to::run(self, &chat.header, arguments).await?,
            ("reload", []) => self.reload(&chat.header).await?,
            _ => return Err(misused()),
        })
    }

    async fn sign_in(&self, session: &SessionId, name: &str) -> Result<Part, Problem> {
        if self.sessions.server.is_none() {
            return Err(ProblemCode::NobodyToAsk.because("Sign in from a chat of the web app."));
        }
        let own = &self.contexts.configs.current().server;
        let port = own.listen.rsplit(':').next().unwrap_or_default();
        let origin = own.public_url.as_ref().map_or_else(|| format!("http://localhost:{port}"), ToString::to_string);
        let page = self.mcp.begin_sign_in(&self.contexts.of(session).await?.config, name, &origin).await?;
        Ok(Part::Markdown {
            text: format!("[Open the page that signs you in](<{page}>). The link works once, for 15 minutes."),
        })
    }

    /// The value of each choice is the whole command that makes it.
    async fn selector(&self, session: &SessionId, command: &CommandInfo) -> Result<Reaction, Problem> {
        let context = self.contexts.of(session).await?;
        let mut choices = choices::known(&self.sessions, &context, &command.name).await?;
        if command.name == "model" {
            choices.extend(choices::listed_models(&self.llm, &context).await);
        }
        for choice in &mut choices {
            choice.value = format!("/{} {}", command.name, choice.value);
        }
        Ok(Reaction::Pick { title: command.description.clone(), choices })
    }

    async fn compact(&self, session: &SessionId, focus: &str) -> Result<Reaction, Problem> {
        let context = self.contexts.of(session).await?;
        Ok(Reaction::Say(match self.agent.compact(&context, focus).await {
            Ok(Some((before, after))) => {
                format!("Compacted from about {} to {} tokens.", short_count(before), short_count(after))
            }
            Ok(None) => "There is nothing to compact yet.".to_owned(),
            Err(AgentError::Stopped) => "/compact was stopped.".to_owned(),
            Err(error) => return Err(error.into()),
        }))
    }

    /// `number` is the entry's in the list that `/queue` shows.
    async fn remove_entry(&self, session: &SessionId, number: NonZeroUsize) -> Result<Reaction, Problem> {
        let work = self.messages.work(session).await?;
        let Some(entry) = work.numbered().nth(number.get() - 1) else {
            let missing = format!("The queue has no entry {number}. It may have started meanwhile.");
            return Err(ProblemCode::NotFound.because(missing));
        };
        Ok(Reaction::Removed(self.messages.remove(session, &entry.entry).await?))
    }

    async fn reload(&self, chat: &ChatHeader) -> Result<Reaction, Problem> {
        self.trust.offer(chat).await;
        let context = self.contexts.of(&chat.id).await?;
        let reloaded = self.extensions.reload(&context).await;
        self.announcer.controls_changed();
        let engine = reloaded?;
        self.hooks.load().await?;
        let tools = plural(engine.manifest.tools.len(), "tool");
        let commands = plural(engine.manifest.commands.len(), "command");
        Ok(Reaction::Say(format!("Reloaded: {tools} and {commands}.")))
    }
}

/// If the command changes one of the chat's settings, this gives the change and the words that confirm it.
fn change_for(
    chat: &ChatRecord,
    name: &str,
    words: &[&str],
    arguments: &str,
) -> Result<Option<(ChatChange, String)>, Problem> {
    let mut change = ChatChange::default();
    let confirmation = match (name, words) {
        ("model", [model]) => {
            change.model = Some(model.to_string());
            format!("The model is now {model}.")
        }
        ("reasoning", [level]) => {
            change.reasoning = Some(parse_word(level)?);
            format!("Reasoning is now {level}.")
        }
        ("mode", [_]) if chat.header.parent.is_some() => {
            return Err(ProblemCode::Conflict.because("A child has its parent's mode."));
        }
        ("mode", [mode]) => {
            change.mode = Some(parse_word(mode)?);
            format!("The mode is now {mode}.")
        }
        ("rename", [_, ..]) => {
            change.title = Some(arguments.to_owned());
            "Renamed.".to_owned()
        }
        ("archive", []) => {
            change.archived = Some(!chat.summary.archived);
            if chat.summary.archived { "The chat is back in the list." } else { "Archived." }.to_owned()
        }
        _ => return Ok(None),
    };
    Ok(Some((change, confirmation)))
}

fn parse_word<T: FromStr<Err = String>>(word: &str) -> Result<T, Problem> {
    word.parse().map_err(|cause| ProblemCode::BadRequest.because(format!("That is an {cause}.")))
}
