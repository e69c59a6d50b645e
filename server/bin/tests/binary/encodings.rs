//! The file tools on text that is not plain UTF-8.

use perch_testkit::Script;
use serde_json::json;

use crate::{Home, assert_has};

const BYPASS: &str = "[permissions]\nmode = \"bypass\"";

#[tokio::test]
async fn a_file_in_another_encoding_is_read_truly_or_named_and_never_written() {
    let home = Home::with(BYPASS).await;
    let files: [(&str, &[u8], &str); 2] = [
        ("latin", b"one\nGr\xfc\xdfe\n", "line 2 is not valid UTF-8"),
        ("wide", b"\xff\xfeG\0r\0\xfc\0\xdf\0e\0\n\0", "it is UTF-16LE"),
    ];
    for (path, bytes, cause) in files {
        home.write(path, bytes);
        assert_has(home.tool("edit", json!({"path": path, "old": "Gr", "new": "ö"})).await, &[cause]);
        assert_has(home.tool("write", json!({"path": path, "content": "ö"})).await, &[cause]);
        assert_eq!(std::fs::read(home.path(path)).unwrap(), bytes);
    }
    assert_has(home.tool("read", json!({"path": "latin"})).await, &["line 2 is not valid UTF-8", "iconv"]);
    assert_eq!(home.tool("read", json!({"path": "wide"})).await, "1\tGrüße");
    assert_has(home.tool("grep", json!({"pattern": "Grüße"})).await, &["wide:1:Grüße", "latin (line 2 is not valid"]);
    assert_eq!(home.tool("shell", json!({"command": "cat latin"})).await, "one\nGr\\xfc\\xdfe\n");
}

#[tokio::test]
async fn an_edit_takes_text_as_read_showed_it_and_each_line_keeps_its_ending() {
    let home = Home::with(BYPASS).await;
    for (old, new, all, expected) in [
        ("a\nb\nc\nd", "a\nb\nC\nd", false, "a\r\nb\nC\r\nd\n"),
        ("b\nc", "b\nc\nx", false, "a\r\nb\nc\r\nx\r\nd\n"),
        ("a\nb\n", "", false, "c\r\nd\n"),
        ("\n", ";\n", true, "a;\r\nb;\nc;\r\nd;\n"),
        ("\r\n", "\n", true, "a\nb\nc\nd\n"),
    ] {
        home.write("mixed", "a\r\nb\nc\r\nd\n");
        home.tool("edit", json!({"path": "mixed", "old": old, "new": new, "all": all})).await;
        assert_eq!(home.read("mixed"), expected, "{old:?}");
    }
}

#[tokio::test]
async fn a_name_is_found_however_its_accents_are_written() {
    let home = Home::with(BYPASS).await;
    home.write("cafe\u{301}/menu\u{308}", "old");
    assert_eq!(home.tool("read", json!({"path": "café/menü"})).await, "1\told");
    home.tool("write", json!({"path": "café/menü", "content": "new"})).await;
    assert_eq!((home.read("cafe\u{301}/menu\u{308}").as_str(), home.path("").read_dir().unwrap().count()), ("new", 1));
}

#[tokio::test]
async fn an_approval_shows_a_change_that_would_be_invisible() {
    let home = Home::new().await;
    home.write("a", "one\n");
    home.model.push_all([Script::tool("write", json!({"path": "a", "content": "one\u{200b}"})), Script::reply("ok")]);
    let server = home.serve(&[]).await;
    server.say(&server.chat().await, "go").await;
    assert_has(&server.answer("Change a", "Deny").await["subject"], &["+one‹U+200B› ‹no newline at the end›"]);
}
