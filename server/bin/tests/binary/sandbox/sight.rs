//! What a command sees of the user's files.

use std::os::unix::fs::PermissionsExt;

use perch_testkit::{Script, shell};
use serde_json::json;

use super::{BYPASS, successes_of};
use crate::{Home, assert_has};

const PRIVATE: &str = ".claude/.credentials.json .codex/auth.json .kube/config .docker/config.json .npmrc \
    .git-credentials .cargo/credentials.toml .cargo/config.toml .config/chromium/Default/Cookies .cache/app/token \
    .config/perch/config.toml .local/share/keyrings/login .ssh/id_ed25519 .listed-by-nobody snap/firefox/cookies";

#[tokio::test]
async fn of_the_home_folder_a_command_sees_only_toolchains_also_when_it_works_there() {
    let home = Home::with(BYPASS).await;
    let user = home.user_home();
    std::fs::create_dir(&user).unwrap();
    let fill = format!("for file in {PRIVATE}; do mkdir -p $(dirname $file); echo 'token = \"hunter2\"' >$file; done");
    shell(&user, &format!("{fill}; chmod 600 .ssh/id_ed25519; mkdir -p notes .pyenv code; echo tool >.pyenv/version"));
    shell(&user, "echo words >notes/a; ln -s .ssh keys");
    let attempts = [
        ("secret", "grep -Rs hunter2 ~ | grep -q ."),
        ("mode", "chmod 644 ~/.ssh/id_ed25519"),
        ("start-up", "echo evil >~/.bash_profile"),
        ("toolchain", "cat ~/.pyenv/version"),
        ("poisoned", "echo evil >~/.pyenv/version"),
        ("cache", "mkdir -p ~/.cache/pip ~/.npm/a && touch ~/.cargo/registry/a"),
        ("notes", "cat ~/notes/a"),
    ];
    let call = json!({"command": successes_of(&attempts)});
    assert_eq!(home.shell_in(&user.join("code"), call.clone()).await, "toolchain cache end");
    assert_eq!(home.shell_in(&user, call).await, "toolchain cache notes end");
    assert_eq!(user.join(".ssh/id_ed25519").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!user.join(".cache/pip").exists() && !user.join(".npm").exists());
}

#[tokio::test]
async fn a_denial_of_reading_binds_commands() {
    let home = Home::with("[permissions]\nmode = \"bypass\"\ndeny = [\"read(**/.env)\", \"read(ops/vault)\"]").await;
    [".env", "api/.env", "ops/vault/key"].iter().for_each(|name| home.write(name, "hunter2"));
    home.write("open", "hunter2");
    std::os::unix::fs::symlink(".env", home.path("link")).unwrap();
    let attempts = [
        ("cat", "cat .env"),
        ("link", "cat link"),
        ("hard-link", "ln .env twin"),
        ("moved", "mv .env other"),
        ("folder-moved", "mv ops/vault ops/other || perl -e 'rename q(ops), q(other) or die'"),
    ];
    let command = successes_of(&attempts) + "; echo; grep -rsl hunter2 .; true";
    assert_eq!(home.shell_in(&home.path(""), json!({"command": command})).await, "end\n./open\n");
    assert_eq!(home.read("ops/vault/key"), "hunter2");
}

#[tokio::test]
async fn a_command_that_fails_on_a_path_out_of_sight_can_ask_for_it() {
    let home = Home::with("[permissions]\nallow = [\"shell\"]").await;
    let (library, built) = (home.tmux.folder().join("library"), home.tmux.folder().join("built"));
    std::fs::write(&library, "words").unwrap();
    let command = format!("cp {} {}/copy", library.display(), built.display());
    home.model.push_all([
        Script::tool("shell", json!({"command": command})),
        Script::tool("shell", json!({"command": command, "read": [library], "write": [built]})),
        Script::tool("shell", json!({"command": "true", "read": [home.path("~/perch.db")]})),
        Script::reply("ok"),
    ]);
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, "go").await;
    assert_eq!(server.answer("Let this command read", "Allow").await["subject"], command);
    server.answer("Let this command write in", "Allow").await;
    server.settled(&chat).await;
    let told = home.last_request().texts();
    assert_has(&told[1], &["No such file", "ask for the path with `read`"]);
    assert_has(&told[3], &["kept from tools"]);
    assert_eq!(std::fs::read_to_string(built.join("copy")).unwrap(), "words");
}
