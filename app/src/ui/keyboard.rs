//! Names a key press in the way that the table of keys does.

use leptos::ev::KeyboardEvent;

/// Returns a name such as `ctrl+alt+k`. A Mac's Command key counts as Ctrl.
pub fn chord(event: &KeyboardEvent) -> String {
    let mut chord = String::new();
    if event.ctrl_key() || event.meta_key() {
        chord.push_str("ctrl+");
    }
    if event.alt_key() {
        chord.push_str("alt+");
    }
    if event.shift_key() {
        chord.push_str("shift+");
    }
    chord.push_str(&key_name(event).to_ascii_lowercase());
    chord
}

/// With Alt, a Mac gives another character, so the key is then named by its place on the keyboard.
fn key_name(event: &KeyboardEvent) -> String {
    let key = event.key();
    // AltGr is meant for typing such characters, so what it gives is kept.
    let is_plain_alt = event.alt_key() && !event.get_modifier_state("AltGraph");
    let is_altered = is_plain_alt && (!key.is_ascii() || key == "Dead");
    if !is_altered {
        return key;
    }
    let code = event.code();
    let by_place = code.strip_prefix("Key").or(code.strip_prefix("Digit"));
    by_place.map_or(key, str::to_owned)
}
