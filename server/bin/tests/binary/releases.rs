//! What users have stored, and what their programs rely on, has to outlast versions and machines.

use std::path::{Path, PathBuf};

use perch_testkit::Script;
use serde_json::{Value, json};

use crate::{Home, assert_has};

/// Objects may have gained fields.
fn covers(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| covers(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| covers(now, then))
        }
        _ => now == then,
    }
}

/// Each folder holds a database and a config, with the answers that a release gave from them. None is ever edited.
fn releases() -> Vec<PathBuf> {
    let folders = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases").read_dir().unwrap();
    let releases: Vec<_> = folders.map(|folder| folder.unwrap().path()).collect();
    assert!(!releases.is_empty());
    releases
}

#[tokio::test]
async fn every_released_config_gives_the_settings_that_it_did() {
    for release in releases() {
        let home = Home::new().await;
        for file in ["config.toml", "models.toml"] {
            std::fs::copy(release.join(file), home.folder.path().join(file)).unwrap();
        }
        let (code, now, warnings) = home.run(&["config"]).await;
        assert_eq!((code, warnings.as_str()), (0, ""));
        let then = std::fs::read_to_string(release.join("settings.txt")).unwrap();
        assert_has(now, &then.lines().collect::<Vec<_>>());
    }
}

#[tokio::test]
async fn every_released_database_opens_whole_and_answers_as_it_did() {
    for release in releases() {
        let home = Home::new().await;
        std::fs::copy(release.join("perch.db"), home.path("~/perch.db")).unwrap();
        let server = home.serve(&[]).await;
        for line in std::fs::read_to_string(release.join("calls.jsonl")).unwrap().lines() {
            let call: Value = serde_json::from_str(line).unwrap();
            let (endpoint, body) = (call["endpoint"].as_str().unwrap(), &call["body"]);
            let (status, answer) = if body.is_null() {
                let response = server.get(endpoint).await;
                let status = response.status().as_u16();
                (
                    status,
                    response
                        .text()
                        .await
                        .unwrap()
                        .lines()
                        .map(|line| serde_json::from_str::<Value>(line).unwrap())
                        .collect(),
                )
            } else {
                server.post(endpoint, body).await
            };
            assert!(
                call["status"] == status && covers(&answer, &call["answer"]),
                "{:?} {endpoint}: {answer}",
                release.file_name()
            );
        }
    }
}

#[tokio::test]
async fn a_backup_taken_while_serving_is_a_home_that_serves() {
    let (home, restored) = (Home::new().await, Home::new().await);
    home.write("~/agents/own.md", "You are mine.");
    home.write("~/skills/own/SKILL.md", "A skill.");
    home.write("~/prompts/own.md", "A prompt.");
    home.model.always(|_| Script::reply("remembered"));
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, "one").await;
    let log = server.settled(&chat).await;
    let (target, push_key) =
        (restored.folder.path().to_str().unwrap(), server.ok("settings/get", json!({})).await["push_key"].clone());
    assert_has(home.failure(&["backup", target]).await, &["is not empty"]);
    std::fs::remove_file(restored.path("~/config.toml")).unwrap();
    let (other, backup) = (server.chat().await, ["backup", target]);
    tokio::join!(home.output(&backup), server.say(&other, "meanwhile"));

    let mut again = restored.serve(&[]).await;
    again.token.clone_from(&server.token);
    assert_eq!((again.settled(&chat).await, &again.ok("settings/get", json!({})).await["push_key"]), (log, &push_key));
    again.ok("sessions/create", json!({"agent": "own"})).await;
    assert_eq!(restored.read("~/skills/own/SKILL.md") + &restored.read("~/prompts/own.md"), "A skill.A prompt.");
}
