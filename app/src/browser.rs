//! The browser's own APIs. Call these from effects and event handlers only: the server runs neither.

use leptos::prelude::{document, window};
use perch_protocol::Timestamp;
use wasm_bindgen::JsValue;

/// Storage may be switched off or full. Then drafts last only as long as the page.
fn storage() -> Option<web_sys::Storage> {
    window().local_storage().ok()?
}

pub fn load(key: &str) -> Option<String> {
    storage()?.get_item(key).ok()?
}

/// An empty value removes the key.
pub fn store(key: &str, value: &str) {
    if let Some(storage) = storage() {
        let _ = if value.is_empty() { storage.remove_item(key) } else { storage.set_item(key, value) };
    }
}

/// Reads stored JSON. A value that is missing or does not parse gives the default.
pub fn load_json<T: serde::de::DeserializeOwned + Default>(key: &str) -> T {
    load(key).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

/// An empty list removes the key.
pub fn store_json(key: &str, items: &[impl serde::Serialize]) {
    let json = if items.is_empty() { String::new() } else { serde_json::to_string(items).unwrap_or_default() };
    store(key, &json);
}

/// Returns the stored keys that start with `prefix`, in sorted order.
pub fn stored_keys(prefix: &str) -> Vec<String> {
    let Some(storage) = storage() else { return Vec::new() };
    let keys = (0..storage.length().unwrap_or(0)).filter_map(|index| storage.key(index).ok()?);
    keys.filter(|key| key.starts_with(prefix)).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

pub fn now() -> Timestamp {
    Timestamp(js_sys::Date::now() as i64)
}

/// Makes a unique id. It starts with the time, so ids sort in the order that they were made.
pub fn client_id() -> String {
    format!("{}-{:x}", now().0, (js_sys::Math::random() * 2f64.powi(52)) as u64)
}

fn date(at: Timestamp) -> js_sys::Date {
    js_sys::Date::new(&JsValue::from_f64(at.0 as f64))
}

/// Formats a time like `14:28`, in the device's time zone.
pub fn clock(at: Timestamp) -> String {
    let date = date(at);
    format!("{:02}:{:02}", date.get_hours(), date.get_minutes())
}

pub fn date_and_time(at: Timestamp) -> String {
    date(at).to_locale_string("default", &JsValue::UNDEFINED).into()
}

/// Names a time to come, as `at 17:00`, or as `on 4 Jan at 17:00` if it is more than a day away.
pub fn moment(at: Timestamp) -> String {
    if at.since(now()).as_secs() < 20 * 3600 {
        return format!("at {}", clock(at));
    }
    let day = String::from(date(at).to_date_string());
    let words: Vec<&str> = day.split(' ').collect();
    format!("on {} {} at {}", date(at).get_date(), words.get(1).unwrap_or(&""), clock(at))
}

fn matches(query: &str) -> bool {
    window().match_media(query).ok().flatten().is_some_and(|list| list.matches())
}

/// Whether the page has its columns side by side. The stylesheet has the same width.
pub fn is_wide() -> bool {
    matches("(min-width: 1100px)")
}

/// Whether a pane's changes fit beside its page.
pub fn has_room_for_changes() -> bool {
    matches("(min-width: 1360px)")
}

/// Whether text is typed on the screen, where there is no Shift to hold with Return.
pub fn has_touch() -> bool {
    matches("(pointer: coarse)")
}

pub fn is_visible() -> bool {
    !document().hidden()
}

pub fn socket_url() -> String {
    format!("{}/ws", window().location().origin().unwrap_or_default().replacen("http", "ws", 1))
}
