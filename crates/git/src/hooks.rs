//! Reads what a commit or a check would run, so that the user can see it first.

use std::collections::BTreeSet;
use std::path::Path;

use crate::repo::name_list;
use crate::{Repo, Result};

const CONFIG: &str = ".git/config";
/// The repository's own settings are all shown, apart from those which cannot make git run or send anything.
const HARMLESS: &str = "branch. user.name user.email core.bare core.filemode core.ignorecase core.logallrefupdates \
    core.precomposeunicode core.repositoryformatversion core.symlinks extensions. gui. lfs.repositoryformatversion \
    advice. color. commit. core.autocrlf pull. push.autosetupremote push.default rerere.";
/// Hook managers take their commands from these.
const OF_HOOK_MANAGERS: &str = ".pre-commit-config.yaml lefthook.yml lefthook.yaml .lefthook.yml lefthook-local.yml \
    .lintstagedrc .lintstagedrc.json .lintstagedrc.js lint-staged.config.js lint-staged.config.mjs";
/// Each program takes its commands from the files after it.
const DEFINED_IN: [(&str, &str); 5] = [
    ("npm npx pnpm yarn bun", "package.json"),
    ("make", "Makefile makefile GNUmakefile"),
    ("just", "justfile Justfile .justfile"),
    ("cargo", ".cargo/config.toml"),
    ("tox", "tox.ini"),
];
const ENTERS_A_FOLDER: [&str; 7] = ["cd", "pushd", "-C", "--directory", "--prefix", "--dir", "--cwd"];
const SECRET_ENDINGS: [&str; 5] = ["pass", "password", "token", "secret", "apikey"];
const MAX_NAMED_FILES: usize = 200;
const MAX_ENTERED_FOLDERS: usize = 10;

/// Prints the hooks in the folder `$1`, and those that husky's own hooks call, with a NUL after each.
const LIST_HOOKS: &str = r#"
for hook in "$1"/*; do
  case $hook in *.sample) ;; *) [ ! -f "$hook" ] || [ ! -x "$hook" ] || printf '%s\0' "$hook" ;; esac
done
case $1 in *.husky*) for hook in .husky/* "$1"/h; do [ ! -f "$hook" ] || printf '%s\0' "$hook"; done ;; esac
[ -z "$2" ] || git ls-tree -z --name-only "$2" -- "${1%/_}/" 2>/dev/null
true"#;

/// For each path on standard input, prints the path, its text now, and its text in the commit `$1`, with a NUL after
/// each. A file that is binary or very long is told by its hash.
const READ: &str = r#"
export scratch
xargs -0 sh -c 'show() {
  if tr -d "\000" <"$1" | head -c 262144 | cmp -s - "$1"; then cat "$1"
  else printf "This is binary or very long. Its hash is "; git hash-object --stdin <"$1"; fi
}
for path; do
  printf "%s\0" "$path"
  case $path in /*) file=$path ;; *) file=./$path ;; esac
  [ ! -f "$file" ] || show "$file"
  printf "\0"
  [ -z "$0" ] || ! git cat-file blob "$0:$path" >"$scratch/earlier" 2>/dev/null || show "$scratch/earlier"
  printf "\0"
done' "$1""#;

/// A hook, git's own config, or a file that defines a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    pub name: String,
    /// This is empty if there is no such file.
    pub text: String,
    /// This is its text where the branch has left its base, and empty if git did not have it then.
    pub at_base: String,
}

impl Script {
    pub fn is_config(&self) -> bool {
        self.name == CONFIG
    }
}

impl Repo {
    /// `check` is the project's command. Files that it or a hook names are read too, but not what those lead to.
    pub async fn scripts(&self, check: &str) -> Result<Vec<Script>> {
        let fork = match (self.base().await?, self.head().await?) {
            (Some(base), Some(head)) => self.ask(["merge-base", &base, &head]).await?.unwrap_or_default(),
            _ => String::new(),
        };
        let listing = self.script(LIST_HOOKS, &[&self.hooks_folder(), &fork], Vec::new()).await?;
        let hook_paths: BTreeSet<String> = listing.split_terminator('\0').map(str::to_owned).collect();
        let mut scripts = self.read_scripts(&hook_paths, &fork).await?;

        let commands: Vec<&str> = scripts.iter().map(|hook| hook.text.as_str()).chain([check]).collect();
        let mut named = files_named_in(&commands);
        if !scripts.is_empty() {
            named.extend(OF_HOOK_MANAGERS.split_whitespace().map(str::to_owned));
        }
        let named = self.read_scripts(&(&named - &hook_paths), &fork).await?;
        scripts.extend(named);
        scripts.push(Script { name: CONFIG.to_owned(), text: self.own_settings(), at_base: String::new() });
        Ok(scripts)
    }

    /// Gives the folder of the hooks if each worktree has its own, as with husky.
    pub fn worktrees_hooks_folder(&self) -> Option<String> {
        Some(self.hooks_folder()).filter(|folder| !folder.starts_with('/') && !folder.contains(".."))
    }

    fn hooks_folder(&self) -> String {
        match self.setting("core.hookspath") {
            Some(path) if path.starts_with('~') => self.host.machine().expand(path),
            Some(path) => path.trim_start_matches("./").trim_end_matches('/').to_owned(),
            None => format!("{}/hooks", self.common),
        }
    }

    async fn read_scripts(&self, paths: &BTreeSet<String>, fork: &str) -> Result<Vec<Script>> {
        let listing = self.script(READ, &[fork], name_list(&Vec::from_iter(paths))).await?;
        let fields: Vec<&str> = listing.split('\0').collect();
        let script = |[path, text, at_base]: &[&str; 3]| Script {
            name: path.strip_prefix(&self.common).map_or_else(|| (*path).to_owned(), |rest| format!(".git{rest}")),
            text: telling_part(path, text),
            at_base: telling_part(path, at_base),
        };
        let scripts = fields.as_chunks().0.iter().map(script);
        Ok(scripts.filter(|script| !script.text.is_empty() || !script.at_base.is_empty()).collect())
    }

    fn own_settings(&self) -> String {
        let is_harmless = |key: &str| {
            let is_of_a_remote =
                key.starts_with("remote.") && (key.ends_with(".fetch") || key.ends_with(".gh-resolved"));
            is_of_a_remote || HARMLESS.split_whitespace().any(|start| key.starts_with(start))
        };
        let shown = self.settings.iter().filter(|setting| setting.is_own && !is_harmless(&setting.key));
        shown.map(|setting| without_secrets(&setting.key, &setting.value)).collect()
    }
}

/// Gives a setting as a line, without its password and without the user in an address, which may be a token.
fn without_secrets(key: &str, value: &str) -> String {
    let is_secret = !key.ends_with(".askpass") && SECRET_ENDINGS.iter().any(|ending| key.ends_with(ending));
    let line = format!("{key} = {}\n", if is_secret { "…" } else { value });
    let mut parts = line.split("://");
    let first = parts.next().unwrap_or_default().to_owned();
    let without_user = |part: &str| match part.split_once('@') {
        Some((user, rest)) if !user.contains(['/', ' ', '$', '`']) => format!("://…@{rest}"),
        _ => format!("://{part}"),
    };
    first + &parts.map(without_user).collect::<String>()
}

/// Gives the words that may be files in the repository, and the files from which the named programs take commands.
fn files_named_in(commands: &[&str]) -> BTreeSet<String> {
    let is_apart = |ch: char| ch.is_whitespace() || "\"'`;&|()<>=".contains(ch);
    let words: Vec<&str> = commands.iter().flat_map(|text| text.split(is_apart)).filter(|w| !w.is_empty()).collect();
    let paths = words.iter().filter(|word| word.contains(['.', '/'])).filter_map(|word| from_the_top(word));
    let used = DEFINED_IN.iter().filter(|(programs, _)| programs.split(' ').any(|program| words.contains(&program)));
    let names: BTreeSet<&str> = paths.take(MAX_NAMED_FILES).chain(used.flat_map(|(_, all)| all.split(' '))).collect();

    let entered = words.windows(2).filter(|pair| ENTERS_A_FOLDER.contains(&pair[0]));
    let folders = entered.filter_map(|pair| from_the_top(pair[1])).take(MAX_ENTERED_FOLDERS);
    let inside = folders.flat_map(|folder| names.iter().map(move |name| format!("{folder}/{name}")));
    inside.chain(names.iter().map(|name| (*name).to_owned())).collect()
}

/// What stands before the first slash of `$TOP/lint.sh` or `$(pwd)/lint.sh` is taken for the top of the worktree.
fn from_the_top(word: &str) -> Option<&str> {
    let path = if word.starts_with(['$', '/']) { word.split_once('/')?.1 } else { word };
    let path = path.trim_start_matches("./").trim_end_matches('/');
    (!path.is_empty() && !path.starts_with(['/', '~', '-']) && !path.contains("..")).then_some(path)
}

/// Most changes to a `package.json` are to its dependencies, so only the parts that hold commands count.
fn telling_part(path: &str, text: &str) -> String {
    let package = Path::new(path).ends_with("package.json").then(|| serde_json::from_str(text).ok()).flatten();
    let Some(serde_json::Value::Object(mut package)) = package else { return text.replace("\r\n", "\n") };
    package.retain(|key, _| matches!(key.as_str(), "scripts" | "lint-staged" | "simple-git-hooks" | "husky"));
    format!("{:#}\n", serde_json::Value::Object(package))
}
