//! MCP, against the reference server and the client of the protocol's makers.

use std::process::Stdio;

use perch_testkit::{Script, eventually, shell, soon};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::launch::file_has;
use crate::{Home, assert_has, support};

fn reference() -> String {
    support("../../node_modules/@modelcontextprotocol/server-everything/dist/index.js")
}

/// It notes its process id in the file `pid`.
fn stdio_server(more: &str) -> String {
    let args = format!("[\"-c\", \"echo $$ >pid; exec node {} stdio\"]", reference());
    format!("[mcp.servers.all]\ncommand = \"sh\"\nargs = {args}\nwait_secs = 25\n{more}")
}

struct Program {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Program {
    fn start(command: &mut Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
        let mut process = command.spawn().unwrap();
        Self { lines: BufReader::new(process.stdout.take().unwrap()).lines(), process }
    }

    /// The makers' client, connected to `perch mcp`.
    fn client(home: &Home) -> Self {
        let mut node = Command::new("node");
        node.args([&support("mcp-client.js"), env!("CARGO_BIN_EXE_perch"), "mcp"]);
        Self::start(node.env("PERCH_HOME", home.folder.path()).env("TMPDIR", home.tmux.folder()))
    }

    async fn line(&mut self) -> String {
        soon("a line", self.lines.next_line()).await.unwrap().unwrap()
    }

    async fn call(&mut self, name: &str, arguments: Value) -> String {
        let line = format!("{}\n", json!({"name": name, "arguments": arguments}));
        self.process.stdin.as_mut().unwrap().write_all(line.as_bytes()).await.unwrap();
        self.line().await
    }
}

#[tokio::test]
async fn a_servers_tool_is_approved_like_any_other_and_a_server_that_dies_is_started_again() {
    let home = Home::with(&stdio_server("[permissions]\ndeny = [\"mcp.all.get-env\"]")).await;
    let echo = || [Script::tool("mcp__all__echo", json!({"message": "hello"})), Script::reply("Done.")];
    home.model.push_all(echo());
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.say(&chat, "One").await;
    assert_has(&server.answer("Use echo of the MCP server “all”", "Allow in this chat").await["subject"], &["hello"]);
    server.settled(&chat).await;
    assert_eq!(home.last_request().last_text(), "Echo: hello");
    assert!(!home.last_request().tool_names().iter().any(|name| name.ends_with("get-env")));
    server.command(&chat, "/mcp").await;

    let pid = home.read("~/pid");
    shell(&home.path(""), &format!("kill -9 {pid}"));
    eventually("a new server", async || {
        server.command(&chat, "/mcp").await;
        (home.read("~/pid") != pid).then_some(())
    })
    .await;
    home.model.push_all(echo());
    server.say(&chat, "Two").await;
    server.settled(&chat).await;
    assert_eq!(home.last_request().last_text(), "Echo: hello");
}

#[tokio::test]
async fn a_server_over_http_gives_text_and_pictures_and_a_slow_call_ends() {
    let arguments = ["--import", &support("on-loopback.js"), &reference(), "streamableHttp"];
    let mut remote = Program::start(Command::new("node").args(arguments));
    let port = loop {
        if let Ok(port) = remote.line().await.parse::<u16>() {
            break port;
        }
    };
    let server = format!("[mcp.servers.web]\nurl = \"http://127.0.0.1:{port}/mcp\"\nwait_secs = 25");
    let home = Home::with(&server).await;
    assert_has(home.tool("mcp__web__echo", json!({"message": "x"})).await, &["Nobody can be asked"]);

    let allowed = format!("[permissions]\nallow = [\"mcp.web.*\"]\n{server}");
    home.configure_with(&allowed);
    assert_has(home.tool("mcp__web__get-sum", json!({"a": 2, "b": 3})).await, &["is 5"]);
    home.tool("mcp__web__get-tiny-image", json!({})).await;
    assert_has(&home.last_request().body, &["data:image/png;base64,"]);
    home.configure_with(&format!("{allowed}\ntimeout_secs = 1"));
    let slow = home.tool("mcp__web__trigger-long-running-operation", json!({"duration": 600, "steps": 1})).await;
    assert_has(slow, &["“web”", "did not answer within 1 second"]);
}

#[tokio::test]
async fn a_server_that_hangs_or_fails_is_reported_holds_up_no_chat_and_keeps_its_key() {
    let home = Home::with(concat!(
        "[mcp.servers.mute]\ncommand = \"sleep\"\nargs = [\"600\"]\nwait_secs = 1\n",
        "[mcp.servers.absent]\ncommand = \"no-such-program\"\n",
        "[mcp.servers.failing]\ncommand = \"sh\"\nargs = [\"-c\", \"env >seen; echo bad key $KEY >&2\"]\n",
        "env = { KEY = \"${OWN_KEY}\" }\nwait_secs = 25\n",
    ))
    .await;
    home.model.push(Script::reply("Here."));
    let mut command = home.command(&["-p", "hi"]);
    let (code, output, errors) =
        crate::printed(soon("the turn", command.env("OWN_KEY", "sk-very-secret").output()).await.unwrap());
    assert_eq!((code, output.trim()), (0, "Here."));
    assert_has(&errors, &["“mute”. It is still starting", "Cannot start `no-such-program`", "bad key [redacted]"]);
    assert!(!home.read("~/seen").contains("OWN_KEY") && !home.stored().contains("bad key sk-very-secret"));
}

#[tokio::test]
async fn a_projects_server_starts_only_once_the_project_is_trusted() {
    let home = Home::new().await;
    home.write(".perch/config.toml", "[mcp.servers.own]\ncommand = \"touch\"\nargs = [\"started\"]");
    home.model.always(|_| Script::reply("Here."));
    home.output(&["-p", "hi"]).await;
    assert!(!home.path("started").exists());
    home.output(&["trust"]).await;
    home.output(&["-p", "hi"]).await;
    file_has(home.path("started"), "").await;
}

#[tokio::test]
async fn any_agent_can_ask_notify_and_read_and_can_send_only_if_the_config_allows() {
    let home = Home::with("[panes]\nexclude = [\"private\"]").await;
    let pane = home.tmux.session("job", "echo ready token=ghp_0123456789abcdefghijklmnopqrstuvwxyz; exec cat >got");
    home.tmux.shell("private").await;
    let mut client = Program::client(&home);
    assert_eq!(client.line().await, "ask_user notify list_panes read_pane");
    assert_has(client.call("list_panes", json!({})).await, &["Failed: ", "not serving"]);

    let server = home.serve(&[]).await;
    server.card(&pane).await;
    let question = json!({"question": "Which one?", "options": ["Red", "Blue"]});
    assert_eq!(tokio::join!(client.call("ask_user", question), server.answer("Which one?", "Blue")).0, "Blue");
    assert_eq!(client.call("notify", json!({"text": "Built"})).await, "The user has been told.");
    let listed = client.call("list_panes", json!({})).await;
    assert!(listed.contains("\"job\"") && !listed.contains("private"), "{listed}");
    let screen = client.call("read_pane", json!({"pane": "job"})).await;
    assert!(screen.contains("ready") && !screen.contains("ghp_0123"), "{screen}");
    assert_has(client.call("read_pane", json!({"pane": "private"})).await, &["There is no pane"]);
    let send = json!({"pane": "job", "text": "hello"});
    assert_has(client.call("send_to_pane", send.clone()).await, &["Failed: ", "allow_send"]);

    home.configure_with("[mcp]\nallow_send = true");
    let mut client = Program::client(&home);
    assert_has(client.line().await, &["send_to_pane"]);
    eventually("leave to send", async || (client.call("send_to_pane", send.clone()).await == "Sent.").then_some(()))
        .await;
    assert_eq!(home.tmux.file("got", 6).await, "hello\n");
    assert_has(server.ok("audit/list", json!({})).await, &["An agent, through MCP"]);
}

#[tokio::test]
async fn an_agents_words_for_another_agent_do_not_run_in_the_shell_that_it_has_left() {
    let home = Home::with("[mcp]\nallow_send = true").await;
    let pane = home.tmux.shell("job").await;
    home.tmux.type_line(&pane, "(exec -a claude cat)");
    let server = home.serve(&[]).await;
    server.find("panes/list", |card| card["tool"] == "claude").await;
    let mut client = Program::client(&home);
    client.line().await;
    client.call("list_panes", json!({})).await;
    home.tmux.run(&["send-keys", "-t", &pane, "C-c"]);
    server.find("panes/list", |card| card["tool"] == "shell").await;

    let send = json!({"pane": "job", "text": "echo sent >>got"});
    assert_has(client.call("send_to_pane", send.clone()).await, &["no longer has the pane"]);
    client.call("read_pane", json!({"pane": "job"})).await;
    assert_eq!(client.call("send_to_pane", send).await, "Sent.");
    assert_eq!(home.tmux.file("got", 1).await, "sent\n");
}

#[tokio::test]
async fn no_more_tools_are_offered_than_a_model_takes() {
    let home = Home::with(&stdio_server("")).await;
    home.write(
        "~/extensions/many.lua",
        "for i = 1, 100 do perch.tool{ name = 't' .. i, description = 'x', run = print } end",
    );
    home.model.push(Script::reply("Here."));
    assert_has(home.run(&["-p", "hi"]).await.2, &["of MCP servers, since a model takes no more"]);
    assert_eq!(home.last_request().tool_names().len(), 127);
}

#[tokio::test]
async fn another_agent_directs_tasks_only_under_its_switch_and_finishing_asks_the_user() {
    let home = crate::foreman::with_agents("").await;
    let server = home.serve(&[]).await;
    let task = json!({"folder": home.path("shop"), "launcher": "one", "prompt": "Run: touch fixed", "branch": "fix"});
    let mut client = Program::client(&home);
    assert!(!client.line().await.contains("start_task"));
    assert_has(client.call("start_task", task.clone()).await, &["Failed: ", "allow_tasks"]);

    home.write("~/config.toml", home.read("~/config.toml") + "\n[mcp]\nallow_tasks = true");
    let started = async || serde_json::from_str::<Value>(&client.call("start_task", task.clone()).await).ok();
    let pane = eventually("leave to start", started).await["id"].clone();
    let with_commands =
        json!({"folder": home.path("shop"), "launcher": "one", "prompt": "x", "commands": {"check": "true"}});
    assert_has(client.call("start_task", with_commands).await, &["Only the user sets"]);
    let (ended, _) =
        tokio::join!(client.call("wait_for_panes", json!({"panes": [pane]})), server.answer("Run it?", "Yes"));
    assert_has(ended, &["done"]);
    assert_has(
        client.call("pane_result", json!({"pane": pane})).await,
        &["Done with Run: touch fixed", "\"path\":\"fixed\""],
    );
    for (label, said) in [("Deny", "denied"), ("Allow", "Merged into main.")] {
        assert!(!home.path("shop/fixed").exists());
        let finishing = client.call("finish_task", json!({"pane": pane, "how": "merge"}));
        assert_has(tokio::join!(finishing, server.answer("shop · fix", label)).0, &[said]);
    }
    assert_eq!(client.call("close_pane", json!({"pane": pane})).await, "Done.");
    assert_has(client.call("wait_for_panes", json!({"panes": [pane]})).await, &["closed"]);
}
