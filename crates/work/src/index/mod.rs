//! Keeps the index of agents' records up to date. It reads when somebody asks and once an hour, and rests otherwise.

mod pass;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared, join_all};
use parking_lot::Mutex;
use perch_panes::Panes;
use perch_protocol::{Problem, ProblemCode, Timestamp, TmuxStatus};
use perch_store::IndexStore;
use tokio::time::{Instant, sleep, timeout};

pub(crate) use self::pass::Findings;
use self::pass::Pass;

const HOUR: Duration = Duration::from_secs(3600);
const CALLS_KEPT: Duration = Duration::from_secs(400 * 86_400);

type Reading = Shared<BoxFuture<'static, Result<Findings, Problem>>>;
/// This has each host's latest pass, with the time of its start.
type Passes = HashMap<Option<String>, (Instant, Reading)>;

#[derive(Clone)]
pub struct Index {
    panes: Arc<Panes>,
    pub(crate) store: IndexStore,
    passes: Arc<Mutex<Passes>>,
}

impl Index {
    pub fn new(panes: Arc<Panes>, store: IndexStore) -> Self {
        Self { panes, store, passes: Arc::default() }
    }

    /// Agents delete old records, so what those have cost is counted even if nobody asks.
    pub async fn read_each_hour(self) {
        loop {
            let board = self.panes.settled_board().await;
            let names: Vec<String> = board.hosts.iter().map(|host| host.name.clone()).collect();
            let tidied = async {
                self.store.retain_hosts(&names).await?;
                self.store.forget_calls(Timestamp::now() - CALLS_KEPT).await
            };
            if let Err(error) = tidied.await {
                tracing::warn!("cannot tidy the index of agents' records: {error}");
            }
            self.catch_up_everywhere(Duration::ZERO).await;
            sleep(HOUR).await;
        }
    }

    /// Gives each host with what was found there, or with `None` if reading takes longer than `patience` and goes on.
    pub(crate) async fn catch_up_everywhere(
        &self,
        patience: Duration,
    ) -> Vec<(Option<String>, Option<Result<Findings, Problem>>)> {
        let hosts = self.panes.board().borrow().hosts.clone();
        let others = hosts.into_iter().filter(|host| host.tmux != TmuxStatus::Starting);
        let all = [(None, false)]
            .into_iter()
            .chain(others.map(|host| (Some(host.name), matches!(host.tmux, TmuxStatus::Failed { .. }))));
        let catch_up = async |(name, is_lost): (Option<String>, bool)| {
            let found = match is_lost {
                true => Some(Err(ProblemCode::Unavailable.because("It is out of reach."))),
                false => timeout(patience, self.reading(name.as_deref(), Duration::ZERO)).await.ok(),
            };
            (name, found)
        };
        join_all(all.map(catch_up)).await
    }

    /// Starts a pass, unless one runs or one began within `fresh`. It goes on whether or not anybody waits for it.
    pub(crate) fn reading(&self, host_name: Option<&str>, fresh: Duration) -> Reading {
        let name = host_name.map(str::to_owned);
        let mut passes = self.passes.lock();
        if let Some((began, reading)) = passes.get(&name)
            && (began.elapsed() < fresh || reading.clone().now_or_never().is_none())
        {
            return reading.clone();
        }
        let task = tokio::spawn(Pass::run(self.panes.clone(), self.store.clone(), name.clone()));
        let reading = task.map(|ended| ended.unwrap_or_else(|panic| Err(ProblemCode::Internal.because(panic))));
        let reading = reading.boxed().shared();
        passes.insert(name, (Instant::now(), reading.clone()));
        reading
    }
}
