//! `perch mcp` passes the requests of another agent on to the running server.

use perch_config::{Config, Places};
use perch_inbox::Question;
use perch_mcp::{ToolBackend, ToolRequest};
use perch_work::SeenAgents;
use tokio::sync::Mutex;

use crate::control::{self, Request};
use crate::error::Error;

pub async fn run(places: Places) -> Result<(), Error> {
    perch_mcp::serve(RunningPerch { places, seen: Mutex::default() }).await.map_err(Error::Failed)
}

/// It is looked for anew with each call, so it may start or restart while the agent runs.
struct RunningPerch {
    places: Places,
    seen: Mutex<SeenAgents>,
}

impl RunningPerch {
    async fn pass_on(&self, request: ToolRequest) -> Result<String, Error> {
        if let ToolRequest::AskUser { question, options } = request {
            return control::ask(&self.places, Question::new(question, options)).await;
        }
        let mut seen = self.seen.lock().await;
        let reply = control::call(&self.places, &Request::Mcp(request, seen.clone())).await?;
        *seen = reply.seen;
        Ok(reply.text)
    }
}

impl ToolBackend for RunningPerch {
    /// These only decide which tools are listed. The server decides whether they work.
    fn settings(&self) -> perch_config::McpSettings {
        Config::load(&self.places).map(|config| config.mcp).unwrap_or_default()
    }

    async fn perform(&self, request: ToolRequest) -> Result<String, String> {
        self.pass_on(request).await.map_err(|error| error.to_string())
    }
}
