//! Finds the sessions in which some words were said.

use std::collections::HashMap;

use super::IndexStore;
use super::Result;
use crate::search::around;
use crate::words;

/// A message that has some of a search's words.
#[derive(Clone, Copy, Debug)]
pub struct MessageId(i64);

impl IndexStore {
    /// Gives the keys of the sessions that have every word somewhere, each with its best message.
    pub async fn find(&self, host: Option<&str>, query: &str) -> Result<HashMap<String, MessageId>> {
        let terms = words::terms(query);
        let Some((first, others)) = terms.split_first() else { return Ok(HashMap::new()) };
        let mut found = self.latest_with(host, &[first]).await?;
        for term in others {
            let with_term = self.latest_with(host, &[term]).await?;
            found.retain(|key, _| with_term.contains_key(key));
        }
        if !others.is_empty() {
            found.extend(self.latest_with(host, &terms).await?);
        }
        Ok(found)
    }

    /// Gives the part of a message around the search's first word.
    pub async fn excerpt(&self, message: MessageId, query: &str) -> Result<Option<String>> {
        let text = sqlx::query_scalar("SELECT text FROM messages WHERE id = ?").bind(message.0);
        let text: Option<String> = text.fetch_optional(&self.pool).await?;
        Ok(text.zip(words::terms(query).first()).map(|(text, term)| around(&text, term)))
    }

    async fn latest_with(&self, host: Option<&str>, terms: &[&str]) -> Result<HashMap<String, MessageId>> {
        let rows: Vec<(String, i64)> = sqlx::query_as(
            "SELECT key, max(messages.id) FROM message_words
             CROSS JOIN messages ON messages.id = message_words.rowid
             CROSS JOIN transcripts ON transcripts.id = transcript
             WHERE message_words MATCH ? AND host = ? GROUP BY key",
        )
        .bind(words::all_of(terms))
        .bind(host.unwrap_or_default())
        .fetch_all(&self.pool)
        .await?;
        Ok(rows.into_iter().map(|(key, id)| (key, MessageId(id))).collect())
    }
}
