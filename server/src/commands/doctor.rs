//! `perch doctor` prints what the checks have found.

use perch_config::Places;
use perch_setup::doctor::{Verdict, examine};

use crate::error::Error;
use crate::instance::Instance;
use crate::terminal;

pub async fn run(places: &Places, tmux_socket: Option<String>) -> Result<(), Error> {
    let findings = examine(places, tmux_socket, Instance::base_url(places)).await;
    for finding in &findings {
        let word = match finding.verdict {
            Verdict::Fine => "ok",
            Verdict::Missing => "note",
            Verdict::Broken => "FAIL",
        };
        terminal::println(&format!("{word:<5} {:<11} {}", finding.topic, finding.text))?;
    }
    match findings.iter().filter(|finding| finding.verdict == Verdict::Broken).count() {
        0 => Ok(()),
        count => Err(Error::Failed(format!("{count} of the checks failed."))),
    }
}
