//! Worktrees that work: their files, their set-up, their branches, and the changes of a turn.

use perch_testkit::{Repository, Script, eventually, shell};
use serde_json::{Value, json};

use crate::launch::{file_has, launchers};
use crate::{Home, assert_has};

fn project() -> Repository {
    let repo = Repository::with(
        "echo a >a; printf '.env*\\ngot\\nready\\n' >.gitignore; printf 'setup:\\n\\ttouch ready\\n' >Makefile",
    );
    repo.sh("echo KEY=1 >.env; mkdir -p web; echo KEY=2 >web/.env.local");
    repo
}

fn of(repo: &Repository) -> Value {
    json!({"folder": {"path": repo.path()}})
}

#[tokio::test]
async fn a_suggestion_runs_only_once_it_is_agreed_to_and_then_before_the_first_prompt() {
    let (home, repo) = (Home::with(&launchers()).await, project());
    let server = home.serve(&[]).await;
    let described = server.ok("projects/describe", json!({"of": of(&repo)})).await;
    assert_eq!(described["recipe"], json!({"copy": [".env"], "setup": "make setup", "check": "", "run": ""}));
    assert_eq!(described["recipe_source"], "suggested");

    let new = json!({"cwd": repo.path(), "launcher": "agent", "prompt": "Fix the total", "worktree": "new"});
    let worktrees = repo.path().with_extension("worktrees");
    server.ok("panes/create", new.clone()).await;
    file_has(worktrees.join("fix-total/got"), "Fix the total").await;
    assert_eq!(shell(&worktrees.join("fix-total"), "ls -A | grep -c -e ready -e env || true"), "0");

    let recipe = json!({"copy": ["**/.env*"], "setup": "printf 'Token: '; read -r word; echo \"$word\" >ready"});
    server.ok("projects/set_recipe", json!({"of": of(&repo), "recipe": recipe})).await;
    server.ok("panes/create", new).await;
    let ask = server.find("asks/list", |ask| ask["prompt"].as_str().unwrap().contains("Token")).await;
    assert_eq!(server.find("panes/list", |card| card["id"] == ask["pane"]).await["task"], "Set up fix-total-2");
    server.ok("asks/answer", json!({"ask": ask["id"], "text": "typed"})).await;
    file_has(worktrees.join("fix-total-2/got"), "Fix the total").await;
    assert_eq!(shell(&worktrees.join("fix-total-2"), "cat ready .env web/.env.local"), "typed\nKEY=1\nKEY=2");
}

#[tokio::test]
async fn a_set_up_that_fails_asks_and_a_refused_start_hands_the_prompt_back() {
    let (home, repo) = (Home::with(&launchers()).await, project());
    let server = home.serve(&[]).await;
    server.ok("projects/set_recipe", json!({"of": of(&repo), "recipe": {"setup": "echo no registry; exit 3"}})).await;
    for (branch, answer) in [("stop", 1), ("go", 0)] {
        let new = json!({"cwd": repo.path(), "launcher": "agent", "prompt": "Mend it", "branch": branch});
        let pane = server.ok("panes/create", new).await["id"].clone();
        let ask = server.find("asks/list", |ask| ask["pane"] == pane).await;
        assert_has(&ask["prompt"], &["Go on without it?"]);
        server.ok("asks/answer", json!({"ask": ask["id"], "options": [answer]})).await;
    }
    file_has(repo.path().with_extension("worktrees").join("go/got"), "Mend it").await;
    eventually("the notice", async || server.first_page().await.contains("It was: Mend it").then_some(())).await;
    assert!(!repo.path().with_extension("worktrees").join("stop/got").exists());
}

#[tokio::test]
async fn a_projects_config_counts_while_it_is_trusted_and_is_a_suggestion_otherwise() {
    let (home, repo) = (Home::new().await, project());
    repo.sh("mkdir .perch; printf '[tasks]\\nsetup = \"touch ready\"\\n' >.perch/config.toml");
    let server = home.serve(&[]).await;
    let source = async || server.ok("projects/describe", json!({"of": of(&repo)})).await["recipe_source"].clone();
    assert_eq!(source().await, "suggested");
    assert!(home.command(&["trust"]).current_dir(repo.path()).output().await.unwrap().status.success());
    assert_eq!(source().await, "config");

    let chat = server.ok("sessions/create", json!({"cwd": repo.path(), "branch": "talk"})).await["id"].clone();
    home.model.push_all([Script::tool("read", json!({"path": "ready"})), Script::reply("It is there.")]);
    server.say(&chat, "Is it set up?").await;
    assert!(!server.settled(&chat).await.contains("\"failed\":true"));

    repo.sh("printf 'check = \"curl\"\\n' >>.perch/config.toml");
    assert_eq!(source().await, "suggested");
    repo.sh("printf 'chek = 1\\n' >>.perch/config.toml");
    let new = json!({"cwd": repo.path(), "launcher": "shell", "branch": "never"});
    assert_has(server.post("panes/create", new).await.1, &["config.toml", "Did you mean `check`?"]);
    assert_eq!(repo.sh("git branch --list never"), "");
}

#[tokio::test]
async fn leftover_worktrees_are_listed_and_any_branch_can_be_opened() {
    let (home, repo) = (Home::new().await, project());
    repo.sh(
        "git worktree add -q -b left ../left; git worktree add -q -b gone ../gone; rm -r ../gone; git branch plain",
    );
    repo.sh("git remote add origin ../nowhere; git update-ref refs/remotes/origin/far/away HEAD");
    let server = home.serve(&[]).await;
    let listed = server.ok("projects/describe", json!({"of": of(&repo)})).await["worktrees"].clone();
    let listed: Vec<String> =
        listed.as_array().unwrap().iter().map(|one| format!("{} {}", one["branch"], one["is_missing"])).collect();
    assert_eq!(listed, ["\"main\" false", "\"gone\" true", "\"left\" false"]);

    for (branch, folder) in [
        ("left", "/left"),
        ("gone", "/repo.worktrees/gone"),
        ("plain", "/repo.worktrees/plain"),
        ("far/away", "/repo.worktrees/far-away"),
    ] {
        let new = json!({"cwd": repo.path(), "launcher": "shell", "branch": branch, "worktree": "existing"});
        server.ok("panes/create", new).await;
        server
            .find("panes/list", |card| card["branch"] == branch && card["cwd"].as_str().unwrap().ends_with(folder))
            .await;
    }
    let unknown = json!({"cwd": repo.path(), "launcher": "shell", "branch": "none", "worktree": "existing"});
    assert_has(server.post("panes/create", unknown).await.1, &["There is no branch `none`"]);
}

#[tokio::test]
async fn the_last_turn_has_its_own_changes_and_leaves_nothing_in_the_repository() {
    let (home, repo) = (Home::with("[permissions]\nmode = \"accept-edits\"").await, project());
    let objects = repo.sh("git count-objects");
    let server = home.serve(&[]).await;
    let chat = server.ok("sessions/create", json!({"cwd": repo.path()})).await["id"].clone();
    let turns: [&[(&str, &str)]; 2] = [&[("first", "1\n"), ("both", "1\n")], &[("both", "1\n2\n"), ("second", "2\n")]];
    for (number, files) in turns.into_iter().enumerate() {
        for (path, content) in files {
            home.model.push_all([Script::tool("write", json!({"path": path, "content": content}))]);
        }
        home.model.push_all([Script::reply("Done.")]);
        server.say(&chat, &format!("Turn {number}")).await;
        server.settled(&chat).await;
    }
    let turn = json!({"of": {"session": chat}, "against": "turn", "path": "both"});
    let files = server.ok("changes/list", turn.clone()).await["files"].clone();
    let files: Vec<String> =
        files.as_array().unwrap().iter().map(|file| format!("{} +{}", file["path"], file["added"])).collect();
    assert_eq!(files, ["\"both\" +1", "\"second\" +1"]);
    assert_eq!(repo.sh("git count-objects"), objects);

    server.ok("changes/revert", turn).await;
    assert_eq!(repo.sh("cat both; git fsck --no-dangling 2>&1; git diff --cached"), "1");
}
