//! One thing that a button asks the server to do.

use std::pin::Pin;

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::messages::problem;
use crate::api::ApiError;
use crate::state::{Live, use_live};

/// A second tap does nothing while the first is under way, and a failure is shown until the next try.
#[derive(Clone, Copy)]
pub struct Deed {
    live: Live,
    is_under_way: RwSignal<bool>,
    failure: RwSignal<Option<String>>,
}

impl Deed {
    pub fn new() -> Self {
        Self { live: use_live(), is_under_way: RwSignal::new(false), failure: RwSignal::new(None) }
    }

    pub fn run<T>(self, call: impl Future<Output = Result<T, ApiError>> + 'static) {
        self.follow(Box::pin(async move { call.await.err() }));
    }

    /// This is apart from `run` so that it is not generic, which keeps the bundle small.
    fn follow(self, call: Pin<Box<dyn Future<Output = Option<ApiError>>>>) {
        if self.is_under_way.get_untracked() {
            return;
        }
        self.is_under_way.set(true);
        spawn_local(async move {
            self.failure.try_set(call.await.map(|error| error.message.clone()));
            self.is_under_way.try_set(false);
        });
    }

    pub fn is_blocked(self) -> bool {
        self.is_under_way.get() || self.live.is_offline()
    }

    pub fn failure(self) -> AnyView {
        (move || self.failure.get().map(problem)).into_any()
    }
}
