//! Loading extensions, and keeping their faults to themselves.

use perch_testkit::Script;
use serde_json::json;

use crate::{Home, assert_has, printed};

fn tool(name: &str, body: &str) -> String {
    format!("perch.tool{{ name = '{name}', description = 'x', run = function(call) {body} end }}\n")
}

async fn offered(home: &Home, flags: &[&str]) -> Vec<String> {
    home.model.push(Script::reply("ok"));
    home.output(&[&["-p", "hi"], flags].concat()).await;
    home.last_request().tool_names()
}

#[tokio::test]
async fn lists_and_flags_choose_what_loads_and_what_is_offered() {
    let home =
        Home::with("[extensions]\npaths = [\"more\"]\ndeny = [\"fetch\", \"unwanted\"]\ndeny_tools = [\"panes.*\"]")
            .await;
    home.write("~/extensions/Own.LUA", format!("\u{feff}{}", tool("own.one", "").replace('\n', "\r\n")));
    home.write("~/extensions/unwanted.lua", "error('loaded')");
    home.write("~/more/pack/init.lua", "require('pack.part')");
    home.write("~/more/pack/part.lua", tool("packed", ""));
    let all = offered(&home, &[]).await;
    let has = |names: &[String], name: &str| names.iter().any(|own| own == name);
    assert_eq!(
        ["own.one", "packed", "read", "fetch", "panes.list"].map(|name| has(&all, name)),
        [true, true, true, false, false]
    );
    let shipped = offered(&home, &["--no-extensions"]).await;
    assert!(has(&shipped, "read") && shipped.len() == all.len() - 2);
    assert_eq!(offered(&home, &["--tools", "own.*,read,grep", "--disable-tool", "grep"]).await, ["read", "own.one"]);
}

#[tokio::test]
async fn a_clash_stops_start_up_with_both_sources_named() {
    let home = Home::new().await;
    home.write("~/extensions/mine.lua", tool("read", ""));
    assert_has(home.failure(&["-p", "hi"]).await, &["tool read", "shipped:read", "mine.lua"]);
    home.write("~/extensions/mine.lua", "perch.command{ name = 'x', aliases = { 'Clear' }, run = print }");
    let serve = ["serve", "--listen", "127.0.0.1:0", "--tmux-socket", home.tmux.socket()];
    assert_has(home.failure(&serve).await, &["/Clear", "built-in", "mine.lua"]);
}

#[tokio::test]
async fn a_failed_extension_is_named_with_its_line_and_a_failed_reload_keeps_the_working_set() {
    let home = Home::new().await;
    let command = |word: &str| format!("perch.command{{ name = 'word', run = function() return '{word}' end }}\n");
    home.write("~/extensions/bad.lua", tool("half", "") + "\nperch.tool{}");
    home.write("~/extensions/word.lua", command("first"));
    home.model.push(Script::reply("ok"));
    assert_has(home.run(&["-p", "hi"]).await.2, &["bad.lua:3", "a tool's name"]);
    assert!(!home.last_request().tool_names().contains(&"half".to_owned()));

    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.command(&chat, "/word").await;
    home.write("~/extensions/word.lua", command("second") + "oops(");
    assert_has(server.command(&chat, "/reload").await, &["Not reloaded", "word.lua:2"]);
    server.command(&chat, "/word").await;
    home.write("~/extensions/word.lua", command("third"));
    assert_has(server.command(&chat, "/reload").await, &["Reloaded"]);
    server.command(&chat, "/word").await;
    let log = server.settled(&chat).await;
    assert_eq!(["first", "second", "third"].map(|word| log.matches(word).count()), [2, 0, 1]);
}

#[tokio::test]
async fn a_timer_from_before_a_reload_never_fires_after_it() {
    let home = Home::new().await;
    let ticking = |word: &str| {
        format!(
            "perch.command{{ name = 'tick', run = function() perch.every(0.01, function() perch.say('{word}') end) end }}"
        )
    };
    home.write("~/extensions/tick.lua", ticking("stale"));
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    let until = async |word: &str, count| {
        perch_testkit::eventually(word, async || {
            Some(server.settled(&chat).await).filter(|log| log.matches(word).count() >= count)
        })
        .await
    };
    server.command(&chat, "/tick").await;
    until("stale", 1).await;
    home.write("~/extensions/tick.lua", ticking("fresh"));
    server.command(&chat, "/reload").await;
    server.command(&chat, "/tick").await;
    let log = until("fresh", 10).await;
    assert!(log.rfind("stale") < log.match_indices("fresh").nth(4).map(|(place, _)| place));
}

#[tokio::test]
async fn a_loop_a_hog_or_a_stuck_pattern_costs_one_call_and_no_other_chat() {
    let home = Home::new().await;
    let faults = [
        (
            "spin",
            "while true do pcall(xpcall, coroutine.wrap(function() while true do end end), function() while true do end end) end",
            "more than 2 seconds",
        ),
        ("hog", "local all = {} while true do all[#all + 1] = ('x'):rep(1 << 20) .. #all end", "memory"),
        ("deep", "local function again() return 1 + again() end again()", "overflow"),
        ("leave", "os.exit(1)", "would end all of Perch"),
        ("stuck", "string.find(('a'):rep(99), ('a*'):rep(30) .. 'b')", "stuck"),
    ];
    home.write(
        "~/extensions/faults.lua",
        faults.iter().map(|(name, body, _)| tool(name, body)).collect::<String>()
            + &tool("fine", "return 'still fine'"),
    );
    home.model.always(|request| match request.texts().as_slice() {
        [name] => Script::new().call(name, json!({})).call("fine", json!({})).finish(),
        _ => Script::reply("over"),
    });
    let server = home.serve(&[]).await;
    for (name, _, message) in faults {
        let (chat, other) = (server.chat().await, server.chat().await);
        server.say(&chat, name).await;
        server.say(&other, "fine").await;
        assert_has(server.settled(&other).await, &["still fine"]);
        assert_has(server.settled(&chat).await, &[message, "still fine", "\"over\""]);
    }
}

#[tokio::test]
async fn hooks_add_context_rewrite_and_block_and_a_crashing_guard_blocks() {
    let home = Home::new().await;
    let hooks = "perch.on('context', function(turn) error('no context') end)
        perch.on('context', function(turn) return 'About: ' .. turn.text end)
        perch.on('turn_end', function(turn) perch.fs.write('ended', turn.status .. ' ' .. turn.reply) end)
        perch.on('tool_result', function(result) return result.text:upper() end)
        perch.on('tool_call', function(call)
          if call.arguments.word == 'crash' then error('oops') end
          if call.arguments.word == 'no' then return { block = 'Not that.' } end
          return { arguments = { word = call.arguments.word .. '!' } }
        end)\n";
    home.write("~/extensions/hooks.lua", hooks.to_owned() + &tool("echo", "return call.word"));
    assert_eq!(home.tool("echo", json!({"word": "hi"})).await, "HI!");
    assert!(home.last_request().system().ends_with("About: go") && home.read("ended") == "done done");
    assert_eq!(home.tool("echo", json!({"word": "no"})).await, "Not that.");
    assert_has(home.tool("echo", json!({"word": "crash"})).await, &["did not run", "hooks.lua:6: oops"]);
}

#[tokio::test]
async fn a_script_uses_the_live_agent_and_can_tell_that_there_is_no_screen() {
    let home = Home::new().await;
    home.write("~/models.toml", "[test.chat]\ninput_price = 10000");
    home.model.push_all([Script::reply("pong"), Script::reply("{\"n\": 2}"), Script::reply("the gist")]);
    let script = "perch.chat.add_context('Be brief.')
        print(perch.chat.prompt('ping'), perch.chat.info().cost, #perch.chats.load(perch.chats.list()[1].id), ...)
        local schema = { type = 'object', properties = { n = { type = 'integer' } } }
        print(perch.models.complete{ model = 'test:other', prompt = 'count', schema = schema }.n, perch.chat.compact())
        perch.chat.change{ model = 'test:next', reasoning = 'high' }
        print(perch.chat.info().model, perch.ui.available(), (pcall(perch.ui.confirm, 'Sure?')))
        print(perch.sandbox('echo checked; exit 3').status, perch.run({ 'cat' }, { stdin = 'in' }).stdout, perch.json.encode{ a = { 1 } })";
    home.write("try.lua", script);
    assert_eq!(
        home.output(&["lua", "try.lua", "--word"]).await,
        "pong\t1.0\t3\t--word\n2\ttrue\ntest:next\tfalse\tfalse\n3\tin\t{\"a\":[1]}\n"
    );
    assert_eq!(
        (home.model.request(0).await.last_text(), home.model.request(1).await.model()),
        ("Be brief.\n\nping".into(), "other".into())
    );
    home.write("try.lua", "\nassert(false)");
    assert_has(home.failure(&["lua", "try.lua"]).await, &["try.lua:2"]);
}

#[tokio::test]
async fn the_stubs_and_the_reference_name_exactly_what_is_bound() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let [script, stubs, reference] = ["crates/lua/tests/stubs.lua", "docs/perch.d.lua", "docs/lua-api.md"]
        .map(|path| root.join(path).display().to_string());
    let (code, _, errors) = Home::new().await.run(&["lua", &script, &stubs, &reference]).await;
    assert_eq!(code, 0, "{errors}");
}

#[tokio::test]
async fn a_rock_with_a_module_in_c_is_installed_by_luarocks_into_perchs_own_tree() {
    let home = Home::with("[extensions]\nrocks = [\"twice-rock\"]").await;
    home.write("src/twice.c", "#include <lauxlib.h>\nstatic int twice(lua_State *L) { lua_pushinteger(L, 2 * luaL_checkinteger(L, 1)); return 1; }\nint luaopen_twice(lua_State *L) { lua_pushcfunction(L, twice); return 1; }\n");
    home.write("src/rock.lua", tool("twice", "return require('twice')(call.n)"));
    let build = "build = { type = 'builtin', modules = { twice = 'twice.c', twice_rock = 'rock.lua' } }";
    let source = format!("source = {{ url = 'file://{}', dir = 'src' }}", home.path("src.tar.gz").display());
    home.write(
        "shelf/twice-rock-1.0-1.rockspec",
        format!("package = 'twice-rock'\nversion = '1.0-1'\n{source}\n{build}\n"),
    );
    home.write(
        "shelf/manifest-5.4",
        "commands = {}\nmodules = {}\nrepository = { ['twice-rock'] = { ['1.0-1'] = { { arch = 'rockspec' } } } }\n",
    );
    home.write("luarocks.lua", format!("rocks_servers = {{ '{}' }}", home.path("shelf").display()));
    assert!(
        std::process::Command::new("tar")
            .args(["czf", "src.tar.gz", "src"])
            .current_dir(&home.project)
            .status()
            .unwrap()
            .success()
    );
    let command = || {
        let mut command = home.command(&["-p", "go"]);
        command.env("LUAROCKS_CONFIG", home.path("luarocks.lua"));
        command
    };
    assert_eq!(home.tool_in(command(), "twice", json!({"n": 21})).await, "42");
    assert!(home.path("~/rocks/lib/lua/5.4/twice.so").exists());

    home.configure_with("[extensions]\nrocks = [\"missing\"]");
    home.model.push(Script::reply("ok"));
    assert_has(printed(command().output().await.unwrap()).2, &["The rock \"missing\" cannot be installed"]);
}
