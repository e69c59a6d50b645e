//! What `/help` and `/status` show.

use std::sync::Arc;

use perch_agent::ChatContext;
use perch_permit::sandbox::{Enforced, Mechanism};
use perch_protocol::{Binding, ChatHeader, ChatStatus, CommandInfo, Part, Problem, Tone, dollars, short_count};

use super::ControlPanel;
use super::keys::FIXED_KEYS;
use super::table::SOURCE;
use crate::tools::ToolFilter;

/// The rows of a table. In those of `/help`, the last cell says where the thing comes from.
type Cells = Vec<Vec<String>>;

pub(crate) struct Help {
    pub panel: ControlPanel,
    pub filter: ToolFilter,
}

impl Help {
    /// What cannot be loaded is named at the top, and the rest is still listed.
    pub(super) async fn view(&self, chat: &ChatHeader) -> Result<Part, Problem> {
        let controls = self.panel.controls(Some(&chat.id), None).await;
        let mut tables: Vec<(&str, &[&str], Cells)> = vec![
            ("Commands", &["Command", "Does", "From"], command_rows(controls.commands)),
            ("Keys", &["Key", "Does", "When", "From"], key_rows(controls.keys)),
        ];
        if let Ok(context) = self.panel.contexts.of(&chat.id).await {
            tables.push(("Agents", &["Agent", "Is", "From"], agent_rows(&context)));
            tables.push(("Tools", &["Tool", "From"], self.tool_rows(&context).await?));
        }

        let problem = |text| Part::Text { text, tone: Some(Tone::Bad) };
        let mut parts: Vec<Part> = controls.problems.into_iter().map(problem).collect();
        let config_folder = self.panel.contexts.configs.places().config.display().to_string();
        for (title, columns, mut rows) in tables.into_iter().filter(|(_, _, rows)| !rows.is_empty()) {
            shorten_sources(&mut rows, [&config_folder, &chat.project]);
            parts.push(Part::Text { text: title.to_owned(), tone: Some(Tone::Heading) });
            parts.push(Part::Table { columns: columns.iter().map(ToString::to_string).collect(), rows });
        }
        Ok(Part::Stack { parts })
    }

    async fn tool_rows(&self, context: &Arc<ChatContext>) -> Result<Cells, Problem> {
        let Ok(engine) = self.panel.extensions.engine(context).await else { return Ok(Vec::new()) };
        let offered = self.filter.offered(context, &engine.manifest.tools).await?;
        let tools = engine.manifest.tools.iter().filter(|tool| offered.contains(&tool.spec));
        Ok(tools.map(|tool| vec![tool.spec.name.clone(), tool.source.clone()]).collect())
    }
}

fn command_rows(commands: Vec<CommandInfo>) -> Cells {
    let row = |command: CommandInfo| {
        let aliases: String = command.aliases.iter().map(|alias| format!(", /{alias}")).collect();
        vec![command.usage + &aliases, command.description, command.source]
    };
    commands.into_iter().map(row).collect()
}

fn key_rows(bindings: Vec<Binding>) -> Cells {
    let fixed = FIXED_KEYS.map(|(chord, description)| [chord, description, "any", SOURCE].map(str::to_owned).to_vec());
    let bound = bindings.into_iter().map(|key| vec![key.chord, key.description, key.context.to_string(), key.source]);
    fixed.into_iter().chain(bound).collect()
}

fn agent_rows(context: &ChatContext) -> Cells {
    let mut rows = Vec::new();
    for profile in context.config.profiles().items {
        let description = [vec![profile.persona.description], profile.notes].concat().join(" ");
        rows.push(vec![profile.persona.name, description, profile.source]);
    }
    rows
}

/// Writes each source that lies in one of `folders` as a path from there.
fn shorten_sources(rows: &mut Cells, folders: [&str; 2]) {
    for source in rows.iter_mut().filter_map(|row| row.last_mut()) {
        if let Some(rest) = folders.iter().find_map(|folder| source.strip_prefix(folder)?.strip_prefix('/')) {
            *source = rest.to_owned();
        }
    }
}

pub(super) fn status_view(status: &ChatStatus) -> Part {
    let totals = &status.totals;
    let reasoning = status.reasoning.map_or_else(|| "The provider's default".to_owned(), |level| level.to_string());
    let sandbox = match Mechanism::detect().enforced() {
        Enforced::Fully => "Enforced",
        Enforced::Partly => "Partial, so every command asks. `perch doctor` says why",
        Enforced::Not => "Not available, so every command asks. `perch doctor` says why",
    };
    let window = status.context_window.map_or_else(|| "an unknown window".to_owned(), short_count);
    let input = short_count(totals.usage.input_tokens);
    let cached = short_count(totals.usage.cache_read_tokens);
    let output = short_count(totals.usage.output_tokens);
    let hit_rate = match totals.usage.cache_read_tokens.saturating_mul(100).checked_div(totals.usage.input_tokens) {
        Some(percent) => format!("{percent}% of the input was read from it"),
        None => "Nothing has been sent yet".to_owned(),
    };
    let rows = [
        ("Chat", format!("{} ({})", status.short_id, status.chat.id)),
        ("Agent", status.chat.agent.clone()),
        ("Folder", status.chat.cwd.clone()),
        ("Model", status.model.clone().unwrap_or_else(|| "None".to_owned())),
        ("Reasoning", reasoning),
        ("Mode", status.mode.to_string()),
        ("Sandbox", sandbox.to_owned()),
        ("Messages", totals.messages.to_string()),
        ("Context", format!("{} of {window}", short_count(totals.context_tokens))),
        ("Tokens", format!("{input} in ({cached} cached), {output} out")),
        ("Cache", hit_rate),
        ("Cost", totals.cost.map_or_else(|| "None so far, or the model has no prices".to_owned(), dollars)),
    ];
    let rows = rows.into_iter().map(|(name, value)| vec![name.to_owned(), value]).collect();
    Part::Table { columns: Vec::new(), rows }
}
