//! Against the real git.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::path::Path;
use std::sync::Arc;

use perch_git::{GitError, Repo};
use perch_host::LocalHost;
use perch_protocol::Against;
use perch_testkit::{Repository, shell};

async fn find(folder: impl AsRef<Path>) -> Result<Repo, GitError> {
    Repo::find(Arc::new(LocalHost), folder.as_ref().to_str().unwrap()).await
}

/// A line for each file.
async fn listed(repo: &Repo, against: Against) -> Vec<String> {
    let files = repo.changes(against).await.unwrap().files.into_iter();
    let line = |file: perch_protocol::ChangedFile| {
        let counts = if file.binary { "binary".to_owned() } else { format!("+{} -{}", file.added, file.removed) };
        format!(
            "{:?} {}{} {counts}",
            file.status,
            file.renamed_from.map(|old| old + ">").unwrap_or_default(),
            file.path
        )
    };
    files.map(line).collect()
}

#[tokio::test]
async fn new_renamed_deleted_and_binary_files_are_listed_whether_staged_or_not() {
    let own =
        Repository::with("seq 50 >moved; seq 3 >edited; echo x >gone; printf '\\0' >touched; echo key >.gitignore");
    own.sh(
        "mv moved 'moved to'; echo 4 >>edited; git rm -q gone; printf '\\0\\1' >picture; touch -d 2001-01-01 touched",
    );
    own.sh(
        "mkdir sub; printf 'a\\nb' >'sub/-é\t*'; : >empty; echo secret >key; ln -s /etc/passwd link; git init -q inner",
    );
    let repo = find(own.path().join("sub")).await.unwrap();
    let expected = [
        "Changed edited +1 -0",
        "New empty +0 -0",
        "Deleted gone +0 -1",
        "New link +1 -0",
        "Renamed moved>moved to +0 -0",
        "New picture binary",
        "New sub/-é\t* +2 -0",
    ];
    assert_eq!(listed(&repo, Against::Head).await, expected);
    let patch = async |path| repo.patch(Against::Head, path, None).await;
    assert!(patch("sub/-é\t*").await.unwrap().contains("@@ -0,0 +1,2 @@\n+a\n+b\n"));
    assert!(patch("link").await.unwrap().contains("+/etc/passwd\n"));
    assert_eq!([patch("key").await.unwrap(), patch("*").await.unwrap()], ["", ""]);
    assert!(patch("../outside").await.is_err());
}

#[tokio::test]
async fn the_base_is_where_the_branch_left_it_and_a_repository_without_commits_is_all_new() {
    let own = Repository::with("echo 1 >a");
    assert!(matches!(find(own.path()).await.unwrap().changes(Against::Base).await, Err(GitError::NoBase)));
    own.sh("git branch work; echo 2 >later; git add .; git commit -qm later; git switch -q work");
    own.sh("echo 2 >>a; git commit -qam work; echo 3 >>a");
    let repo = find(own.path()).await.unwrap();
    assert_eq!(listed(&repo, Against::Head).await, ["Changed a +1 -0"]);
    assert_eq!(listed(&repo, Against::Base).await, ["Changed a +2 -0"]);

    own.sh("rm -rf .git; git init -q");
    let repo = find(own.path()).await.unwrap();
    assert_eq!(listed(&repo, Against::Head).await, ["New a +3 -0"]);
    assert!(matches!(repo.add_worktree("b").await, Err(GitError::NoCommit)));
    own.sh("rm -rf .git");
    assert!(matches!(find(own.path()).await, Err(GitError::NoRepository(_))));
    assert!(matches!(find(own.path().join("no")).await, Err(GitError::NoFolder(_))));
}

#[tokio::test]
async fn nothing_that_the_repository_names_is_run_and_nothing_in_it_is_written() {
    let own = Repository::with("echo 1 >a; echo 1 >b; echo '* diff=x filter=x=y' >.gitattributes");
    own.sh(r#"run="touch $PWD/../ran; cat"
        for key in diff.external diff.x.command diff.x.textconv core.fsmonitor core.pager \
            filter.x=y.clean filter.x=y.smudge filter.x=y.process; do git config "$key" "$run"; done
        git config filter.x=y.required true
        git config hook.own.command "$run"; git config hook.own.event post-index-change
        git config 'includeIf.gitdir:**/worktrees/**.path' extra; git config -f .git/extra filter.late.smudge "$run"
        echo 'b filter=late' >.git/info/attributes
        for hook in post-checkout post-index-change reference-transaction; do
            printf '#!/bin/sh\n%s\n' "$run" >.git/hooks/$hook; chmod +x .git/hooks/$hook
        done
        echo 2 >a; touch -d 2001-01-01 b; echo new >c"#);
    let stored = || own.sh("find .git -type f -exec cksum {} + | sort");
    for lock in ["true", "touch .git/index.lock"] {
        own.sh(lock);
        let (before, repo) = (stored(), find(own.path()).await.unwrap());
        assert_eq!(listed(&repo, Against::Head).await, ["New c +1 -0"]);
        assert!(repo.patch(Against::Head, "c", None).await.unwrap().contains("+new\n"));
        assert_eq!(stored(), before);
    }
    // The first filter is no longer used, and the second is defined only in a worktree.
    own.sh("rm .git/index.lock; echo '* diff=x' >.gitattributes");
    let refusal = find(own.path()).await.unwrap().add_worktree("b").await.unwrap_err();
    assert!(matches!(refusal, GitError::OwnFilter { .. }), "{refusal}");
    own.sh("echo '* !filter' >.git/info/attributes");
    assert!(find(own.path()).await.unwrap().patch(Against::Head, "a", None).await.unwrap().contains("-1\n+2\n"));
    let worktree = find(own.path()).await.unwrap().add_worktree("b").await.unwrap();
    find(worktree).await.unwrap().remove_worktree().await.unwrap();
    assert!(!own.path().join("../ran").exists());
}

#[tokio::test]
async fn a_worktree_goes_only_once_its_work_is_committed_and_merged() {
    let own = Repository::with("mkdir sub; echo 1 >sub/a; git config status.showUntrackedFiles no");
    let repo = find(own.path().join("sub")).await.unwrap();
    let folder = repo.add_worktree("fix/it").await.unwrap();
    assert!(folder.ends_with("/repo.worktrees/fix-it/sub"), "{folder}");
    assert!(matches!(repo.add_worktree("fix/it").await, Err(GitError::BranchExists(_))));
    assert!(matches!(repo.add_worktree("fix-it").await, Err(GitError::FolderExists(_))));
    for name in ["", "-f", "a b", "../a", "HEAD", &"a".repeat(201)] {
        assert!(matches!(repo.add_worktree(name).await, Err(GitError::BadBranch(_))), "{name}");
    }
    assert!(matches!(repo.remove_worktree().await, Err(GitError::NoWorktree(_))));

    let remove_after = async |script| {
        shell(folder.as_ref(), script);
        find(&folder).await.unwrap().remove_worktree().await
    };
    assert!(matches!(remove_after("echo new >b").await, Err(GitError::Uncommitted)));
    assert!(
        matches!(remove_after("git add b; git commit -qm b").await, Err(GitError::Unmerged(base)) if base == "main")
    );
    own.sh("git merge -q fix/it; echo inner >.git/info/exclude");
    let hide = "git update-index --skip-worktree a; echo 2 >a";
    assert!(matches!(remove_after(hide).await, Err(GitError::Overlooked(path)) if path == "sub/a"));
    let nest = "echo 1 >a; git update-index --no-skip-worktree a; git init -q inner";
    assert!(matches!(remove_after(nest).await, Err(GitError::Nested(path)) if path.ends_with("sub/inner")));
    assert!(matches!(remove_after("rm -rf inner; git worktree lock ..").await, Err(GitError::Locked)));
    remove_after("git worktree unlock ..").await.unwrap();
    assert_eq!(own.sh("ls ..; git branch --list 'fix/*'"), "repo\n  fix/it");
}

#[tokio::test]
async fn files_past_the_limit_are_counted_and_a_huge_diff_is_refused() {
    let own = Repository::with("echo 1 >a");
    own.sh("seq 2005 | xargs touch; seq 2300000 >a");
    let repo = find(own.path()).await.unwrap();
    let changes = repo.changes(Against::Head).await.unwrap();
    assert_eq!((changes.files.len(), changes.left_out), (2000, 6));
    own.sh("seq 2100000 >a");
    assert!(matches!(repo.patch(Against::Head, "a", None).await, Err(GitError::TooLarge)));
}

#[tokio::test]
async fn a_worktree_that_cannot_be_made_leaves_no_branch_and_that_of_a_submodule_lies_beside_its_project() {
    let own = Repository::with("echo 1 >a");
    own.sh("touch ../repo.worktrees");
    assert!(matches!(find(own.path()).await.unwrap().add_worktree("b").await, Err(GitError::Refused(_))));
    assert_eq!(own.sh("git branch --list b"), "");

    own.sh("rm ../repo.worktrees; git -c protocol.file.allow=always submodule -q add \"$PWD\" sub");
    let folder = find(own.path().join("sub")).await.unwrap().add_worktree("b").await.unwrap();
    assert!(folder.ends_with("/repo.worktrees/b"), "{folder}");
}

#[tokio::test]
async fn a_filter_of_the_repositorys_own_is_refused_by_name() {
    let own = Repository::with(
        "for side in clean smudge; do git config filter.crypt.$side 'tr a-z n-za-m'; done
        echo 'secret filter=crypt' >.gitattributes; echo plain >secret; echo 1 >open",
    );
    own.sh("touch -d 2001-01-01 secret; echo 2 >open");
    let repo = find(own.path()).await.unwrap();
    assert_eq!(listed(&repo, Against::Head).await, ["Changed open +1 -1"]);
    assert!(repo.changes(Against::Head).await.unwrap().uncompared.unwrap().ends_with("“crypt”: secret."));
    for refusal in [repo.add_worktree("b").await, repo.patch(Against::Head, "secret", None).await] {
        assert!(
            refusal.unwrap_err().to_string().starts_with("secret goes through the repository's own filter `crypt`")
        );
    }
    assert_eq!(own.sh("ls ..; git branch --list b"), "repo");
}

#[tokio::test]
async fn a_removed_worktrees_ignored_files_are_named_and_kept_but_for_those_that_a_tool_rebuilds() {
    let own = Repository::with(
        "printf '.env\\n*.sqlite3\\ntarget\\nnode_modules\\nuploads\\n' >.gitignore; mkdir build; touch build/a",
    );
    own.sh("mkdir -p ../repo.worktrees/b.kept");
    let folder = find(own.path()).await.unwrap().add_worktree("b").await.unwrap();
    shell(folder.as_ref(), "mkdir -p target web/node_modules db uploads; echo key >.env; echo rows >db/-dev.sqlite3");
    shell(folder.as_ref(), "touch build/.env target/a web/node_modules/a uploads/a");
    let kept = find(&folder).await.unwrap().remove_worktree().await.unwrap().unwrap();
    assert!(kept.ends_with("/repo.worktrees/b.kept-2: .env, build/.env, db/-dev.sqlite3, uploads/."), "{kept}");
    let left = own.sh("cd ../repo.worktrees; find . -type f | sort; cat b.kept-2/.env");
    assert_eq!(left, "./b.kept-2/.env\n./b.kept-2/build/.env\n./b.kept-2/db/-dev.sqlite3\n./b.kept-2/uploads/a\nkey");
}

#[tokio::test]
async fn bytes_that_are_not_utf_8_are_spelt_out_in_names_and_in_lines() {
    let own = Repository::with(r#"printf 'Gr\374n\n' >"$(printf 'old\374')""#);
    own.sh(r#"printf 'Gr\366n\n' >"$(printf 'old\374')"; echo a >"$(printf 'new\3741')"; echo b >'plain\xfc'"#);
    let repo = find(own.path()).await.unwrap();
    let expected = [r"New new\xfc1 +1 -0", r"Changed old\xfc +1 -1", r"New plain\xfc +1 -0"];
    assert_eq!(listed(&repo, Against::Head).await, expected);
    for (name, lines) in [(r"old\xfc", "-Gr\\xfcn\n+Gr\\xf6n\n"), (r"new\xfc1", "+a\n"), (r"plain\xfc", "+b\n")] {
        assert!(repo.patch(Against::Head, name, None).await.unwrap().ends_with(lines), "{name}");
    }
}

#[tokio::test]
async fn thousands_of_files_that_a_tool_made_push_no_work_off_the_list() {
    let own = Repository::with("mkdir src; echo 1 >src/old.js");
    own.sh("mkdir node_modules; (cd node_modules; seq 3000 | xargs touch); echo 2 >>src/old.js; echo 3 >src/new.js");
    let files = listed(&find(own.path()).await.unwrap(), Against::Head).await;
    assert_eq!(files[..2], ["New src/new.js +1 -0", "Changed src/old.js +1 -0"]);
}

#[tokio::test]
async fn the_present_text_keeps_its_blank_lines_and_is_of_no_ignored_or_linked_file() {
    let own = Repository::with("echo key >.gitignore");
    own.sh("printf '\\none\\n\\ntwo' >new; echo secret >key; ln -s key link; git config grep.lineNumber true");
    let repo = find(own.path()).await.unwrap();
    assert_eq!(repo.present_text("new").await.unwrap().unwrap(), "\none\n\ntwo");
    assert_eq!((repo.present_text("key").await.unwrap(), repo.present_text("link").await.unwrap()), (None, None));
}

#[tokio::test]
async fn a_branch_that_was_squashed_or_rebased_in_is_merged_until_it_has_more_work() {
    for merge in ["git merge -q --squash work; git commit -qm both", "git cherry-pick main..work"] {
        let own = Repository::with("echo 1 >a");
        let folder = find(own.path()).await.unwrap().add_worktree("work").await.unwrap();
        shell(folder.as_ref(), "echo 2 >>a; git commit -qam two; echo 3 >>a; git commit -qam three");
        own.sh(&format!("echo other >b; git add b; git commit -qm other; {merge}; echo 4 >>a; git commit -qam later"));
        find(&folder).await.unwrap().check_removable().await.unwrap();

        shell(folder.as_ref(), "echo more >c; git add c; git commit -qm more");
        assert!(matches!(find(&folder).await.unwrap().check_removable().await, Err(GitError::Unmerged(_))), "{merge}");
    }
}

#[tokio::test]
async fn work_that_differs_by_white_space_or_was_taken_back_is_not_merged_and_work_on_the_remote_is() {
    let own = Repository::with("echo 1 >a");
    let folder = find(own.path()).await.unwrap().add_worktree("work").await.unwrap();
    let is_merged = async || find(&folder).await.unwrap().is_merged("refs/heads/main").await.unwrap();
    shell(folder.as_ref(), "echo ' 2' >>a; git commit -qam two");
    own.sh("git merge -q --squash work; git commit -qm squash; git revert --no-edit HEAD");
    assert!(!is_merged().await);

    own.sh("git remote add origin ../nowhere; git update-ref refs/remotes/origin/main HEAD^");
    own.sh("git reset -q --hard HEAD^^; git branch -q --set-upstream-to=origin/main");
    assert!(is_merged().await);

    shell(folder.as_ref(), "printf '1\n    2\n' >a; git commit -qam indent");
    assert!(!is_merged().await);
}
