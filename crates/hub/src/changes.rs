//! The changes in a pane's or a chat's repository, and the review that goes back to its agent.

use std::path::Path;
use std::sync::Arc;

use perch_git::{GitError, Repo};
use perch_host::{Host, LocalHost};
use perch_panes::{Message, PaneError, Recipient};
use perch_protocol::{
    Against, Changes, Delivery, Device, DiffPage, Draft, LineComment, Problem, ProblemCode, Receipt, SessionId,
    Workplace, clip, limits,
};

use crate::held::is_at_rest;
use crate::{Hub, check_name, check_path, check_text, render};

const QUOTED_CHARS: usize = 200;

impl Hub {
    /// `None` outside a repository.
    pub async fn changes(&self, of: &Workplace, against: Against) -> Result<Option<Changes>, Problem> {
        let (host, cwd) = self.place(of).await?;
        match Repo::find(host, &cwd).await {
            Err(GitError::NoRepository(_) | GitError::NoFolder(_)) => Ok(None),
            repo => Ok(Some(repo?.changes(against).await?)),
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
        let patch = self.repo(of).await?.patch(against, &path, renamed_from).await?;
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
                let message = Message { text, submit: true, recipient: Recipient::Agent, ..Message::default() };
                self.send_message(device, card, message, Some(client_id), hold).await
            }
        }
    }

    /// A pane's goes when the pane is closed.
    pub async fn remove_worktree(&self, session: SessionId) -> Result<(), Problem> {
        Ok(self.removable_worktree(&Workplace::Session(session)).await?.remove_worktree().await?)
    }

    /// Fails unless its work is merged, and nobody else is working there.
    pub(crate) async fn removable_worktree(&self, of: &Workplace) -> Result<Repo, Problem> {
        let repo = self.repo(of).await?;
        repo.check_removable().await?;
        let (cards, is_inside) = (self.cards().await, |cwd: &str| Path::new(cwd).starts_with(repo.root()));
        let is_own = |card: &&perch_protocol::Card| Workplace::Pane(card.id.clone()) == *of;
        let pane =
            cards.iter().find(|card| !is_own(card) && !card.dead && is_inside(&card.cwd)).map(|card| card.title());
        let mut chats = self.0.chats.list().await?;
        if let Workplace::Session(session) = of {
            chats.push(self.0.store.chat(session).await?.summary);
        }
        let chat = chats.into_iter().find(|chat| chat.running && is_inside(&chat.cwd)).map(|chat| chat.title);
        match pane.or(chat) {
            Some(name) => Err(ProblemCode::Conflict.because(format!("The worktree stays: “{name}” is working there."))),
            None => Ok(repo),
        }
    }

    async fn repo(&self, of: &Workplace) -> Result<Repo, Problem> {
        let (host, cwd) = self.place(of).await?;
        Ok(Repo::find(host, &cwd).await?)
    }

    async fn place(&self, of: &Workplace) -> Result<(Arc<dyn Host>, String), Problem> {
        Ok(match of {
            Workplace::Session(session) => (Arc::new(LocalHost), self.0.store.chat(session).await?.header.cwd),
            Workplace::Pane(pane) => {
                let card = self.card(pane).await?;
                (self.0.panes.host(card.host.as_deref()).await?, card.cwd.clone())
            }
        })
    }
}

/// A path and a line come from the repository, and may hold characters that could not be typed.
fn review(comments: &[LineComment]) -> String {
    let plain = |text: &str| text.replace(char::is_control, " ");
    let parts = comments.iter().map(|comment| {
        let place =
            format!("{}:{}{}", plain(&comment.path), comment.line, if comment.removed { " (removed)" } else { "" });
        format!("{place}\n> {}\n{}", clip(plain(&comment.code).trim(), QUOTED_CHARS), comment.text.trim())
    });
    format!("Review comments on your changes:\n\n{}", parts.collect::<Vec<_>>().join("\n\n"))
}
