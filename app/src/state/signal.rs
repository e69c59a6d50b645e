//! Sets a signal without redrawing its views for a value that they already show.

use leptos::prelude::*;

/// Returns whether the value was new.
pub fn set_if_changed<T: PartialEq + Send + Sync + 'static>(signal: RwSignal<T>, value: T) -> bool {
    let differs = *signal.read_untracked() != value;
    if differs {
        signal.set(value);
    }
    differs
}
