//! What must hold for any bytes. The tests try seeded mutants, and `make soak` has libFuzzer look for more.

use crate::ps::Listing;

/// The bytes are read as what `ps` has printed on another machine, in which processes may be their own ancestors.
pub fn check(bytes: &[u8]) {
    let printed = String::from_utf8_lossy(bytes);
    let listing = Listing::parse(printed.lines());
    for pid in printed.split_whitespace().take(20).filter_map(|word| word.parse().ok()) {
        let relatives = listing.facts(pid).map(|facts| facts.relatives).unwrap_or_default();
        assert!(relatives.len() < 2 * crate::ps::MAX_PROCESSES);
    }
}

#[test]
fn fuzzed_listings_of_processes_give_few_relatives() {
    let sample = " 10 9 10 30 -zsh\n 31 30 30 30 rg x\n 30 31 30 30 node /bin/claude\n";
    perch_testkit::mutants(vec![sample.into()], 2000).for_each(|bytes| check(&bytes));
}
