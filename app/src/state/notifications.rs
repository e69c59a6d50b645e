//! Keeps the device's push subscription, badge and notifications in step with the server.

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::live::{Link, Live};
use crate::{api, device};

pub fn keep_notifications_current(live: Live) {
    Effect::new(|| spawn_local(renew_subscription()));
    let open = Memo::new(move |_| {
        // Without a connection the state may be old, and would close notifications that still matter.
        if live.link.get() != Link::Live {
            return None;
        }
        let badge = live.asks.read().len();
        Some((open_tags(live), badge))
    });
    Effect::new(move || {
        if let Some((tags, badge)) = open.get() {
            device::show_open(tags, badge);
        }
    });
}

/// Subscriptions lapse without a word, so each opening of the app renews this one.
async fn renew_subscription() {
    if device::push_state().await == "on"
        && let Ok(setup) = api::settings::get().await
    {
        let _ = device::subscribe(&setup.push_key).await;
    }
}

/// Returns the tags of the notifications that should stay on the device.
fn open_tags(live: Live) -> Vec<String> {
    let asks = live.asks.read();
    let cards = live.cards.read();
    let inbox = live.inbox.read();
    let of_asks = asks.iter().map(|ask| ask.id.to_string());
    let of_cards = cards.iter().filter_map(|card| card.rest_tag());
    let of_notices = inbox.notices.iter().map(|notice| notice.tag());
    let chats = live.chats.read();
    let of_chats = chats.iter().filter_map(|chat| chat.end_tag());
    of_asks.chain(of_cards).chain(of_notices).chain(of_chats).collect()
}
