//! What must hold for any bytes. The tests try seeded mutants, and `make soak` has libFuzzer look for more.

use std::path::Path;

use crate::file::{TomlFile, text_of};
use crate::{Config, Places};

/// The bytes are read as a config file and as a profile. Either loads, or its fault is named with the file.
pub fn check(bytes: &[u8]) {
    let path = Path::new("given");
    let config = TomlFile::new(path, bytes).and_then(|file| Config::stack(&Places::under("/nowhere"), file, None));
    let profile = text_of(path, bytes).and_then(|text| Config::default().read_profile(path, &text));
    if let Err(fault) = profile {
        assert!(fault.to_string().contains("given"), "{fault}");
    }
    if let Err(fault) = config {
        assert!(fault.to_string().contains("given") || fault.to_string().contains("config.toml"), "{fault}");
    }
}

#[test]
fn fuzzed_files_load_or_are_named() {
    let config = include_str!("../data/first-run.toml").replace("\n# ", "\n");
    let profile = include_str!("../data/agents/reviewer.md");
    perch_testkit::mutants(vec![config.into(), profile.into()], 100).for_each(|bytes| check(&bytes));
}
