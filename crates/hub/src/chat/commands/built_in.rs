use std::str::FromStr;
use std::time::Duration;

use futures::future::join_all;
use perch_agent::Setting;
use perch_protocol::{
    Ask, AskKind, ChatChange, Choice, CommandInfo, Effect, EventBody, ExportFormat, Part, PermissionMode, Problem,
    ProblemCode, Reaction, Switch, Theme, plural, short_count,
};
use perch_store::ChatRecord;

use super::Done;
use crate::chat::Chats;
use crate::chat::approval::{chosen, option};
use crate::inbox::question;
use crate::providers::list_models;

pub(super) const SOURCE: &str = "built-in";
/// The selector should open at once, with or without a slow provider's list.
const LIST_DEADLINE: Duration = Duration::from_millis(1500);

/// Usage, aliases and description.
const COMMANDS: [(&str, &[&str], &str); 17] = [
    ("/help", &[], "List the commands and keys"),
    ("/model [provider:alias]", &[], "Choose the model"),
    ("/reasoning [level]", &[], "Set how hard the model thinks"),
    ("/mode [mode]", &[], "Set what the agent may do unasked"),
    ("/resume [id]", &[], "Switch to another chat"),
    ("/new", &["clear"], "Start a new chat here"),
    ("/status", &[], "Show this chat's model, context and cost"),
    ("/compact [focus]", &[], "Summarise the chat to free the window"),
    ("/theme [system|light|dark]", &[], "Choose the theme"),
    ("/show [memory|tools on|off]", &[], "Choose which rows appear"),
    ("/verbose [tools|memory|system|thinking on|off]", &[], "Choose how much they show"),
    ("/queue [rm N]", &[], "List what runs and waits, or remove an entry"),
    ("/export [markdown|json] [path]", &[], "Save the chat as a file"),
    ("/rename TITLE", &[], "Give the chat a title"),
    ("/archive", &[], "Put the chat away, or bring it back"),
    ("/reload", &[], "Load the extensions again"),
    ("/quit", &[], "Leave the chat; its work goes on"),
];

pub(in crate::chat) fn built_in() -> Vec<CommandInfo> {
    let info = |(usage, aliases, description): &(&str, &[&str], &str)| CommandInfo {
        name: usage[1..].split(' ').next().unwrap_or_default().to_owned(),
        description: (*description).to_owned(),
        usage: (*usage).to_owned(),
        aliases: aliases.iter().map(|alias| (*alias).to_owned()).collect(),
        source: SOURCE.to_owned(),
    };
    COMMANDS.iter().map(info).collect()
}

fn word<T: FromStr<Err = String>>(text: &str) -> Result<T, Problem> {
    text.parse().map_err(|cause| ProblemCode::BadRequest.because(format!("That is an {cause}.")))
}

impl Chats {
    pub(super) async fn run_built_in(
        &self,
        chat: ChatRecord,
        command: &CommandInfo,
        arguments: &str,
    ) -> Result<Done, Problem> {
        let (session, name) = (&chat.header.id, command.name.as_str());
        let misused = || ProblemCode::BadRequest.because(format!("Write it as `{}`.", command.usage));
        let change =
            async |change: ChatChange, said: String| self.change(session, change).await.map(|()| Reaction::Say(said));
        let (unchanged, words) = (ChatChange::default(), arguments.split_whitespace().collect::<Vec<_>>());
        Ok(Done::React(match (name, words.as_slice()) {
            ("help", _) => return Ok(Done::View("Help".to_owned(), self.help(session).await?)),
            ("status", _) => return Ok(Done::View("Status".to_owned(), self.status_view(session).await?)),
            ("model" | "reasoning" | "mode" | "resume" | "theme", []) => {
                let mut choices = self.choices(&*self.setting(session).await?, name, true).await?;
                choices.iter_mut().for_each(|choice| choice.value = format!("/{name} {}", choice.value));
                Reaction::Pick { title: command.description.clone(), choices }
            }
            ("model", [model]) => {
                change(
                    ChatChange { model: Some((*model).to_owned()), ..unchanged },
                    format!("The model is now {model}."),
                )
                .await?
            }
            ("reasoning", [level]) => {
                change(ChatChange { reasoning: Some(word(level)?), ..unchanged }, format!("Reasoning is now {level}."))
                    .await?
            }
            ("mode", [_]) if chat.header.parent.is_some() => {
                return Err(ProblemCode::Conflict.because("A child has its parent's mode."));
            }
            ("mode", [mode]) => {
                change(ChatChange { mode: Some(word(mode)?), ..unchanged }, format!("The mode is now {mode}.")).await?
            }
            ("rename", [_, ..]) => {
                change(ChatChange { title: Some(arguments.to_owned()), ..unchanged }, "Renamed.".to_owned()).await?
            }
            ("archive", []) => {
                let said = if chat.summary.archived { "The chat is back in the list." } else { "Archived." };
                change(ChatChange { archived: Some(!chat.summary.archived), ..unchanged }, said.to_owned()).await?
            }
            ("resume", [id]) => Reaction::Open(Some(self.resolve(Some(id), &chat.header.cwd).await?)),
            ("new", []) => Reaction::Open(Some(self.create_after(&chat).await?)),
            ("quit", []) => Reaction::Open(None),
            ("theme", [theme]) => Reaction::Theme(word(theme)?),
            ("compact", _) => {
                Reaction::Say(match self.0.agent.compact(&*self.setting(session).await?, arguments).await? {
                    Some((before, after)) => {
                        format!("Compacted from about {} to {} tokens.", short_count(before), short_count(after))
                    }
                    None => "There is nothing to compact yet.".to_owned(),
                })
            }
            ("show" | "verbose", []) => Reaction::Switch(None),
            ("show" | "verbose", [switch, state @ ("on" | "off")]) => {
                let switch = Switch::ALL.into_iter().find(|own| own.words() == (name, *switch)).ok_or_else(misused)?;
                Reaction::Switch(Some((switch, *state == "on")))
            }
            ("queue", []) => Reaction::Queue,
            ("queue", ["rm", number]) => {
                let (work, index) =
                    (self.work(session).await?, number.parse::<usize>().ok().and_then(|number| number.checked_sub(1)));
                let entry = work.numbered().nth(index.ok_or_else(misused)?);
                let missing = || {
                    ProblemCode::NotFound
                        .because(format!("The queue has no entry {number}. It may have started meanwhile."))
                };
                Reaction::Removed(self.remove(session, &entry.ok_or_else(missing)?.entry).await?)
            }
            ("export", _) => self.export_to(&chat, arguments).await?,
            ("reload", []) => {
                let _ = self.offer_trust(&chat.header).await;
                let reloaded = self.reload(&self.setting(session).await?).await;
                self.0.controls_changed.send_replace(());
                let manifest = reloaded?.manifest.clone();
                Reaction::Say(format!(
                    "Reloaded: {} and {}.",
                    plural(manifest.tools.len(), "tool"),
                    plural(manifest.commands.len(), "command")
                ))
            }
            _ => return Err(misused()),
        }))
    }

    /// The arguments that a command takes. `thorough` also asks the providers for their models.
    pub(super) async fn choices(
        &self,
        setting: &Setting,
        command: &str,
        thorough: bool,
    ) -> Result<Vec<Choice>, Problem> {
        let plain = |values: Vec<String>, current: Option<String>| {
            let note = |value: &String| if Some(value) == current.as_ref() { "In use" } else { "" }.to_owned();
            values.into_iter().map(|value| Choice { label: value.clone(), note: note(&value), value }).collect()
        };
        let model = setting.models().ok().map(|(model, _)| model);
        Ok(match command {
            "model" => {
                let (config, mut names) = (&setting.config, setting.config.model_names());
                let named = names.len();
                let lists = config
                    .providers
                    .keys()
                    .filter(|_| thorough)
                    .map(|provider| list_models(config, provider, LIST_DEADLINE));
                for listed in join_all(lists).await.into_iter().flatten().flatten() {
                    let is_known = |name: &String| {
                        config.model(name).is_ok_and(|model| {
                            listed == format!("{}:{}", name.split(':').next().unwrap_or_default(), model.id)
                        })
                    };
                    names.extend((!names[..named].iter().any(is_known)).then_some(listed));
                }
                plain(names, model.map(|model| model.name))
            }
            "reasoning" => {
                let model = setting.models()?.0;
                plain(
                    model.levels().iter().map(ToString::to_string).collect(),
                    model.nearest_level(setting.reasoning()).map(|level| level.to_string()),
                )
            }
            "mode" => plain(
                PermissionMode::ALL.iter().map(ToString::to_string).collect(),
                Some(self.mode(setting).await?.to_string()),
            ),
            "theme" => plain(Theme::ALL.iter().map(ToString::to_string).collect(), None),
            "export" => plain(ExportFormat::ALL.iter().map(ToString::to_string).collect(), None),
            "show" | "verbose" => {
                let switches = Switch::ALL.into_iter().map(Switch::words).filter(|(own, _)| *own == command);
                plain(switches.flat_map(|(_, name)| [format!("{name} on"), format!("{name} off")]).collect(), None)
            }
            "resume" => {
                let others = self
                    .listing(None, 200)
                    .await?
                    .into_iter()
                    .filter(|(_, chat)| chat.header.id != setting.chat.header.id);
                let choice = |(id, chat): (String, ChatRecord)| Choice {
                    note: format!(
                        "{id} · {} · {}",
                        crate::local_time(chat.summary.modified_at),
                        chat.totals.last_message
                    ),
                    label: chat.summary.title,
                    value: id,
                };
                others.filter(|(_, chat)| !chat.summary.title.is_empty()).map(choice).collect()
            }
            _ => Vec::new(),
        })
    }

    async fn export_to(&self, chat: &ChatRecord, arguments: &str) -> Result<Reaction, Problem> {
        let (first, rest) = arguments.split_once(char::is_whitespace).unwrap_or((arguments, ""));
        let by_ending = if arguments.ends_with(".jsonl") || arguments.ends_with(".json") {
            ExportFormat::Json
        } else {
            ExportFormat::Markdown
        };
        let (format, path) = first.parse().map_or((by_ending, arguments), |format| (format, rest.trim()));
        if path.is_empty() {
            return Ok(Reaction::Export(format));
        }
        let export = self.export(&chat.header.id, format).await?;
        let unwritable =
            |error: std::io::Error| ProblemCode::BadRequest.because(format!("Cannot write {path}: {error}"));
        let mut file = perch_permit::resolve(chat.header.cwd.as_ref(), path).map_err(unwritable)?;
        if file.is_dir() || path.ends_with('/') {
            file.push(&export.name);
        }
        if file.symlink_metadata().is_ok() {
            let options = vec![option("Replace it", Effect::Once), option("Keep it", Effect::Refuse)];
            let ask = Ask { options, ..question(AskKind::Approval, format!("{} exists. Replace it?", file.display())) };
            if chosen(&self.ask(&chat.header, ask).await?) != Some(0) {
                return Ok(Reaction::Say("Nothing was written.".to_owned()));
            }
        }
        perch_permit::replace_exactly(&file, export.text.as_bytes()).map_err(unwritable)?;
        let view = Part::Text {
            text: format!("Wrote {} ({}).", file.display(), plural(export.text.len(), "byte")),
            tone: None,
        };
        self.0.agent.record(&chat.header.id, &[EventBody::Note { title: "/export".to_owned(), view }]).await?;
        Ok(Reaction::Nothing)
    }
}
