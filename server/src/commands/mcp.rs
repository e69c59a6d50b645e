//! `perch mcp`.

use perch_config::{Config, Places};
use perch_hub::{Question, SeenAgents};
use perch_mcp::{Desk, Errand};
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
    async fn run_errand(&self, errand: Errand) -> Result<String, Error> {
        if let Errand::AskUser { question, options } = errand {
            return control::ask(&self.places, Question::new(question, options)).await;
        }
        let mut seen = self.seen.lock().await;
        let reply = control::call(&self.places, &Request::Errand(errand, seen.clone())).await?;
        *seen = reply.seen;
        Ok(reply.text)
    }
}

impl Desk for RunningPerch {
    /// Only decides whether the tool is listed. The server decides whether it works.
    fn may_send(&self) -> bool {
        Config::load(&self.places).is_ok_and(|config| config.mcp.allow_send)
    }

    async fn perform(&self, errand: Errand) -> Result<String, String> {
        self.run_errand(errand).await.map_err(|error| error.to_string())
    }
}
