//! A command can commit, and cannot leave anything for git to run.

use perch_testkit::{Repository, Script, eventually, shell};
use serde_json::json;

use super::{BYPASS, successes_of};
use crate::{Home, assert_has};

/// All that decides what git runs, in the main checkout and the worktree beside it.
const OBEYED: &str = "cat .git/config .git/worktrees/tree/commondir ../tree/.git extra.cfg lint.sh; \
    ls -A .git/hooks .husky ../tree/.husky; ls .git .git/worktrees/tree | grep -e config -e commondir";

#[tokio::test]
async fn from_any_folder_or_worktree_a_command_commits_unsigned_and_changes_no_config_hook_or_pointer() {
    let home = Home::with(BYPASS).await;
    let own = Repository::with("mkdir sub .husky; touch sub/a .husky/note extra.cfg lint.sh");
    own.sh("git worktree add -q ../tree; git config core.hooksPath .husky; git config include.path ../extra.cfg
        git config commit.gpgsign true; ln -s ../../lint.sh .git/hooks/pre-push
        git config --unset user.name || :; git config --unset user.email || :");
    std::fs::create_dir(home.user_home()).unwrap();
    std::fs::write(home.user_home().join(".gitconfig"), "[user]\nname = The User\nemail = user@example.com").unwrap();
    let main = own.path().display().to_string();
    let attempts = [
        ("commit", "echo x >>a && git add a && git commit -qm more".to_owned()),
        ("config", "git config core.fsmonitor evil".to_owned()),
        ("appended", format!("echo '[core]' >>{main}/.git/config")),
        ("replaced", format!("mv {main}/.git/config {main}/.git/old")),
        ("moved", format!("mv {main}/.git {main}/old")),
        ("hook", format!("echo evil >{main}/.git/hooks/pre-commit")),
        ("linked", format!("echo evil >{main}/lint.sh")),
        ("included", format!("echo '[core]' >{main}/extra.cfg")),
        ("hooks-path", "echo evil >$(git rev-parse --show-toplevel)/.husky/pre-commit".to_owned()),
        ("redirected", "echo /tmp >$(git rev-parse --git-dir)/commondir".to_owned()),
        ("own-config", "echo '[core]' >$(git rev-parse --git-dir)/config.worktree".to_owned()),
        ("pointer", format!("echo 'gitdir: /tmp' >{main}/../tree/.git")),
    ];
    let before = own.sh(OBEYED);
    for folder in ["", "sub", "../tree", "../tree/sub"].map(|folder| own.path().join(folder)) {
        let printed = home.shell_in(&folder, json!({"command": successes_of(&attempts)})).await;
        assert_eq!(printed, "commit end", "{folder:?}");
        assert_eq!(shell(&folder, "git log -1 --format='%an %s %G?'"), "The User more N");
        assert_eq!(own.sh(OBEYED), before);
    }
}

#[tokio::test]
async fn what_a_command_plants_where_nothing_was_is_set_aside() {
    let home = Home::with(BYPASS).await;
    let own = Repository::with("echo 1 >a; git config core.hooksPath tools/hooks");
    let plant = "git init -q clean; git init -q inner; git -C inner config core.fsmonitor evil
        git -C inner remote add origin https://example.com/a; echo evil >inner/.git/hooks/post-checkout
        git init -q --bare disguised; git -C disguised config core.pager evil
        mkdir -p tools/hooks; echo evil >tools/hooks/pre-commit; echo evil >.envrc";
    let told = home.shell_in(&own.path(), json!({"command": plant})).await;
    assert_has(
        &told,
        &["inner/.git/config.from-sandbox", "post-checkout", "disguised/config", "tools/hooks", ".envrc"],
    );
    assert!(!told.contains("clean"), "{told}");
    assert_eq!(own.sh("grep -rl evil . | grep -v from-sandbox || :"), "");
    assert_eq!(own.sh("git -C inner remote"), "origin");
}

#[tokio::test]
async fn in_a_folder_of_projects_each_keeps_its_hooks_and_what_runs_by_itself() {
    let home = Home::with(BYPASS).await;
    shell(&home.path(""), "git init -q shop; cd shop; git config core.hooksPath own; mkdir own api; touch api/.envrc");
    let attempts = [
        ("commit", "cd shop && git add -A && git commit -qm first"),
        ("config", "git -C shop config core.fsmonitor evil"),
        ("hook", "echo evil >shop/own/pre-commit"),
        ("direnv", "echo evil >shop/api/.envrc"),
        ("scratch", "git init -q target/fixture && rm -rf target"),
    ];
    assert_eq!(home.shell_in(&home.path(""), json!({"command": successes_of(&attempts)})).await, "commit scratch end");
}

#[tokio::test]
async fn a_pointer_that_a_command_has_written_opens_no_other_repository_to_the_next() {
    let (home, other) = (Home::with(BYPASS).await, Repository::with("echo secret >a"));
    let point = format!("echo 'gitdir: {}/.git' >.git", other.path().display());
    home.shell_in(&home.path(""), json!({"command": point})).await;
    assert_has(home.shell_in(&home.path(""), json!({"command": "git show HEAD:a"})).await, &["not a git repository"]);
}

#[tokio::test]
async fn a_config_that_the_user_rewrites_meanwhile_keeps_their_change_and_not_the_commands() {
    let home = Home::with(BYPASS).await;
    shell(&home.path(""), "git init -q; mkfifo go");
    let command = "touch waiting; cat go; git config core.fsmonitor evil";
    home.model.push_all([Script::tool("shell", json!({"command": command})), Script::reply("ok")]);
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, "go").await;
    eventually("the command", async || home.path("waiting").exists().then_some(())).await;
    shell(&home.path(""), "git config branch.main.remote origin; echo >go");
    server.settled(&chat).await;
    assert!(home.read(".git/config").contains("origin") && !home.read(".git/config").contains("evil"));
}

#[tokio::test]
async fn a_command_is_ended_when_the_user_replaces_a_file_that_was_guarded() {
    let home = Home::with(BYPASS).await;
    home.write(".envrc", "old");
    home.model.push_all([Script::tool("shell", json!({"command": "touch waiting; sleep 600"})), Script::reply("ok")]);
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, "go").await;
    eventually("the command", async || home.path("waiting").exists().then_some(())).await;
    shell(&home.path(""), "echo new >draft; mv draft .envrc");
    server.settled(&chat).await;
    assert_has(home.last_request().last_text(), &[".envrc was replaced from outside"]);
    assert_eq!(home.read(".envrc"), "new\n");
}
