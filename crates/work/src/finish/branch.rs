//! Commits, updates, merges and pushes, and says in plain words what has come of it.

use perch_git::{Exit, GitError, Remote, UserCommand, short_name};
use perch_protocol::{DIRTY_BASE, Finished, PaneId, Problem, ProblemCode, some_names};
use perch_screen::redact;
use perch_store::{Fact, FactStore};
use serde::{Deserialize, Serialize};

use super::plan::message_for_all;
use super::{Order, failure, pull_request};
use crate::Jobs;

const OVERTAKEN: &str = "Something has changed at the last moment, so nothing was done. Look at the changes again.";

pub(super) struct BranchWork<'a> {
    pub jobs: &'a Jobs,
    pub facts: &'a FactStore,
    pub order: &'a Order,
}

/// The branch with all its work committed.
struct Committed {
    head: String,
    /// This is what the commit has printed, if one was needed.
    output: String,
}

/// The pane in which git runs now. It outlasts a restart of Perch.
#[derive(Serialize, Deserialize)]
struct JobPane(Option<PaneId>);

impl Fact for JobPane {
    const KIND: &'static str = "job";
}

impl BranchWork<'_> {
    pub async fn check_no_earlier_job_runs(&self) -> Result<(), Problem> {
        let Some(JobPane(Some(pane))) = self.facts.get(&self.order.site.key()).await? else { return Ok(()) };
        let Some(card) = self.jobs.panes.card(&pane).await.ok().filter(|card| !card.dead) else { return Ok(()) };
        let busy =
            format!("“{}” has been running since before Perch restarted. Wait until its pane closes.", card.window);
        Err(ProblemCode::Conflict.because(busy))
    }

    pub async fn commit(&self, message: &str) -> Result<Finished, Problem> {
        let committed = self.commit_first(Some(message)).await?;
        let is_new = self.order.present.head.as_ref() != Some(&committed.head);
        Ok(done(if is_new { "Committed." } else { "Everything is committed already." }, &[&committed.output]))
    }

    pub async fn update(&self, message: Option<&str>) -> Result<Finished, Problem> {
        let base = self.base().await?;
        let name = short_name(&base);
        if let Some(fetch) = UserCommand::fetch(&base)
            && let (exit, output) = self.run("Fetch", &fetch).await?
            && exit != Exit::Done
        {
            return Err(failure(&format!("`{name}` could not be fetched, so nothing was done."), &output));
        }
        self.refuse_conflicts(&base).await?;
        let committed = self.commit_first(message).await?;
        match self.run("Update", &UserCommand::update(&base)).await? {
            (Exit::Done, output) => Ok(done(&format!("Updated from {name}."), &[&committed.output, &output])),
            (Exit::NothingToDo, _) => Ok(done(&format!("It has all of {name} already."), &[&committed.output])),
            (Exit::Conflict, _) => Err(conflict(&name, &[])),
            (_, output) => Err(failure(&format!("The update from `{name}` has failed, and was taken back."), &output)),
        }
    }

    pub async fn merge(&self, squash: bool, message: Option<&str>) -> Result<Finished, Problem> {
        let repo = &self.order.site.repo;
        let no_target = || ProblemCode::Conflict.because("There is no other local branch to merge this one into.");
        let target = repo.local_twin_of(&self.base().await?).await?.ok_or_else(no_target)?;
        let name = short_name(&target);
        self.refuse_conflicts(&target).await?;
        let committed = self.commit_first(message).await?;
        let message = match squash {
            true => message_for_all(repo, &target, message).await?,
            false => format!("Merge branch '{}'", repo.branch().unwrap_or(&committed.head)),
        };

        let command = repo.merge_command(&committed.head, &target, &message, squash).await?;
        let (exit, output) = self.run("Merge", &command).await?;
        let sentence = match exit {
            Exit::Done if squash => return Ok(done(&format!("Squashed into {name}."), &[&committed.output, &output])),
            Exit::Done => return Ok(done(&format!("Merged into {name}."), &[&committed.output, &output])),
            Exit::NothingToDo => return Ok(done(&format!("All of this is in {name} already."), &[])),
            Exit::Conflict => return Err(conflict(&name, &[])),
            Exit::Overtaken => OVERTAKEN.to_owned(),
            Exit::NotAStepForward => {
                format!("Nothing was merged, since `merge.ff` is `only`. Update from `{name}` first, or squash.")
            }
            Exit::GitTooOld => "Nothing was merged. That needs git 2.38 or later, and a shared history.".to_owned(),
            Exit::BaseInTheWay => format!(
                "{DIRTY_BASE} `{name}` is checked out in {}, and bringing it forward would touch uncommitted work there. \
                 Commit or stash that first.",
                repo.shown(&repo.checkout_of(&name).await?.unwrap_or_default())
            ),
            _ => format!("The merge has failed, and `{name}` is as it was."),
        };
        Err(failure(&sentence, &output))
    }

    pub async fn push(&self, message: Option<&str>) -> Result<Finished, Problem> {
        let (remote, branch) = self.remote_and_branch()?;
        let committed = self.commit_first(message).await?;
        let (exit, output) = self.run("Push", &UserCommand::push(&remote, branch)).await?;
        let name = &remote.name;
        let sentence = match exit {
            Exit::Done => return Ok(done(&format!("Pushed to {name}."), &[&committed.output, &output])),
            _ if output.contains("[rejected]") => format!(
                "The push was rejected: `{branch}` on {name} has commits that this one lacks. Your commits are still \
                 here. Have the agent merge those, and push again."
            ),
            _ => format!("The push to {name} has failed. Your commits are still here."),
        };
        Err(failure(&sentence, &output))
    }

    pub async fn open_pull_request(&self, message: Option<&str>) -> Result<Finished, Problem> {
        let (remote, branch) = self.remote_and_branch()?;
        let base = self.base().await?;
        let pushed = self.push(message).await?;
        let message = message_for_all(&self.order.site.repo, &base, message).await?;
        let program = remote.forge().program();
        let command = UserCommand::pull_request(remote.forge(), branch, &base, &message);
        let (exit, output) = self.run("Pull request", &command).await?;

        if let Some(url) = pull_request::address_in(&output) {
            pull_request::remember(self.facts, &self.order.site, &url).await?;
            return Ok(Finished { link: Some(url), ..done("The pull request is open.", &[&pushed.output, &output]) });
        }
        let by_hand = remote.address_to_open(branch, &base);
        let cause = match exit {
            Exit::NotInstalled => format!("`{program}` is not installed there"),
            _ => format!("`{program}` could not do it"),
        };
        let remedy = if by_hand.is_some() { " Open it with the link." } else { "" };
        let text = format!("{} No pull request was opened, since {cause}.{remedy}", pushed.text);
        Ok(Finished { link: by_hand, ..done(&text, &[&pushed.output, &output]) })
    }

    async fn commit_first(&self, message: Option<&str>) -> Result<Committed, Problem> {
        let Order { site, present, .. } = self.order;
        site.repo.check_nothing_is_under_way().await?;
        if present.is_committed {
            return Ok(Committed { head: present.head.clone().ok_or(GitError::NoCommit)?, output: String::new() });
        }
        let uncommitted = "Some files are not committed. Commit them first, or give a `message` for that.";
        let message = message.ok_or_else(|| ProblemCode::Conflict.because(uncommitted))?;
        let (exit, output) = self.run("Commit", &site.repo.commit_command(message.trim(), present)).await?;
        let sentence = match exit {
            Exit::Done | Exit::NothingToDo => {
                return Ok(Committed { head: site.repo.head().await?.ok_or(GitError::NoCommit)?, output });
            }
            Exit::Overtaken => OVERTAKEN,
            Exit::IndexLocked => "It is committed, but another git has locked the index. Run `git reset` there.",
            _ => "The commit has failed. Nothing was committed, and your files are still here.",
        };
        Err(failure(sentence, &output))
    }

    /// This comes before any commit, so that a conflict changes nothing at all.
    async fn refuse_conflicts(&self, base: &str) -> Result<(), Problem> {
        let files = self.order.site.repo.conflicts_with(base).await?.unwrap_or_default();
        if files.is_empty() { Ok(()) } else { Err(conflict(&short_name(base), &files)) }
    }

    async fn base(&self) -> Result<String, Problem> {
        Ok(self.order.site.repo.base().await?.ok_or(GitError::NoBase)?)
    }

    fn remote_and_branch(&self) -> Result<(Remote, &str), Problem> {
        let repo = &self.order.site.repo;
        let nowhere = "A push needs a branch and a remote. Add one with `git remote add origin ADDRESS`.";
        repo.remote().zip(repo.branch()).ok_or_else(|| ProblemCode::Conflict.because(nowhere))
    }

    async fn run(&self, verb: &str, command: &UserCommand) -> Result<(Exit, String), Problem> {
        let Order { site, slot, .. } = self.order;
        let title = format!("{verb} {}", site.repo.branch().unwrap_or_default());
        let started = self.jobs.start(site, title.trim_end(), command).await?;
        slot.show_pane(Some(started.pane.clone()));
        self.facts.set(&site.key(), &JobPane(Some(started.pane.clone()))).await?;
        let ran = started.until_ended().await;
        self.facts.set(&site.key(), &JobPane(None)).await?;
        slot.show_pane(None);
        let ran = ran?;
        Ok((Exit::of(ran.status), redact(&ran.output, None)))
    }
}

fn done(text: &str, outputs: &[&str]) -> Finished {
    Finished { text: text.to_owned(), output: outputs.join("\n").trim().to_owned(), ..Finished::default() }
}

fn conflict(base: &str, files: &[String]) -> Problem {
    let place = if files.is_empty() { String::new() } else { format!(" in {}", some_names(files)) };
    ProblemCode::Conflict.because(format!("This conflicts with `{base}`{place}, so nothing was merged."))
}
