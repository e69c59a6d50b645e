//! The tools of MCP servers, as a chat has them.

use std::sync::Arc;

use futures::future::join_all;
use perch_config::Config;
use perch_lua::ToolInfo;
use perch_mcp::{Called, Pool, RemoteTool, SignIns, State, Wanted};
use perch_permit::sandbox;
use perch_protocol::{Problem, ProblemCode};
use serde_json::{Value, json};

/// A server's sign-in sends the browser back to this path.
pub const SIGN_IN_CALLBACK: &str = "/oauth/callback";

#[derive(Clone)]
pub(crate) struct McpServers {
    pool: Arc<Pool>,
    sign_ins: Arc<SignIns>,
    /// The flag that leaves the user's extensions out leaves their servers out too.
    is_enabled: bool,
}

/// A tool of a server that is ready.
pub(crate) struct McpTool {
    pub server: Wanted,
    /// This is the name by which the server knows it.
    own_name: String,
}

impl McpServers {
    pub fn new(extensions: perch_lua::Wanted) -> Self {
        Self { pool: Arc::default(), sign_ins: Arc::default(), is_enabled: extensions == perch_lua::Wanted::All }
    }

    /// Starts the servers in the background, so that the first turn need not wait for them.
    pub fn start_early(&self, config: Arc<Config>) {
        let servers = self.clone();
        tokio::spawn(async move { servers.states(&config).await });
    }

    /// Gives the tools, and a warning for each server whose tools are missing.
    pub async fn tools(&self, config: &Config) -> (Vec<ToolInfo>, Vec<String>) {
        let mut tools = Vec::new();
        let mut warnings = Vec::new();
        for (server, state) in self.states(config).await {
            match &state {
                State::Ready(own) => tools.extend(own.iter().map(|tool| info_of(&server, tool))),
                _ => warnings.push(format!("This turn goes on without the MCP server “{}”. {state}", server.name)),
            }
        }
        (tools, warnings)
    }

    /// Describes each server, for `/mcp`.
    pub async fn report(&self, config: &Config) -> Value {
        let describe = |(server, state): (Wanted, State)| {
            let tools = if let State::Ready(tools) = &state { &tools[..] } else { &[] };
            let names: Vec<&str> = tools.iter().map(|tool| tool.spec.name.as_str()).collect();
            json!({"name": server.name, "state": state.to_string(), "tools": names})
        };
        self.states(config).await.into_iter().map(describe).collect()
    }

    /// Finds a tool by the name that the model has for it, which is `mcp.SERVER.TOOL`.
    pub async fn find(&self, config: &Config, name: &str) -> Result<McpTool, Problem> {
        let server_name = name.split('.').nth(1).unwrap_or_default();
        let server = wanted(config).into_iter().find(|server| server.name == server_name);
        let server = server.ok_or_else(|| failure(server_name, "It is no longer in the config."))?;
        let tools = match self.pool.state(&server).await {
            State::Ready(tools) => tools,
            other => return Err(failure(server_name, other)),
        };
        let tool = tools.iter().find(|tool| tool.spec.name == name);
        let tool = tool.ok_or_else(|| failure(server_name, "It no longer has this tool."))?;
        Ok(McpTool { server, own_name: tool.own_name.clone() })
    }

    pub async fn call(&self, tool: McpTool, arguments: Value) -> Result<Called, Problem> {
        self.pool.call(&tool.server, tool.own_name, arguments).await.map_err(|error| failure(&tool.server.name, error))
    }

    /// Gives the address at which the user signs in to a server. `origin` is Perch's own, as their browser knows it.
    pub async fn begin_sign_in(&self, config: &Config, name: &str, origin: &str) -> Result<String, Problem> {
        let server = wanted(config).into_iter().find(|server| server.name == name && server.settings.url.is_some());
        let unknown = || ProblemCode::NotFound.because("No MCP server with a `url` has that name. `/mcp` lists them.");
        let page = self.sign_ins.begin(&server.ok_or_else(unknown)?, &format!("{origin}{SIGN_IN_CALLBACK}")).await;
        Ok(page.map_err(|error| failure(name, error))?.into())
    }

    pub async fn finish_sign_in(&self, query: &str) -> Result<String, Problem> {
        let name = self.sign_ins.finish(query).await.map_err(|error| ProblemCode::BadRequest.because(error))?;
        self.pool.forget(&name);
        Ok(name)
    }

    /// Lets the servers that have failed be tried again at once.
    pub fn forget_failures(&self) {
        self.pool.forget_failures();
    }

    pub fn drop_unused(&self) {
        self.pool.drop_unused();
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }

    async fn states(&self, config: &Config) -> Vec<(Wanted, State)> {
        if !self.is_enabled {
            return Vec::new();
        }
        let servers = wanted(config);
        let states = join_all(servers.iter().map(|server| self.pool.state(server))).await;
        servers.into_iter().zip(states).collect()
    }
}

/// A server gets no more of Perch's environment than a command does, and so none of its keys.
fn wanted(config: &Config) -> Vec<Wanted> {
    Wanted::all_in(config, &sandbox::environment(config, &std::env::temp_dir()))
}

/// What a server says of its own tools being harmless is not taken on trust, so none counts as read-only.
fn info_of(server: &Wanted, tool: &RemoteTool) -> ToolInfo {
    ToolInfo { spec: tool.spec.clone(), source: format!("mcp:{}", server.name), read_only: false, for_children: true }
}

fn failure(server: &str, cause: impl std::fmt::Display) -> Problem {
    ProblemCode::Unavailable.because(format!("The MCP server “{server}” failed. {cause}"))
}
