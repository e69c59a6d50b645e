//! Calls the reader model for live panes: which screens may be sent, how many at once, and within what budget.

mod call;

use std::time::Duration;

use perch_config::{Config, Model, PaneSettings};
use perch_protocol::{ReaderUsage, Timestamp};
use perch_screen::program::command_line;
use perch_store::{PaneStore, ReaderDay, StoreError};
use serde::de::DeserializeOwned;
use tokio::sync::{Semaphore, watch};
use wildmatch::WildMatch;

pub(crate) use self::call::{Call, Caller, ReadError};
use crate::tmux::Look;

const CALLS_AT_ONCE: usize = 6;
/// The rest are kept free for panes that have just gone still.
const UNHURRIED_CALLS_AT_ONCE: usize = 2;
const DAY_MS: i64 = 86_400_000;

pub(crate) struct Reader {
    caller: Caller,
    store: PaneStore,
    state: watch::Sender<State>,
    calls: Semaphore,
    unhurried_calls: Semaphore,
}

#[derive(Default)]
pub(crate) struct State {
    model: Option<Model>,
    settings: PaneSettings,
    day: i64,
    used: ReaderDay,
}

/// Whether a pane's screen may go to the model now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Off,
    Excluded,
    OverBudget { until: Timestamp },
    Allowed,
}

impl State {
    pub fn usage(&self, now: Timestamp) -> ReaderUsage {
        let used = if self.day == now.0 / DAY_MS { self.used } else { ReaderDay::default() };
        ReaderUsage {
            model: self.model.as_ref().map(|model| model.name.clone()),
            reads: used.reads,
            daily_reads: self.settings.daily_reads,
            tokens: used.tokens.into(),
            cost: self.model.as_ref().and_then(|model| model.prices).map(|_| used.cost),
            over_budget: used.reads >= self.settings.daily_reads
                || self.settings.daily_cost.is_some_and(|max| used.cost >= max),
        }
    }
}

impl Reader {
    pub async fn new(caller: Caller, store: PaneStore) -> Result<Self, StoreError> {
        let day = Timestamp::now().0 / DAY_MS;
        let state = watch::Sender::new(State { day, used: store.reader_day(day).await?, ..State::default() });
        Ok(Self {
            caller,
            store,
            state,
            calls: Semaphore::new(CALLS_AT_ONCE),
            unhurried_calls: Semaphore::new(UNHURRIED_CALLS_AT_ONCE),
        })
    }

    pub fn configure(&self, config: &Config) {
        self.state.send_modify(|state| {
            state.model = config.panes.model.as_ref().and_then(|name| config.model(name).ok());
            state.settings = config.panes.clone();
        });
    }

    pub fn state(&self) -> watch::Receiver<State> {
        self.state.subscribe()
    }

    /// Whether the user keeps this pane from every model.
    pub fn excludes(&self, look: &Look) -> bool {
        let info = &look.info;
        let command = command_line(&look.facts.process.foreground);
        let names = [&info.session_name, &info.window_name, &info.place, &info.cwd, &look.facts.command, &command];
        let matches = |pattern: &String| {
            names.into_iter().chain(&info.host).any(|name| WildMatch::new_case_insensitive(pattern).matches(name))
        };
        info.private || self.state.borrow().settings.exclude.iter().any(matches)
    }

    pub fn access(&self, look: &Look, now: Timestamp) -> Access {
        let is_excluded = self.excludes(look);
        let state = self.state.borrow();
        if state.model.is_none() {
            Access::Off
        } else if is_excluded {
            Access::Excluded
        } else if state.usage(now).over_budget {
            Access::OverBudget { until: Timestamp((now.0 / DAY_MS + 1) * DAY_MS) }
        } else {
            Access::Allowed
        }
    }

    pub async fn call<T: DeserializeOwned>(&self, call: Call<'_>, urgent: bool) -> Result<T, ReadError> {
        let _unhurried = if urgent { None } else { Some(self.unhurried_calls.acquire().await) };
        let _slot = self.calls.acquire().await;
        let (model, deadline, day) = self.reserve(Timestamp::now())?;
        let (result, usage) = self.caller.call(&model, call, deadline).await;

        let tokens = usage.input_tokens.saturating_add(usage.output_tokens).try_into().unwrap_or(u32::MAX);
        let cost = model.cost(usage).unwrap_or(0.0);
        self.state.send_modify(|state| {
            state.used.tokens = state.used.tokens.saturating_add(tokens);
            state.used.cost += cost;
        });
        if let Err(error) = self.store.add_to_reader_day(day, ReaderDay { reads: 1, tokens, cost }).await {
            tracing::warn!("cannot store the reader's usage: {error}");
        }
        result
    }

    /// Counts a read before it is made, so that reads at the same time cannot overdraw the budget.
    fn reserve(&self, now: Timestamp) -> Result<(Model, Duration, i64), ReadError> {
        let mut result = Err(ReadError::Off);
        self.state.send_modify(|state| {
            if state.day != now.0 / DAY_MS {
                state.day = now.0 / DAY_MS;
                state.used = ReaderDay::default();
            }
            if state.usage(now).over_budget {
                result = Err(ReadError::OverBudget);
            } else if let Some(model) = &state.model {
                state.used.reads += 1;
                result = Ok((model.clone(), Duration::from_secs(state.settings.read_timeout_secs.into()), state.day));
            }
        });
        result
    }
}
