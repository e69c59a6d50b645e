//! Who may see which app. A tap gives tickets, and each ticket is traded once for the preview's own cookie.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use perch_access::secret;
use perch_protocol::{DeviceId, Preview};
use tokio::time::Instant;

use crate::ports::Target;
use crate::proxy::ENTRANCE_PATH;
use crate::upstream::Upstream;

/// The second ticket is for a tab, which the user opens after a look at the frame.
const TICKET_LIFE: Duration = Duration::from_secs(120);

#[derive(Clone, Default)]
pub(crate) struct Grants(Arc<Mutex<HashMap<DeviceId, Held>>>);

/// One device's leave to see one app.
pub(crate) struct Grant {
    pub upstream: Upstream,
    pub cookie: String,
    /// The app is shown at this origin.
    pub origin: String,
    /// Only a page from this origin may frame it.
    pub perch_origin: String,
}

struct Held {
    grant: Arc<Grant>,
    tickets: Vec<String>,
    issued_at: Instant,
    has_been_entered: bool,
}

pub(crate) struct Entry {
    pub grant: Arc<Grant>,
    /// The origin's storage may still hold what another app has left there.
    pub is_first: bool,
}

impl Grants {
    /// Ends the device's earlier preview, if it has one.
    pub fn replace(&self, device: &DeviceId, upstream: Upstream, origin: String, perch_origin: &str) -> Preview {
        let grant =
            Arc::new(Grant { upstream, cookie: secret::token::<32>(), origin, perch_origin: perch_origin.to_owned() });
        let mut held = Held { grant, tickets: Vec::new(), issued_at: Instant::now(), has_been_entered: false };
        let preview = held.issue_tickets();
        let mut all = self.0.lock();
        all.retain(|_, held| held.is_live());
        if let Some(earlier) = all.insert(device.clone(), held) {
            earlier.grant.upstream.ended.cancel();
        }
        preview
    }

    /// Gives `None` unless the device sees this very app already.
    pub fn more_tickets(&self, device: &DeviceId, target: &Target, perch_origin: &str) -> Option<Preview> {
        let mut all = self.0.lock();
        let held = all.get_mut(device).filter(|held| held.is_live())?;
        (held.grant.upstream.target == *target && held.grant.perch_origin == perch_origin).then(|| held.issue_tickets())
    }

    pub fn redeem(&self, ticket: &str) -> Option<Entry> {
        self.0.lock().values_mut().filter(|held| held.is_live()).find_map(|held| {
            let index = held.tickets.iter().position(|own| is_same_secret(own, ticket))?;
            held.tickets.remove(index);
            (held.issued_at.elapsed() < TICKET_LIFE).then(|| Entry {
                grant: held.grant.clone(),
                is_first: !std::mem::replace(&mut held.has_been_entered, true),
            })
        })
    }

    pub fn by_cookie(&self, cookie: &str) -> Option<Arc<Grant>> {
        let all = self.0.lock();
        let held = all.values().find(|held| held.is_live() && is_same_secret(&held.grant.cookie, cookie))?;
        Some(held.grant.clone())
    }
}

impl Held {
    fn is_live(&self) -> bool {
        !self.grant.upstream.ended.is_cancelled()
    }

    /// Tickets that were issued before no longer count.
    fn issue_tickets(&mut self) -> Preview {
        let tickets = [secret::token::<32>(), secret::token::<32>()];
        let [url, tab_url] = tickets.each_ref().map(|ticket| format!("{}{ENTRANCE_PATH}?{ticket}", self.grant.origin));
        self.tickets = tickets.into();
        self.issued_at = Instant::now();
        Preview { url, tab_url }
    }
}

/// Hashes are compared, so the time that it takes says nothing about the secret.
fn is_same_secret(own: &str, offered: &str) -> bool {
    secret::hash(own) == secret::hash(offered)
}
