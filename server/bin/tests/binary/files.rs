//! Browsing, reading and downloading a folder's files.

use perch_testkit::shell;
use serde_json::json;

use crate::{Home, assert_has};

#[tokio::test]
async fn what_is_hidden_or_outside_is_neither_listed_nor_read_by_any_path() {
    let home = Home::with("[permissions]\nhide = [\"vault\"]\ndeny = [\"read(**/*.sql)\"]").await;
    let layout = "git init -q; mkdir src real; ln -s real vault; for name in .env .env.example real/a src/dump.sql \
        src/a.js; do echo text >$name; done; ln -s ../.env src/link; ln -s /etc src/out; mkfifo src/pipe";
    shell(home.project.path(), layout);
    let server = home.serve(&[]).await;
    let top = home.project.path().display().to_string();
    let read =
        async |path: &str| server.post("files/read", json!({"of": {"folder": {"path": top}}, "path": path})).await;

    assert_eq!(read("").await.1["content"]["names"], json!(["src/", ".env.example"]));
    assert_eq!(read("").await.1["parent"], json!(null));
    assert_has(read("src/../src/a.js").await.1, &["text", "src/a.js"]);
    for path in [
        ".env",
        "src/link",
        "vault/a",
        "real/a",
        "src/dump.sql",
        ".git/config",
        "src/out/passwd",
        "..",
        "~/perch.db",
        "/proc/self/environ",
    ] {
        assert_eq!(read(path).await.0, 403, "{path}");
        assert_eq!(server.get(&format!("files/download?folder={top}&path={path}")).await.status(), 403, "{path}");
    }
    for path in ["src/pipe", "missing"] {
        assert_eq!(read(path).await.0, 404, "{path}");
    }
}

#[tokio::test]
async fn no_file_is_served_as_a_page_and_a_large_one_arrives_whole() {
    let home = Home::new().await;
    let page = "<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>";
    let large: Vec<u8> = (0..20_000_000_u32).map(|index| (index % 251) as u8).collect();
    home.write("large.bin", &large);
    let server = home.serve(&[]).await;
    let top = home.project.path().display().to_string();
    for name in ["a.html", "a.svg", "a.png", "a.md"] {
        home.write(name, page);
        let response = server.get(&format!("files/download?folder={top}&path={name}")).await;
        let headers =
            ["content-type", "content-disposition", "x-content-type-options"].map(|name| &response.headers()[name]);
        assert_eq!(headers, ["application/octet-stream", "attachment", "nosniff"]);
        let shown = server.ok("files/read", json!({"of": {"folder": {"path": top}}, "path": name})).await.to_string();
        assert!(shown.contains("alert") && !shown.contains("<script") && !shown.contains("<svg"), "{shown}");
    }
    assert!(server.get(&format!("files/download?folder={top}&path=large.bin")).await.bytes().await.unwrap() == large);
}
