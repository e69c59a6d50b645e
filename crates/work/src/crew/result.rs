//! Gathers what a pane has come to: its conversation, its outcome and its changes.

use perch_api::{FinishApi, PanesApi};
use perch_git::Repo;
use perch_protocol::{Against, Card, ChangedFile, Problem, Row, RowKind, Workplace, clip};
use perch_screen::redact;
use serde_json::{Value, json};

use super::Crew;
use crate::files::is_hidden_in;

const ROWS: usize = 30;
const ROW_CHARS: usize = 4000;
const DIFF_BYTES: usize = 100 << 10;
const DIFF_FILES: usize = 50;
const COLUMNS: usize = 400;

impl Crew {
    pub(super) async fn result(&self, card: Card) -> Result<Value, Problem> {
        let of = Workplace::Pane(card.id.clone());
        let conversation = match self.control.conversation(&card.id, None).await? {
            Some(page) => {
                let lines: Vec<String> = page.rows.iter().filter_map(line_of).collect();
                redact(&lines[lines.len().saturating_sub(ROWS)..].join("\n\n"), None)
            }
            None => self.panes.read(card.id.as_str(), false).await?,
        };
        let state = self.ending_of(&card.id).unwrap_or("working");
        let mut result =
            json!({"name": card.full_name(), "state": state, "conversation": conversation, "files": [], "diff": ""});
        if let Some(site) = self.projects.repositories.site_if_any(&of).await? {
            let against = against_for(&site.repo).await?;
            let files = site.repo.changes(against).await?.files;
            result["diff"] = json!(self.diff(&site.repo, against, &files).await?);
            result["files"] = json!(files);
            result["check"] = json!(self.finisher.standing(&of).await?.map(|standing| standing.check));
        }
        Ok(result)
    }

    async fn diff(&self, repo: &Repo, against: Against, files: &[ChangedFile]) -> Result<String, Problem> {
        let config = self.launcher.configs.current();
        let is_hidden = |file: &ChangedFile| {
            file.renamed_from.iter().chain([&file.path]).any(|path| is_hidden_in(repo, &config, path))
        };
        let mut diff = String::new();
        for (count, file) in files.iter().filter(|file| !is_hidden(file)).enumerate() {
            let patch = repo.patch(against, &file.path, file.renamed_from.as_deref()).await?;
            if count == DIFF_FILES || diff.len() + patch.len() > DIFF_BYTES {
                diff += "[The rest is left out, since it is long.]\n";
                break;
            }
            diff += &patch;
        }
        Ok(redact(&diff, None))
    }
}

/// A worktree's work is all that it has done since it left its base.
pub(super) async fn against_for(repo: &Repo) -> Result<Against, Problem> {
    Ok(if repo.is_worktree() && repo.base().await?.is_some() { Against::Base } else { Against::Head })
}

fn line_of(row: &Row) -> Option<String> {
    let text = match row.kind {
        RowKind::Message | RowKind::Incoming => format!("User: {}", row.details),
        RowKind::Reply => {
            let page = html2text::config::plain().raw_mode(true).allow_width_overflow();
            format!("Agent: {}", page.string_from_read(row.html.as_bytes(), COLUMNS).ok()?.trim())
        }
        RowKind::Tool => format!("{} {} {}", row.title, row.summary, row.status),
        RowKind::Warning | RowKind::Stopped | RowKind::Failure => row.summary.clone(),
        _ => return None,
    };
    Some(clip(&text, ROW_CHARS))
}
