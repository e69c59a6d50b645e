//! What must hold for any bytes. The tests try seeded mutants, and `make soak` has libFuzzer look for more.

use crate::tmux::{Beat, Format};

/// The bytes are read as a report of the pulse, and as a pane's folder and screen in a reply from tmux.
pub fn check(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if let Some(beat) = Beat::parse(&text) {
        assert!(beat.windows.iter().all(|(id, window)| text.contains(id) && text.contains(&window.layout)), "{text}");
    }

    let format = Format::new(&["path"]);
    let reply = reply_of(&format, &text, &text) + &reply_of(&format, "/real", "screen\n");
    let read: Vec<_> = format.records(&reply).map(|record| (record.get("path").into_owned(), record.rest)).collect();
    assert_eq!(read, [(text.to_string(), &*text), ("/real".to_owned(), "screen\n")]);
}

fn reply_of(format: &Format, path: &str, screen: &str) -> String {
    format.text().replace("#{path}", path) + "\n" + screen
}

#[test]
fn fuzzed_reports_invent_no_window_and_no_screen_reaches_into_the_next_pane() {
    let earlier_call = reply_of(&Format::new(&["path"]), "/forged", "%end 1 2 1\n");
    let beat = "perch-beat 1700000000 @1/1699999999/b25d,80x24,0,0,1 @2/1700000000/b25e,80x24,0,0,2";
    perch_testkit::mutants(vec![earlier_call.into(), beat.into()], 2000).for_each(|bytes| check(&bytes));
}
