//! Looks again and again at what the socket does not report.

use std::time::Duration;

use leptos::prelude::*;

use crate::browser;

/// Calls `look` after each `pause`, for as long as the caller is drawn and the app is in view.
pub fn every(pause: Duration, look: impl Fn() + Copy + 'static) {
    Effect::new(move || {
        let tick = move || {
            if browser::is_visible() {
                untrack(look);
            }
        };
        let timer = set_interval_with_handle(tick, pause).ok();
        on_cleanup(move || timer.into_iter().for_each(|timer| timer.clear()));
    });
}
