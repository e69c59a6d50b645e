//! What reaches a model's provider only if the user agrees.

use perch_testkit::Script;
use serde_json::json;

use crate::{Home, assert_has};

#[tokio::test]
async fn a_file_of_secrets_is_read_searched_or_edited_only_after_asking() {
    let home = Home::with("[permissions]\nmode = \"accept-edits\"").await;
    home.write(".env", "KEY=hunter2\n");
    home.write(".env.example", "KEY=\n");
    let edit = json!({"path": ".env", "old": "KEY=h", "new": "KEY=x"});
    let search = json!({"pattern": "KEY", "path": ".env"});
    for (tool, call) in [("read", json!({"path": ".env"})), ("grep", search), ("edit", edit)] {
        assert_has(home.tool(tool, call).await, &["Nobody can be asked", "may hold secrets"]);
    }
    home.write("plain", "x");
    std::os::unix::fs::symlink("plain", home.path("prod.env")).unwrap();
    assert_has(home.tool("read", json!({"path": "prod.env"})).await, &["may hold secrets"]);
    let found = home.tool("grep", json!({"pattern": "KEY"})).await;
    assert!(found.starts_with(".env.example:1:KEY=\n[Not searched") && !found.contains("hunter2"), "{found}");

    home.model.push_all([Script::tool("read", json!({"path": ".env"})), Script::reply("ok")]);
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, "go").await;
    server.answer("Read .env?", "Allow").await;
    server.settled(&chat).await;
    assert_eq!(home.last_request().last_text(), "1\tKEY=hunter2");
}

#[tokio::test]
async fn what_other_programs_run_by_themselves_is_written_only_after_asking() {
    let home = Home::with("[permissions]\nmode = \"accept-edits\"").await;
    perch_testkit::shell(&home.path(""), "git init -q; git config core.hooksPath tools/hooks");
    for path in [".husky/pre-commit", ".claude/settings.json", ".mcp.json", ".envrc", "tools/hooks/pre-commit"] {
        assert_has(home.tool("write", json!({"path": path, "content": "x"})).await, &["Nobody can be asked"]);
        assert!(!home.path(path).exists(), "{path}");
    }
    assert_has(home.tool("write", json!({"path": "tools/other", "content": "x"})).await, &["Created"]);
}

#[tokio::test]
async fn a_shell_outside_the_project_is_read_only_after_asking() {
    let home = Home::new().await;
    let (own, other) = (home.tmux.shell("own").await, home.tmux.shell("other").await);
    home.tmux.run(&["send-keys", "-t", &own, &format!("cd {}", home.path("").display()), "Enter"]);
    home.tmux.run(&["send-keys", "-t", &other, "echo mysql -pswordfish", "Enter"]);
    let server = home.serve(&[]).await;
    let project = home.project.path().canonicalize().unwrap();
    server.find("panes/list", |card| card["cwd"] == project.to_str().unwrap()).await;

    let read = |pane: &str| Script::tool("panes__read", json!({"pane": pane}));
    let wait = Script::tool("panes__wait", json!({"pane": other}));
    home.model.push_all([Script::tool("panes__list", json!({})), read(&own), read(&other), wait, Script::reply("ok")]);
    let chat = server.chat().await;
    server.say(&chat, "go").await;
    for _ in 0..2 {
        server.answer("Read the pane other", "Deny").await;
    }
    server.settled(&chat).await;
    let told = home.last_request().texts().concat();
    assert!(told.contains("Screen:") && told.contains("Reading it asks") && !told.contains("swordfish"), "{told}");
}

#[tokio::test]
async fn a_tmux_that_perch_starts_has_no_variable_of_an_mcp_server() {
    let server = "[mcp.servers.docs]\nenabled = false\nurl = \"http://127.0.0.1:9\"\n\
        headers = { a = \"Bearer ${DOCS_TOKEN}\" }\nenv = { B = \"${DB_KEY}:${HOME}\" }";
    let home = Home::with(server).await;
    let server = home.serve_with(&[], &[("DOCS_TOKEN", "secret-1"), ("DB_KEY", "secret-2"), ("OTHER", "kept")]).await;
    server.ok("panes/create", json!({"cwd": home.path(""), "launcher": "shell"})).await;
    let listed = home.tmux.run(&["show-environment", "-g"]);
    assert!(listed.contains("OTHER=kept") && listed.contains("HOME=") && !listed.contains("secret-"), "{listed}");
}
