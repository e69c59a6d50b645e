//! Installs rocks with LuaRocks, into a tree of Perch's own.
//!
//! Two runs of LuaRocks would damage the tree's index, so each install begins when those before it have ended. Only a
//! caller that needs a missing rock waits for it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use futures::future::{BoxFuture, FutureExt, Shared};
use parking_lot::Mutex;
use perch_host::{HostError, Run};
use perch_protocol::excerpt;

const DEADLINE: Duration = Duration::from_secs(300);

type Wanted = (PathBuf, Option<String>);
type Install = Shared<BoxFuture<'static, Result<(), String>>>;

/// These are the installs that run or wait, by the folder of their rock and the version that is wanted.
static UNDER_WAY: LazyLock<Mutex<HashMap<Wanted, Install>>> = LazyLock::new(Mutex::default);

/// A rock is written as `NAME` or `NAME VERSION`.
pub(crate) fn name_of(rock: &str) -> &str {
    rock.split_whitespace().next().unwrap_or_default()
}

pub(crate) async fn install(tree: &Path, rock: &str) -> Result<(), String> {
    let words: Vec<String> = rock.split_whitespace().map(str::to_owned).collect();
    if !(1..=2).contains(&words.len()) || !words.iter().all(|word| is_plain(word)) {
        return Err("write it as \"NAME\" or \"NAME VERSION\".".to_owned());
    }
    match begin_install(tree, words) {
        Some(install) => install.await,
        None => Ok(()),
    }
}

/// Gives `None` if the rock is there already. An install goes on even if its caller goes away.
fn begin_install(tree: &Path, words: Vec<String>) -> Option<Install> {
    let folder = tree.join("lib/luarocks/rocks-5.4").join(words[0].to_lowercase());
    let mut under_way = UNDER_WAY.lock();
    under_way.retain(|_, install| install.peek().is_none());
    let wanted = (folder.clone(), words.get(1).cloned());
    // Callers share one attempt, or each would wait for all the failures before its own.
    if let Some(install) = under_way.get(&wanted) {
        return Some(install.clone());
    }
    // LuaRocks makes the folder early, so it proves nothing while an install runs.
    if under_way.keys().all(|(other, _)| *other != folder) && has_version(&folder, words.get(1)) {
        return None;
    }
    let earlier: Vec<Install> = under_way.values().cloned().collect();
    let tree = tree.to_owned();
    let install = async move {
        futures::future::join_all(earlier).await;
        if has_version(&folder, words.get(1)) { Ok(()) } else { run_luarocks(&tree, &words).await }
    };
    let install = install.boxed().shared();
    tokio::spawn(install.clone());
    under_way.insert(wanted, install.clone());
    Some(install)
}

fn is_plain(word: &str) -> bool {
    word.starts_with(char::is_alphanumeric) && word.chars().all(|ch| ch.is_ascii_alphanumeric() || "-_.".contains(ch))
}

/// Whether the rock in `folder` is installed in the `wanted` version. Without one, any version will do.
fn has_version(folder: &Path, wanted: Option<&String>) -> bool {
    let mut installed = folder.read_dir().into_iter().flatten().flatten();
    installed.any(|entry| {
        let version = entry.file_name().to_string_lossy().into_owned();
        wanted.is_none_or(|wanted| version == *wanted || version.starts_with(&format!("{wanted}-")))
    })
}

async fn run_luarocks(tree: &Path, words: &[String]) -> Result<(), String> {
    let run = Run::new(["luarocks", "--lua-version", "5.4", "--tree"], DEADLINE);
    let output = run.here(|luarocks| {
        // Elsewhere it would read a project's own LuaRocks config, which is code.
        luarocks.current_dir("/").arg(tree).arg("install").args(words);
    });
    match output.await {
        Ok(output) if output.succeeded() => Ok(()),
        Ok(output) => Err(excerpt(&output.stderr, 600)),
        Err(HostError::NotInstalled { .. }) => {
            Err("`luarocks` is not on the path. Install LuaRocks and Lua 5.4.".to_owned())
        }
        Err(HostError::Timeout { .. }) => Err("LuaRocks took more than five minutes.".to_owned()),
        Err(error) => Err(error.to_string()),
    }
}
