//! The one list of open asks, and the one path that an answer takes.

mod panes;
mod questions;

use std::sync::Arc;

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::{BoxStream, select_all};
use perch_api::AsksApi;
use perch_panes::PaneError;
use perch_protocol::{Answer, Ask, AskId, Device, Effect, Problem, ProblemCode, Receipt, limits};
use perch_tasks::isolated;

pub use self::panes::PaneAsks;
pub use self::questions::{Question, Questions};

/// An ask, with what the inbox needs to know of who asks.
#[derive(Clone, Debug)]
pub struct OpenAsk {
    pub ask: Ask,
    /// This is the title of the pane or the chat, for a notification.
    pub asker: String,
    /// A muted pane's ask is listed but not pushed, and so is one on a host that is out of reach.
    pub may_push: bool,
}

/// Something that puts asks in the inbox, and takes their answers.
#[async_trait]
pub trait AskSource: Send + Sync {
    /// Gives the asks that are known to be open. It is called often, so it must not wait for anything.
    fn open(&self) -> Vec<OpenAsk>;

    /// Gives an item whenever [`Self::open`] may have changed.
    fn changes(&self) -> BoxStream<'static, ()>;

    /// Somebody is about to rely on the list. A source that has only just started may take a moment to fill it.
    async fn catch_up(&self) {}

    /// Answers one of this source's own asks. It must fail as stale if that ask has closed meanwhile.
    async fn answer(&self, device: &Device, ask: Ask, answer: Answer) -> Result<Receipt, Problem>;
}

#[derive(Clone)]
pub struct Asks {
    sources: Vec<Arc<dyn AskSource>>,
}

impl Asks {
    pub fn new(sources: Vec<Arc<dyn AskSource>>) -> Self {
        Self { sources }
    }

    /// Gives the open asks of all sources, oldest first.
    pub fn open(&self) -> Vec<OpenAsk> {
        let mut asks: Vec<OpenAsk> = self.sources.iter().flat_map(|source| source.open()).collect();
        asks.sort_by_key(|open| open.ask.opened_at);
        asks
    }

    /// Gives an item whenever the list may have changed.
    pub fn changes(&self) -> BoxStream<'static, ()> {
        select_all(self.sources.iter().map(|source| source.changes())).boxed()
    }
}

#[async_trait]
impl AsksApi for Asks {
    async fn list(&self) -> Vec<Ask> {
        for source in &self.sources {
            source.catch_up().await;
        }
        self.open().into_iter().map(|open| open.ask).collect()
    }

    async fn plan(&self, id: &AskId) -> Result<String, Problem> {
        let ask = self.list().await.into_iter().find(|ask| ask.id == *id && ask.is_plan).ok_or(PaneError::Stale)?;
        isolated(move || perch_render::markdown::render(&ask.subject.unwrap_or_default())).await
    }

    async fn answer(&self, device: &Device, id: AskId, answer: Answer) -> Result<Receipt, Problem> {
        if let Answer::Text(text) | Answer::Refusal { reason: text, .. } = &answer {
            limits::check_text(text)?;
        }
        for source in &self.sources {
            source.catch_up().await;
            if let Some(open) = source.open().into_iter().find(|open| open.ask.id == id) {
                check_reason(&open.ask, &answer)?;
                return source.answer(device, open.ask, answer).await;
            }
        }
        Err(PaneError::Stale.into())
    }
}

fn check_reason(ask: &Ask, answer: &Answer) -> Result<(), Problem> {
    let Answer::Refusal { option, .. } = answer else { return Ok(()) };
    if ask.options.get(*option).is_none_or(|option| option.effect != Effect::Refuse) {
        return Err(ProblemCode::BadRequest.because("A `reason` goes only with an option that refuses."));
    }
    if ask.pane.is_none() && ask.agent.is_none() {
        return Err(ProblemCode::BadRequest.because("A script's question takes no `reason`."));
    }
    Ok(())
}
