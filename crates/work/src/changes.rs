//! The changes in the repository of a pane or a chat, and the review that goes back to its agent.

use std::collections::BTreeSet;

use async_trait::async_trait;
use perch_api::ChangesApi;
use perch_config::Configs;
use perch_protocol::follow_up::REVIEW;
use perch_protocol::{
    Against, Changes, Device, DiffPage, LineComment, Problem, ProblemCode, Receipt, SessionId, Workplace, clip, limits,
    printable,
};
use perch_tasks::{isolated, to_the_end};

use crate::files::{is_hidden, is_hidden_in};
use crate::{Messenger, Repositories, Turns};

const QUOTED_CHARS: usize = 200;

pub struct Reviews {
    pub repositories: Repositories,
    pub turns: Turns,
    pub messenger: Messenger,
    pub configs: Configs,
}

impl Reviews {
    /// Lines may have moved since they were commented on. Where a file cannot be read, the quoted code must do.
    async fn on_present_lines(&self, of: &Workplace, comments: &[LineComment]) -> Vec<LineComment> {
        let mut comments = comments.to_vec();
        let Ok(site) = self.repositories.site(of).await else { return comments };
        let can_move = |comment: &LineComment| !comment.removed && !comment.code.is_empty();
        let paths: BTreeSet<String> = comments.iter().filter(|one| can_move(one)).map(|one| one.path.clone()).collect();
        for path in paths {
            let Ok(Some(text)) = site.repo.present_text(&path).await else { continue };
            for comment in comments.iter_mut().filter(|comment| comment.path == path && can_move(comment)) {
                comment.follow((1..).zip(text.lines()));
            }
        }
        comments
    }
}

/// Git always runs to its end, since it would leave its lock behind if it were killed.
#[async_trait]
impl ChangesApi for Reviews {
    async fn list(&self, of: &Workplace, against: Against) -> Result<Option<Changes>, Problem> {
        let Some(site) = self.repositories.site_if_any(of).await? else { return Ok(None) };
        let repo = self.turns.with_last_turn(of, site.repo);
        to_the_end(async move { repo.changes(against).await }).await.map(Some)
    }

    async fn diff(
        &self,
        of: &Workplace,
        against: Against,
        path: String,
        renamed_from: Option<String>,
        skip: usize,
    ) -> Result<DiffPage, Problem> {
        limits::check_path(&path)?;
        if let Some(old_path) = &renamed_from {
            limits::check_path(old_path)?;
        }
        let repo = self.turns.with_last_turn(of, self.repositories.site(of).await?.repo);
        let config = self.configs.current();
        if renamed_from.iter().chain([&path]).any(|name| is_hidden_in(&repo, &config, name)) {
            return Err(is_hidden(&path));
        }
        to_the_end(async move {
            let patch = repo.patch(against, &path, renamed_from.as_deref()).await?;
            isolated(move || perch_render::diff::page(&patch, &path, skip)).await
        })
        .await
    }

    async fn review(
        &self,
        device: &Device,
        of: &Workplace,
        comments: &[LineComment],
        client_id: String,
    ) -> Result<Receipt, Problem> {
        if comments.is_empty() || comments.len() > limits::COMMENTS {
            return Err(ProblemCode::BadRequest.because(format!("A review has 1 to {} comments.", limits::COMMENTS)));
        }
        limits::check_text(&review_text(comments))?;
        let text = review_text(&self.on_present_lines(of, comments).await);
        self.messenger.send(device, of, text, client_id).await
    }

    async fn remove_worktree(&self, session: SessionId) -> Result<(), Problem> {
        let repositories = self.repositories.clone();
        let worktree = repositories.removable_worktree(&Workplace::Session(session)).await?;
        to_the_end(async move { repositories.remove_worktree(worktree).await }).await
    }
}

fn review_text(comments: &[LineComment]) -> String {
    let paragraphs: Vec<String> = comments.iter().map(comment_text).collect();
    format!("{REVIEW}\n\n{}", paragraphs.join("\n\n"))
}

/// The path and the code come from the repository, and may hold characters that must not be typed.
fn comment_text(comment: &LineComment) -> String {
    let path = printable(&comment.path);
    let side = if comment.removed { " (removed)" } else { "" };
    let code = clip(printable(&comment.code).trim(), QUOTED_CHARS);
    format!("{path}:{}{side}\n> {code}\n{}", comment.line, comment.text.trim())
}
