//! Devices' push subscriptions, delivery to them, and the replies that come back.

use std::time::Duration;

use perch_protocol::{Answer, Device, Problem, ProblemCode, PushSubscription, Receipt, Timestamp};
use perch_push::{Notification, PushError, REPLY_ACTION, Topic, check_subscription};
use perch_store::{ReplyGrant, Subscriber};

use crate::{Hub, secret};

const REPLY_LIFETIME: Duration = Duration::from_secs(3600);
const ATTEMPTS: u32 = 8;
const FIRST_RETRY: Duration = Duration::from_secs(2);
/// A service that wants a longer pause than this is given up on.
const LONGEST_RETRY: Duration = Duration::from_secs(3600);

impl Hub {
    /// `None` ends the device's subscription. `origin` is where the device opens Perch.
    pub async fn subscribe(
        &self,
        device: &Device,
        subscription: Option<PushSubscription>,
        origin: &str,
    ) -> Result<(), Problem> {
        let Some(subscription) = subscription else {
            return Ok(self.0.store.remove_subscription(&device.id, None).await?);
        };
        check_subscription(&self.0.config.borrow().push, &subscription)
            .map_err(|error| ProblemCode::BadRequest.because(error))?;
        self.0.store.save_subscription(&device.id, &subscription, origin).await?;
        // What has been waiting for want of a subscriber can go out now.
        self.0.inbox.send_modify(|_| {});
        Ok(())
    }

    pub async fn test_push(&self, device: &Device) -> Result<(), Problem> {
        let subscriber =
            self.0.store.subscribers().await?.into_iter().find(|subscriber| subscriber.device == device.id);
        let subscriber = subscriber.ok_or_else(|| {
            ProblemCode::Conflict.because("This device is not subscribed. Turn notifications on first.")
        })?;
        let notification = Notification::plain("Perch", "Notifications reach this device.");
        self.push(&subscriber, &notification, None).await.map_err(|error| ProblemCode::Unavailable.because(error))
    }

    /// Answers through a notification, which can only do what it offered.
    pub async fn reply(
        &self,
        device: &Device,
        token: &str,
        action: &str,
        text: Option<String>,
    ) -> Result<Receipt, Problem> {
        let grant = self.0.store.take_reply(&secret::hash(token), &device.id, Timestamp::now()).await?;
        let grant = grant.ok_or_else(|| {
            ProblemCode::Stale.because("This notification has been used or has expired, so nothing was typed.")
        })?;
        let answer = match (action.parse(), text.filter(|text| !text.trim().is_empty())) {
            _ if !grant.actions.iter().any(|offered| offered == action) => None,
            (Ok(index), _) => Some(Answer::Options(vec![index])),
            (Err(_), text) => text.filter(|_| action == REPLY_ACTION).map(Answer::Text),
        };
        let answer = answer.ok_or_else(|| {
            ProblemCode::BadRequest.because("That is no answer that the notification offered, so nothing was typed.")
        })?;
        self.answer(&Device { name: format!("{} (notification)", device.name), ..device.clone() }, grant.ask, answer)
            .await
    }

    /// Tries again as the service asks, for as long as any of it is still open.
    pub(crate) async fn push_until_done(self, subscriber: Subscriber, mut notification: Notification) {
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
            let is_open = self.waits().iter().any(|wait| notification.tags.contains(&wait.tag));
            let is_subscribed = self
                .0
                .store
                .subscribers()
                .await
                .is_ok_and(|all| all.iter().any(|now| now.subscription == subscriber.subscription));
            if !is_open || !is_subscribed {
                return;
            }
        }
    }

    async fn grant_reply(&self, subscriber: &Subscriber, notification: &Notification) -> Option<String> {
        let ask = notification.ask.clone().filter(|_| !notification.actions.is_empty())?;
        let grant =
            ReplyGrant { ask, actions: notification.actions.iter().map(|action| action.name.clone()).collect() };
        let token = secret::token::<24>();
        let stored = self
            .0
            .store
            .grant_reply(&secret::hash(&token), &subscriber.device, &grant, Timestamp::now() + REPLY_LIFETIME)
            .await;
        stored
            .inspect_err(|error| tracing::warn!("a notification goes without its actions: {error}"))
            .ok()
            .map(|()| token)
    }

    async fn push(
        &self,
        subscriber: &Subscriber,
        notification: &Notification,
        token: Option<&str>,
    ) -> Result<(), PushError> {
        let waits = self.waits();
        let open: Vec<String> = waits.iter().map(|wait| wait.tag.clone()).collect();
        let badge = waits.iter().filter(|wait| matches!(wait.topic, Topic::Ask(_))).count();
        let payload = notification.payload(&subscriber.origin, token, &open, badge);
        let config = self.0.config.borrow().clone();
        let result = self.0.sender.send(&config.push, &subscriber.subscription, &subscriber.origin, &payload).await;

        let endpoint = &subscriber.subscription.endpoint;
        let stored = match &result {
            Err(PushError::Gone) => self.0.store.remove_subscription(&subscriber.device, Some(endpoint)).await,
            _ => self.0.store.record_push(endpoint, result.as_ref().err().map(ToString::to_string).as_deref()).await,
        };
        if let Err(error) = stored {
            tracing::warn!("cannot record how a push went: {error}");
        }
        result
    }
}
