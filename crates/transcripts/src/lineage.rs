//! Remembers where records stand, for vendors whose later records point back at earlier ones.

use std::collections::VecDeque;

use serde_json::Value;

use crate::fields::name;
use crate::log::Log;

/// A rewind can go back over this many records.
const REMEMBERED: usize = 5000;

/// These are the ids of the latest records, each with its position in the log.
#[derive(Default)]
pub(crate) struct Lineage(VecDeque<(String, u64)>);

impl Lineage {
    pub fn remember(&mut self, id: &Value, position: u64) {
        self.0.extend(name(id).map(|id| (id, position)));
        self.0.drain(..self.0.len().saturating_sub(REMEMBERED));
    }

    pub fn position_of(&self, id: &Value) -> Option<u64> {
        self.0.iter().rev().find(|(own, _)| id == own).map(|(_, position)| *position)
    }

    /// A rewind leaves no record of its own. The next prompt then has an earlier record as its parent, or none.
    pub fn follow_rewind(&self, parent: Option<&Value>, log: &mut Log) {
        let position = match parent {
            Some(Value::Null) => Some(0),
            Some(id) => self.position_of(id),
            None => None,
        };
        if let Some(position) = position {
            log.rewind_to(position);
        }
    }
}
