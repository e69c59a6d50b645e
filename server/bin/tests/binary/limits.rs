//! What happens past the limits in `docs/limits.md` that refuse something.

use perch_testkit::{Script, eventually};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::{Home, assert_has};

#[tokio::test]
async fn the_api_refuses_what_is_too_long_or_too_many() {
    let home = Home::new().await;
    let (_hold, gate) = oneshot::channel();
    home.model.push(Script::new().wait(gate));
    let server = home.serve(&[]).await;
    let (chat, spec) = (server.chat().await, json!({"prompt": "x", "every": "9h"}));
    for index in 0..=100 {
        server.say(&chat, &index.to_string()).await;
    }
    for index in 0..200 {
        server.ok("schedules/add", json!({"name": index.to_string(), "spec": spec})).await;
    }
    let send = |text: String, pictures: usize| json!({"session": chat, "text": text, "client_id": "c", "images": vec![json!({"id": "i", "media_type": ""}); pictures]});
    let provider = |name: String, key: String| json!({"provider": {"name": name, "api": "gemini", "base_url": home.model.url(), "key": key}});
    let x = |bytes: usize| "x".repeat(bytes);
    let attach = |bytes| (format!("sessions/attach?session={}", chat.as_str().unwrap()), x(bytes));
    let (endpoint, nothing) = attach(0);
    assert_has(server.post(&endpoint, nothing).await.1, &["between 1 byte and 25 MiB"]);
    for (endpoint, body, status, says) in [
        ("sessions/send", send(x(1), 0), 429, "100 messages already wait"),
        ("sessions/send", send(x((1 << 20) + 1), 0), 413, "1 MiB"),
        ("sessions/send", send(x(1), 21), 400, "at most 20 pictures"),
        ("memory/save", json!({"agent": "default", "name": "n", "text": x((64 << 10) + 1)}), 400, "64 KiB"),
        ("memory/save", json!({"agent": "default", "name": x(201), "text": "t"}), 400, "200 bytes"),
        ("schedules/add", json!({"name": "more", "spec": spec}), 400, "200 schedules"),
        ("schedules/add", json!({"name": "0", "spec": {"prompt": "x", "every": "900ms"}}), 400, "a second or more"),
        ("providers/add", provider(x(41), x(1)), 400, "up to 40"),
        ("providers/add", provider(x(1), x((16 << 10) + 1)), 413, "16 KiB"),
    ] {
        let (got, problem) = server.post(endpoint, body).await;
        assert!(got == status && problem.to_string().contains(says), "{endpoint}: {got} {problem}");
    }
    assert_has(home.failure(&["notify", &x((16 << 10) + 1)]).await, &["16384 bytes"]);
    assert_has(
        home.failure(&[&["ask", "Which?"][..], &["-o", "one"].repeat(51)].concat()).await,
        &["at most 50 options"],
    );
}

#[tokio::test]
async fn lua_and_the_tools_refuse_what_is_too_long_or_too_many() {
    let home = Home::new().await;
    std::fs::File::create(home.path("huge")).unwrap().set_len((32 << 20) + 1).unwrap();
    std::os::unix::fs::symlink("loop", home.path("loop")).unwrap();
    let refused = [
        ("perch.fs.read('huge')", "at most 32 MiB"),
        ("perch.permit.read('loop')", "too many links"),
        ("perch.chat.set('k', ('x'):rep(1 << 20))", "1 MiB"),
        ("perch.say(('x'):rep(1 << 20))", "1 MiB"),
        ("local t = {} t[1] = t perch.json.encode(t)", "nested too deeply"),
        ("local t = { ('x'):rep(1 << 20) } for _ = 1, 7 do t = { t, t } end perch.json.encode(t)", "64 MiB"),
        ("local t = {} for i = 1, 1001 do t[i] = i end perch.ui.pick('?', t)", "1,000 choices"),
        ("for _ = 1, 101 do perch.after(99, print) end", "100 timers"),
        ("perch.tool{ name = ('x'):rep(49), description = '', run = print }", "up to 48"),
        ("error(perch.call('shell', { command = 'true', timeout = 7201 }).text)", "maximum of 7200"),
        (
            "local t = {} for i = 1, 101 do t[i] = { text = 'x', status = 'todo' } end error(perch.call('plan', { tasks = t }).text)",
            "/tasks",
        ),
        ("perch.agents.script('return (\"x\"):rep(5 << 20)')", "more than 4 MiB"),
        ("perch.agents.script('while true do print() end', { seconds = 0 })", "limit of 0 seconds"),
    ];
    home.write(
        "all.lua",
        refused
            .iter()
            .map(|(code, _)| format!("print(perch.json.encode(tostring(select(2, pcall(function() {code} end)))))\n"))
            .collect::<String>(),
    );
    let output = home.output(&["lua", "all.lua"]).await;
    assert_eq!(output.lines().count(), refused.len());
    output
        .lines()
        .zip(refused)
        .for_each(|(line, (_, says))| assert_has(serde_json::from_str::<Value>(line).unwrap(), &[says]));

    home.write(
        "~/workflows/long.toml",
        (0..101).map(|index| format!("[[steps]]\nname = \"{index}\"\nprompt = \"x\"\n")).collect::<String>(),
    );
    (0..2001).for_each(|index| home.write(&format!("~/agents/{index}.txt"), ""));
    assert_has(home.run(&["config"]).await.2, &["1 to 100 [[steps]]", "more than 2,000 files"]);
}

#[tokio::test]
async fn only_so_many_messages_are_held_and_questions_open() {
    let home = Home::new().await;
    let (pane, server) = (home.tmux.shell("work").await, home.serve(&[]).await);
    home.tmux.type_line(&pane, "sleep 600");
    let pane = server.find("panes/list", |card| card["state"] == "running").await["id"].clone();
    let held = json!({"pane": pane, "text": "true", "submit": true, "hold": true});
    for _ in 0..100 {
        server.ok("panes/send", held.clone()).await;
    }
    assert_eq!(server.post("panes/send", held).await.0, 429);

    let _askers: Vec<_> = (0..100).map(|_| home.command(&["ask", "Which?"]).spawn().unwrap()).collect();
    let is_full = async || server.ok("asks/list", json!({})).await.get(99).cloned();
    eventually("100 questions", is_full).await;
    assert_has(home.failure(&["ask", "One more?"]).await, &["100 questions"]);
}

#[tokio::test]
async fn what_is_too_long_to_show_for_approval_is_not_done() {
    let home = Home::new().await;
    let content = format!("{}\n", "x".repeat(1023)).repeat(1025);
    home.model.push_all([Script::tool("write", json!({"path": "long", "content": content})), Script::reply("done")]);
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, "Go").await;
    server.settled(&chat).await;
    assert_has(home.last_request().last_text(), &["too long to show for approval"]);
    assert!(!home.path("long").exists());
}

#[tokio::test]
async fn a_huge_file_is_refused_and_skills_past_the_limit_are_named() {
    let home = Home::new().await;
    std::fs::File::create(home.path("huge")).unwrap().set_len((1 << 30) + 1).unwrap();
    assert_has(home.failure(&["import", "huge"]).await, &["larger than 1 GiB"]);
    assert_has(home.failure(&["screen", "read", "huge"]).await, &["larger than 8 MiB"]);

    (0..201).for_each(|index| home.write(&format!("~/skills/s{index}/SKILL.md"), "---\ndescription: d\n---\n"));
    home.model.push(Script::reply("done"));
    assert_has(home.run(&["-p", "hi"]).await.2, &["more than 200 skills"]);
}

#[tokio::test]
async fn markup_and_escapes_stay_text_in_a_listing_an_export_and_a_files_name() {
    let home = Home::new().await;
    let text = "\u{1b}]0;x\u{7}<img src=x>";
    home.model.push(Script::reply(text));
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, text).await;
    server.settled(&chat).await;
    for printed in
        [home.output(&["sessions"]).await, home.output(&["export"]).await, home.output(&["export", "-f", "json"]).await]
    {
        assert!(printed.contains("<img src=x>") && !printed.contains(['\u{1b}', '\u{7}']), "{printed:?}");
    }
    let page = server
        .http
        .get(format!("{}/chats", server.url))
        .bearer_auth(&server.token)
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    assert!(page.contains("&lt;img src=x") && !page.contains("<img src=x"));
    let name = format!("sessions/attach?session={}&name=..%2F%1B%24(x)%20a.txt", chat.as_str().unwrap());
    assert!(server.post(&name, "text").await.1["path"].as_str().unwrap().ends_with("-..----x--a.txt"));
}
