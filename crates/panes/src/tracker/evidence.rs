//! What each way of reading a pane says about it, and which of them is believed.
//!
//! Every source gives [`Evidence`] of its own [`Rank`], and fills in only the fields that it knows. For each field the
//! highest rank that knows it wins. A new source adds its rank here, and its evidence to the list in `card.rs`.

use perch_protocol::{Details, PaneState, ReadBy, WaitingOn};
use perch_screen::shape::Dialog;

/// The sources, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    /// What the model said that may have changed since, such as a count of tokens.
    AgingReading,
    Shape,
    Model,
    /// What the system says of the pane's processes and its terminal.
    Facts,
    /// What the agent has recorded of itself.
    Record,
    /// An extension's words. It gives no verdict, since that decides what may be typed.
    Extension,
}

#[derive(Clone, Debug)]
pub(super) struct Evidence {
    pub rank: Rank,
    pub claim: Option<Claim>,
    pub headline: Option<String>,
    pub label: Option<String>,
    pub details: Details,
}

/// What a source says of the pane's state.
#[derive(Clone, Debug)]
pub(super) enum Claim {
    Exact(Verdict),
    /// The source knows this much for sure. A weaker one that agrees may say it more exactly.
    Outline(Verdict),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Verdict {
    pub state: PaneState,
    pub waiting_on: Option<WaitingOn>,
    pub dialog: Option<Dialog>,
}

/// What is believed once all evidence has been weighed.
#[derive(Debug, Default)]
pub(super) struct Findings {
    pub verdict: Verdict,
    pub headline: Option<String>,
    pub label: Option<String>,
    pub details: Details,
    pub read_by: ReadBy,
}

impl Evidence {
    /// Evidence that knows nothing yet.
    pub fn of(rank: Rank) -> Self {
        Self { rank, claim: None, headline: None, label: None, details: Details::default() }
    }
}

impl Verdict {
    pub fn plain(state: PaneState) -> Self {
        Self { state, waiting_on: None, dialog: None }
    }

    pub fn asking(dialog: Dialog) -> Self {
        Self { state: PaneState::Waiting, waiting_on: Some(WaitingOn::User), dialog: Some(dialog) }
    }

    pub fn waiting_on_something_else() -> Self {
        Self { state: PaneState::Waiting, waiting_on: Some(WaitingOn::External), dialog: None }
    }

    /// Whether this says the same as `outline`, only more exactly. A program that waits on a server is still running.
    fn fills_in(&self, outline: &Self) -> bool {
        let both_ask = self.dialog.is_some() && outline.dialog.is_some();
        let runs_but_waits = outline.state == PaneState::Running && self.waiting_on == Some(WaitingOn::External);
        both_ask || runs_but_waits
    }
}

pub(super) fn weigh(mut all: Vec<Evidence>) -> Findings {
    all.sort_by_key(|evidence| evidence.rank);
    let mut findings = Findings::default();
    for evidence in all {
        findings.overrule_with(evidence);
    }
    findings
}

impl Findings {
    /// Takes every field that the stronger `evidence` knows.
    fn overrule_with(&mut self, evidence: Evidence) {
        match evidence.claim {
            Some(Claim::Outline(outline)) if self.verdict.fills_in(&outline) => {}
            Some(Claim::Exact(verdict) | Claim::Outline(verdict)) => self.verdict = verdict,
            None => {}
        }
        match evidence.rank {
            Rank::Model => self.read_by = ReadBy::Model,
            Rank::Record => self.read_by = ReadBy::Agent,
            Rank::Extension => self.read_by = ReadBy::Lua,
            Rank::AgingReading | Rank::Shape | Rank::Facts => {}
        }
        self.headline = evidence.headline.or(self.headline.take());
        self.label = evidence.label.or(self.label.take());
        self.details = merge_details(evidence.details, std::mem::take(&mut self.details));
    }
}

fn merge_details(stronger: Details, weaker: Details) -> Details {
    Details {
        verb: stronger.verb.or(weaker.verb),
        elapsed: stronger.elapsed.or(weaker.elapsed),
        tokens: stronger.tokens.or(weaker.tokens),
        mode: stronger.mode.or(weaker.mode),
        model: stronger.model.or(weaker.model),
        context_used: stronger.context_used.or(weaker.context_used),
        cost: stronger.cost.or(weaker.cost),
        tasks: if stronger.tasks.is_empty() { weaker.tasks } else { stronger.tasks },
        subagents: if stronger.subagents.is_empty() { weaker.subagents } else { stronger.subagents },
        last_message: stronger.last_message.or(weaker.last_message),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claiming(rank: Rank, claim: Claim) -> Evidence {
        Evidence { claim: Some(claim), ..Evidence::of(rank) }
    }

    #[test]
    fn a_higher_rank_wins_only_the_fields_that_it_knows_in_any_order() {
        let shape = Evidence {
            headline: Some("At work".into()),
            details: Details { tokens: Some("12k".into()), model: Some("small".into()), ..Details::default() },
            ..claiming(Rank::Shape, Claim::Exact(Verdict::plain(PaneState::Running)))
        };
        let model = Evidence {
            headline: Some("Fixing the parser".into()),
            details: Details { model: Some("large".into()), ..Details::default() },
            ..Evidence::of(Rank::Model)
        };
        for all in [vec![shape.clone(), model.clone()], vec![model, shape]] {
            let findings = weigh(all);
            assert_eq!(findings.verdict.state, PaneState::Running);
            assert_eq!(findings.headline.as_deref(), Some("Fixing the parser"));
            assert_eq!(findings.details.tokens.as_deref(), Some("12k"));
            assert_eq!(findings.details.model.as_deref(), Some("large"));
        }
    }

    #[test]
    fn an_outline_yields_to_a_weaker_verdict_only_if_that_agrees() {
        let model = claiming(Rank::Model, Claim::Exact(Verdict::waiting_on_something_else()));
        let facts = |state| claiming(Rank::Facts, Claim::Outline(Verdict::plain(state)));
        assert_eq!(weigh(vec![model.clone(), facts(PaneState::Running)]).verdict.state, PaneState::Waiting);
        assert_eq!(weigh(vec![model, facts(PaneState::Idle)]).verdict.state, PaneState::Idle);
    }
}
