//! The one table of keys, and what `/help` and `/status` show.

use perch_lua::KeyInfo;
use perch_permit::sandbox::{Enforced, Mechanism};
use perch_protocol::{Binding, EventBody, KeyAction, KeyContext, Part, Problem, SessionId, Tone, dollars, short_count};

use super::built_in::SOURCE;
use crate::chat::Chats;

/// An extension's key wins over a built-in one, and a key for one context over one for any.
pub(super) fn keys(from_extensions: &[KeyInfo]) -> Vec<Binding> {
    let command = |text: &str| KeyAction::Command(text.to_owned());
    let built_in = [
        ("ctrl+k", KeyContext::Any, "Jump to a chat, a pane or a command, or search", KeyAction::Palette),
        ("alt+m", KeyContext::Any, "Choose the model", command("/model")),
        ("alt+r", KeyContext::Any, "Choose the reasoning level", command("/reasoning")),
        ("alt+n", KeyContext::Any, "Start a new chat here", command("/new")),
        ("alt+q", KeyContext::Any, "Show the queue", command("/queue")),
        ("alt+o", KeyContext::Any, "Collapse or expand tools", KeyAction::CollapseTools),
        ("alt+g", KeyContext::Any, "Write in a large editor", KeyAction::Editor),
        ("alt+l", KeyContext::Any, "Clear the view", KeyAction::ClearView),
        ("ctrl+enter", KeyContext::Turn, "Send now, to steer the turn", KeyAction::Steer),
    ];
    let own = from_extensions.iter().cloned().enumerate();
    let mut keys: Vec<Binding> = own
        .map(|(index, KeyInfo { chord, context, description, source })| Binding {
            chord,
            context,
            description,
            action: KeyAction::Extension(index),
            source,
        })
        .collect();
    keys.sort_by_key(|key| key.context == KeyContext::Any);
    for (chord, context, description, action) in built_in {
        if !keys.iter().any(|key| key.chord == chord && key.context == KeyContext::Any) {
            keys.push(Binding {
                chord: chord.to_owned(),
                context,
                description: description.to_owned(),
                action,
                source: SOURCE.to_owned(),
            });
        }
    }
    keys
}

/// The composer's own, which cannot be bound.
const FIXED_KEYS: [[&str; 3]; 5] = [
    ["enter", "Send; during a turn the message waits", "any"],
    ["shift+enter", "Start a line", "any"],
    ["tab", "Complete a command, an argument or a path", "any"],
    ["up, down", "Earlier messages, from the first or last line", "any"],
    ["esc", "Close a selector, else interrupt, else clear the input (Up brings it back)", "any"],
];

fn section(title: &str, columns: &[&str], rows: Vec<Vec<String>>) -> Vec<Part> {
    let columns = columns.iter().map(|column| (*column).to_owned()).collect();
    let heading = Part::Text { text: title.to_owned(), tone: Some(Tone::Heading) };
    if rows.is_empty() { Vec::new() } else { vec![heading, Part::Table { columns, rows }] }
}

impl Chats {
    pub(super) async fn help(&self, session: &SessionId) -> Result<Part, Problem> {
        let controls = self.controls(Some(session), None).await?;
        let homes = [self.0.places.config.display().to_string(), self.0.store.chat(session).await?.header.project]
            .map(|home| home + "/");
        let short =
            |source: String| homes.iter().find_map(|home| source.strip_prefix(home)).unwrap_or(&source).to_owned();
        let commands = controls.commands.into_iter().map(|command| {
            let aliases: String = command.aliases.iter().map(|alias| format!(", /{alias}")).collect();
            vec![command.usage + &aliases, command.description, short(command.source)]
        });
        let fixed = FIXED_KEYS.iter().map(|key| key.iter().chain([&SOURCE]).map(|text| (*text).to_owned()).collect());
        let keys = controls
            .keys
            .into_iter()
            .map(|key| vec![key.chord, key.description, key.context.to_string(), short(key.source)]);
        let mut parts: Vec<Part> =
            controls.problems.into_iter().map(|text| Part::Text { text, tone: Some(Tone::Bad) }).collect();
        parts.extend(section("Commands", &["Command", "Does", "From"], commands.collect()));
        parts.extend(section("Keys", &["Key", "Does", "When", "From"], fixed.chain(keys).collect()));
        if let Ok(setting) = self.setting(session).await {
            let agents = setting.config.profiles().items.into_iter().map(|profile| {
                vec![
                    profile.persona.name,
                    [vec![profile.persona.description], profile.notes].concat().join(" "),
                    short(profile.source),
                ]
            });
            parts.extend(section("Agents", &["Agent", "Is", "From"], agents.collect()));
            if let Ok(engine) = self.engine(&setting).await {
                let offered = self.offered(&setting, &engine.manifest.tools).await?;
                let tools = engine.manifest.tools.iter().filter(|tool| offered.contains(&tool.spec));
                parts.extend(section(
                    "Tools",
                    &["Tool", "From"],
                    tools.map(|tool| vec![tool.spec.name.clone(), short(tool.source.clone())]).collect(),
                ));
            }
        }
        Ok(Part::Stack { parts })
    }

    pub(super) async fn status_view(&self, session: &SessionId) -> Result<Part, Problem> {
        let status = self.status(session).await?;
        let (totals, usage) = (&status.totals, status.totals.usage);
        let window = status.context_window.map_or_else(|| "an unknown window".to_owned(), short_count);
        let sandbox = match Mechanism::detect().enforced() {
            Enforced::Fully => "Enforced",
            Enforced::Partly => "Partial, so every command asks. `perch doctor` says why",
            Enforced::Not => "Not available, so every command asks. `perch doctor` says why",
        };
        let rows = [
            ("Chat", format!("{} ({session})", status.short_id)),
            ("Agent", status.chat.agent.clone()),
            ("Folder", status.chat.cwd.clone()),
            ("Model", status.model.clone().unwrap_or_else(|| "None".to_owned())),
            (
                "Reasoning",
                status.reasoning.map_or_else(|| "The provider's default".to_owned(), |level| level.to_string()),
            ),
            ("Mode", status.mode.to_string()),
            ("Sandbox", sandbox.to_owned()),
            ("Messages", totals.messages.to_string()),
            ("Context", format!("{} of {window}", short_count(totals.context_tokens))),
            (
                "Tokens",
                format!(
                    "{} in ({} cached), {} out",
                    short_count(usage.input_tokens),
                    short_count(usage.cache_read_tokens),
                    short_count(usage.output_tokens)
                ),
            ),
            ("Cost", totals.cost.map_or_else(|| "None so far, or the model has no prices".to_owned(), dollars)),
        ];
        Ok(Part::Table {
            columns: Vec::new(),
            rows: rows.into_iter().map(|(name, value)| vec![name.to_owned(), value]).collect(),
        })
    }

    /// As the model last had it; before the first turn, as the persona and the project give it.
    pub async fn system_prompt(&self, session: &SessionId) -> Result<String, Problem> {
        let events = self.0.store.events(session, 0, u32::MAX).await?.into_iter();
        match events
            .rev()
            .find_map(|event| if let EventBody::Prefix { system, .. } = event.body { Some(system) } else { None })
        {
            Some(system) => Ok(system),
            None => Ok(self.setting(session).await?.system_prompt(None).0),
        }
    }
}
