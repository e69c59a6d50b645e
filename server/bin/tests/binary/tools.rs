//! The shipped tools, and the permissions around them.

use std::os::unix::fs::{PermissionsExt, symlink};

use perch_testkit::Script;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{Home, assert_has};

const BYPASS: &str = "[permissions]\nmode = \"bypass\"";

#[tokio::test]
async fn a_failing_test_in_a_real_repository_is_fixed_through_approvals() {
    let home = Home::new().await;
    home.write("add.sh", "add() { echo $(($1 - $2)); }\n");
    home.write("test.sh", ". ./add.sh\ntest \"$(add 2 3)\" = 5 && echo passed\n");
    let git = |args: &[&str]| {
        std::process::Command::new("git").args(args).current_dir(&home.project).output().unwrap().stdout
    };
    [&["init"][..], &["add", "."]].iter().for_each(|args| _ = git(args));
    let test = || Script::tool("shell", json!({"command": "sh test.sh"}));
    let edit = Script::tool("edit", json!({"path": "add.sh", "old": "$1 - $2", "new": "$1 + $2"}));
    home.model.push_all([
        test(),
        Script::tool("read", json!({"path": "add.sh"})),
        edit,
        test(),
        Script::reply("Fixed."),
    ]);
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, "Fix the test").await;

    assert_eq!(server.answer("Run this command", "Allow in this chat").await["subject"], "sh test.sh");
    let ask = server.answer("Change add.sh", "Allow").await;
    assert_has(ask["subject"].as_str().unwrap(), &["-add() { echo $(($1 - $2)); }", "+add() { echo $(($1 + $2)); }"]);
    server.settled(&chat).await;
    let told = home.last_request().texts();
    assert!(told[1].contains("Exit status 1") && told[4] == "passed\n", "{told:?}");
    assert_eq!(git(&["diff", "--name-only"]), b"add.sh\n");
    assert_eq!(server.post("asks/answer", json!({"ask": ask["id"], "options": [0]})).await.0, 409);
}

#[tokio::test]
async fn writes_keep_line_endings_the_mark_and_the_mode_and_an_edit_must_match_once() {
    let home = Home::with(BYPASS).await;
    home.write("a.txt", "\u{feff}one\r\ntwo\r\ncafé two\r\n");
    std::fs::set_permissions(home.path("a.txt"), std::fs::Permissions::from_mode(0o750)).unwrap();
    assert_has(home.tool("edit", json!({"path": "a.txt", "old": "two", "new": "2"})).await, &["2 times"]);
    assert_has(home.tool("edit", json!({"path": "a.txt", "old": "t.o", "new": "2"})).await, &["not in the file"]);
    home.tool("edit", json!({"path": "a.txt", "old": "one\ntwo", "new": "1 %1\n2"})).await;
    assert_eq!(home.read("a.txt"), "\u{feff}1 %1\r\n2\r\ncafé two\r\n");
    home.tool("write", json!({"path": "a.txt", "content": "x\ny\n"})).await;
    assert_eq!(
        (home.read("a.txt").as_str(), home.path("a.txt").metadata().unwrap().permissions().mode() & 0o777),
        ("\u{feff}x\r\ny\r\n", 0o750)
    );
    home.tool("write", json!({"path": "new/b.txt", "content": ""})).await;
    assert_eq!((home.read("new/b.txt").as_str(), home.path("").read_dir().unwrap().count()), ("", 2));
}

#[tokio::test]
async fn long_output_is_cut_with_a_way_to_the_rest() {
    let home = Home::with(BYPASS).await;
    home.write("long.txt", "line\n".repeat(2500));
    assert_has(home.tool("read", json!({"path": "long.txt"})).await, &["2000\tline", "offset=2001"]);
    assert_has(home.tool("read", json!({"path": "long.txt", "offset": 2500})).await, &["2500\tline"]);
    let told = home.tool("shell", json!({"command": "seq 100000"})).await;
    let path = told.split("All of it is in ").nth(1).unwrap().split(':').next().unwrap();
    assert!(
        told.len() < 31_000
            && told.ends_with("100000\n")
            && std::fs::read_to_string(path).unwrap().lines().count() == 100_000
    );
}

#[tokio::test]
async fn a_picture_reaches_the_model_in_a_size_that_providers_take() {
    let home = Home::new().await;
    image::RgbImage::new(9000, 9).save(home.path("wide.png")).unwrap();
    home.tool("read", json!({"path": "wide.png"})).await;
    let url = home.last_request().body["messages"][4]["content"][1]["image_url"]["url"].as_str().unwrap().to_owned();
    let bytes =
        base64::Engine::decode(&base64::engine::general_purpose::STANDARD, url.split_once(',').unwrap().1).unwrap();
    assert_eq!(image::load_from_memory(&bytes).unwrap().width(), 2000);
}

#[tokio::test]
async fn searches_leave_out_what_is_ignored_hidden_or_denied() {
    let home = Home::with("[permissions]\ndeny = [\"read(**/.env)\"]\nhide = [\"vault\"]").await;
    home.write(".gitignore", "built\n");
    ["src/a.rs", "built/b.rs", "src/.env", "vault/c.rs"].iter().for_each(|name| home.write(name, "x\r\nNeedle\r\n"));
    assert_eq!(home.tool("grep", json!({"pattern": "needle$", "ignore_case": true})).await, "src/a.rs:2:Needle");
    assert_eq!(home.tool("find", json!({"glob": "*.rs"})).await, "src/a.rs");
    assert_has(home.tool("grep", json!({"pattern": "("})).await, &["not a regular expression"]);
    assert_has(home.tool("read", json!({"path": "src/.env"})).await, &["read(**/.env)"]);
    assert_has(home.tool("read", json!({"path": 3})).await, &["do not fit the schema", "/path"]);
}

#[tokio::test]
async fn even_in_bypass_the_file_tools_refuse_perchs_data_and_ask_about_git() {
    let home = Home::with(BYPASS).await;
    symlink(home.path("~/perch.db"), home.path("link")).unwrap();
    for path in ["link", "/proc/self/environ"] {
        assert_has(home.tool("read", json!({"path": path})).await, &["kept from tools"]);
    }
    for path in [".git/hooks/pre-commit", "x/../.perch/config.toml"] {
        assert_has(home.tool("write", json!({"path": path, "content": "x"})).await, &["Nobody can be asked"]);
    }
    assert!(!home.path(".git").exists() && !home.path(".perch").exists());
}

#[tokio::test]
async fn without_anybody_to_ask_only_what_the_mode_or_a_rule_allows_runs() {
    let home = Home::with("[permissions]\nallow = [\"shell(touch *)\", \"shell(echo *)\"]").await;
    let write = || json!({"path": "a", "content": "x"});
    assert_eq!(home.tool("shell", json!({"command": "echo hi"})).await, "hi\n");
    assert_has(home.tool("shell", json!({"command": "echo hi; touch a"})).await, &["Nobody can be asked"]);
    assert_has(home.tool("write", write()).await, &["Nobody can be asked"]);
    assert_has(home.tool_in(home.command(&["-p", "go", "--mode", "plan"]), "write", write()).await, &["plan mode"]);
    assert_has(
        home.tool_in(home.command(&["-p", "go", "--mode", "plan"]), "shell", json!({"command": "touch a"})).await,
        &["Exit status"],
    );
    let outside = home.tmux.folder().join("secret");
    std::fs::write(&outside, "x").unwrap();
    assert_has(home.tool("edit", json!({"path": outside, "old": "y", "new": "y"})).await, &["Nobody can be asked"]);
    std::os::unix::fs::symlink(outside, home.path("AGENTS.md")).unwrap();
    home.model.push(Script::reply("ok"));
    assert_has(home.run(&["-p", "hi"]).await.2, &["AGENTS.md", "is ignored"]);
    assert!(!home.path("a").exists());
    home.tool_in(home.command(&["-p", "go", "--mode", "accept-edits"]), "write", write()).await;
    assert_eq!(home.read("a"), "x");
}

#[tokio::test]
async fn fetch_asks_before_a_private_address_also_after_a_redirect() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let mut request = [0; 2048];
            let _ = stream.read(&mut request).await;
            let head = match &request[..9] {
                b"GET /away" => format!("302 Found\r\nlocation: http://localhost:{port}/"),
                b"GET /loop" => "302 Found\r\nlocation: /loop".to_owned(),
                b"GET /huge" => format!("200 OK\r\n\r\n{}", "x".repeat(16 << 20)),
                b"GET /latn" => {
                    let answer = b"HTTP/1.0 200 OK\r\ncontent-type: text/plain; charset=ISO-8859-1\r\n\r\nGr\xfc\xdfe";
                    let _ = stream.write_all(answer).await;
                    continue;
                }
                b"GET /meta" | b"GET /bare" => {
                    let meta = if request.starts_with(b"GET /meta") { "<meta charset='latin1'>" } else { "" };
                    let head = format!("HTTP/1.0 200 OK\r\ncontent-type: text/html\r\n\r\n{meta}");
                    let _ = stream.write_all(&[head.as_bytes(), b"Gr\xfc\xdfe"].concat()).await;
                    continue;
                }
                _ => "200 OK".to_owned(),
            };
            let _ = stream
                .write_all(
                    format!("HTTP/1.0 {head}\r\ncontent-type: text/html\r\n\r\n<script>x</script><p>A &amp; B</p>")
                        .as_bytes(),
                )
                .await;
        }
    });
    let (home, url) = (Home::with(BYPASS).await, |path| json!({"url": format!("http://127.0.0.1:{port}/{path}")}));
    assert_has(home.tool("fetch", url("")).await, &["Nobody can be asked", "private address"]);
    home.configure_with("[permissions]\nallow = [\"fetch(127.0.0.1)\"]");
    assert_eq!(home.tool("fetch", url("")).await, "A & B\n");
    assert_eq!([home.tool("fetch", url("latn")).await, home.tool("fetch", url("meta")).await], ["Grüße", "Grüße\n"]);
    assert_has(home.tool("fetch", url("bare")).await, &["line 1 is not valid UTF-8"]);
    assert_has(home.tool("fetch", url("away")).await, &["Fetch from localhost, which is a private address"]);
    assert_has(home.tool("fetch", url("loop")).await, &["redirects more than 5 times"]);
    assert_has(home.tool("fetch", url("huge")).await, &["larger than 16 MiB"]);
    assert_has(home.tool("fetch", json!({"url": "file:///etc/hostname"})).await, &["Only http"]);
}
