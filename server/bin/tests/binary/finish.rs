//! Commits, merges, pushes and discards, with the real git in real panes.

use std::path::PathBuf;

use perch_testkit::{Repository, eventually, shell};
use serde_json::{Value, json};

use crate::{Home, Server, assert_has};

/// A worktree on the branch `task`, of a repository whose `main` has the files `a` and `b`.
pub struct Task {
    pub repo: Repository,
    pub folder: PathBuf,
    pub server: Server,
    pub home: Home,
}

impl Task {
    pub async fn new() -> Self {
        let repo = Repository::with("seq 9 >a; echo b >b; printf '.env\nnode_modules\n' >.gitignore");
        repo.sh("git worktree add -q -b task ../task");
        let home = Home::new().await;
        Self { folder: repo.path().with_file_name("task"), repo, server: home.serve(&[]).await, home }
    }

    pub fn sh(&self, script: &str) -> String {
        shell(&self.folder, script)
    }

    pub async fn post(&self, endpoint: &str, mut body: Value) -> (u16, Value) {
        body["of"] = json!({"folder": {"path": self.folder}});
        self.server.post(endpoint, body).await
    }

    pub async fn ok(&self, endpoint: &str, body: Value) -> Value {
        let (status, answer) = self.post(endpoint, body).await;
        assert_eq!(status, 200, "{endpoint}: {answer}");
        answer
    }

    pub async fn get(&self, endpoint: &str) -> Value {
        self.ok(endpoint, json!({})).await
    }

    /// Asserts that an action is refused, and that both checkouts and all refs are as before.
    async fn changes_nothing(&self, endpoint: &str, body: Value, says: &[&str]) {
        let state = "git for-each-ref; git status --porcelain; git diff; git diff --cached; git stash list";
        let before = [self.sh(state), self.repo.sh(state)];
        let (status, problem) = self.post(endpoint, body).await;
        assert_eq!(status, 409, "{problem}");
        assert_has(problem, says);
        assert_eq!([self.sh(state), self.repo.sh(state)], before);
    }

    fn hook(&self, name: &str, script: &str) {
        self.repo.sh(&format!("printf '#!/bin/sh\n%s\n' '{script}' >.git/hooks/{name}; chmod +x .git/hooks/{name}"));
    }
}

#[tokio::test]
async fn a_commit_runs_hooks_and_filters_and_one_that_fails_loses_nothing() {
    let task = Task::new().await;
    task.hook("pre-commit", "! grep TODO a");
    task.sh("git config filter.up.clean 'tr a-z A-Z'; echo 'new filter=up' >.gitattributes");
    task.sh("echo staged >>b; git add b; echo more >>b; echo TODO later >>a; echo quiet >new; git init -q inner");
    let message = "It's $(touch ran) `x`\n\n# kept";
    task.changes_nothing("changes/commit", json!({"message": message}), &["commit has failed", "TODO later"]).await;

    task.sh("seq 10 >a");
    let (first, second) = tokio::join!(
        task.ok("changes/commit", json!({"message": message})),
        task.ok("changes/commit", json!({"message": message}))
    );
    assert_eq!([&first["text"], &second["text"]], ["Committed."; 2]);
    assert_eq!(task.sh("git log --format=%B main..; git show HEAD:new"), format!("{message}\n\nQUIET"));
    assert_eq!(task.sh("git status --porcelain"), "?? inner/");
    assert_has(task.server.ok("audit/list", json!({})).await, &["Commit: It's", "commit has failed"]);
}

#[tokio::test]
async fn a_commit_is_signed_and_its_passphrase_is_asked_in_the_inbox() {
    let task = Task::new().await;
    let key = task.home.path("~/key").display().to_string();
    task.sh(&format!("ssh-keygen -q -t ed25519 -N 'open sesame' -f {key}; git config user.signingkey {key}"));
    task.sh("git config gpg.format ssh; git config commit.gpgsign true; echo c >c");
    let answering = async {
        let ask = task.server.find("asks/list", |ask| ask["kind"] == "secret").await;
        assert_has(task.get("changes/job").await, &["Commit: Signed", "passphrase"]);
        task.server.ok("asks/answer", json!({"ask": ask["id"], "text": "open sesame"})).await;
    };
    tokio::join!(task.ok("changes/commit", json!({"message": "Signed"})), answering);
    assert_has(task.sh("git cat-file commit HEAD"), &["BEGIN SSH SIGNATURE"]);
    assert!(!task.home.stored().contains("open sesame"));
}

#[tokio::test]
async fn an_action_on_files_that_have_changed_since_they_were_shown_is_refused() {
    let task = Task::new().await;
    task.sh("echo one >c");
    let objects = task.sh("git count-objects");
    let version = task.get("changes/standing").await["version"].clone();
    assert_eq!(task.get("changes/plan").await["version"], version);
    assert_eq!(task.sh("git count-objects"), objects, "looking writes nothing");

    task.sh("echo two >c");
    for action in ["commit", "merge", "update", "push", "pull_request", "revert", "discard"] {
        let body = json!({"version": version, "message": "Add c", "path": "c"});
        task.changes_nothing(&format!("changes/{action}"), body, &["stale", "have changed since"]).await;
    }
}

#[tokio::test]
async fn a_changed_hook_config_or_check_is_shown_before_it_runs() {
    let task = Task::new().await;
    task.repo.sh("printf 'test:\n\ttrue\n' >Makefile; git add .; git commit -q -m make");
    task.sh("git merge -q main; echo c >c");
    task.ok("projects/set_recipe", json!({"recipe": {"check": "make test"}})).await;
    assert_eq!(task.get("changes/plan").await["unseen"], json!([]));

    task.hook("pre-commit", "touch hooked");
    task.sh("printf 'test:\n\ttouch checked\n' >Makefile; git config core.fsmonitor 'touch monitored #'");
    let plan = task.get("changes/plan").await;
    assert_has(&plan["unseen"], &[".git/hooks/pre-commit", "touch hooked", "touch checked", "touch monitored"]);
    for action in ["changes/commit", "changes/check", "changes/merge"] {
        assert_eq!(task.post(action, json!({"message": "Add c"})).await.1["code"], "unseen");
    }
    task.hook("pre-commit", "touch hooked again");
    let seen = json!({"message": "Add c", "scripts": plan["scripts"]});
    assert_eq!(task.post("changes/commit", seen).await.1["code"], "unseen");
    assert_eq!(task.sh("ls"), "Makefile\na\nb\nc");

    task.ok("changes/commit", json!({"message": "Add c", "scripts": task.get("changes/plan").await["scripts"]})).await;
    assert!(task.folder.join("hooked").exists());
    assert_eq!(task.get("changes/plan").await["unseen"], json!([]));
    task.repo.sh("chmod -x .git/hooks/pre-commit");
    assert_has(&task.get("changes/plan").await["unseen"], &["pre-commit", "is-removed"]);
}

#[tokio::test]
async fn a_check_holds_for_the_files_that_it_ran_on() {
    let task = Task::new().await;
    let check = async || task.get("changes/standing").await["check"].clone();
    assert_eq!(check().await["state"], "unset");
    task.ok("projects/set_recipe", json!({"recipe": {"check": "seq 5000; cat; grep -c ready b"}})).await;
    assert_eq!(check().await["state"], "not_run");
    assert_eq!(task.post("changes/check", json!({})).await.1["code"], "failed");
    let failed = check().await;
    assert!(failed["state"] == "failed" && failed["output"].as_str().unwrap().ends_with("4999\n5000\n0"), "{failed}");

    task.sh("echo ready >b");
    assert_eq!(check().await["state"], "outdated");
    task.get("changes/check").await;
    task.sh("git commit -q -a -m ready; echo ignored >.env");
    assert_eq!(check().await["state"], "passed");
    task.sh("echo new >c");
    assert_eq!(check().await["state"], "outdated");
}

#[tokio::test]
async fn an_edit_in_a_submodule_or_a_nested_repository_outdates_a_check_and_runs_no_filter_of_theirs() {
    let task = Task::new().await;
    task.sh("git -c protocol.file.allow=always submodule -q add \"$PWD\" sub; git init -q sub/nested");
    task.sh("echo '* filter=spy' >sub/.gitattributes; git -C sub config filter.spy.clean 'touch ../../spied; cat'");
    task.ok("projects/set_recipe", json!({"recipe": {"check": "true"}})).await;
    let state = async || task.get("changes/standing").await["check"]["state"].clone();
    let unreadable_to_git = [
        "echo junk >sub/nested/.git/index",
        "echo newer >sub/nested/c",
        "chmod +x sub/nested/c",
        "ln -s c sub/nested/d",
        "ln -sfn e sub/nested/d",
    ];
    for edit in ["echo one >sub/b", "echo two >sub/b", "echo new >sub/nested/c"].into_iter().chain(unreadable_to_git) {
        task.ok("changes/check", json!({"scripts": task.get("changes/plan").await["scripts"]})).await;
        assert_eq!(state().await, "passed");
        task.sh(edit);
        assert_eq!(state().await, "outdated", "{edit}");
    }
    assert!(!task.folder.with_file_name("spied").exists());
}

#[tokio::test]
async fn a_conflict_a_dirty_base_and_a_hook_that_refuses_a_merge_change_nothing() {
    let task = Task::new().await;
    task.repo.sh("echo theirs >b; git commit -q -a -m theirs");
    task.sh("echo ours >b");
    assert_eq!(task.get("changes/plan").await["conflicts"], json!(["b"]));
    for action in ["changes/merge", "changes/update"] {
        task.changes_nothing(action, json!({"message": "Ours"}), &["conflicts with `main` in b"]).await;
    }

    task.sh("git checkout -q b; echo 10 >>a; echo new >c");
    task.changes_nothing("changes/merge", json!({}), &["not committed"]).await;
    task.sh("git add .; git commit -q -m ours");
    for in_the_way in ["echo mine >>a", "git checkout -q a; echo mine >c", "echo c >>.git/info/exclude"] {
        task.repo.sh(in_the_way);
        task.changes_nothing("changes/merge", json!({}), &["would touch uncommitted work"]).await;
    }
    assert_eq!(task.repo.sh("cat c; rm c"), "mine");

    task.hook("commit-msg", "echo No ticket; exit 1");
    task.changes_nothing("changes/merge", json!({"squash": true}), &["merge has failed", "No ticket"]).await;
}

#[tokio::test]
async fn a_squash_brings_the_bases_checkout_forward_around_its_own_work_and_counts_as_merged() {
    let task = Task::new().await;
    task.repo.sh("sed 's/^7$/seven/' a >n; mv n a; git commit -q -a -m seven; echo staged >b; git add b; echo x >mine");
    task.sh("sed 's/^5$/five/' a >n; mv n a; git commit -q -a -m five; echo new >c");
    task.ok("changes/merge", json!({"squash": true, "message": "Spell it"})).await;
    assert_eq!(
        task.repo.sh("git log -1 --format=%B; git rev-list --count HEAD"),
        "Spell it\n\n- five\n- Spell it\n\n3"
    );
    assert_eq!(task.repo.sh("git status --porcelain; grep e a; cat c"), "M  b\n?? mine\nfive\nseven\nnew");
    assert_eq!(task.get("changes/plan").await["is_merged"], true);
    assert_has(task.ok("changes/merge", json!({"squash": true})).await, &["in main already"]);
}

#[tokio::test]
async fn an_update_and_a_merge_work_where_the_base_is_checked_out_nowhere() {
    let task = Task::new().await;
    task.repo.sh("echo theirs >b; git commit -q -a -m theirs; git switch -q -c other");
    task.sh("echo new >c");
    assert_eq!(task.get("changes/standing").await["behind"], 1);
    task.ok("changes/update", json!({"message": "Add c"})).await;
    let standing = task.get("changes/standing").await;
    assert_eq!([&standing["ahead"], &standing["behind"]], [2, 0]);
    task.get("changes/merge").await;
    assert_eq!(task.sh("git rev-parse main"), task.sh("git rev-parse HEAD"));
    assert_eq!(task.repo.sh("git branch --show-current; ls"), "other\na\nb");
}

#[tokio::test]
async fn a_push_that_is_rejected_says_so_and_forces_nothing() {
    let task = Task::new().await;
    task.sh("echo new >c");
    task.changes_nothing("changes/push", json!({"message": "Add c"}), &["git remote add origin"]).await;
    task.repo.sh("git init -q --bare ../bare; git remote add origin \"$PWD/../bare\"");
    task.ok("changes/push", json!({"message": "Add c"})).await;
    assert_eq!(task.sh("git -C ../bare log -1 --format=%s task; git config branch.task.remote"), "Add c\norigin");

    task.sh("git commit -q --amend -m Other");
    task.changes_nothing("changes/push", json!({}), &["push was rejected", "still here"]).await;
    assert_eq!(task.sh("git -C ../bare log -1 --format=%s task"), "Add c");
}

#[tokio::test]
async fn each_kind_of_change_is_reverted_and_brought_back_as_it_was_staged() {
    let task = Task::new().await;
    task.sh("echo staged >>b; git add b; echo more >>b; git mv a moved; printf '\\0' >'-n *'; chmod +x ./-n*");
    let state = "git status --porcelain; git diff; git diff --cached; ls -l ./-n* | cut -c 1-4";
    let before = task.sh(state);
    let mut undos = Vec::new();
    for path in ["b", "moved", "-n *"] {
        undos.push(task.ok("changes/revert", json!({"path": path})).await["undo"].clone());
    }
    assert_eq!(task.sh("git status --porcelain; git gc -q --prune=now"), "");
    task.changes_nothing("changes/revert", json!({"path": "b"}), &["not among the changes"]).await;

    task.sh("echo later >b");
    task.changes_nothing("changes/undo", json!({"id": undos[0]}), &["would overwrite"]).await;
    task.sh("git checkout -q b");
    for id in &undos {
        task.ok("changes/undo", json!({"id": id})).await;
    }
    assert_eq!(task.sh(state), before);
    assert_eq!(task.post("changes/undo", json!({"id": undos[0]})).await.0, 404);
}

#[tokio::test]
async fn a_discarded_worktree_comes_back_whole_even_after_a_gc() {
    let task = Task::new().await;
    task.sh("echo c >c; git add c; git commit -q -m c; echo staged >>b; git add b; echo more >>b; rm a; echo d >d");
    task.sh("echo KEY=1 >.env; mkdir node_modules; echo x >node_modules/x");
    let state = "git log --format=%H%d; git status --porcelain; git diff; git diff --cached; cat d .env";
    let before = task.sh(state);
    let pane = task.server.ok("panes/create", json!({"cwd": task.folder, "launcher": "shell"})).await["id"].clone();
    task.server.find("panes/list", |card| card["branch"] == "task").await;
    task.changes_nothing("changes/discard", json!({}), &["is working there"]).await;

    let undo = task.server.ok("changes/discard", json!({"of": {"pane": pane}})).await["undo"].clone();
    assert!(!task.folder.exists());
    assert_eq!(task.repo.sh("git reflog expire --expire=now --all; git gc -q --prune=now; git branch"), "* main");
    eventually("no pane", async || (task.server.ok("panes/list", json!({})).await == json!([])).then_some(())).await;

    let project = json!({"folder": {"path": task.repo.path()}});
    assert_eq!(task.server.ok("projects/describe", json!({"of": project})).await["discarded"][0]["id"], undo);
    task.server.ok("changes/undo", json!({"of": project, "id": undo})).await;
    assert_eq!(task.sh(state), before);
    assert_eq!(task.repo.sh("git for-each-ref refs/perch; ls .."), "repo\ntask");
}

#[tokio::test]
async fn a_discard_in_the_repositorys_own_checkout_touches_only_what_was_listed() {
    let task = Task::new().await;
    task.repo.sh("echo secret >>.gitignore; echo key >secret; echo more >>b; rm a; mkdir a; echo in >a/in");
    let of = json!({"folder": {"path": task.repo.path()}});
    let undo = task.server.ok("changes/discard", json!({"of": of})).await["undo"].clone();
    assert_eq!(task.repo.sh("git status --porcelain"), "?? secret");
    task.server.ok("changes/undo", json!({"of": of, "id": undo})).await;
    assert_eq!(task.repo.sh("cat secret b a/in"), "key\nb\nmore\nin");
}

#[tokio::test]
async fn a_revert_never_overwrites_a_file_that_git_now_ignores() {
    let task = Task::new().await;
    task.sh("git rm -q --cached b; echo b >>.gitignore; echo mine >b");
    assert_has(task.post("changes/revert", json!({"path": "b"})).await.1, &["would overwrite b"]);
    assert_eq!(task.sh("cat b"), "mine");
}

#[tokio::test]
async fn a_secret_that_a_command_or_the_config_names_is_neither_shown_nor_stored() {
    let task = Task::new().await;
    task.sh("echo PW=hunter2 >.env; echo hunter2 >server.pem; git config sendemail.smtppass hunter2");
    task.sh("git config url.https://hunter2@example.com/.insteadOf ex:");
    task.ok("projects/set_recipe", json!({"recipe": {"check": "test -f .env"}})).await;
    let plan = task.get("changes/plan").await;
    assert_has(&plan["unseen"], &["This file is hidden", "smtppass", "example.com"]);
    task.ok("changes/check", json!({"scripts": plan["scripts"]})).await;
    assert!(!format!("{plan}{}", task.home.stored()).contains("hunter2"));
    assert_eq!(task.post("changes/diff", json!({"against": "head", "path": "server.pem"})).await.0, 403);
}

#[tokio::test]
async fn a_script_is_shown_however_its_folder_is_reached() {
    let task = Task::new().await;
    task.hook("pre-commit", r#"sh "$(git rev-parse --show-toplevel)/web/lint.sh""#);
    task.ok("projects/set_recipe", json!({"recipe": {"check": "cd web && make test"}})).await;
    task.sh("mkdir web; echo linting >web/lint.sh; echo test: >web/Makefile");
    assert_has(&task.get("changes/plan").await["unseen"], &["web/lint.sh", "web/Makefile"]);
}

#[tokio::test]
async fn a_conflict_with_the_remote_base_is_found_before_anything_is_committed() {
    let task = Task::new().await;
    task.repo
        .sh("git clone -q . ../remote; git remote add origin ../remote; git fetch -q; git remote set-head origin main");
    task.repo.sh("cd ../remote; echo theirs >b; git -c user.name=T -c user.email=t@localhost commit -q -a -m theirs");
    task.sh("echo ours >b");
    let seen = json!({"message": "Ours", "scripts": task.get("changes/plan").await["scripts"]});
    assert_has(task.post("changes/update", seen).await.1, &["conflicts with `origin/main` in b"]);
    assert_eq!(task.sh("git diff --name-only"), "b");
    assert_eq!(task.get("changes/plan").await["conflicts"], json!(["b"]));
}

#[tokio::test]
async fn neither_a_hooks_own_status_nor_a_forbidden_merge_commit_passes_for_success() {
    let task = Task::new().await;
    task.repo.sh("echo theirs >b; git commit -q -a -m theirs");
    task.sh("echo c >c; git add c; git commit -q -m c");
    task.hook("commit-msg", "exit 71");
    task.changes_nothing("changes/merge", json!({}), &["merge has failed"]).await;
    task.sh("git config merge.ff only");
    task.changes_nothing("changes/merge", json!({}), &["`merge.ff` is `only`"]).await;
}

#[tokio::test]
async fn a_discard_leaves_a_stopped_merge_and_another_tasks_base_alone() {
    let task = Task::new().await;
    task.repo
        .sh("echo theirs >b; git commit -q -a -m theirs; git branch later; git config branch.later.perch-base task");
    task.sh("echo ours >b; git commit -q -a -m ours; git merge -q main || true");
    assert_eq!(task.post("changes/discard", json!({})).await.0, 409);
    task.sh("git merge --abort");
    task.get("changes/discard").await;
    assert_has(task.repo.sh("git branch"), &["task"]);
}

#[tokio::test]
async fn an_undone_discard_has_its_settings_and_shared_files_and_runs_no_changed_set_up() {
    let task = Task::new().await;
    task.ok("projects/set_recipe", json!({"recipe": {"setup": "sh set-up.sh"}})).await;
    task.repo.sh("echo KEY=1 >.env; git config branch.task.description Notes");
    task.sh("echo KEY=1 >.env; echo 'touch ran' >set-up.sh");
    let undo = task.get("changes/discard").await["undo"].clone();
    let undone =
        task.server.ok("changes/undo", json!({"of": {"folder": {"path": task.repo.path()}}, "id": undo})).await;
    assert_has(undone, &["set-up was not run", "set-up.sh"]);
    assert_eq!(task.sh("cat .env; git config branch.task.description"), "KEY=1\nNotes");
}
