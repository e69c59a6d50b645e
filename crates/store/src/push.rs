//! Devices' push subscriptions, what has been pushed, and the replies that notifications may give.

use perch_protocol::{AskId, DeviceId, PushKeys, PushSubscription, Subscribed, Timestamp};

use crate::Result;
use crate::database::{Database, WriteTo};

/// A device's subscription, and how the last push to it went.
#[derive(Clone, Debug)]
pub struct Subscriber {
    pub device: DeviceId,
    pub subscription: PushSubscription,
    pub origin: String,
    pub status: Subscribed,
}

/// What a notification may answer, and how.
#[derive(Debug, PartialEq, Eq)]
pub struct ReplyGrant {
    pub ask: AskId,
    pub actions: Vec<String>,
}

type SubscriberRow = (String, String, String, String, String, String, Option<bool>, Option<String>);

#[derive(Clone)]
pub struct PushStore {
    pub(crate) database: Database,
}

impl PushStore {
    /// Saving the same subscription again keeps its record.
    pub async fn save_subscription(
        &self,
        device: &DeviceId,
        subscription: &PushSubscription,
        origin: &str,
    ) -> Result<()> {
        sqlx::query(
            "INSERT OR REPLACE INTO push_subscriptions (device, endpoint, p256dh, auth, origin)
             SELECT ?1, ?2, ?3, ?4, ?5 WHERE NOT EXISTS
                 (SELECT 1 FROM push_subscriptions WHERE (device, endpoint, p256dh, auth, origin) = (?1, ?2, ?3, ?4, ?5))",
        )
        .bind(device.as_str())
        .bind(&subscription.endpoint)
        .bind(&subscription.keys.p256dh)
        .bind(&subscription.keys.auth)
        .bind(origin)
        .write_to(&self.database)
        .await?;
        Ok(())
    }

    pub async fn subscribers(&self) -> Result<Vec<Subscriber>> {
        let rows: Vec<SubscriberRow> = sqlx::query_as(
            "SELECT device, name, endpoint, p256dh, auth, origin, delivered, error
             FROM push_subscriptions JOIN devices ON devices.id = device ORDER BY paired_at",
        )
        .fetch_all(&self.database.pool)
        .await?;
        let subscribers =
            rows.into_iter().map(|(device, name, endpoint, p256dh, auth, origin, delivered, error)| Subscriber {
                device: DeviceId::new(device.clone()),
                subscription: PushSubscription { endpoint, keys: PushKeys { p256dh, auth } },
                origin,
                status: Subscribed { device: name, device_id: DeviceId::new(device), delivered, error },
            });
        Ok(subscribers.collect())
    }

    /// Removes a device's subscription. If `endpoint` is given, one that the device has made anew since then stays.
    pub async fn remove_subscription(&self, device: &DeviceId, endpoint: Option<&str>) -> Result<()> {
        sqlx::query("DELETE FROM push_subscriptions WHERE device = ? AND endpoint = coalesce(?, endpoint)")
            .bind(device.as_str())
            .bind(endpoint)
            .write_to(&self.database)
            .await?;
        Ok(())
    }

    pub async fn record_push(&self, endpoint: &str, error: Option<&str>) -> Result<()> {
        sqlx::query("UPDATE push_subscriptions SET delivered = ?1 IS NULL, error = ?1 WHERE endpoint = ?2")
            .bind(error)
            .bind(endpoint)
            .write_to(&self.database)
            .await?;
        Ok(())
    }

    pub async fn pushed_tags(&self) -> Result<Vec<String>> {
        Ok(sqlx::query_scalar("SELECT tag FROM pushed").fetch_all(&self.database.pool).await?)
    }

    /// Marks `tags`, and forgets old marks that are not among those still `open`.
    pub async fn mark_pushed(&self, tags: &[&str], open: &[&str], forget_before: Timestamp) -> Result<()> {
        let mut tx = self.database.write_in_haste().await?;
        sqlx::query("INSERT OR IGNORE INTO pushed (tag, at) SELECT value, ? FROM json_each(?)")
            .bind(Timestamp::now().0)
            .bind(serde_json::to_string(tags)?)
            .execute(&mut *tx)
            .await?;
        sqlx::query("DELETE FROM pushed WHERE at < ? AND tag NOT IN (SELECT value FROM json_each(?))")
            .bind(forget_before.0)
            .bind(serde_json::to_string(open)?)
            .execute(&mut *tx)
            .await?;
        Ok(tx.commit().await?)
    }

    pub async fn grant_reply(
        &self,
        token_hash: &[u8],
        device: &DeviceId,
        grant: &ReplyGrant,
        expires_at: Timestamp,
    ) -> Result<()> {
        let mut tx = self.database.write_in_haste().await?;
        sqlx::query("DELETE FROM push_replies WHERE expires_at < ?").bind(Timestamp::now().0).execute(&mut *tx).await?;
        sqlx::query("INSERT INTO push_replies (token_hash, device, ask, actions, expires_at) VALUES (?, ?, ?, ?, ?)")
            .bind(token_hash)
            .bind(device.as_str())
            .bind(grant.ask.as_str())
            .bind(serde_json::to_string(&grant.actions)?)
            .bind(expires_at.0)
            .execute(&mut *tx)
            .await?;
        Ok(tx.commit().await?)
    }

    /// Finds a grant, if it is this device's and has not expired.
    pub async fn find_reply(&self, token_hash: &[u8], device: &DeviceId, now: Timestamp) -> Result<Option<ReplyGrant>> {
        let row: Option<(String, String)> = sqlx::query_as(
            "SELECT ask, actions FROM push_replies WHERE token_hash = ? AND device = ? AND expires_at > ?",
        )
        .bind(token_hash)
        .bind(device.as_str())
        .bind(now.0)
        .fetch_optional(&self.database.pool)
        .await?;
        row.map(|(ask, actions)| Ok(ReplyGrant { ask: AskId::new(ask), actions: serde_json::from_str(&actions)? }))
            .transpose()
    }

    /// Returns false if the grant has been spent meanwhile.
    pub async fn spend_reply(&self, token_hash: &[u8]) -> Result<bool> {
        let mut tx = self.database.write_in_haste().await?;
        let spent =
            sqlx::query("DELETE FROM push_replies WHERE token_hash = ?").bind(token_hash).execute(&mut *tx).await?;
        tx.commit().await?;
        Ok(spent.rows_affected() > 0)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use perch_protocol::{Device, DeviceKind};

    use super::*;
    use crate::Store;

    #[tokio::test]
    async fn a_reply_is_good_for_one_device_once_until_it_expires() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).await.unwrap();
        let (id, now) = (DeviceId::new("phone"), Timestamp::now());
        store
            .devices
            .add(
                &Device {
                    id: id.clone(),
                    name: "Phone".into(),
                    kind: DeviceKind::Browser,
                    paired_at: now,
                    seen_at: now,
                },
                b"secret",
            )
            .await
            .unwrap();
        let (grant, expiry) =
            (ReplyGrant { ask: AskId::new("a"), actions: vec!["0".into()] }, now + Duration::from_secs(60));
        store.push.grant_reply(b"token", &id, &grant, expiry).await.unwrap();

        assert_eq!(store.push.find_reply(b"token", &DeviceId::new("other"), now).await.unwrap(), None);
        assert_eq!(store.push.find_reply(b"token", &id, expiry).await.unwrap(), None);
        assert_eq!(store.push.find_reply(b"token", &id, now).await.unwrap(), Some(grant));
        assert!(store.push.spend_reply(b"token").await.unwrap() && !store.push.spend_reply(b"token").await.unwrap());
        assert_eq!(store.push.find_reply(b"token", &id, now).await.unwrap(), None);
    }
}
