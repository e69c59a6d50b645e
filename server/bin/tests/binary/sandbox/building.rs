//! Real toolchains in the sandbox, with no config.

use perch_testkit::shell;
use serde_json::json;

use super::BYPASS;
use crate::{Home, assert_has};

/// With the home folder of whoever runs the tests, since the toolchains are there.
async fn build_and_commit(home: &Home, test: &str) -> String {
    shell(&home.path(""), "git init -q; printf 'target\\nnode_modules\\n' >.gitignore");
    let mut perch = home.command(&["-p", "go"]);
    perch.env("HOME", std::env::home_dir().unwrap());
    let command = format!("{test} && git add -A && git commit -qm tested");
    let told = home.tool_in(perch, "shell", json!({"command": command})).await;
    assert!(!told.contains("Exit status"), "{told}");
    assert_eq!(shell(&home.path(""), "git log --format=%s"), "tested");
    told
}

#[tokio::test]
async fn a_rust_project_is_built_from_the_users_downloads_tested_and_committed() {
    let home = Home::with(BYPASS).await;
    // Perch itself depends on this crate, so Cargo has it.
    home.write("Cargo.toml", "[package]\nname = \"small\"\nedition = \"2021\"\n[dependencies]\nitoa = \"1\"");
    home.write("src/lib.rs", "#[test]\nfn prints() { assert_eq!(itoa::Buffer::new().format(7), \"7\"); }");
    assert_has(build_and_commit(&home, "cargo test --offline --lib").await, &["1 passed"]);
}

#[tokio::test]
async fn a_node_project_that_serves_on_loopback_is_tested_and_committed() {
    let home = Home::with(BYPASS).await;
    home.write("package.json", r#"{"name": "small", "scripts": {"test": "node test.mjs"}}"#);
    home.write(
        "test.mjs",
        r#"import http from "node:http";
        const server = http.createServer((_, answer) => answer.end("served")).listen(0, "127.0.0.1", async () => {
          console.log(await (await fetch(`http://127.0.0.1:${server.address().port}`)).text());
          process.exit();
        });"#,
    );
    assert_has(build_and_commit(&home, "npm install --offline && npm test").await, &["served"]);
}
