//! Paired browsers, tokens and open invitations. Only the hashes of their secrets are stored.

use perch_protocol::{Device, DeviceId, Timestamp};
use sqlx::SqliteExecutor;

use crate::database::Database;
use crate::{Result, from_word, to_word};

type DeviceRow = (String, String, String, i64, i64);

#[derive(Clone)]
pub struct DeviceStore {
    pub(crate) database: Database,
}

impl DeviceStore {
    pub async fn add(&self, device: &Device, secret_hash: &[u8]) -> Result<()> {
        let mut tx = self.database.write().await?;
        insert_device(&mut *tx, device, secret_hash).await?;
        Ok(tx.commit().await?)
    }

    pub async fn by_secret(&self, secret_hash: &[u8]) -> Result<Option<Device>> {
        sqlx::query_as("SELECT id, name, kind, paired_at, seen_at FROM devices WHERE secret_hash = ?")
            .bind(secret_hash)
            .fetch_optional(&self.database.pool)
            .await?
            .map(device)
            .transpose()
    }

    pub async fn list(&self) -> Result<Vec<Device>> {
        let rows = sqlx::query_as("SELECT id, name, kind, paired_at, seen_at FROM devices ORDER BY paired_at")
            .fetch_all(&self.database.pool)
            .await?;
        rows.into_iter().map(device).collect()
    }

    /// A request waits for this, so it soon gives up.
    pub async fn touch(&self, id: &DeviceId, now: Timestamp) -> Result<()> {
        let mut tx = self.database.write_in_haste().await?;
        let update = sqlx::query("UPDATE devices SET seen_at = ? WHERE id = ?");
        update.bind(now.0).bind(id.as_str()).execute(&mut *tx).await?;
        Ok(tx.commit().await?)
    }

    /// Returns whether there was such a device. Unused invitations go too, since it may have made them.
    pub async fn remove(&self, id: &DeviceId) -> Result<bool> {
        let mut tx = self.database.write().await?;
        let removed = sqlx::query("DELETE FROM devices WHERE id = ?").bind(id.as_str()).execute(&mut *tx).await?;
        if removed.rows_affected() == 0 {
            return Ok(false);
        }
        sqlx::query("DELETE FROM pairings").execute(&mut *tx).await?;
        tx.commit().await?;
        Ok(true)
    }

    /// Keeps the newest few, since each open code is one more that a guess could hit.
    pub async fn add_pairing(&self, link_hash: &[u8], code_hash: &[u8], expires_at: Timestamp) -> Result<()> {
        let mut tx = self.database.write().await?;
        sqlx::query(
            "DELETE FROM pairings WHERE rowid NOT IN (SELECT rowid FROM pairings ORDER BY rowid DESC LIMIT 19)",
        )
        .execute(&mut *tx)
        .await?;
        sqlx::query("INSERT INTO pairings (link_hash, code_hash, expires_at) VALUES (?, ?, ?)")
            .bind(link_hash)
            .bind(code_hash)
            .bind(expires_at.0)
            .execute(&mut *tx)
            .await?;
        Ok(tx.commit().await?)
    }

    pub async fn has_pairing(&self, link_hash: &[u8]) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM pairings WHERE link_hash = ? AND expires_at > ?)");
        Ok(query.bind(link_hash).bind(Timestamp::now().0).fetch_one(&self.database.pool).await?)
    }

    /// Spends the unexpired invitation with this link or code on `device`. Returns false if there is none.
    pub async fn redeem_pairing(&self, offered_hash: &[u8], device: &Device, secret_hash: &[u8]) -> Result<bool> {
        let mut tx = self.database.write().await?;
        let spent = sqlx::query("DELETE FROM pairings WHERE ?1 IN (link_hash, code_hash) AND expires_at > ?2")
            .bind(offered_hash)
            .bind(device.paired_at.0)
            .execute(&mut *tx)
            .await?;
        if spent.rows_affected() == 0 {
            return Ok(false);
        }
        insert_device(&mut *tx, device, secret_hash).await?;
        tx.commit().await?;
        Ok(true)
    }
}

async fn insert_device(db: impl SqliteExecutor<'_>, device: &Device, secret_hash: &[u8]) -> Result<()> {
    sqlx::query("INSERT INTO devices (id, name, kind, secret_hash, paired_at, seen_at) VALUES (?, ?, ?, ?, ?, ?)")
        .bind(device.id.as_str())
        .bind(&device.name)
        .bind(to_word(device.kind)?)
        .bind(secret_hash)
        .bind(device.paired_at.0)
        .bind(device.seen_at.0)
        .execute(db)
        .await?;
    Ok(())
}

fn device((id, name, kind, paired_at, seen_at): DeviceRow) -> Result<Device> {
    Ok(Device {
        id: DeviceId::new(id),
        name,
        kind: from_word(kind)?,
        paired_at: Timestamp(paired_at),
        seen_at: Timestamp(seen_at),
    })
}

#[cfg(test)]
mod tests {
    use perch_protocol::DeviceKind;

    use super::*;
    use crate::Store;

    #[tokio::test]
    async fn an_invitation_works_once_and_only_until_it_expires() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).await.unwrap();
        let at = |ms| Device {
            id: DeviceId::new(format!("d{ms}")),
            name: "Phone".into(),
            kind: DeviceKind::Browser,
            paired_at: Timestamp(ms),
            seen_at: Timestamp(ms),
        };
        store.devices.add_pairing(b"link", b"code", Timestamp(100)).await.unwrap();

        assert!(!store.devices.redeem_pairing(b"code", &at(100), b"late").await.unwrap());
        assert!(store.devices.redeem_pairing(b"code", &at(99), b"first").await.unwrap());
        assert!(!store.devices.redeem_pairing(b"link", &at(98), b"second").await.unwrap());
        assert_eq!(store.devices.list().await.unwrap(), [at(99)]);
    }
}
