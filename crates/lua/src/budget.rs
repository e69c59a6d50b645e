//! Limits how long Lua may compute without waiting for anything.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use mlua::{Error, HookTriggers, Lua, VmState};

const LIMIT: Duration = Duration::from_secs(2);
/// By now the hook would have struck, so the state must be inside C, where nothing can interrupt it.
const HOPELESS: Duration = Duration::from_secs(5);
const INSTRUCTIONS_BETWEEN_LOOKS: u32 = 10_000;
pub(crate) const SPENT: &str = "it computed for more than 2 seconds without a pause";

/// The clock of one state, which other threads can read.
#[derive(Clone)]
pub(crate) struct Budget {
    epoch: Instant,
    /// When the state became busy, in milliseconds from `epoch` plus one. It is 0 while the state rests.
    busy_since: Arc<AtomicU64>,
}

impl Budget {
    pub fn new() -> Self {
        Self { epoch: Instant::now(), busy_since: Arc::default() }
    }

    pub fn enforce(&self, lua: &Lua) -> mlua::Result<()> {
        let budget = self.clone();
        let triggers = HookTriggers::new().every_nth_instruction(INSTRUCTIONS_BETWEEN_LOOKS);
        lua.set_global_hook(triggers, move |_, _| {
            if budget.is_spent() { Err(Error::runtime(SPENT)) } else { Ok(VmState::Continue) }
        })
    }

    /// Runs the clock whenever `work` is polled.
    pub async fn meter<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        std::future::poll_fn(|context| {
            self.renew();
            let poll = work.as_mut().poll(context);
            self.busy_since.store(0, Ordering::Relaxed);
            poll
        })
        .await
    }

    pub fn renew(&self) {
        self.busy_since.store(self.now(), Ordering::Relaxed);
    }

    pub fn is_spent(&self) -> bool {
        self.busy_for() > LIMIT
    }

    pub fn is_hopeless(&self) -> bool {
        self.busy_for() > HOPELESS
    }

    fn busy_for(&self) -> Duration {
        match self.busy_since.load(Ordering::Relaxed) {
            0 => Duration::ZERO,
            since => Duration::from_millis(self.now().saturating_sub(since)),
        }
    }

    fn now(&self) -> u64 {
        self.epoch.elapsed().as_millis() as u64 + 1
    }
}
