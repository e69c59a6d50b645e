//! Keeps a turn within its model's window, and warns where that cannot be done.

use std::time::Duration;

use perch_llm::{Answer, Request};
use perch_protocol::{Usage, short_count};
use tokio::time::timeout;

use crate::compaction::{ASSUMED_WINDOW, line_of};
use crate::prompt::{self, BYTES_PER_TOKEN};
use crate::turn::{Halt, Turn};

/// Local servers often have room for 4,096 tokens, and do not say so.
const MAY_NOT_FIT_TOKENS: u64 = 3000;
/// No server has a context below this.
const SMALLEST_CONTEXT_TOKENS: u64 = 1024;
const PROBE_TOKENS: u32 = 16;
const PROBE_DEADLINE: Duration = Duration::from_secs(20);
const MORE_CONTEXT: &str = "Give the server more, with `--ctx-size` for llama.cpp or OLLAMA_CONTEXT_LENGTH for Ollama.";

impl Turn<'_> {
    pub async fn compact_if_near_the_window(&mut self) -> Result<(), Halt> {
        let settings = &self.context.config.compaction;
        let window = self.model.context_window.unwrap_or(ASSUMED_WINDOW);
        if settings.auto && prompt::tokens(&self.events) as f64 >= window as f64 * settings.threshold {
            match self.compact().await {
                // The request may fit even so.
                Err(Halt::Failed(reason)) => self.warn(reason).await?,
                other => _ = other?,
            }
        }
        Ok(())
    }

    /// Returns whether there was anything to summarise.
    pub async fn compact(&mut self) -> Result<bool, Halt> {
        let summarising = self.agent.summarise(&self.context, &self.model, &self.events, "");
        let change = self.stop.run_until_cancelled(summarising).await.ok_or(Halt::Stopped)??;
        self.catch_up().await?;
        Ok(change.is_some())
    }

    /// Each server has its own words for an overflow. So a refusal is taken for one if the chat is long, and if the
    /// provider takes what is new in it.
    pub async fn may_be_about_size(&self) -> Result<bool, Halt> {
        let long = self.model.context_window.map_or(MAY_NOT_FIT_TOKENS, |window| window / 2);
        if prompt::tokens(&self.events) < long {
            return Ok(false);
        }
        let is_set_aside = prompt::set_aside_in(&self.events);
        let new = prompt::unanswered(&self.events).iter().filter(|event| !is_set_aside(event));
        self.takes(new.filter_map(|event| line_of(&event.body)).collect()).await
    }

    /// Asks for a few tokens, to learn whether the provider takes a text by itself.
    pub async fn takes(&self, text: String) -> Result<bool, Halt> {
        let request = Request { max_output_tokens: Some(PROBE_TOKENS), ..Request::single("", text) };
        let mut answer = Answer::default();
        let probe = timeout(PROBE_DEADLINE, self.agent.0.llm.stream(&self.model, &request, &mut answer, |_| {}));
        Ok(matches!(self.stop.run_until_cancelled(probe).await.ok_or(Halt::Stopped)?, Ok(Ok(()))))
    }

    pub fn warning_of_a_small_window(&self) -> Option<String> {
        let needed = self.prefix_tokens();
        let window = self.model.context_window.filter(|window| needed > window / 4 * 3)?;
        Some(format!(
            "{} has a context of {} tokens, and the prompt and the tools alone take about {}. {MORE_CONTEXT}",
            self.model.name,
            short_count(window),
            short_count(needed)
        ))
    }

    /// Ollama cuts a prompt that is too long, and says nothing. Only its count of tokens gives that away.
    pub fn warning_of_a_cut_prompt(&self, usage: Usage) -> Option<String> {
        let is_set_aside = prompt::set_aside_in(&self.events);
        let seen = prompt::visible(&self.events).1.iter().filter(|event| !is_set_aside(event));
        let sent = || self.prefix_tokens() + seen.map(|event| prompt::estimate(&event.body)).sum::<u64>();
        let is_local = self.model.base_url.scheme() == "http" && self.model.context_window.is_none();
        (is_local && usage.input_tokens >= SMALLEST_CONTEXT_TOKENS && usage.input_tokens < sent() / 2).then(|| {
            let name = &self.model.name;
            format!("{name} has read less than half of the chat, so its context seems too small. {MORE_CONTEXT}")
        })
    }

    fn prefix_tokens(&self) -> u64 {
        let tools = serde_json::to_vec(&self.request.tools).unwrap_or_default();
        ((self.request.system.len() + tools.len()) / BYTES_PER_TOKEN) as u64
    }
}
