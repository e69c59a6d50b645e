//! The changes in the repository of a pane or a chat, and the review that goes back to its agent.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use perch_api::{ChangesApi, MessagesApi};
use perch_git::{GitError, Repo};
use perch_inbox::{PaneInput, Timing};
use perch_panes::{Message, PaneError, Recipient};
use perch_protocol::{
    Against, Changes, Delivery, Device, DiffPage, Draft, LineComment, PaneId, Problem, ProblemCode, Receipt, SessionId,
    Workplace, clip, limits, printable,
};
use perch_tasks::{isolated, to_the_end};

use crate::Repositories;

const QUOTED_CHARS: usize = 200;

pub struct Reviews {
    pub repositories: Repositories,
    pub input: PaneInput,
    pub chat_messages: Arc<dyn MessagesApi>,
}

impl Reviews {
    /// Lines may have moved since they were commented on. Where a file cannot be read, the quoted code must do.
    async fn on_present_lines(&self, of: &Workplace, comments: &[LineComment]) -> Vec<LineComment> {
        let mut comments = comments.to_vec();
        let Ok(repo) = self.repositories.find(of).await else { return comments };
        let can_move = |comment: &LineComment| !comment.removed && !comment.code.is_empty();
        let paths: BTreeSet<String> = comments.iter().filter(|one| can_move(one)).map(|one| one.path.clone()).collect();
        for path in paths {
            let Ok(Some(text)) = repo.present_text(&path).await else { continue };
            for comment in comments.iter_mut().filter(|comment| comment.path == path && can_move(comment)) {
                comment.follow((1..).zip(text.lines()));
            }
        }
        comments
    }

    async fn send_to_pane(
        &self,
        device: &Device,
        pane: &PaneId,
        text: String,
        client_id: String,
    ) -> Result<Receipt, Problem> {
        let card = self.repositories.panes.card(pane).await?;
        if !card.is_agent() {
            return Err(PaneError::NoAgent.into());
        }
        // For a host that is out of reach, trying now tells the user so while they still have their comments.
        let timing = if card.is_at_rest() || card.lost { Timing::Now } else { Timing::AtRest };
        let recipient = Recipient::Program(card.program.clone());
        let message = Message { text, submit: true, recipient, ..Message::default() };
        self.input.send_message(device, card, message, Some(client_id), timing).await
    }
}

/// Git always runs to its end, since it would leave its lock behind if it were killed.
#[async_trait]
impl ChangesApi for Reviews {
    async fn list(&self, of: &Workplace, against: Against) -> Result<Option<Changes>, Problem> {
        let (host, cwd) = self.repositories.locate(of).await?;
        let repo = match Repo::find(host, &cwd).await {
            Err(GitError::NoRepository(_) | GitError::NoFolder(_)) => return Ok(None),
            found => found?,
        };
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
        let repo = self.repositories.find(of).await?;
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
        limits::check_name("client_id", &client_id)?;
        if comments.is_empty() || comments.len() > limits::COMMENTS {
            return Err(ProblemCode::BadRequest.because(format!("A review has 1 to {} comments.", limits::COMMENTS)));
        }
        limits::check_text(&review_text(comments))?;
        let text = review_text(&self.on_present_lines(of, comments).await);
        limits::check_text(&text)?;
        match of {
            Workplace::Pane(pane) => self.send_to_pane(device, pane, text, client_id).await,
            Workplace::Session(session) => {
                self.chat_messages.send(session, &client_id, Draft { text, images: Vec::new() }, false).await?;
                Ok(Receipt { delivery: Delivery::Confirmed })
            }
        }
    }

    async fn remove_worktree(&self, session: SessionId) -> Result<(), Problem> {
        let repositories = self.repositories.clone();
        let worktree = repositories.removable_worktree(&Workplace::Session(session)).await?;
        to_the_end(async move { repositories.remove_worktree(worktree).await }).await
    }
}

fn review_text(comments: &[LineComment]) -> String {
    let paragraphs: Vec<String> = comments.iter().map(comment_text).collect();
    format!("Review comments on your changes:\n\n{}", paragraphs.join("\n\n"))
}

/// The path and the code come from the repository, and may hold characters that must not be typed.
fn comment_text(comment: &LineComment) -> String {
    let path = printable(&comment.path);
    let side = if comment.removed { " (removed)" } else { "" };
    let code = clip(printable(&comment.code).trim(), QUOTED_CHARS);
    format!("{path}:{}{side}\n> {code}\n{}", comment.line, comment.text.trim())
}
