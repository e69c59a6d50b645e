//! The open asks, and the answers to them that are in flight or have failed.

use std::collections::BTreeMap;
use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use perch_protocol::{Answer, Ask, AskId, Delivery, ProblemCode};

use super::live::Live;
use super::order::in_order;
use crate::api;

/// When the list shifts, the tap that was meant for one ask must not land on another.
const SETTLING: Duration = Duration::from_millis(400);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    ask: Ask,
    pub chosen: Vec<usize>,
    /// This is `None` while the answer is in flight.
    pub failure: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Answers {
    pub open_count: Memo<usize>,
    /// The oldest comes first. An ask that is being answered, or whose answer failed, keeps its place.
    pub shown: Memo<Vec<Ask>>,
    attempts: RwSignal<BTreeMap<AskId, Attempt>>,
    /// This counts the list's shifts within the last [`SETTLING`], during which nothing can be answered.
    shifts: RwSignal<u32>,
    live: Live,
}

impl Answers {
    pub fn new(live: Live) -> Self {
        let attempts = RwSignal::new(BTreeMap::<AskId, Attempt>::new());
        let open = live.asks;
        let shown = Memo::new(move |_| {
            let attempts = attempts.read();
            let open = open.read();
            let attempted = attempts.values().map(|attempt| &attempt.ask);
            let all = attempted.chain(open.iter());
            in_order(all.cloned(), |ask| (ask.opened_at, ask.id.clone()))
        });
        let shifts = RwSignal::new(0);
        let order = Memo::new(move |_| shown.read().iter().map(|ask| ask.id.clone()).collect::<Vec<_>>());
        let count_shift = move |now: &Vec<AskId>, before: Option<&Vec<AskId>>, _| {
            if before.is_some_and(|before| !now.starts_with(before)) {
                *shifts.write() += 1;
                set_timeout(move || *shifts.write() -= 1, SETTLING);
            }
        };
        Effect::watch(move || order.get(), count_shift, false);
        let open_count = Memo::new(move |_| open.read().len());
        Self { open_count, shown, attempts, shifts, live }
    }

    pub fn ask(self, id: AskId) -> Memo<Option<Ask>> {
        Memo::new(move |_| self.shown.read().iter().find(|ask| ask.id == id).cloned())
    }

    pub fn attempt(self, id: &AskId) -> Option<Attempt> {
        self.attempts.read().get(id).cloned()
    }

    pub fn is_open(self, id: &AskId) -> bool {
        self.live.asks.read().iter().any(|ask| ask.id == *id)
    }

    pub fn can_answer(self, id: &AskId) -> bool {
        let in_flight = self.attempt(id).is_some_and(|attempt| attempt.failure.is_none());
        let is_in_lost_pane = |ask: &Ask| ask.pane.as_ref().is_some_and(|pane| self.live.is_lost(pane));
        let is_lost = self.shown.read().iter().any(|ask| ask.id == *id && is_in_lost_pane(ask));
        self.is_open(id) && !is_lost && !in_flight && self.shifts.get() == 0 && !self.live.is_offline()
    }

    /// An answer is sent now or not at all. `on_sent` runs if it arrived.
    pub fn send(self, ask: Ask, answer: Answer, on_sent: impl FnOnce() + 'static) {
        let id = ask.id.clone();
        if !untrack(|| self.can_answer(&id)) {
            return;
        }
        let (options, text, reason) = match answer {
            Answer::Options(options) => (Some(options), None, None),
            Answer::Text(text) => (None, Some(text), None),
            Answer::Refusal { option, reason } => (Some(vec![option]), None, Some(reason)),
        };
        let attempt = Attempt { ask, chosen: options.clone().unwrap_or_default(), failure: None };
        self.attempts.write().insert(id.clone(), attempt);
        spawn_local(async move {
            let result = api::asks::answer(id.clone(), options, text, reason).await;
            if result.is_ok() {
                on_sent();
            }
            let failure = match result {
                Ok(receipt) if receipt.delivery == Delivery::Confirmed => return self.dismiss(&id),
                Ok(_) => "Your answer was typed, but the question has not gone yet. Look at the pane.".to_owned(),
                Err(error) if error.code == ProblemCode::Offline => {
                    "No reply came from Perch, so your answer may not have arrived.".to_owned()
                }
                Err(error) => error.message.clone(),
            };
            self.attempts.write().entry(id).and_modify(|attempt| attempt.failure = Some(failure));
        });
    }

    pub fn dismiss(self, id: &AskId) {
        self.attempts.write().remove(id);
    }
}
