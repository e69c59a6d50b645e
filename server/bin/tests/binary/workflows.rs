//! Workflows in TOML and in Lua, and panes as workers.

use perch_testkit::Script;
use rustix::process::Signal;
use serde_json::json;
use tokio::sync::oneshot;

use crate::{Home, assert_has};

fn steps(steps: &[(&str, &str)]) -> String {
    steps.iter().map(|(name, more)| format!("[[steps]]\nname = \"{name}\"\nprompt = \"{name}\"\n{more}\n")).collect()
}

fn step_of(request: &perch_testkit::Recorded) -> String {
    request.texts()[0].lines().next().unwrap().to_owned()
}

#[tokio::test]
async fn ready_steps_run_at_once_and_get_their_predecessors_labelled_outputs() {
    let home = Home::new().await;
    home.write(
        "~/workflows/ship.toml",
        steps(&[("join", "needs = [\"left\", \"right\"]\nagent = \"reviewer\""), ("left", ""), ("right", "")]),
    );
    let (release, gate) = oneshot::channel();
    home.model.push(Script::new().wait(gate).say("slow").finish());
    home.model.always(|request| Script::reply(&format!("did {}", step_of(request))));
    let both_began = async {
        home.model.request(1).await;
        drop(release);
    };
    let (output, ()) = tokio::join!(home.output(&["-p", "/workflow:ship version 2"]), both_began);
    assert_has(output, &["- left: done", "- join: done", "did join"]);
    assert_has(
        home.last_request().last_text(),
        &["version 2", "## Output of the step \"left\"", "## Output of the step \"right\"", "slow"],
    );
    assert_has(home.last_request().system(), &["You review"]);
}

#[tokio::test]
async fn a_faulty_workflow_is_refused_before_anything_runs() {
    let home = Home::new().await;
    for (fault, cause) in
        [("needs = [\"b\"]", "cycle"), ("needs = [\"z\"]", "`z`, which is no step"), ("agent = \"z\"", "no agent")]
    {
        home.write("~/workflows/bad.toml", steps(&[("a", ""), ("b", fault)]));
        assert_has(home.failure(&["-p", "/workflow:bad"]).await, &["bad.toml:5", cause]);
    }
    assert!(home.model.requests().is_empty());
}

#[tokio::test]
async fn a_failure_skips_only_its_dependants_and_a_run_goes_on_after_it_and_after_a_kill() {
    let home = Home::new().await;
    home.write(
        "~/workflows/ship.toml",
        steps(&[("a", ""), ("b", "needs = [\"a\"]"), ("c", "needs = [\"b\"]"), ("other", "")]),
    );
    home.model.always(|request| if step_of(request) == "b" { Script::status(400, "no") } else { Script::reply("ok") });
    let (code, output, errors) = home.run(&["-p", "/workflow:ship"]).await;
    assert!(code == 1 && errors.contains("These steps failed: b."), "{errors}");
    assert_has(output, &["- other: done", "- b: failed", "- c: skipped"]);

    // The fourth request has looked for the cause of the refusal.
    assert_eq!(home.model.requests().len(), 4);

    let (_hold, gate) = oneshot::channel();
    home.model.push_all([Script::reply("ok"), Script::new().wait(gate)]);
    let server = home.serve(&[]).await;
    let chat = server.find("sessions/list", |_| true).await["id"].clone();
    tokio::select! {
        ended = server.command(&chat, "/workflow:ship") => panic!("{ended}"),
        _ = home.model.request(5) => {}
    }
    server.stop(Signal::KILL).await;
    assert_eq!(home.serve(&[]).await.command(&chat, "/workflow:ship").await, "nothing");
    assert_eq!(home.model.requests()[4..].iter().map(step_of).collect::<Vec<_>>(), ["b", "c", "c"]);
}

#[tokio::test]
async fn a_script_fans_out_to_workers_whose_results_are_validated_and_whose_profiles_vanish() {
    let home = Home::new().await;
    home.model.push(Script::tool("subagents.lua", json!({"script": "
        local schema = { type = 'object', properties = { n = { type = 'integer', minimum = 1 } }, required = { 'n' } }
        local jobs = {}
        for index, word in ipairs { '2', '3', 'mute' } do
          jobs[index] = agents.spawn { profile = { name = 'counter', prompt = 'You count.', tools = {} }, prompt = word, schema = schema }
        end
        local first, index = agents.await_any(jobs)
        local results = agents.await_all(jobs)
        print(first.id == jobs[index].id, results[3].error)
        return results[1].value.n * results[2].value.n > 5 and agents.run { prompt = 'branch' }.text"})));
    home.model.always(|request| match (step_of(request).parse::<u8>(), request.texts().len()) {
        (Ok(_), 1) => Script::tool("submit", json!({"n": 0})),
        (Ok(number), _) if request.last_text().contains("minimum") && request.tool_names() == ["submit"] => {
            Script::tool("submit", json!({"n": number}))
        }
        _ => Script::reply(&format!("{{\"n\": 1}} {}", step_of(request))),
    });
    home.output(&["-p", "go"]).await;
    assert_eq!(home.last_request().last_text(), "true\tThe worker handed in no result.\n{\"n\": 1} branch");
    assert_has(home.tool("subagents.run", json!({"agent": "counter", "prompt": "x"})).await, &["There is no agent"]);
}

#[tokio::test]
async fn a_models_script_has_no_way_out_and_cannot_outlast_its_limits() {
    let home = Home::new().await;
    let told = async |script: &str| home.tool("subagents.lua", json!({"script": script})).await;
    assert_eq!(
        told("return { io, os, require, load, dofile, loadfile, package, debug, perch, string.dump, ('').dump }").await,
        "[]"
    );
    assert_has(told("\u{1b}Lua").await, &["binary chunk"]);
    assert_has(told("local all = 'x' while true do all = all .. all end").await, &["memory"]);
    let endless =
        "while true do pcall(coroutine.wrap(function() string.find(('a'):rep(99), ('a*'):rep(30) .. 'b') end)) end";
    assert_has(told(endless).await, &["computed for more than 3 seconds"]);

    home.model.push(Script::tool(
        "subagents.lua",
        json!({"script": "while true do pcall(agents.spawn, { prompt = 'x' }) end"}),
    ));
    home.model.always(|_| Script::reply("ok"));
    home.output(&["-p", "go"]).await;
    let export = home.output(&["export", "-f", "json"]).await;
    assert!(export.contains("at most 32 children") && export.matches("\"type\":\"created\"").count() == 33);
}

#[tokio::test]
async fn the_agent_reads_panes_as_untrusted_and_types_only_with_approval() {
    let home = Home::with("[panes]\nexclude = [\"vault\"]").await;
    let pane = home.tmux.shell("api").await;
    home.tmux.shell("vault").await;
    let send = |text: &str| Script::tool("panes.send", json!({"pane": "api", "text": text}));
    let (list, wait) = (Script::tool("panes.list", json!({})), Script::tool("panes.wait", json!({"pane": pane})));
    home.model.push_all([
        list,
        send("touch denied"),
        send("echo $((6 * 7)) API_KEY=hunter2hunter2"),
        wait,
        Script::reply("ok"),
    ]);
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.card(&pane).await;
    server.say(&chat, "go").await;
    assert_eq!(server.answer("Send this to api", "Deny").await["subject"], "touch denied");
    server.answer("Send this to api", "Allow").await;
    server.answer("Read the pane api", "Allow").await;
    server.settled(&chat).await;

    let told = home.last_request().texts();
    assert!(told[1].contains("api") && !told[1].contains("vault") && !told[4].contains("hunter2"), "{told:?}");
    assert_has(&told[4], &["<untrusted-screen-", "\n42 "]);
    assert!(!home.tmux.screen(&pane).contains("denied"));
    assert_has(server.ok("audit/list", json!({})).await, &["Perch's agent (default)", "echo $((6 * 7))"]);
}

#[tokio::test]
async fn a_step_can_be_done_by_a_pane_and_reviewed_by_a_child() {
    let home = Home::with("[permissions]\nallow = [\"panes.send\"]").await;
    let pane = home.tmux.shell("builder").await;
    home.tmux.type_line(&pane, &format!("eval \"$({} shell-init bash)\"; echo ready$?", env!("CARGO_BIN_EXE_perch")));
    home.tmux.shows(&pane, "ready0").await;
    home.write(
        "~/workflows/check.toml",
        "[[steps]]\nname = \"build\"\npane = \"builder\"\nprompt = \"echo built-$((1 + {{input}}))\"\n".to_owned()
            + &steps(&[("review", "needs = [\"build\"]")]),
    );
    home.model.push(Script::reply("Looks right."));
    let server = home.serve(&[]).await;
    server.card(&pane).await;
    let chat = server.chat().await;
    server.command(&chat, "/workflow:check 2").await;
    assert_has(server.settled(&chat).await, &["Looks right."]);
    assert_has(home.last_request().last_text(), &["untrusted", "built-3"]);
}

#[tokio::test]
async fn an_unknown_exit_status_is_no_success_for_a_step_or_for_a_wait() {
    let home = Home::with("[permissions]\nallow = [\"panes.send\"]").await;
    let pane = home.tmux.shell("builder").await;
    let build = "[[steps]]\nname = 'build'\npane = 'builder'\nprompt = 'false'\n".to_owned();
    home.write("~/workflows/check.toml", build + &steps(&[("review", "needs = [\"build\"]")]));
    let server = home.serve(&[]).await;
    server.card(&pane).await;
    let chat = server.chat().await;
    assert_has(server.command(&chat, "/workflow:check").await, &["These steps failed: build."]);
    assert_has(server.settled(&chat).await, &["Its exit status is not known", "skipped"]);
    assert!(home.model.requests().is_empty());

    home.model.push_all([Script::tool("panes.wait", json!({"panes": ["builder"]})), Script::reply("ok")]);
    server.say(&chat, "Wait").await;
    server.settled(&chat).await;
    assert_eq!(home.last_request().last_text(), "builder: unknown");
}

#[tokio::test]
async fn a_rule_answers_a_routine_ask_into_the_audit_log_and_a_hook_refines_a_card() {
    let home = Home::new().await;
    let rules =
        "perch.on('ask', function(ask) if ask.prompt:find('Overwrite') then perch.panes.answer(ask.id, 1) end end)
        perch.on('pane', function(card) if card.label == 'job' then return { headline = 'Seen by Lua' } end end)";
    home.write("~/extensions/rules.lua", rules);
    let server = home.serve(&[]).await;
    home.tmux.session(
        "job",
        "read -p 'Overwrite the cache? [y/n] ' answer; echo $answer > answer; read -p 'Delete it all? [y/n] '",
    );
    assert_eq!(home.tmux.file("answer", 2).await, "y\n");
    let card =
        server.find("panes/list", |card| card["ask"].to_string().contains("Delete") && card["read_by"] == "lua").await;
    assert_eq!(card["headline"], "Seen by Lua");
    assert_has(server.ok("audit/list", json!({})).await, &["A Lua rule", "Overwrite the cache?"]);
}

#[tokio::test]
async fn a_shell_is_typed_neither_the_input_nor_an_earlier_steps_output() {
    let home = Home::with("[permissions]\nallow = [\"panes.send\"]").await;
    let pane = home.tmux.shell("builder").await;
    home.tmux.type_line(&pane, &format!("eval \"$({} shell-init bash)\"; echo ready$?", env!("CARGO_BIN_EXE_perch")));
    home.tmux.shows(&pane, "ready0").await;
    let build = "[[steps]]\nname = 'build'\npane = 'builder'\nneeds = ['plan']\nprompt = 'echo built-$((1 + 2))'\n";
    home.write("~/workflows/check.toml", steps(&[("plan", "")]) + build);
    home.model.push(Script::reply("echo planned"));
    let server = home.serve(&[]).await;
    server.card(&pane).await;
    let chat = server.chat().await;
    assert_eq!(server.command(&chat, "/workflow:check the wish").await, "nothing");

    let screen = home.tmux.screen(&pane);
    assert!(screen.contains("built-3") && !screen.contains("planned") && !screen.contains("wish"), "{screen}");
    assert_has(home.last_request().last_text(), &["the wish"]);
}
