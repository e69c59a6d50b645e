//! Keeps the subscriptions of devices, delivers to them, and takes the replies that come back.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use perch_access::secret;
use perch_api::{AsksApi, PushApi};
use perch_protocol::{Answer, Device, DeviceId, Problem, ProblemCode, PushSubscription, Receipt, Timestamp};
use perch_push::{Notification, PushError, REPLY_ACTION, Sender, Topic, check_subscription};
use perch_store::{PushStore, ReplyGrant, Subscriber};
use perch_tasks::ticks;
use tokio::sync::watch;

use super::Waits;

const REPLY_LIFETIME: Duration = Duration::from_secs(3600);
const ATTEMPTS: u32 = 8;
const FIRST_RETRY: Duration = Duration::from_secs(2);
/// A service that wants a longer pause than this is given up on.
const LONGEST_RETRY: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub struct Pusher {
    store: PushStore,
    sender: Arc<Sender>,
    waits: Waits,
    subscribed: watch::Sender<()>,
    /// This has each device's last endpoint that its push service no longer knew. A browser may go on offering that.
    gone: Arc<Mutex<HashMap<DeviceId, String>>>,
}

impl Pusher {
    pub fn new(store: PushStore, sender: Sender, waits: Waits) -> Self {
        Self { store, sender: Arc::new(sender), waits, subscribed: watch::Sender::default(), gone: Arc::default() }
    }

    /// What has been waiting for want of a subscriber can go out after each of these.
    pub(super) fn new_subscribers(&self) -> BoxStream<'static, ()> {
        ticks(self.subscribed.subscribe())
    }

    /// Tries again as the service asks, for as long as any of the notification is still open.
    pub(super) async fn push_until_done(self, subscriber: Subscriber, mut notification: Notification) {
        let token = self.grant_reply(&subscriber, &notification).await;
        if token.is_none() {
            notification.actions.clear();
        }
        for attempt in 0..ATTEMPTS {
            let pause = match self.push(&subscriber, &notification, token.as_deref()).await {
                Ok(()) => return,
                Err(PushError::TooLarge) if notification != notification.shrunk() => {
                    notification = notification.shrunk();
                    Duration::ZERO
                }
                Err(PushError::Busy { retry_after, .. }) if retry_after.is_none_or(|pause| pause <= LONGEST_RETRY) => {
                    retry_after.unwrap_or(FIRST_RETRY * 2u32.pow(attempt))
                }
                Err(error) => return tracing::warn!("push to {}: {error}", subscriber.status.device),
            };
            tokio::time::sleep(pause).await;
            if !self.is_still_wanted(&subscriber, &notification).await {
                return;
            }
        }
    }

    async fn is_still_wanted(&self, subscriber: &Subscriber, notification: &Notification) -> bool {
        let is_open = self.waits.all().iter().any(|wait| notification.tags.contains(&wait.tag));
        let subscribers = self.store.subscribers().await.unwrap_or_default();
        is_open && subscribers.iter().any(|current| current.subscription == subscriber.subscription)
    }

    /// Makes the token with which this one device can take one of the notification's actions, once.
    async fn grant_reply(&self, subscriber: &Subscriber, notification: &Notification) -> Option<String> {
        if notification.actions.is_empty() {
            return None;
        }
        let actions = notification.actions.iter().map(|action| action.name.clone()).collect();
        let grant = ReplyGrant { ask: notification.ask.clone()?, actions };
        let token = secret::token::<24>();
        let expires_at = Timestamp::now() + REPLY_LIFETIME;
        if let Err(error) = self.store.grant_reply(&secret::hash(&token), &subscriber.device, &grant, expires_at).await
        {
            tracing::warn!("a notification goes without its actions: {error}");
            return None;
        }
        Some(token)
    }

    /// A grant that cannot be struck off, as on a full disk, still counts: its ask takes only one answer.
    async fn take_grant(&self, token: &str, device: &Device) -> Result<Option<ReplyGrant>, Problem> {
        let hash = secret::hash(token);
        let Some(grant) = self.store.find_reply(&hash, &device.id, Timestamp::now()).await? else { return Ok(None) };
        let spent = self.store.spend_reply(&hash).await.inspect_err(|error| tracing::warn!("{error}"));
        Ok(spent.unwrap_or(true).then_some(grant))
    }

    /// Makes one attempt, and records how it went.
    async fn push(
        &self,
        subscriber: &Subscriber,
        notification: &Notification,
        token: Option<&str>,
    ) -> Result<(), PushError> {
        let waits = self.waits.all();
        let open_tags: Vec<String> = waits.iter().map(|wait| wait.tag.clone()).collect();
        let badge = waits.iter().filter(|wait| matches!(wait.topic, Topic::Ask(_))).count();
        let payload = notification.payload(&subscriber.origin, token, &open_tags, badge);
        let config = self.waits.configs.current();
        let result = self.sender.send(&config.push, &subscriber.subscription, &subscriber.origin, &payload).await;

        let endpoint = &subscriber.subscription.endpoint;
        let stored = match &result {
            Ok(()) => self.store.record_push(endpoint, None).await,
            Err(PushError::Gone) => {
                self.gone.lock().insert(subscriber.device.clone(), endpoint.clone());
                self.store.remove_subscription(&subscriber.device, Some(endpoint)).await
            }
            Err(error) => self.store.record_push(endpoint, Some(&error.to_string())).await,
        };
        if let Err(error) = stored {
            tracing::warn!("cannot record how a push went: {error}");
        }
        result
    }
}

#[async_trait]
impl PushApi for Pusher {
    async fn subscribe(
        &self,
        device: &Device,
        subscription: Option<PushSubscription>,
        origin: &str,
    ) -> Result<(), Problem> {
        if subscription.as_ref().is_some_and(|new| self.gone.lock().get(&device.id) == Some(&new.endpoint)) {
            return Err(ProblemCode::Conflict.because(PushError::Gone));
        }
        let Some(subscription) = subscription else {
            return Ok(self.store.remove_subscription(&device.id, None).await?);
        };
        let config = self.waits.configs.current();
        check_subscription(&config.push, &subscription).map_err(|error| ProblemCode::BadRequest.because(error))?;
        self.store.save_subscription(&device.id, &subscription, origin).await?;
        self.subscribed.send_replace(());
        Ok(())
    }

    async fn test(&self, device: &Device) -> Result<(), Problem> {
        let subscribers = self.store.subscribers().await?;
        let Some(subscriber) = subscribers.iter().find(|subscriber| subscriber.device == device.id) else {
            return Err(ProblemCode::Conflict.because("This device is not subscribed. Turn notifications on first."));
        };
        let notification = Notification::plain("Perch", "Notifications reach this device.");
        self.push(subscriber, &notification, None).await.map_err(|error| ProblemCode::Unavailable.because(error))
    }

    async fn reply(
        &self,
        device: &Device,
        token: &str,
        action: &str,
        text: Option<String>,
    ) -> Result<Receipt, Problem> {
        let Some(grant) = self.take_grant(token, device).await? else {
            let spent = "This notification has been used or has expired, so nothing was typed.";
            return Err(ProblemCode::Stale.because(spent));
        };
        let Some(answer) = offered_answer(&grant, action, text) else {
            let not_offered = "That is no answer that the notification offered, so nothing was typed.";
            return Err(ProblemCode::BadRequest.because(not_offered));
        };
        let device = Device { name: format!("{} (notification)", device.name), ..device.clone() };
        self.waits.asks.answer(&device, grant.ask, answer).await
    }
}

/// An action is either the index of an option, or the reply field.
fn offered_answer(grant: &ReplyGrant, action: &str, text: Option<String>) -> Option<Answer> {
    if !grant.actions.iter().any(|offered| offered == action) {
        return None;
    }
    if action == REPLY_ACTION {
        return text.filter(|text| !text.trim().is_empty()).map(Answer::Text);
    }
    Some(Answer::Options(vec![action.parse().ok()?]))
}

#[cfg(test)]
mod tests {
    use perch_protocol::AskId;

    use super::*;

    #[test]
    fn a_notification_can_give_only_the_answers_that_it_offered() {
        let grant = ReplyGrant { ask: AskId::new("a"), actions: vec!["0".into(), REPLY_ACTION.into()] };
        assert_eq!(offered_answer(&grant, "0", None), Some(Answer::Options(vec![0])));
        assert_eq!(offered_answer(&grant, REPLY_ACTION, Some("go".into())), Some(Answer::Text("go".into())));
        assert_eq!(offered_answer(&grant, "1", None), None);
        assert_eq!(offered_answer(&grant, REPLY_ACTION, Some(" ".into())), None);
    }
}
