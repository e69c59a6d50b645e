//! Reads an SQLite file without changing it: in this process for this machine, and with `sqlite3` on another.

use std::time::Duration;

use perch_host::Run;
use serde_json::Value;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{Connection, SqliteConnection};

use crate::files::{Files, ReadError};

const DEADLINE: Duration = Duration::from_secs(30);

/// The user's `.sqliterc` is left out, since it could change what is printed. A host without `sqlite3` prints nothing.
const WITH_SQLITE3: &str = r#"
[ -f "$1" ] && command -v sqlite3 >/dev/null && cd "${1%/*}" || exit 0
[ -f "$1-wal" ] && mode=mode=ro || mode=immutable=1
sqlite3 -init /dev/null -batch -bail -readonly "file:${1##*/}?$mode""#;

pub(super) struct Database<'a> {
    pub files: &'a Files,
    pub path: &'a str,
}

/// Only such a word is passed to a statement, since `sqlite3` has no way to bind other text safely.
pub(super) fn is_plain(word: &str) -> bool {
    word.chars().all(|ch| ch.is_ascii_alphanumeric() || ch == '_')
}

impl Database<'_> {
    /// Each row of the statement must be one JSON value. A file that is missing, or of another form, has no rows.
    pub async fn query(&self, statement: &'static str, words: &[&str]) -> Result<Vec<Value>, ReadError> {
        if !words.iter().all(|word| is_plain(word)) {
            return Ok(Vec::new());
        }
        let rows = if self.files.0.is_remote() {
            self.query_elsewhere(statement, words).await?
        } else if self.files.size(self.path).await?.is_some() {
            // Without a log beside it nobody has the file open, and an ordinary reader would leave one behind.
            let is_unused = self.files.size(&format!("{}-wal", self.path)).await?.is_none();
            let options = SqliteConnectOptions::new().filename(self.path).read_only(true).immutable(is_unused);
            query_here(&options, statement, words).await.unwrap_or_else(|error| {
                tracing::debug!("cannot read {}: {error}", self.path);
                Vec::new()
            })
        } else {
            Vec::new()
        };
        Ok(rows.iter().filter_map(|row| serde_json::from_str(row).ok()).collect())
    }

    async fn query_elsewhere(&self, statement: &str, words: &[&str]) -> Result<Vec<String>, ReadError> {
        let mut input = ".timeout 2000\nPRAGMA trusted_schema = off;\n".to_owned();
        for (number, word) in (1..).zip(words) {
            input += &format!(".parameter set ?{number} \"'{word}'\"\n");
        }
        let run = Run::script(WITH_SQLITE3, [self.path], DEADLINE).input(format!("{input}{statement};\n"));
        Ok(self.files.0.run(run).await?.text().lines().map(str::to_owned).collect())
    }
}

async fn query_here(
    options: &SqliteConnectOptions,
    statement: &'static str,
    words: &[&str],
) -> sqlx::Result<Vec<String>> {
    let mut connection = SqliteConnection::connect_with(&options.clone().pragma("trusted_schema", "off")).await?;
    let query = words.iter().fold(sqlx::query_scalar(statement), |query, word| query.bind(*word));
    let rows = query.fetch_all(&mut connection).await;
    connection.close().await?;
    rows
}
