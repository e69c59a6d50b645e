//! The arguments that the built-in commands take, for completion and for their selectors.

use std::time::Duration;

use futures::future::join_all;
use perch_agent::ChatContext;
use perch_config::{Config, local_time};
use perch_protocol::{Choice, ExportFormat, PermissionMode, Problem, Switch, Theme, limits};
use perch_store::ChatRecord;
use tokio::time::timeout;

use crate::Sessions;

/// The selector should open at once, with or without a slow provider's list.
const LIST_DEADLINE: Duration = Duration::from_millis(1500);
const CHATS_OFFERED: u32 = 200;

/// Gives the choices that are known without asking a provider.
pub(super) async fn known(sessions: &Sessions, context: &ChatContext, command: &str) -> Result<Vec<Choice>, Problem> {
    Ok(match command {
        "model" => marking(context.config.model_names(), model_in_use(context)),
        "reasoning" => {
            let (model, _) = context.models()?;
            marking(model.levels(), model.nearest_level(context.reasoning()))
        }
        "mode" => marking(PermissionMode::ALL, Some(sessions.contexts.mode(context).await?)),
        "theme" => marking(Theme::ALL, None::<Theme>),
        "export" => marking(ExportFormat::ALL, None::<ExportFormat>),
        "show" | "verbose" => {
            let switches = Switch::ALL.into_iter().map(Switch::words).filter(|(own, _)| *own == command);
            marking(switches.flat_map(|(_, name)| [format!("{name} on"), format!("{name} off")]), None::<String>)
        }
        "resume" => {
            let mut chats = sessions.listing(None, CHATS_OFFERED).await?;
            chats.retain(|(_, chat)| chat.header.id != context.chat.header.id && !chat.summary.title.is_empty());
            chats.into_iter().map(chat_choice).collect()
        }
        _ => Vec::new(),
    })
}

/// Gives the models that the providers list, and that the config does not name already.
pub(super) async fn listed_models(llm: &perch_llm::Client, context: &ChatContext) -> Vec<Choice> {
    let config = &context.config;
    let lists = join_all(config.providers.keys().map(|provider| models_of(llm, config, provider))).await;
    let named: Vec<String> = config.model_names().iter().filter_map(|name| by_id(config, name)).collect();
    let others = lists.into_iter().flatten().flatten().filter(|listed| !named.contains(listed));
    marking(others, model_in_use(context))
}

async fn models_of(llm: &perch_llm::Client, config: &Config, provider: &str) -> Option<Vec<String>> {
    let any_model = config.model(&format!("{provider}:any")).ok()?;
    let ids = timeout(LIST_DEADLINE, llm.list_models(&any_model)).await.ok()?.ok()?;
    Some(ids.iter().take(limits::CHOICES).map(|id| format!("{provider}:{id}")).collect())
}

/// Turns `provider:alias` into `provider:id`, which is how a provider's list would name the same model.
fn by_id(config: &Config, name: &str) -> Option<String> {
    let provider = name.split(':').next()?;
    Some(format!("{provider}:{}", config.model(name).ok()?.id))
}

fn model_in_use(context: &ChatContext) -> Option<String> {
    context.models().ok().map(|(model, _)| model.name)
}

/// Makes a choice of each value, and marks the one that is in use.
fn marking(values: impl IntoIterator<Item = impl ToString>, in_use: Option<impl ToString>) -> Vec<Choice> {
    let in_use = in_use.map(|value| value.to_string());
    let choice = |value: String| {
        let note = if in_use.as_ref() == Some(&value) { "In use" } else { "" };
        Choice { label: value.clone(), note: note.to_owned(), value }
    };
    values.into_iter().map(|value| choice(value.to_string())).collect()
}

fn chat_choice((short_id, chat): (String, ChatRecord)) -> Choice {
    let note = format!("{short_id} · {} · {}", local_time(chat.summary.modified_at), chat.totals.last_message);
    Choice { value: short_id, label: chat.summary.title, note }
}
