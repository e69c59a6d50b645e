//! Records screens as cases, and reads cases through the same tracker as the live watcher.

#[cfg(test)]
mod tests;

use std::time::Duration;

use perch_config::{Config, Model, Places};
use perch_protocol::Timestamp;
use perch_screen::eval::{Case, Outcome};
use perch_screen::reading;

use crate::reader::{Access, Call, Caller};
use crate::tmux::{Look, PaneInfo, Tmux, TmuxError};
use crate::tracker::{Saved, Tracker};

/// Captures a pane twice, a second apart, so that the case shows whether it moves. `target` is as in `tmux -t`.
pub async fn record(tmux: &Tmux, target: &str) -> Result<Case, TmuxError> {
    let earlier = tmux.look(target).await?;
    tokio::time::sleep(Duration::from_secs(1)).await;
    let later = tmux.look(&earlier.info.tmux_pane).await?;
    Ok(Case { screen_1s_earlier: Some(earlier.capture), ..case_of(&later) })
}

pub(crate) fn case_of(look: &Look) -> Case {
    Case::unlabelled(look.capture.clone(), &look.facts, look.info.rows)
}

/// Reads cases by shape alone, or with a model too.
#[derive(Default)]
pub struct Evaluator {
    reader: Option<ModelReader>,
}

struct ModelReader {
    caller: Caller,
    model: Model,
    deadline: Duration,
}

impl Evaluator {
    pub fn with_model(model: Model, config: &Config, places: &Places) -> Self {
        let caller = Caller::new(perch_llm::Client::default(), places);
        let deadline = Duration::from_secs(config.panes.read_timeout_secs.into());
        Self { reader: Some(ModelReader { caller, model, deadline }) }
    }

    /// The `name` is only written to the trace log, so the model cannot learn from it.
    pub async fn read(&self, name: &str, case: &Case) -> Outcome {
        let access = if self.reader.is_some() { Access::Allowed } else { Access::Off };
        let (mut tracker, now) = track(case, access);
        let mut usage = None;
        if let Some(reader) = &self.reader
            && tracker.wants().is_some()
        {
            let (input, _, ticket) = tracker.begin_read(now);
            let call = Call { about: name, system: reading::READ_PROMPT, input, schema: reading::read_schema() };
            let (reading, used) = reader.caller.call(&reader.model, call, reader.deadline).await;
            tracker.finish_read(ticket, reading, now);
            usage = Some(used);
        }
        Outcome { card: tracker.card(), usage }
    }
}

fn track(case: &Case, access: Access) -> (Tracker, Timestamp) {
    let look_at = |screen: &str| Look { info: PaneInfo::default(), facts: case.facts(), capture: screen.to_owned() };
    let mut tracker = Tracker::new("recorded".to_owned(), Saved::default(), &[]);
    if let Some(earlier) = &case.screen_1s_earlier {
        tracker.observe(look_at(earlier), access, Timestamp(0));
    }
    let now = Timestamp(1000);
    tracker.observe(look_at(&case.screen), access, now);
    (tracker, now)
}
