//! Shows how long ago something happened, and when something will.

use std::time::Duration;

use leptos::prelude::*;
use perch_protocol::Timestamp;

use crate::browser;
use crate::state::use_live;

/// The text follows the clock, so it stays true while the page is open.
pub fn age(at: Timestamp) -> impl IntoView {
    let now = use_live().now;
    move || short_duration(now.get().since(at))
}

/// Gives words such as `5m ago`.
pub fn ago(at: Timestamp) -> impl IntoView {
    let now = use_live().now;
    move || match now.get().since(at) {
        span if span.as_secs() < 60 => "just now".to_owned(),
        span => format!("{} ago", short_duration(span)),
    }
}

/// Gives words such as `at 17:00`. Only the browser knows its time zone, so a page comes with `later` in their place.
pub fn moment(at: Timestamp) -> AnyView {
    let words = RwSignal::new("later".to_owned());
    Effect::new(move || words.set(browser::moment(at)));
    (move || words.get()).into_any()
}

fn short_duration(span: Duration) -> String {
    match span.as_secs() {
        0..60 => "now".to_owned(),
        secs @ 60..3600 => format!("{}m", secs / 60),
        secs @ 3600..86_400 => format!("{}h", secs / 3600),
        secs => format!("{}d", secs / 86_400),
    }
}
