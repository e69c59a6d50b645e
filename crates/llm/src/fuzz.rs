//! What must hold for any bytes. The tests try seeded mutants, and `make soak` has libFuzzer look for more.

use perch_protocol::Api;

use crate::client::format_of;
use crate::{Answer, refusal};

/// Each line is a chunk of a stream.
pub fn check(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    for api in Api::ALL {
        let (mut decoder, mut answer) = ((format_of(*api).decoder)(), Answer::default());
        for chunk in text.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            refusal::in_stream(&chunk, Some("key"));
            decoder.take(&chunk, &mut answer);
        }
        let (calls, _) = decoder.finish(&answer);
        assert!(answer.text.len() + calls.len() <= text.len(), "{text}");
    }
}

#[test]
fn fuzzed_streams_never_panic_a_decoder_or_give_more_than_they_hold() {
    let samples = perch_testkit::samples(concat!(env!("CARGO_MANIFEST_DIR"), "/samples"));
    perch_testkit::mutants(samples, 2000).for_each(|bytes| check(&bytes));
}
