//! Slash commands: one registry for those that are built in and those from Lua.

mod built_in;
mod complete;
mod help;

use std::sync::Arc;
use std::time::Duration;

use perch_agent::Setting;
use perch_config::nearest;
use perch_protocol::{
    Controls, EventBody, Part, Problem, ProblemCode, Reaction, Row, RowKind, SessionId, clip, excerpt, parse_command,
};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::time::timeout;

pub(super) use self::built_in::built_in;
use super::Chats;
use super::host::Caller;
use super::workshop::failed;
use crate::render::parts;

/// Tunnels give up on a request that takes much longer. The command goes on.
const ANSWER_DEADLINE: Duration = Duration::from_secs(45);
const SEGMENT_DEADLINE: Duration = Duration::from_secs(5);

pub(super) enum Done {
    React(Reaction),
    /// With its title.
    View(String, Part),
}

impl Chats {
    /// For a chat; or, without one, for a chat that would be created in `folder`.
    pub async fn controls(&self, session: Option<&SessionId>, folder: Option<&str>) -> Result<Controls, Problem> {
        let mut controls = Controls { commands: built_in(), keys: help::keys(&[]), ..Controls::default() };
        let loaded = async {
            let setting = self.setting_or_draft(session, folder).await?;
            controls.looks = Some(setting.config.ui.looks());
            controls.problems = [setting.config.warnings(), setting.config.profiles().problems].concat();
            Ok::<_, Problem>((self.engine(&setting).await?, setting))
        };
        let (engine, setting) = match loaded.await {
            Ok(loaded) => loaded,
            Err(problem) => return Ok(Controls { problems: vec![problem.message], ..controls }),
        };
        controls.commands.extend(engine.manifest.commands.clone());
        controls.keys = help::keys(&engine.manifest.keys);
        controls.problems.extend(engine.manifest.problems.clone());
        if session.is_some() && engine.manifest.has_hook("segment") {
            let call = engine.call::<Vec<String>>("segments", Value::Null, Caller::new(self, &setting).into());
            let texts = timeout(SEGMENT_DEADLINE, call).await.ok().and_then(Result::ok).unwrap_or_default();
            controls.segments = texts.iter().map(|text| excerpt(text, 120)).filter(|text| !text.is_empty()).collect();
        }
        Ok(controls)
    }

    async fn setting_or_draft(
        &self,
        session: Option<&SessionId>,
        folder: Option<&str>,
    ) -> Result<Arc<Setting>, Problem> {
        match session {
            Some(session) => self.setting(session).await,
            None => self.setting_in(folder).map(Arc::new),
        }
    }

    pub async fn command(&self, session: SessionId, text: String) -> Result<Reaction, Problem> {
        crate::check_text(&text)?;
        let (chats, id) = (self.clone(), session.clone());
        self.detached(session, async move { chats.execute(&id, text.trim()).await }).await
    }

    /// Runs the binding with this number among the extensions'.
    pub async fn press(&self, session: SessionId, binding: usize) -> Result<Reaction, Problem> {
        let (chats, setting) = (self.clone(), self.setting(&session).await?);
        let engine = self.engine(&setting).await?;
        let key = engine
            .manifest
            .keys
            .get(binding)
            .ok_or_else(|| ProblemCode::NotFound.because("This key is no longer bound."))?;
        let title = if key.description.is_empty() { key.chord.clone() } else { key.description.clone() };
        self.detached(session, async move { chats.run_lua(&setting, &title, "key", json!(binding)).await }).await
    }

    /// If the caller has gone by the time that it ends, what is left to say goes into the chat.
    async fn detached(
        &self,
        session: SessionId,
        work: impl Future<Output = Result<Done, Problem>> + Send + 'static,
    ) -> Result<Reaction, Problem> {
        let (chats, (sender, result)) = (self.clone(), oneshot::channel());
        tokio::spawn(async move {
            let late = match sender.send(work.await) {
                Err(Err(problem)) => EventBody::Warning { text: problem.message },
                Err(Ok(Done::React(Reaction::Open(Some(chat))))) => EventBody::Note {
                    title: "A command".to_owned(),
                    view: Part::Button { label: "Open the chat".to_owned(), action: format!("/resume {chat}") },
                },
                _ => return,
            };
            let _ = chats.0.agent.record(&session, &[late]).await;
        });
        Ok(match timeout(ANSWER_DEADLINE, result).await.ok().and_then(Result::ok).transpose()? {
            Some(Done::React(reaction)) => reaction,
            Some(Done::View(title, view)) => Reaction::Show { title, html: parts::html(&view) },
            None => Reaction::Nothing,
        })
    }

    pub(super) async fn execute(&self, session: &SessionId, text: &str) -> Result<Done, Problem> {
        let (name, arguments) = parse_command(text)
            .ok_or_else(|| ProblemCode::BadRequest.because("A command starts with / and its name."))?;
        let chat = self.0.store.chat(session).await?;
        if let Some(command) = built_in().iter().find(|command| command.answers_to(name)) {
            return self.run_built_in(chat, command, arguments).await;
        }
        let _ = self.offer_trust(&chat.header).await;
        let setting = self.setting(session).await?;
        let engine = self.engine(&setting).await?;
        let Some(command) = engine.manifest.commands.iter().find(|command| command.answers_to(name)) else {
            let all = [built_in(), engine.manifest.commands.clone()].concat();
            let known =
                all.iter().flat_map(|command| command.aliases.iter().chain([&command.name])).map(String::as_str);
            let hint = nearest(name, known)
                .map_or_else(|| "/help lists them.".to_owned(), |known| format!("Did you mean /{known}?"));
            // It may be the very one that did not load.
            let problems = [engine.manifest.problems.clone(), setting.config.warnings()].concat().join(" ");
            return Err(ProblemCode::NotFound
                .because(format!("There is no command /{}. {hint} {problems}", clip(name, 60)).trim()));
        };
        self.run_lua(
            &setting,
            &format!("/{}", command.name),
            "command",
            json!({"name": command.name, "arguments": arguments}),
        )
        .await
    }

    async fn run_lua(
        &self,
        setting: &Arc<Setting>,
        title: &str,
        entry: &'static str,
        arguments: Value,
    ) -> Result<Done, Problem> {
        let row = Row { kind: RowKind::Note, title: title.to_owned(), ..Row::default() };
        let (engine, activity) =
            (self.engine(setting).await?, self.0.agent.begin_activity(&setting.chat.header.id, row));
        let call = engine.call::<Option<SessionId>>(
            entry,
            arguments,
            Caller::new(self, setting).named(title).showing(activity.clone()).into(),
        );
        let finished = activity.stop_token().run_until_cancelled(call).await;
        activity.finish();
        self.0.controls_changed.send_replace(());
        Ok(Done::React(match finished.transpose().map_err(failed)? {
            Some(Some(chat)) => Reaction::Open(Some(chat)),
            Some(None) => Reaction::Nothing,
            None => Reaction::Say(format!("{title} was stopped.")),
        }))
    }
}
