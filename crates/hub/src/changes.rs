//! The changes in a pane's or a chat's repository, and the review that goes back to its agent.

use std::sync::Arc;

use perch_git::{GitError, Repo};
use perch_host::{Host, LocalHost};
use perch_panes::{Message, PaneError, Recipient};
use perch_protocol::{
    Against, Changes, Delivery, Device, DiffPage, Draft, LineComment, Problem, ProblemCode, Receipt, Workplace, clip,
    limits, printable,
};

use crate::held::is_at_rest;
use crate::{Hub, check_name, check_path, check_text, render, to_the_end};

const QUOTED_CHARS: usize = 200;

impl Hub {
    /// `None` outside a repository.
    pub async fn changes(&self, of: &Workplace, against: Against) -> Result<Option<Changes>, Problem> {
        let (host, cwd) = self.place(of).await?;
        match Repo::find(host, &cwd).await {
            Err(GitError::NoRepository(_) | GitError::NoFolder(_)) => Ok(None),
            repo => to_the_end(async move { repo?.changes(against).await }).await.map(Some),
        }
    }

    /// Starts after `skip` lines.
    pub async fn file_diff(
        &self,
        of: &Workplace,
        against: Against,
        path: String,
        renamed_from: Option<&str>,
        skip: usize,
    ) -> Result<DiffPage, Problem> {
        renamed_from.into_iter().chain([path.as_str()]).try_for_each(check_path)?;
        let (repo, own, renamed_from) = (self.repo(of).await?, path.clone(), renamed_from.map(str::to_owned));
        let patch = to_the_end(async move { repo.patch(against, &own, renamed_from.as_deref()).await }).await?;
        let page = tokio::task::spawn_blocking(move || render::diff::page(&patch, &path, skip));
        page.await.map_err(|error| ProblemCode::Internal.because(error))
    }

    /// As one message. An agent that is busy gets it when it rests.
    pub async fn send_review(
        &self,
        device: &Device,
        of: &Workplace,
        comments: &[LineComment],
        client_id: String,
    ) -> Result<Receipt, Problem> {
        check_name("client_id", &client_id)?;
        if comments.is_empty() || comments.len() > limits::COMMENTS {
            return Err(ProblemCode::BadRequest.because(format!("A review has 1 to {} comments.", limits::COMMENTS)));
        }
        let text = review(comments);
        check_text(&text)?;
        match of {
            Workplace::Session(session) => {
                self.0.chats.send(session, &client_id, Draft { text, images: Vec::new() }, false).await?;
                Ok(Receipt { delivery: Delivery::Confirmed })
            }
            Workplace::Pane(pane) => {
                let card = Some(self.card(pane).await?).filter(|card| card.is_agent()).ok_or(PaneError::NoAgent)?;
                let hold = !is_at_rest(&card);
                let recipient = Recipient::Program(card.program.clone());
                let message = Message { text, submit: true, recipient, ..Message::default() };
                self.send_message(device, card, message, Some(client_id), hold).await
            }
        }
    }

    pub(crate) async fn repo(&self, of: &Workplace) -> Result<Repo, Problem> {
        let (host, cwd) = self.place(of).await?;
        Ok(Repo::find(host, &cwd).await?)
    }

    async fn place(&self, of: &Workplace) -> Result<(Arc<dyn Host>, String), Problem> {
        Ok(match of {
            Workplace::Session(session) => (Arc::new(LocalHost), self.0.store.chat(session).await?.header.cwd),
            Workplace::Pane(pane) => {
                let card = self.reachable_card(pane).await?;
                (self.0.panes.host(card.host.as_deref()).await?, card.cwd.clone())
            }
        })
    }
}

/// A path and a line come from the repository, and may hold characters that could not be typed.
fn review(comments: &[LineComment]) -> String {
    let parts = comments.iter().map(|comment| {
        let place =
            format!("{}:{}{}", printable(&comment.path), comment.line, if comment.removed { " (removed)" } else { "" });
        format!("{place}\n> {}\n{}", clip(printable(&comment.code).trim(), QUOTED_CHARS), comment.text.trim())
    });
    format!("Review comments on your changes:\n\n{}", parts.collect::<Vec<_>>().join("\n\n"))
}
