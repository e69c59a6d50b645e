//! Calls to the server, with their loading, error and offline states.

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::messages::{loading, problem};
use crate::api::ApiError;
use crate::state::{Link, use_live};

/// What a page fetches when it opens, when the connection returns, when a signal that the call reads changes, and on
/// [`Fetched::refresh`]. An answer that is the same as the last changes nothing on the page.
pub struct Fetched<T: Send + Sync + 'static> {
    value: RwSignal<Option<Result<T, ApiError>>>,
    again: Trigger,
    is_fetching: StoredValue<bool>,
}

impl<T: Send + Sync> Clone for Fetched<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Send + Sync> Copy for Fetched<T> {}

impl<T: Clone + PartialEq + Send + Sync> Fetched<T> {
    pub fn new<F: Future<Output = Result<T, ApiError>> + 'static>(fetch: impl Fn() -> F + 'static) -> Self {
        let link = use_live().link;
        let this = Self { value: RwSignal::new(None), again: Trigger::new(), is_fetching: StoredValue::new(false) };
        // Answers may overtake each other, so fetches are numbered and only the latest one counts.
        let latest = StoredValue::new(0_u32);
        Effect::new(move || {
            this.again.track();
            if link.get() == Link::Live {
                let fetching = fetch();
                let own = latest.get_value().wrapping_add(1);
                latest.set_value(own);
                this.is_fetching.set_value(true);
                spawn_local(async move {
                    let answer = Some(fetching.await);
                    if latest.try_get_value() != Some(own) {
                        return;
                    }
                    this.is_fetching.set_value(false);
                    if *this.value.read_untracked() != answer {
                        this.value.set(answer);
                    }
                });
            }
        });
        this
    }

    pub fn refresh(self) {
        self.again.notify();
    }

    /// This is for a timer, which must neither pile up slow calls nor keep overtaking them.
    pub fn refresh_if_idle(self) {
        if self.is_fetching.try_get_value() == Some(false) {
            self.refresh();
        }
    }

    /// Forgets the last answer. Use this when it would be wrong to show until the next one comes.
    pub fn clear(self) {
        self.value.try_set(None);
    }

    /// Puts what is known from elsewhere in the place of the last answer.
    pub fn set(self, value: T) {
        self.value.try_set(Some(Ok(value)));
    }

    pub fn with<R>(self, read: impl FnOnce(&T) -> R) -> Option<R> {
        self.value.read().as_ref()?.as_ref().ok().map(read)
    }

    pub fn get(self) -> Option<T> {
        self.with(T::clone)
    }

    /// Wakes the caller for each new fetch, whatever it brings.
    pub fn track_fetches(self) {
        self.again.track();
    }

    pub fn has_failed(self) -> bool {
        matches!(*self.value.read(), Some(Err(_)))
    }

    pub fn view(self, what: &'static str, draw: impl Fn(&T) -> AnyView + Send + 'static) -> impl IntoView {
        move || match &*self.value.read() {
            None => loading(what),
            Some(Err(error)) => problem(error.message.clone()),
            Some(Ok(value)) => draw(value),
        }
    }
}

#[derive(Clone, Default)]
enum Stage {
    #[default]
    Quiet,
    Working,
    Ended(Result<String, ApiError>),
}

/// What became of the last thing that a form did.
#[derive(Clone, Copy, Default)]
pub struct Status(RwSignal<Stage>);

impl Status {
    pub fn attempt(self, deed: impl Future<Output = Result<String, ApiError>> + 'static) {
        self.follow(Box::pin(deed));
    }

    /// This is apart from `attempt` so that it is not generic, which keeps the bundle small.
    fn follow(self, deed: std::pin::Pin<Box<dyn Future<Output = Result<String, ApiError>>>>) {
        // A second tap may come before the button is drawn as disabled.
        if untrack(|| self.is_working()) {
            return;
        }
        self.0.set(Stage::Working);
        spawn_local(async move { _ = self.0.try_set(Stage::Ended(deed.await)) });
    }

    pub fn clear(self) {
        if !untrack(|| self.is_working()) {
            self.0.set(Stage::Quiet);
        }
    }

    pub fn is_working(self) -> bool {
        matches!(*self.0.read(), Stage::Working)
    }

    pub fn view(self) -> AnyView {
        let note = |text: String| (!text.is_empty()).then(|| view! { <p class="meta">{text}</p> }).into_any();
        let shown = move || match self.0.get() {
            Stage::Quiet => ().into_any(),
            Stage::Working => note("Working…".to_owned()),
            Stage::Ended(result) => result.map_or_else(|error| problem(error.message.clone()), note),
        };
        view! { <div role="status">{shown}</div> }.into_any()
    }
}
