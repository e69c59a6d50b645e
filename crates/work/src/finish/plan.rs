//! Says beforehand what each way of finishing would do.

use perch_git::{Repo, short_name};
use perch_protocol::{Against, ChangedFile, FileStatus, FinishPlan, Problem, excerpt, plural, some_names};

use crate::repositories::Site;

const SUBJECT_CHARS: usize = 72;

/// `task` is what the pane or the chat is called.
pub(super) async fn of(site: &Site, task: Option<String>) -> Result<FinishPlan, Problem> {
    let repo = &site.repo;
    // The version comes first, so that nothing which it covers is missing from the rest.
    let present = repo.present().await?;
    let (changes, base) = futures::try_join!(repo.changes(Against::Head), repo.base())?;
    let mut plan = FinishPlan {
        version: present.version,
        branch: repo.branch().map(str::to_owned),
        is_worktree: repo.is_worktree(),
        project_folder: repo.shown(repo.project_folder()),
        uncommitted: (changes.files.len() + changes.left_out).max((!present.is_committed).into()),
        remote: repo.remote().map(|remote| remote.name),
        ..FinishPlan::default()
    };
    let mut messages = Vec::new();
    if let Some(base) = base.filter(|_| present.head.is_some()) {
        let target = repo.local_twin_of(&base).await?;
        (plan.is_merged, messages) = futures::try_join!(repo.is_merged(&base), repo.messages_since(&base))?;
        plan.conflicts = conflicts(repo, &base).await?.1;
        plan.is_merged &= present.is_committed;
        plan.merges_into = target.as_deref().map(short_name);
    }
    let task = task.as_deref().map(subject_from);
    // The task's name fits its first commit. A later one is better told by its files.
    plan.message = match task {
        Some(task) if messages.is_empty() || present.is_committed && messages.len() > 1 => task,
        _ if present.is_committed => messages.into_iter().next().unwrap_or_default(),
        _ => by_files(&changes.files),
    };
    Ok(plan)
}

/// A long name is cut after its first sentence, or else after a word, since it is to stand in the history.
fn subject_from(task: &str) -> String {
    let start = excerpt(task, SUBJECT_CHARS);
    let Some(cut) = start.strip_suffix('…') else { return start.trim_end_matches('.').to_owned() };
    let whole = cut.split_once(". ").or(cut.rsplit_once(' '));
    whole.map_or(cut, |(whole, _)| whole).trim_end_matches([',', ';', ':']).to_owned()
}

/// Tries the local branch that stands for the base, and then the base. Gives the last one tried, and its conflicts.
pub(super) async fn conflicts(repo: &Repo, base: &str) -> Result<(String, Option<Vec<String>>), Problem> {
    if let Some(twin) = repo.local_twin_of(base).await?.filter(|twin| twin != base)
        && let Some(files) = repo.conflicts_with(&twin).await?.filter(|files| !files.is_empty())
    {
        return Ok((twin, Some(files)));
    }
    Ok((base.to_owned(), repo.conflicts_with(base).await?))
}

fn by_files(files: &[ChangedFile]) -> String {
    let verb =
        match files.first().map(|file| file.status).filter(|first| files.iter().all(|file| file.status == *first)) {
            Some(FileStatus::New) => "Add",
            Some(FileStatus::Deleted) => "Remove",
            _ => "Update",
        };
    let names: Vec<String> = files.iter().filter_map(|file| file.path.rsplit('/').next()).map(str::to_owned).collect();
    let by_names = format!("{verb} {}", some_names(&names));
    if by_names.chars().count() <= SUBJECT_CHARS { by_names } else { format!("{verb} {}", plural(files.len(), "file")) }
}

/// Gives the message for all of a branch's work, as a squash or a pull request has it.
pub(super) async fn message_for_all(repo: &Repo, base: &str, given: Option<&str>) -> Result<String, Problem> {
    let messages = repo.messages_since(base).await?;
    let title = given.or(messages.first().map(String::as_str)).or(repo.branch()).unwrap_or_default().trim();
    if messages.len() < 2 {
        return Ok(title.to_owned());
    }
    let subjects: Vec<String> =
        messages.iter().filter_map(|text| text.lines().next()).map(|line| format!("- {line}")).collect();
    Ok(format!("{title}\n\n{}", subjects.join("\n")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_task_is_cut_where_a_sentence_or_a_word_ends() {
        let words = "round the totals ".repeat(9);
        assert_eq!(subject_from("Round once."), "Round once");
        assert_eq!(subject_from(&format!("Round once. Then {words}")), "Round once");
        assert_eq!(subject_from(&words), "round the totals ".repeat(4).trim_end());
    }

    #[test]
    fn files_are_counted_where_their_names_would_not_fit() {
        let file = ChangedFile { path: "src/cart.js".to_owned(), status: FileStatus::New, ..ChangedFile::default() };
        assert_eq!(by_files(std::slice::from_ref(&file)), "Add cart.js");
        assert_eq!(by_files(&vec![file; 30]), "Add 30 files");
    }
}
