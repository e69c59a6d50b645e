//! What must hold for any bytes. The tests try seeded mutants, and `make soak` has libFuzzer look for more.

use crate::command::{is_allowed_by, is_denied_by};

/// The bytes are read as a command line.
pub fn check(bytes: &[u8]) {
    let command = String::from_utf8_lossy(bytes);
    if !is_allowed_by("*", &command) {
        return;
    }
    // What a rule can allow leaves no quote, escape or comment open that would hide a second command.
    for joint in [" ; ", " | ", "\n"] {
        let compound = format!("{} true{joint}rm x", command.trim());
        assert!(!is_allowed_by("*", &compound) && is_denied_by("rm *", &compound), "{compound:?}");
    }
}

#[test]
fn fuzzed_commands_hide_no_second_one() {
    let samples = ["cargo test -p 'a;b' \"c|d\"", "echo '$x' \"it's\""].map(Vec::from);
    perch_testkit::mutants(samples.into(), 2000).for_each(|bytes| check(&bytes));
}
