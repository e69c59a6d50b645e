//! Prompts that a clock or a pane sends.

use perch_testkit::{Script, eventually};
use serde_json::json;
use tokio::sync::oneshot;

use crate::{Home, assert_has};

#[tokio::test]
async fn fires_never_pile_up_and_a_removed_one_counts_as_skipped() {
    let home = Home::new().await;
    let (_hold, gate) = oneshot::channel();
    let add = json!({"action": "add", "name": "tick", "every": "1s", "prompt": "Check it"});
    home.model.push_all([Script::tool("schedules", add), Script::new().wait(gate)]);
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, "go").await;
    assert_has(server.answer("Add the schedule", "Allow").await, &["every = 1s", "Check it"]);
    server.find("schedules/list", |schedule| schedule["last"] == "Skipped, as the fire before had not ended").await;
    let waiting = server.work(&chat, [1, 1, 0, 0]).await["waiting"][0].clone();
    assert_eq!(waiting["origin"], json!({"kind": "schedule", "name": "tick"}));

    assert_has(server.command(&chat, "/queue rm 1").await, &["skipped"]);
    assert_has(home.output(&["export", "-f", "json"]).await, &["\"status\":\"skipped\""]);
    let (status, refusal) = server
        .post("schedules/add", json!({"name": "x", "spec": {"prompt": "x", "cron": "0 9 * * *", "time_zone": "Mars"}}))
        .await;
    assert!(status == 400 && refusal.to_string().contains("Europe/Berlin"));
}

#[tokio::test]
async fn a_fire_that_was_missed_is_reported_once_and_not_made_up() {
    let home = Home::with("[schedules.hourly]\nevery = \"1h\"\nprompt = \"Check it\"").await;
    let server = home.serve(&[]).await;
    server.find("schedules/list", |schedule| schedule["from_config"] == true).await;
    assert_eq!(server.post("schedules/remove", json!({"name": "hourly"})).await.0, 409);
    server.stop(rustix::process::Signal::TERM).await;
    let store = perch_store::Store::open(home.folder.path()).await.unwrap();
    let mut schedule = store.schedules.list().await.unwrap().remove(0);
    schedule.next_at = Some(perch_protocol::Timestamp(0));
    store.schedules.put(&schedule).await.unwrap();

    for _ in 0..2 {
        let server = home.serve(&[]).await;
        server.find("schedules/list", |schedule| schedule["last"].to_string().contains("Missed")).await;
        let notice = eventually("the notice", async || store.notices.list().await.unwrap().pop()).await;
        assert!(notice.is_failure);
        server.stop(rustix::process::Signal::TERM).await;
    }
    assert_eq!((store.notices.list().await.unwrap().len(), home.model.requests().len()), (1, 0));
}

#[tokio::test]
async fn a_pane_that_fails_fires_its_trigger_and_the_agent_can_tell_the_user() {
    let home = Home::with("[schedules.broke]\npane = \"ap*\"\non = \"failed\"\nprompt = \"Find out why\"").await;
    home.model.push_all([Script::tool("notify", json!({"text": "The build broke"})), Script::reply("ok")]);
    let pane = home.tmux.shell("api").await;
    home.tmux.type_line(&pane, &format!("eval \"$({} shell-init bash)\"; echo ready$?", env!("CARGO_BIN_EXE_perch")));
    home.tmux.shows(&pane, "ready0").await;
    let server = home.serve(&[]).await;
    server.card(&pane).await;
    home.tmux.type_line(&pane, "sh -c 'until test -e go; do sleep 0.05; done; exit 3'");
    server.find("panes/list", |card| card["state"] == "running").await;
    std::fs::write(home.tmux.folder().join("go"), "").unwrap();
    assert_has(home.model.request(0).await.last_text(), &["Find out why", &format!("{pane} has failed with status 3")]);
    home.model.request(1).await;
    assert_has(home.stored(), &["The build broke"]);
    assert_eq!(server.find("sessions/list", |_| true).await["title"], "broke");
}

#[tokio::test]
async fn only_the_user_schedules_a_workflow_and_each_fire_runs_all_of_it() {
    let home = Home::with("retries = 0\n[permissions]\nmode = \"bypass\"").await;
    let add = json!({"action": "add", "name": "sly", "every": "1h", "prompt": "/workflow:night"});
    assert_has(home.tool("schedules", add).await, &["Only the user can schedule a workflow"]);

    let steps =
        "[[steps]]\nname = 'test'\nprompt = 'Test'\n[[steps]]\nname = 'tell'\nprompt = 'Tell'\nneeds = ['test']";
    home.write("~/workflows/night.toml", steps);
    let server = home.serve(&[]).await;
    server.ok("schedules/add", json!({"name": "night", "spec": {"prompt": "/workflow:night", "every": "1h"}})).await;
    for (last_step, result) in [(Script::status(404, "no"), "steps failed: tell"), (Script::reply("Told"), "Done")] {
        home.model.push_all([Script::reply("Tested"), last_step]);
        server.ok("schedules/run", json!({"name": "night"})).await;
        server.find("schedules/list", |schedule| schedule["last"].to_string().contains(result)).await;
    }
    assert_eq!(home.model.requests().iter().filter(|request| request.last_text() == "Test").count(), 2);
}

#[tokio::test]
async fn a_workflow_in_lua_that_a_pane_fires_gets_the_users_input_and_no_more() {
    let home = Home::with("[schedules.broke]\npane = 'api'\non = 'failed'\nprompt = '/workflow:mine staging'").await;
    let command = "perch.command{ name = 'workflow:mine', run = function(input) error('<' .. input .. '>', 0) end }";
    home.write("~/extensions/mine.lua", command);
    let pane = home.tmux.shell("api").await;
    home.tmux.type_line(&pane, &format!("eval \"$({} shell-init bash)\"; echo ready$?", env!("CARGO_BIN_EXE_perch")));
    home.tmux.shows(&pane, "ready0").await;
    let server = home.serve(&[]).await;
    server.card(&pane).await;
    home.tmux.type_line(&pane, "sh -c 'until test -e go; do sleep 0.05; done; exit 3'");
    server.find("panes/list", |card| card["state"] == "running").await;
    std::fs::write(home.tmux.folder().join("go"), "").unwrap();

    let fired = server.find("schedules/list", |schedule| schedule["last"].to_string().contains('<')).await;
    assert_has(&fired["last"], &["<staging>"]);
}
