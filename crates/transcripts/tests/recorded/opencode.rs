//! opencode, whose sessions are rows of a database.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use perch_host::LocalHost;
use perch_protocol::{Outcome, TaskStatus};
use perch_transcripts::{Activity, Follower, Report, Sighting, Subject, Vendor};
use serde_json::Value;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use sqlx::{Connection, SqliteConnection};
use tempfile::TempDir;

use crate::{PROJECT, StandIn, last_call, long_command, outcome, prompts};

const TABLES: &str = "
    CREATE TABLE session (id TEXT PRIMARY KEY, parent_id, directory, title, revert, time_updated);
    CREATE TABLE message (id TEXT PRIMARY KEY, session_id, time_created, time_updated, data);
    CREATE TABLE part (id TEXT PRIMARY KEY, message_id, session_id, time_updated, data);";
const WRITES: &str = "
    INSERT OR REPLACE INTO session SELECT ?1 ->> 'id', ?1 ->> 'parent', ?1 ->> 'cwd', ?1 ->> 'title', ?1 ->> 'revert', ?2
        WHERE ?1 ->> 'type' = 'session';
    DELETE FROM message WHERE id = ?1 ->> 'id' AND ?1 ->> 'type' = 'deleted';
    INSERT INTO message SELECT ?1 ->> 'id', ?1 ->> 'session', ?2, ?2, ?1 -> 'message' WHERE ?1 ->> 'type' IS NULL
        ON CONFLICT DO UPDATE SET time_updated = ?2, data = excluded.data;
    INSERT OR REPLACE INTO part SELECT (?1 ->> 'id') || key, ?1 ->> 'id', ?1 ->> 'session', ?2, value
        FROM json_each(?1, '$.parts')";

/// Writes a recorded session to a database, a stretch at a time.
pub struct Player {
    lines: std::iter::Enumerate<std::str::Lines<'static>>,
    pub database: SqliteConnection,
}

pub fn path_in(home: &Path) -> PathBuf {
    home.join(".local/share/opencode/opencode.db")
}

impl Player {
    pub async fn start(home: &Path) -> Self {
        std::fs::create_dir_all(path_in(home).parent().unwrap()).unwrap();
        let options = SqliteConnectOptions::new().filename(path_in(home)).journal_mode(SqliteJournalMode::Wal);
        let mut database = SqliteConnection::connect_with(&options.create_if_missing(true)).await.unwrap();
        sqlx::raw_sql(TABLES).execute(&mut database).await.unwrap();
        Self { lines: include_str!("opencode.jsonl").lines().enumerate(), database }
    }

    pub async fn play_to(&mut self, name: &str) -> Value {
        loop {
            let (number, line) = self.lines.next().unwrap();
            let record: Value = serde_json::from_str(line).unwrap();
            if record["name"] == name {
                return record;
            }
            for write in WRITES.split(';') {
                let query = sqlx::query(write).bind(line).bind(number as i64 + 1);
                query.execute(&mut self.database).await.unwrap();
            }
        }
    }
}

struct Agent {
    _home: TempDir,
    _process: StandIn,
    player: Player,
    follower: Follower,
}

impl Agent {
    async fn start() -> Self {
        let home = tempfile::tempdir().unwrap();
        let process = StandIn::start(home.path());
        let player = Player::start(home.path()).await;
        Self { follower: process.follower(Vendor::Opencode), _home: home, _process: process, player }
    }

    async fn at(&mut self, name: &str) -> Option<Report> {
        let moment = self.player.play_to(name).await;
        let [title, text] = ["title", "screen"].map(|field| moment[field].as_str().unwrap().to_owned());
        let is_busy = text.contains("enter");
        self.follower
            .read(&Sighting { cwd: PROJECT.to_owned(), title, text, is_busy, is_working: false })
            .await
            .unwrap()
    }
}

#[tokio::test]
async fn every_turn_of_a_day_has_its_true_outcome() {
    let mut agent = Agent::start().await;
    let answered = agent.at("answer").await.unwrap();
    assert_eq!((answered.activity, outcome(&answered)), (Activity::Resting, Some(Outcome::Done)));
    assert_eq!(answered.name.as_deref(), Some("Shop work"));

    assert_eq!(agent.at("long").await.unwrap().pending[0].subject, Subject::Command(long_command()));
    let refused = agent.at("refused").await.unwrap();
    assert_eq!((outcome(&refused), last_call(&refused).status.as_str()), (Some(Outcome::Stopped), "Refused"));
    assert!(agent.at("edit").await.unwrap().pending[0].subject.text().contains("* item.count"));
    assert_eq!(agent.at("tasks").await.unwrap().details.tasks[0].status, TaskStatus::Done);
    assert!(agent.at("prose").await.unwrap().question.unwrap().starts_with("Should prices"));

    let delegated = agent.at("child").await.unwrap();
    assert_eq!(delegated.details.subagents[0].doing, "Find the bug");
    assert_eq!(delegated.pending[1].subject, Subject::Command("touch child-file".to_owned()));
    assert_eq!(agent.at("child-done").await.unwrap().details.subagents, []);
    assert_eq!(outcome(&agent.at("stopped").await.unwrap()), Some(Outcome::Stopped));
    assert_eq!(prompts(&agent.at("undone").await.unwrap().conversation.events).last(), Some(&"Wait long"));

    let failed = agent.at("error").await.unwrap();
    assert_eq!(outcome(&failed), Some(Outcome::Failed { reason: "The account has no credit.".to_owned() }));
    assert_eq!(agent.at("cleared").await, None);
}

#[tokio::test]
async fn a_long_session_is_read_back_to_its_start_without_a_gap() {
    let mut agent = Agent::start().await;
    let filler = "
        WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 200)
        INSERT INTO message SELECT 'early' || n, ?1, 0, 0, '{\"role\":\"user\"}' FROM numbers;
        INSERT INTO part SELECT id, id, session_id, 0, json_object('type', 'text', 'text', id) FROM message";
    let session = "ses_d3a72b1bbffePs16tHzcgY2bFc";
    sqlx::query(filler).bind(session).execute(&mut agent.player.database).await.unwrap();
    let conversation = agent.at("answer").await.unwrap().conversation;

    let mut page = conversation.latest();
    let mut events = page.events.clone();
    while page.has_earlier {
        page = conversation.before(events[0].seq, Arc::new(LocalHost)).await.unwrap();
        events.splice(..0, page.events.clone());
    }
    let expected: Vec<String> = (1..=200).map(|n| format!("early{n}")).chain(["Explain the cart".into()]).collect();
    assert_eq!(prompts(&events), expected);
}

#[tokio::test]
async fn a_database_of_another_form_is_no_session() {
    let mut agent = Agent::start().await;
    assert!(agent.at("answer").await.is_some());
    sqlx::query("ALTER TABLE session RENAME COLUMN title TO name").execute(&mut agent.player.database).await.unwrap();
    let sighting = Sighting { cwd: PROJECT.to_owned(), text: "That is all.".to_owned(), ..Sighting::default() };
    assert_eq!(agent.follower.read(&sighting).await.unwrap(), None);
}
