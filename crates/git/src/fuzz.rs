//! What must hold for any bytes. The tests try seeded mutants, and `make soak` has libFuzzer look for more.

/// The bytes are read as git's list of changed files.
pub fn check(bytes: &[u8]) {
    let listing = perch_text::escaped(bytes);
    for file in crate::changes::parse(&listing) {
        let is_listed = |path: &str| path.is_empty() || listing.split('\0').any(|field| field == path);
        assert!(is_listed(&file.path) && file.renamed_from.as_deref().is_none_or(is_listed), "{file:?}");
    }
}

#[test]
fn fuzzed_lists_of_changes_invent_no_path() {
    let sample = ":100644 100644 a b M\0one\0:100644 100644 a b R90\0old\0new\0-\t-\tone\x002\t1\t\0old\0new\0";
    perch_testkit::mutants(vec![sample.into()], 2000).for_each(|bytes| check(&bytes));
}
