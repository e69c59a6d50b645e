//! Throws work away so that it can be brought back.
//!
//! What goes is first made a commit under `refs/perch/`, which keeps `git gc` from it. That commit has the files, its
//! parent has the index, and the parent of that is what HEAD was.

use std::collections::HashSet;
use std::path::Path;

use perch_protocol::{Against, ChangedFile, clip};
use serde::{Deserialize, Serialize};

use crate::history::branch_name;
use crate::repo::{BASE_KEY, Setting, name_list};
use crate::{GitError, Repo, Result, Snapshot};

/// Keeps the paths on standard input under the ref `$1`.
const KEEP: &str = r#"
cat >"$scratch/paths" && use_a_copy_of_the_index || exit
head=$(git rev-parse --quiet --verify HEAD)
staged=$(git write-tree 2>/dev/null || git rev-parse 'HEAD^{tree}') && stage && files=$(git write-tree) || exit
staged=$(own_commit ${head:+-p "$head"} "$staged") && kept=$(own_commit -p "$staged" "$files") || exit
git update-ref "$1" "$kept""#;

/// Makes the paths on standard input as they are in the tree `$1`, and in the index as in the tree `$2`, if given.
/// `$3` may set a variable by which git finds `$1`.
const PUT_BACK: &str = r#"
cat >"$scratch/paths" || exit
ignored=$(xargs -0 git ls-files --others --ignored --exclude-standard -- <"$scratch/paths" | head -n 1)
[ -z "$ignored" ] || { echo "this would overwrite $ignored, which is ignored and so cannot be kept." >&2; exit 1; }
only="--pathspec-file-nul --pathspec-from-file=-"
(
  [ -z "$3" ] || export "$3"
  use_a_copy_of_the_index && stage --info-only && git restore --source="$1" --staged --worktree $only <"$scratch/paths"
) || exit
[ -z "$2" ] || git reset --quiet "$2" $only <"$scratch/paths""#;

/// Prints a hash of the paths on standard input as they are now.
const FINGERPRINT: &str = r#"
cat >"$scratch/paths" && use_a_copy_of_the_index && stage --info-only || exit
xargs -0 git ls-files -z --stage -- <"$scratch/paths" | git hash-object --stdin"#;

/// Gives a fresh worktree the files and the index that are kept under the ref `$1`, and the ignored files in `$2`.
/// The files on standard input are copied from the folder `$3`.
const BRING_BACK: &str = r#"
git read-tree --reset -u "$1" && git read-tree --reset "$1^" || exit
git update-index -q --refresh
xargs -0 sh -c 'for path; do path=./$path; mkdir -p "${path%/*}" && cp -p "$0/$path" "$path"; done; true' "$3"
[ ! -d "$2" ] || { cp -pPR "$2/." . && rm -rf "$2"; }"#;

/// Files that were put back as they had been. This is stored as JSON, so the names of its fields must stay.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reverted {
    pub paths: Vec<String>,
    /// An undo is refused once the files are no longer as the revert has left them.
    fingerprint: String,
    /// Its files are expected to change again, as in a retry. So it is undone by [`Repo::swap_back`].
    pub is_swapped: bool,
}

/// A worktree that was removed with its branch. This is stored as JSON too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Discarded {
    pub folder: String,
    pub branch: Option<String>,
    /// These are the branch's keys in git's config, with their values.
    settings: Vec<(String, String)>,
    /// These ignored files were the same in the repository's own checkout.
    shared_files: Vec<String>,
    /// This is the folder that has its ignored files.
    set_aside: Option<String>,
}

impl Repo {
    /// Puts back one changed file, or all of them. `id` names what is kept for the undo.
    pub async fn revert(&self, id: &str, against: Against, path: Option<&str>) -> Result<Reverted> {
        let paths = self.paths_to_revert(against, path).await?;
        self.refuse_own_filters(|filtered| paths.iter().any(|path| path == filtered)).await?;
        self.refuse_lossy_filters(|filtered| paths.iter().any(|path| path == filtered)).await?;
        let paths = outermost(&paths);
        self.check_nothing_is_under_way().await?;
        let start = self.start(against, self.base().await?.as_deref()).await?;
        self.script(KEEP, &[&reference(id)], name_list(&paths)).await?;
        // The index must not point at what only a snapshot has.
        let staged = if start.objects.is_some() { "" } else { &start.tree };
        let objects = start.objects.as_deref().unwrap_or_default();
        self.script(PUT_BACK, &[&start.tree, staged, objects], name_list(&paths)).await?;
        Ok(Reverted { fingerprint: self.script(FINGERPRINT, &[], name_list(&paths)).await?, paths, is_swapped: false })
    }

    /// Makes each group of paths as it is in its snapshot, and leaves the index alone. `id` is as for [`Self::revert`].
    pub async fn put_back(&self, id: &str, groups: &[(Snapshot, Vec<String>)]) -> Result<Reverted> {
        let all: Vec<String> = groups.iter().flat_map(|(_, paths)| paths.clone()).collect();
        self.refuse_lossy_filters(|filtered| all.iter().any(|path| path == filtered)).await?;
        let all = outermost(&all);
        self.script(KEEP, &[&reference(id)], name_list(&all)).await?;
        let reverted = async || {
            let fingerprint = self.script(FINGERPRINT, &[], name_list(&all)).await?;
            Ok(Reverted { fingerprint, paths: all.clone(), is_swapped: true })
        };
        for (snapshot, paths) in groups {
            let objects = format!("GIT_OBJECT_DIRECTORY={}", snapshot.folder);
            if let Err(error) =
                self.script(PUT_BACK, &[&snapshot.tree, "", &objects], name_list(&outermost(paths))).await
            {
                // The earlier groups are undone, so that it is all or nothing.
                let _ = self.undo_revert(id, &reverted().await?).await;
                return Err(error);
            }
        }
        reverted().await
    }

    async fn paths_to_revert(&self, against: Against, only: Option<&str>) -> Result<Vec<String>> {
        let changes = self.changes(against).await?;
        if only.is_none() && changes.left_out > 0 {
            return Err(GitError::NotUndoable("so many files".to_owned()));
        }
        let chosen = changes.files.into_iter().filter(|file| only.is_none_or(|only| file.path == only));
        let both_names = |file: ChangedFile| file.renamed_from.into_iter().chain([file.path]);
        let paths: Vec<String> = chosen.flat_map(both_names).collect();
        if paths.is_empty() {
            return Err(GitError::Unchanged(clip(only.unwrap_or("Any file"), 200)));
        }
        // A name that is not UTF-8 is listed with escapes, and a submodule's files are not this repository's.
        let staged = self.git(["ls-files", "-z", "--stage"]).await?;
        let submodules: Vec<&str> = staged.split('\0').filter(|entry| entry.starts_with("160000")).collect();
        let is_submodule = |path: &str| submodules.iter().any(|entry| entry.ends_with(&format!("\t{path}")));
        match paths.iter().find(|path| path.contains(r"\x") || is_submodule(path)) {
            Some(path) => Err(GitError::NotUndoable(clip(path, 200))),
            None => Ok(paths),
        }
    }

    pub async fn undo_revert(&self, id: &str, reverted: &Reverted) -> Result<()> {
        let paths = name_list(&reverted.paths);
        if self.script(FINGERPRINT, &[], paths.clone()).await? != reverted.fingerprint {
            return Err(GitError::ChangedSince);
        }
        let kept = reference(id);
        self.script(PUT_BACK, &[&kept, &format!("{kept}^"), ""], paths).await?;
        self.let_go_of(id).await
    }

    /// Undoes a revert whatever has become of its files. They are first kept as they are now, under `new_id`.
    pub async fn swap_back(&self, id: &str, reverted: &Reverted, new_id: &str) -> Result<()> {
        self.script(KEEP, &[&reference(new_id)], name_list(&reverted.paths)).await?;
        // Git refuses a path that is in neither.
        let differing = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", &reference(id), &reference(new_id)];
        let differing = self.git(differing).await?;
        let is_reverted = |path: &&str| reverted.paths.iter().any(|own| Path::new(path).starts_with(own));
        let paths: Vec<String> = differing.split_terminator('\0').filter(is_reverted).map(str::to_owned).collect();
        if !paths.is_empty() {
            self.script(PUT_BACK, &[&reference(id), "", ""], name_list(&outermost(&paths))).await?;
        }
        self.let_go_of(id).await
    }

    /// Fails if this worktree holds anything that could not be brought back.
    pub async fn check_discardable(&self) -> Result<()> {
        self.refuse_own_filters(|_| true).await?;
        self.refuse_lossy_filters(|_| true).await?;
        self.check_nothing_is_under_way().await?;
        self.check_nothing_is_hidden().await
    }

    /// Keeps all of this worktree's commits and files, and says what [`Self::discard`] is about to remove.
    pub async fn keep_for_undo(&self, id: &str) -> Result<Discarded> {
        self.script(KEEP, &[&reference(id)], name_list(&["."])).await?;
        let section = self.branch().map(|branch| format!("branch.{branch}"));
        let is_its = |setting: &&Setting| {
            setting.is_own && setting.key.rsplit_once('.').map(|(start, _)| start) == section.as_deref()
        };
        Ok(Discarded {
            folder: self.root.clone(),
            branch: self.branch.clone(),
            settings: self.settings.iter().filter(is_its).map(|one| (one.key.clone(), one.value.clone())).collect(),
            shared_files: self.irreplaceable_files().await?.1,
            set_aside: None,
        })
    }

    /// Removes this worktree and its branch. Returns a sentence on the ignored files that it has set aside, if any.
    pub async fn discard(&self, discarded: &mut Discarded) -> Result<Option<String>> {
        let base = self.base().await?.map(|base| branch_name(&base));
        let kept = self.take_away(&["--force"]).await?;
        discarded.set_aside = kept.as_ref().map(|kept| kept.folder.clone());
        // A branch that others are merged into stays, wherever it was checked out.
        let is_a_base = |branch: &str| {
            let noted = self.settings.iter().filter(|setting| setting.key.ends_with(BASE_KEY));
            noted.map(|setting| setting.value.as_str()).chain(["main", "master"]).any(|base| base == branch)
        };
        let is_a_tasks = |branch: &&str| base.is_some_and(|base| base != *branch) && !is_a_base(branch);
        if let Some(branch) = self.branch().filter(is_a_tasks) {
            let elsewhere = Self { root: self.common.clone(), ..self.clone() };
            elsewhere.git(["branch", "--delete", "--force", "--quiet", branch]).await?;
        }
        Ok(kept.map(|kept| kept.sentence))
    }

    /// Makes the worktree again, with its branch, its index and its files.
    pub async fn undo_discard(&self, id: &str, discarded: &Discarded) -> Result<()> {
        let kept = reference(id);
        let head = self.git(["rev-parse", "--verify", &format!("{kept}^^")]).await?.trim().to_owned();
        match &discarded.branch {
            Some(branch) if self.branch_is_at(branch, &head).await? => {
                self.check_out(branch, &discarded.folder).await?
            }
            Some(branch) => {
                self.branch_off(branch, &head, &discarded.folder).await?;
                for (key, value) in &discarded.settings {
                    self.git(["config", "--add", "--", key, value]).await?;
                }
            }
            None => self.check_out(&head, &discarded.folder).await?,
        }
        let worktree = Self::find(self.host.clone(), &discarded.folder).await?;
        let arguments = [&kept, discarded.set_aside.as_deref().unwrap_or_default(), self.project_folder()];
        worktree.script(BRING_BACK, &arguments, name_list(&discarded.shared_files)).await?;
        self.let_go_of(id).await
    }

    async fn branch_is_at(&self, branch: &str, commit: &str) -> Result<bool> {
        let tip = self.ask(["rev-parse", "--verify", "--quiet", &format!("refs/heads/{branch}")]).await?;
        Ok(tip.as_deref() == Some(commit))
    }

    /// Leaves what was kept to `git gc`.
    pub async fn let_go_of(&self, id: &str) -> Result<()> {
        self.git(["update-ref", "-d", &reference(id)]).await.map(drop)
    }
}

/// Where a file has become a folder or the reverse, git takes its name for both, and refuses the names inside it.
fn outermost(paths: &[String]) -> Vec<String> {
    let all: HashSet<&Path> = paths.iter().map(Path::new).collect();
    let is_inside_another = |path: &str| Path::new(path).ancestors().skip(1).any(|folder| all.contains(folder));
    paths.iter().filter(|path| !is_inside_another(path)).cloned().collect()
}

fn reference(id: &str) -> String {
    format!("refs/perch/{id}")
}
