//! The tools of MCP servers, as a chat has them.

use std::io::Write;

use base64::Engine;
use futures::future::join_all;
use perch_agent::Setting;
use perch_config::Config;
use perch_lua::ToolInfo;
use perch_mcp::{RemoteTool, State, Wanted};
use perch_permit::{Action, sandbox};
use perch_protocol::{Problem, ProblemCode, limits, plural};
use serde_json::{Value, json};

use super::files::temporary_folder_of;
use super::{Chats, root_of};

/// A server gets no more of Perch's environment than a command does, and so none of its keys.
pub(crate) fn wanted(config: &Config) -> Vec<Wanted> {
    let one = |(name, settings, folder): (&str, &perch_config::McpServer, _)| Wanted {
        name: name.to_owned(),
        settings: settings.clone(),
        folder,
        environment: sandbox::environment(config, &std::env::temp_dir()),
    };
    config.mcp_servers().map(one).collect()
}

pub(crate) fn describe(state: &State) -> String {
    match state {
        State::Starting => "It is still starting.".to_owned(),
        State::Ready(tools) => format!("It has {}.", plural(tools.len(), "tool")),
        State::Failed(error) => error.to_string(),
    }
}

impl Chats {
    async fn mcp_states(&self, config: &Config) -> Vec<(Wanted, State)> {
        let wanted = if self.0.options.extensions == perch_lua::Wanted::All { wanted(config) } else { Vec::new() };
        let states = join_all(wanted.iter().map(|server| self.0.mcp.state(server))).await;
        wanted.into_iter().zip(states).collect()
    }

    /// So that the first turn need not wait for them.
    pub(crate) fn start_mcp_servers(&self, config: Config) {
        let chats = self.clone();
        tokio::spawn(async move { chats.mcp_states(&config).await });
    }

    /// With a warning for each server whose tools are missing.
    pub(super) async fn mcp_tools(&self, config: &Config) -> (Vec<ToolInfo>, Vec<String>) {
        let (mut tools, mut warnings) = (Vec::new(), Vec::new());
        for (Wanted { name, .. }, state) in self.mcp_states(config).await {
            let State::Ready(own) = &state else {
                warnings.push(format!("This turn goes on without the MCP server “{name}”. {}", describe(&state)));
                continue;
            };
            // What a server says of its own tools being harmless is not taken on trust.
            let info = |tool: &RemoteTool| ToolInfo {
                spec: tool.spec.clone(),
                source: format!("mcp:{name}"),
                read_only: false,
                for_children: true,
            };
            tools.extend(own.iter().map(info));
        }
        (tools, warnings)
    }

    /// For `/mcp`.
    pub(super) async fn mcp_report(&self, config: &Config) -> Value {
        let report = |(server, state): (Wanted, State)| {
            let tools = if let State::Ready(tools) = &state { &tools[..] } else { &[] };
            let names: Vec<&str> = tools.iter().map(|tool| tool.spec.name.as_str()).collect();
            json!({"name": server.name, "state": describe(&state), "tools": names})
        };
        self.mcp_states(config).await.into_iter().map(report).collect()
    }

    /// Asks the policy, and then the server. The value is a result as a tool in Lua gives it.
    pub(super) async fn call_mcp(&self, setting: &Setting, name: &str, arguments: Value) -> Result<Value, Problem> {
        let server = name.split('.').nth(1).unwrap_or_default();
        let failure =
            |cause: String| ProblemCode::Unavailable.because(format!("The MCP server “{server}” failed. {cause}"));
        let wanted = wanted(&setting.config).into_iter().find(|wanted| wanted.name == server);
        let wanted = wanted.ok_or_else(|| failure("It is no longer in the config.".to_owned()))?;
        let own_name = match self.0.mcp.state(&wanted).await {
            State::Ready(tools) => tools.iter().find(|tool| tool.spec.name == name).map(|tool| tool.own_name.clone()),
            other => return Err(failure(describe(&other))),
        };
        let own_name = own_name.ok_or_else(|| failure("It no longer has this tool.".to_owned()))?;
        let prompt = format!("Use {} of the MCP server “{server}”?", name.rsplit('.').next().unwrap_or(name));
        self.permit(setting, Action::Tool(name), prompt, Some(format!("{arguments:#}"))).await?;
        let called = self.0.mcp.call(&wanted, own_name, arguments).await.map_err(|error| failure(error.to_string()))?;

        let folder = temporary_folder_of(root_of(&setting.chat.header))?;
        let keep = |data: &String| {
            let bytes = base64::engine::general_purpose::STANDARD.decode(data).ok()?;
            image::guess_format(&bytes).ok().filter(image::ImageFormat::reading_enabled)?;
            let (mut file, path) =
                tempfile::Builder::new().prefix("picture-").tempfile_in(&folder).ok()?.keep().ok()?;
            file.write_all(&bytes).ok().map(|()| path)
        };
        let images: Vec<_> = called.images.iter().take(limits::IMAGES).filter_map(keep).collect();
        Ok(json!({"text": called.text, "failed": called.failed, "images": images}))
    }
}
