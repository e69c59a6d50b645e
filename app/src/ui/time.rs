//! Shows how long ago something happened.

use std::time::Duration;

use leptos::prelude::*;
use perch_protocol::Timestamp;

use crate::state::use_live;

/// The text follows the clock, so it stays true while the page is open.
pub fn age(at: Timestamp) -> impl IntoView {
    let now = use_live().now;
    move || short_duration(now.get().since(at))
}

fn short_duration(span: Duration) -> String {
    match span.as_secs() {
        0..60 => "now".to_owned(),
        secs @ 60..3600 => format!("{}m", secs / 60),
        secs @ 3600..86_400 => format!("{}h", secs / 3600),
        secs => format!("{}d", secs / 86_400),
    }
}
