//! Directing other agents from workflows and over MCP, schedules by hand, and `perch lua --test`.

use perch_testkit::{Script, eventually, shell};
use rustix::process::Signal;
use serde_json::json;

use crate::{Home, assert_has, support};

/// Its launchers `one` and `two` are agents that ask before they run what follows `Run: ` in a prompt.
pub async fn with_agents(more: &str) -> Home {
    let agent = format!("exec bash -c 'exec -a claude node {}'", support("live-agent.js"));
    let home = Home::with(&format!("{more}\n[launchers]\none = {agent:?}\ntwo = {agent:?}")).await;
    home.write("shop/.gitignore", "got\n");
    shell(
        &home.path("shop"),
        "git init -q -b main; git config user.name A; git config user.email a@localhost; git add .; git commit -qm first",
    );
    home
}

#[tokio::test]
async fn one_task_goes_to_several_agents_and_the_chosen_work_is_merged() {
    let home = with_agents("[permissions]\nmode = \"bypass\"").await;
    let server = home.serve(&[]).await;
    let shop = home.path("shop");
    server
        .ok("projects/set_recipe", json!({"of": {"folder": {"path": shop}}, "recipe": {"check": "test -s who"}}))
        .await;
    let chat = server.ok("sessions/create", json!({"cwd": shop})).await["id"].clone();
    let answering = async {
        for _ in 0..2 {
            let ask = server.answer("Run it?", "Yes").await;
            server.find("panes/list", |card| card["id"] == ask["pane"] && card["ask"].is_null()).await;
        }
        assert_eq!(server.ok("sessions/list", json!({})).await[0]["running"], true);
        server.answer("Which one", "2. two").await;
        assert_has(server.answer("into main?", "Allow").await, &["The check has passed.", "who (+1 −0)"]);
    };
    tokio::join!(server.command(&chat, "/workflow:compare one,two Run: basename $PWD >who"), answering);
    assert_has(server.settled(&chat).await, &["\"columns\"", "Check passed", "Merged into main."]);
    assert!(home.read("shop/who").trim_end().ends_with("-2"), "{}", home.read("shop/who"));

    home.model.push(Script::reply("Both are done."));
    server.command(&chat, "/workflow:digest").await;
    assert_has(server.settled(&chat).await, &["1 file changed, check passed", "Both are done."]);
    assert!(home.last_request().tool_names().is_empty());
}

#[tokio::test]
async fn a_workflow_that_a_restart_has_cut_short_is_in_the_log_and_goes_on_with_its_pane() {
    let home = with_agents("[permissions]\nallow = [\"panes.*\"]").await;
    home.write(
        "~/workflows/fix.toml",
        "[[steps]]\nname = 'mend'\nlauncher = 'one'\nprompt = 'Run: touch fixed'\nfinish = 'merge'",
    );
    let server = home.serve(&[]).await;
    let chat = server.ok("sessions/create", json!({"cwd": home.path("shop")})).await["id"].clone();
    tokio::select! {
        answer = server.command(&chat, "/workflow:fix") => panic!("{answer}"),
        _ = server.find("asks/list", |ask| ask["prompt"] == "Run it?") => {}
    }
    server.stop(Signal::KILL).await;

    let server = home.serve(&[]).await;
    assert_has(server.settled(&chat).await, &["Workflow fix: started", "\"steps\""]);
    server.answer("Run it?", "Yes").await;
    tokio::join!(server.command(&chat, "/workflow:fix"), server.answer("into main?", "Allow"));
    assert!(home.path("shop/fixed").exists());
    assert_eq!(shell(&home.path("shop"), "git worktree list | wc -l"), "2");
}

#[tokio::test]
async fn a_paused_schedule_has_no_next_time_and_can_still_be_run_by_hand() {
    let home = Home::new().await;
    home.model.always(|_| Script::reply("ok"));
    let server = home.serve(&[]).await;
    server.ok("schedules/add", json!({"name": "a", "spec": {"prompt": "Look", "every": "1h"}})).await;
    let schedule = async || server.ok("schedules/list", json!({})).await[0].clone();
    assert_eq!(schedule().await["upcoming"].as_array().unwrap().len(), 3);

    server.ok("schedules/pause", json!({"name": "a", "paused": true})).await;
    server.ok("schedules/run", json!({"name": "a"})).await;
    let ran =
        eventually("its result", async || Some(schedule().await).filter(|one| one["results"][0]["text"] == "Done"))
            .await;
    assert_eq!([&ran["paused"], &ran["next_at"], &ran["upcoming"]], [&json!(true), &json!(null), &json!([])]);
    server.ok("schedules/pause", json!({"name": "a", "paused": false})).await;
    assert!(schedule().await["next_at"].is_number());
}

#[tokio::test]
async fn the_examples_pass_their_tests_and_a_failing_test_fails_the_command() {
    let home = Home::new().await;
    let examples = std::fs::read_dir(support("../../docs/examples"))
        .unwrap()
        .map(|entry| entry.unwrap().path().display().to_string());
    let mut arguments =
        ["lua", "--test", &support("../../docs/examples/tests/examples.lua")].map(str::to_owned).to_vec();
    arguments.extend(examples.filter(|path| path.ends_with(".lua")));
    assert_has(home.output(&arguments.iter().map(String::as_str).collect::<Vec<_>>()).await, &["10 passed, 0 failed"]);

    home.write("bad.lua", "test('unscripted', function() perch.chat.prompt('Hi') end)");
    let (code, printed, _) = home.run(&["lua", "--test", "bad.lua"]).await;
    assert!(code == 1 && printed.contains("FAIL  unscripted") && printed.contains("no further reply"), "{printed}");
    assert!(home.model.requests().is_empty() && !home.path("~/perch.db").exists());
}

#[tokio::test]
async fn a_scripts_chat_is_not_the_one_to_go_on_with_and_a_mistyped_model_is_not_valid() {
    let home = Home::new().await;
    home.write("~/models.toml", "[test.sonnet]");
    home.write("script.lua", "perch.chat.prompt('From a script')");
    home.model.always(|_| Script::reply("ok"));
    for arguments in [&["-p", "Mine"][..], &["lua", "script.lua"], &["-c", "-p", "More"]] {
        home.output(arguments).await;
    }
    assert_eq!(home.last_request().texts(), ["Mine", "ok", "More"]);
    assert_has(home.tool("subagents.models", json!({"model": "test:sonet"})).await, &["Did you mean test:sonnet?"]);
}

#[tokio::test]
async fn unseen_commands_and_a_push_are_shown_whole_whatever_the_mode() {
    let home = with_agents("[permissions]\nmode = \"bypass\"").await;
    home.write("shop/Makefile", "test:\n\ttrue\n");
    let history = "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main";
    shell(&home.path("shop"), &format!("{history}; touch private; git add .; git commit -qm Private"));
    let task = json!({"launcher": "one", "prompt": "Hello"});
    let finish = json!({"pane": "hello", "how": "push", "message": "Fix a typo"});
    home.model.push_all([Script::tool("panes.start", json!({"tasks": [task]})), Script::tool("panes.finish", finish)]);
    home.model.always(|_| Script::reply("ok"));
    let server = home.serve(&[]).await;
    let chat = server.ok("sessions/create", json!({"cwd": home.path("shop")})).await["id"].clone();
    server.say(&chat, "Go").await;
    assert_has(&server.answer("Start 1 task?", "Allow").await["subject"], &["Check: make test"]);
    let push = server.answer("to origin?", "Deny").await["subject"].to_string();
    assert!(push.contains(": Private") && push.contains("A private") && !push.contains("typo"), "{push}");
}
