//! Directing other agents from workflows and over MCP, schedules by hand, and `perch lua --test`.

use std::path::Path;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use perch_testkit::{Script, eventually, shell};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{Home, Server, assert_has, support};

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
    assert_has(home.output(&arguments.iter().map(String::as_str).collect::<Vec<_>>()).await, &["22 passed, 0 failed"]);
    let tests = support("../../docs/examples/tests/librarian.lua");
    let shelf = support("../../docs/examples/librarian/extensions");
    assert_has(home.output(&["lua", "--test", &tests, &shelf]).await, &["3 passed, 0 failed"]);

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

/// Gives a new chat in the shop, whose commands are `recipe`.
async fn chat_in_shop(home: &Home, server: &Server, recipe: Value) -> Value {
    let shop = home.path("shop");
    server.ok("projects/set_recipe", json!({"of": {"folder": {"path": shop}}, "recipe": recipe})).await;
    server.ok("sessions/create", json!({"cwd": shop})).await["id"].clone()
}

#[tokio::test]
async fn a_mistyped_launcher_is_refused_before_anything_is_asked_or_started() {
    let home = with_agents("").await;
    let server = home.serve(&[]).await;
    let chat = chat_in_shop(&home, &server, json!({})).await;
    assert_has(server.command(&chat, "/workflow:compare one,tow Fix it").await, &["no launcher", "tow", "one, two"]);
    assert_eq!(shell(&home.path("shop"), "git worktree list | wc -l"), "1");
}

#[tokio::test]
async fn a_worker_that_never_got_its_prompt_has_failed_and_gets_no_check() {
    let home = with_agents("").await;
    let task = json!({"launcher": "one", "prompt": "Hello", "branch": "named", "worktree": false});
    home.model.push(Script::tool("panes.start", json!({"tasks": [task]})));
    home.model.always(|_| Script::reply("ok"));
    let server = home.serve(&[]).await;
    let checked = home.path("checked");
    let recipe = json!({"setup": "until test -e ../go; do sleep 0.1; done", "check": format!("touch {checked:?}")});
    let chat = chat_in_shop(&home, &server, recipe).await;
    server.say(&chat, "Go").await;
    assert_has(&server.answer("Start 1 task?", "Allow").await["subject"], &["branch named", "Set-up: until"]);

    let held = server.find("audit/list", |row| row["delivery"] == "held").await;
    server.ok("panes/cancel_held", json!({"id": held["id"]})).await;
    home.write("shop.worktrees/go", "");
    let has_news = |text: &String| text.contains("`panes.result` has");
    let news = eventually("the news", async || home.last_request().texts().into_iter().find(has_news)).await;
    assert!(news.contains("has failed.") && !news.contains("Its check") && !checked.exists(), "{news}");
}

#[tokio::test]
async fn a_steps_check_is_in_its_approval_and_a_second_attempt_goes_to_the_same_agent() {
    let home = with_agents("").await;
    home.write(
        "~/workflows/fix.toml",
        "[[steps]]\nname = 'mend'\nlauncher = 'one'\nprompt = 'Run: true'\ncheck = true",
    );
    let server = home.serve(&[]).await;
    let chat = chat_in_shop(&home, &server, json!({"check": "test -e fixed"})).await;
    let answering = async {
        assert_has(&server.answer("Start 1 task?", "Allow").await["subject"], &["Check: test -e fixed"]);
        server.answer("Run it?", "Yes").await["pane"].clone()
    };
    let (failure, pane) = tokio::join!(server.command(&chat, "/workflow:fix"), answering);
    assert_has(failure, &["These steps failed: mend"]);

    let card = server.find("panes/list", |card| card["id"] == pane).await;
    tokio::select! {
        answer = server.command(&chat, "/workflow:fix") => panic!("{answer}"),
        ask = server.answer("Send this to", "Allow") => assert_has(&ask["subject"], &["The check has failed."]),
    }
    let got = Path::new(card["cwd"].as_str().unwrap()).join("got");
    let is_told = || std::fs::read_to_string(&got).unwrap().contains("The last attempt failed.");
    eventually("the second attempt", async || is_told().then_some(())).await;
    assert_eq!(shell(&home.path("shop"), "git worktree list | wc -l"), "2");
}

#[tokio::test]
async fn the_agent_runs_a_panes_check_reads_its_result_and_closes_it() {
    let home = with_agents("[permissions]\nmode = \"bypass\"").await;
    let server = home.serve(&[]).await;
    let chat = chat_in_shop(&home, &server, json!({"check": "echo looked; false"})).await;
    let new = json!({"cwd": home.path("shop"), "launcher": "one", "branch": "task", "name": "worker"});
    let pane = server.ok("panes/create", new).await["id"].clone();
    server.find("panes/list", |card| card["id"] == pane && card["tool"] == "claude").await;
    home.write("shop.worktrees/task/new", "made\n");
    let calls =
        ["panes.check", "panes.result", "panes.close"].map(|tool| Script::tool(tool, json!({"pane": "worker"})));
    home.model.push_all(calls);
    home.model.push(Script::reply("ok"));
    server.say(&chat, "Go").await;
    server.settled(&chat).await;
    let told = home.last_request().texts();
    assert_has(&told[1], &["failed", "looked"]);
    assert_has(&told[2], &["+made", "failed"]);
    let is_gone = async || !server.ok("panes/list", json!({})).await.to_string().contains(pane.as_str().unwrap());
    eventually("the pane to close", async || is_gone().await.then_some(())).await;
}

#[tokio::test]
async fn visual_outranks_editor_as_the_default_editor() {
    let home = Home::new().await;
    home.tmux.shell("desk").await;
    for (visual, edited) in [("", "by EDITOR"), ("sed -i s/draft/VISUAL/", "by VISUAL")] {
        let server = home.serve_with(&[], &[("VISUAL", visual), ("EDITOR", "sed -i s/draft/EDITOR/")]).await;
        let chat = server.chat().await;
        server.ok("sessions/editor", json!({"session": chat, "text": "by draft"})).await;
        let saved = async || server.ok("sessions/editor", json!({"session": chat})).await;
        eventually(edited, async || (saved().await == edited).then_some(())).await;
        server.stop(Signal::TERM).await;
    }
}

#[tokio::test]
async fn a_launcher_that_starts_no_agent_is_typed_nothing_but_its_steps_own_words() {
    let home = with_agents("[permissions]\nmode = \"bypass\"").await;
    home.write("~/config.toml", home.read("~/config.toml").replace("[launchers]", "[launchers]\nbox = 'lua5.4'"));
    for (launcher, prompt) in [("box", "print(6 * 7)"), ("shell", "echo $((6 * 7))")] {
        let step = format!("[[steps]]\nname = 'a'\nlauncher = '{launcher}'\nprompt = '{prompt}'");
        home.write(&format!("~/workflows/{launcher}.toml"), step);
    }
    let server = home.serve(&[]).await;
    let server = &server;
    let mut panes: Vec<String> = Vec::new();
    let mut commands = FuturesUnordered::new();
    for command in ["/workflow:box the wish", "/workflow:shell the wish", "/workflow:box"] {
        let chat = server.ok("sessions/create", json!({"cwd": home.path("shop")})).await["id"].clone();
        let is_new = |card: &Value| !panes.iter().any(|pane| card["tmux_pane"] == *pane) && !card["branch"].is_null();
        commands.push(async move { server.command(&chat, command).await });
        let card = tokio::select! {
            answers = commands.by_ref().collect::<Vec<_>>() => panic!("{answers:?}"),
            card = server.find("panes/list", is_new) => card,
        };
        panes.push(card["tmux_pane"].as_str().unwrap().to_owned());
    }

    // By now the first, which began before them, would have been typed into too.
    home.tmux.shows(&panes[1], "42").await;
    home.tmux.shows(&panes[2], "42").await;
    assert!(panes.iter().all(|pane| !home.tmux.screen(pane).contains("wish")));
    assert_has(server.find("audit/list", |row| row.to_string().contains("the wish")).await, &["held"]);
}
