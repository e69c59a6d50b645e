//! `perch mcp`.

use perch_config::{Config, Places};
use perch_mcp::{Desk, Errand};

use crate::control::{self, Request};
use crate::error::Error;

pub async fn run(places: Places) -> Result<(), Error> {
    perch_mcp::serve(RunningPerch(places)).await.map_err(Error::Failed)
}

/// It is looked for anew with each call, so it may start or restart while the agent runs.
struct RunningPerch(Places);

impl Desk for RunningPerch {
    /// Only decides whether the tool is listed. The server decides whether it works.
    fn may_send(&self) -> bool {
        Config::load(&self.0).is_ok_and(|config| config.mcp.allow_send)
    }

    async fn perform(&self, errand: Errand) -> Result<String, String> {
        control::call(&self.0, &Request::Errand(errand)).await.map_err(|error| error.to_string())
    }
}
