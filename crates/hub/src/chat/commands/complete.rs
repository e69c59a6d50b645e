//! Completes a command's arguments, and paths.

use std::path::Path;
use std::time::Duration;

use perch_config::expand_home;
use perch_protocol::{Choice, Completions, Problem, SessionId, parse_command};
use serde_json::json;

use crate::chat::Chats;
use crate::chat::host::Caller;

const OFFERED: usize = 200;
const LOOKED_AT: usize = 50_000;
const LUA_DEADLINE: Duration = Duration::from_secs(3);

impl Chats {
    /// `text` ends at the cursor. With `paths`, its last word is completed as one if nothing else fits.
    pub async fn complete(
        &self,
        session: Option<&SessionId>,
        folder: Option<&str>,
        text: &str,
        paths: bool,
    ) -> Result<Completions, Problem> {
        let setting = self.setting_or_draft(session, folder).await?;
        if let Some((name, _)) = parse_command(text).filter(|_| text.contains(' ')) {
            let typed = text[1 + name.len()..].trim_start();
            let mut choices = self.choices(&setting, &name.to_lowercase(), false).await.unwrap_or_default();
            let engine = self.engine(&setting).await?;
            if let Some(command) = engine.manifest.commands.iter().find(|command| command.answers_to(name)) {
                let call = engine.call(
                    "complete",
                    json!({"name": command.name, "arguments": typed}),
                    Caller::new(self, &setting).into(),
                );
                choices = tokio::time::timeout(LUA_DEADLINE, call).await.ok().and_then(Result::ok).unwrap_or_default();
            }
            choices.retain(|choice| {
                [&choice.value, &choice.label].iter().any(|own| own.to_lowercase().contains(&typed.to_lowercase()))
            });
            choices.truncate(OFFERED);
            if !choices.is_empty() {
                return Ok(Completions { from: text.len() - typed.len(), choices });
            }
        }
        Ok(if paths { complete_path(setting.chat.header.cwd.as_ref(), text) } else { Completions::default() })
    }
}

fn complete_path(cwd: &Path, text: &str) -> Completions {
    let word = text.rsplit(|ch: char| ch.is_whitespace() || "\"'`(@".contains(ch)).next().unwrap_or_default();
    let (folder, start) = word.split_at(word.rfind('/').map_or(0, |slash| slash + 1));
    let entries = cwd.join(expand_home(folder)).read_dir().into_iter().flatten().flatten().take(LOOKED_AT);
    let names = entries.filter_map(|entry| {
        let name = entry
            .file_name()
            .into_string()
            .ok()
            .filter(|name| name.starts_with(start) && (!start.is_empty() || !name.starts_with('.')))?;
        Some(name + if entry.path().is_dir() { "/" } else { "" })
    });
    let mut names: Vec<String> = names.collect();
    names.sort();
    // The first and the last have no more in common than all of them, so the common prefix stays true.
    if names.len() > OFFERED {
        names.drain(OFFERED - 1..names.len() - 1);
    }
    let choices = names.into_iter().map(|name| Choice { value: name.clone(), label: name, note: String::new() });
    Completions { from: text.len() - start.len(), choices: choices.collect() }
}
