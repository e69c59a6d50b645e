//! Reads recorded screens through the same tracker as the live watcher, and scores the cards.

mod case;
mod score;
#[cfg(test)]
mod tests;

use std::time::Duration;

use perch_config::{Config, Model, Places};
use perch_protocol::{Card, Timestamp, Usage};

pub use self::case::{Case, CaseError, Expect};
pub use self::score::{FIELDS, Score, Tally};
use crate::reader::{self, Access, Call, Caller};
use crate::tracker::{Saved, Tracker};

pub struct Outcome {
    pub card: Card,
    /// Present if a model was asked.
    pub usage: Option<Usage>,
}

/// Reads by shape alone, or with a model too.
#[derive(Default)]
pub struct Evaluator {
    model: Option<(Caller, Model, Duration)>,
}

impl Evaluator {
    pub fn with_model(model: Model, config: &Config, places: &Places) -> Self {
        let deadline = Duration::from_secs(config.panes.read_timeout_secs.into());
        Self { model: Some((Caller::new(perch_llm::Client::default(), places), model, deadline)) }
    }

    /// `name` goes to the trace log only.
    pub async fn read(&self, name: &str, case: &Case) -> Outcome {
        let (mut tracker, now) = track(case, if self.model.is_some() { Access::Allowed } else { Access::Off });
        let Some((caller, model, deadline)) = &self.model else { return Outcome { card: tracker.card(), usage: None } };
        if tracker.wants().is_none() {
            return Outcome { card: tracker.card(), usage: None };
        }
        let (input, _, ticket) = tracker.begin_read(now);
        let call = Call { about: name, system: reader::READ_PROMPT, input, schema: reader::read_schema() };
        let (reading, usage) = caller.call(model, call, *deadline).await;
        tracker.finish_read(ticket, reading, now);
        Outcome { card: tracker.card(), usage: Some(usage) }
    }
}

fn track(case: &Case, access: Access) -> (Tracker, Timestamp) {
    let mut tracker = Tracker::new("recorded".to_owned(), Saved::default(), &[]);
    if let Some(earlier) = &case.screen_1s_earlier {
        tracker.observe(case.look(earlier), access, Timestamp(0));
    }
    let now = Timestamp(1000);
    tracker.observe(case.look(&case.screen), access, now);
    (tracker, now)
}
