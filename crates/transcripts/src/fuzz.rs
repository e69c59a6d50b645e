//! What must hold for any bytes. The tests try seeded mutants, and `make soak` has libFuzzer look for more.

use crate::tail::Lines;
use crate::{Conversation, Report, Vendor};

/// The bytes are read as each vendor's record.
pub fn check(bytes: &[u8]) {
    Vendor::ALL.into_iter().for_each(|vendor| check_as(vendor, bytes));
}

/// Events stay in order, and it makes no difference how the bytes arrive.
pub(crate) fn check_as(vendor: Vendor, bytes: &[u8]) {
    let fresh = || Lines::new(vendor, 0, u64::MAX);
    let at_once = fresh().with(bytes).log;
    let in_pieces = bytes.chunks(97).fold(fresh(), Lines::with).log;
    assert!(at_once.events.iter().is_sorted_by(|earlier, later| earlier.seq < later.seq));
    let report = |log| Report::of(log, Conversation::of(vendor, "", log));
    assert_eq!(report(&at_once), report(&in_pieces));
}

#[test]
fn a_record_of_another_vendor_does_no_harm() {
    perch_testkit::samples(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recorded"))
        .iter()
        .for_each(|bytes| check(bytes));
}
