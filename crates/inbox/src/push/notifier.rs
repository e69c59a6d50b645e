//! Watches what waits, and has the pusher send what the policy lets through.

use std::collections::HashMap;
use std::time::Duration;

use futures::future::OptionFuture;
use futures::stream::select_all;
use futures::{FutureExt, StreamExt};
use perch_panes::Action;
use perch_protocol::Timestamp;
use perch_push::{Notification, Policy, Topic, Wait, is_quiet};
use perch_store::{PushStore, StoreError};
use tokio::time::{sleep, timeout};

use super::{Pusher, Waits};
use crate::Presence;

/// Busy cards change many times a second, and nothing here is that urgent.
const BETWEEN_ROUNDS: Duration = Duration::from_millis(250);
/// A slow host must not hold up the pushes of the others.
const TMUX_DEADLINE: Duration = Duration::from_secs(1);
const AFTER_FAILURE: Duration = Duration::from_secs(10);
/// A pane may be out of sight for a while, as when tmux is slow, and still be asking.
const REMEMBER_PUSHED: Duration = Duration::from_secs(86_400);

#[derive(Clone)]
pub struct Notifier {
    pub store: PushStore,
    pub waits: Waits,
    pub presence: Presence,
    pub pusher: Pusher,
}

impl Notifier {
    /// Never returns.
    pub async fn run(self) {
        let mut changes = select_all([self.waits.changes(), self.presence.changes(), self.pusher.new_subscribers()]);
        let mut policy = self.load_policy().await;
        loop {
            let look_again_at = self.round(&mut policy).await.unwrap_or_else(|error| {
                tracing::warn!("cannot push: {error}");
                Some(Timestamp::now() + AFTER_FAILURE)
            });
            sleep(BETWEEN_ROUNDS).await;
            let timer = OptionFuture::from(look_again_at.map(|at| sleep(at.since(Timestamp::now()))));
            tokio::select! {
                _ = changes.next() => {}
                Some(()) = timer => {}
            }
            // The next round covers every change that has been reported by now.
            while let Some(Some(())) = changes.next().now_or_never() {}
        }
    }

    /// The policy remembers what was pushed before a restart, so that it is not pushed twice.
    async fn load_policy(&self) -> Policy {
        loop {
            match self.store.pushed_tags().await {
                Ok(tags) => return Policy::new(tags),
                Err(error) => tracing::warn!("cannot push: {error}"),
            }
            sleep(AFTER_FAILURE).await;
        }
    }

    /// Returns when to look again, even if nothing changes.
    async fn round(&self, policy: &mut Policy) -> Result<Option<Timestamp>, StoreError> {
        let waits = self.waits.all();
        let pending: Vec<&Wait> = waits.iter().filter(|wait| policy.is_pending(wait)).collect();
        if pending.is_empty() {
            return Ok(None);
        }
        let subscribers = self.store.subscribers().await?;
        if subscribers.is_empty() {
            return Ok(None);
        }

        let mut inputs_in_tmux = HashMap::new();
        for wait in pending {
            inputs_in_tmux.insert(&wait.tag, self.last_input_in_tmux(wait).await);
        }
        let input_in_a_page = self.presence.last_input();
        let last_input = |wait: &Wait| input_in_a_page.max(inputs_in_tmux.get(&wait.tag).copied().flatten());
        let config = self.waits.configs.current();
        let now = Timestamp::now();
        let (batch, look_again_at) = policy.decide(&waits, is_quiet(&config.push, now), last_input, now);
        if batch.is_empty() {
            return Ok(look_again_at);
        }

        let pushed_tags: Vec<&str> = batch.iter().map(|wait| wait.tag.as_str()).collect();
        let open_tags: Vec<&str> = waits.iter().map(|wait| wait.tag.as_str()).collect();
        // The mark only spares the user a second push after a restart, so a full disk must not hold up the first.
        if let Err(error) = self.store.mark_pushed(&pushed_tags, &open_tags, now - REMEMBER_PUSHED).await {
            tracing::warn!("cannot store what has been pushed: {error}");
        }
        policy.mark_pushed(&batch, now);
        let notification = Notification::of(&batch, config.push.hide_content);
        for subscriber in subscribers {
            tokio::spawn(self.pusher.clone().push_until_done(subscriber, notification.clone()));
        }
        Ok(look_again_at)
    }

    /// Asks tmux when somebody last pressed a key with the wait's pane in view.
    async fn last_input_in_tmux(&self, wait: &Wait) -> Option<Timestamp> {
        let panes = &self.waits.panes;
        let pane = wait.pane.as_ref()?;
        let input = timeout(TMUX_DEADLINE, panes.last_human_input(pane)).await.ok()?.ok()??;
        // Whoever has pressed a key there since the work ended has seen that.
        if matches!(wait.topic, Topic::Finished(_) | Topic::Failed(_)) && input > wait.since {
            let _ = panes.act(pane, Action::MarkSeen).await;
        }
        Some(input)
    }
}
