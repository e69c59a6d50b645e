//! Installs rocks with LuaRocks, into a tree of Perch's own.

use std::io::ErrorKind;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use perch_protocol::excerpt;
use tokio::process::Command;
use tokio::sync::Mutex;

const DEADLINE: Duration = Duration::from_secs(300);

/// A rock is written as `NAME` or `NAME VERSION`.
pub(crate) fn name_of(rock: &str) -> &str {
    rock.split_whitespace().next().unwrap_or_default()
}

pub(crate) async fn install(tree: &Path, rock: &str) -> Result<(), String> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());
    let words: Vec<&str> = rock.split_whitespace().collect();
    let is_plain = |word: &&str| {
        word.starts_with(char::is_alphanumeric)
            && word.chars().all(|ch| ch.is_ascii_alphanumeric() || "-_.".contains(ch))
    };
    if !(1..=2).contains(&words.len()) || !words.iter().all(is_plain) {
        return Err("write it as \"NAME\" or \"NAME VERSION\".".to_owned());
    }
    let _turn = ONE_AT_A_TIME.lock().await;
    let mut versions =
        tree.join("lib/luarocks/rocks-5.4").join(words[0].to_lowercase()).read_dir().into_iter().flatten().flatten();
    let fits = |have: &str, wanted: &&str| have == *wanted || have.starts_with(&format!("{wanted}-"));
    if versions.any(|have| words.get(1).is_none_or(|wanted| fits(&have.file_name().to_string_lossy(), wanted))) {
        return Ok(());
    }
    let mut luarocks = Command::new("luarocks");
    // Elsewhere it would read a project's own LuaRocks config, which is code.
    luarocks.current_dir("/").args(["--lua-version", "5.4", "--tree"]).arg(tree).arg("install").args(words);
    match tokio::time::timeout(DEADLINE, luarocks.stdin(Stdio::null()).kill_on_drop(true).output()).await {
        Ok(Ok(output)) if output.status.success() => Ok(()),
        Ok(Ok(output)) => Err(excerpt(&String::from_utf8_lossy(&output.stderr), 600)),
        Ok(Err(error)) if error.kind() == ErrorKind::NotFound => {
            Err("`luarocks` is not on the path. Install LuaRocks and Lua 5.4.".to_owned())
        }
        Ok(Err(error)) => Err(error.to_string()),
        Err(_) => Err("LuaRocks took more than five minutes.".to_owned()),
    }
}
