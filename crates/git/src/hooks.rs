//! Reads what a commit or a check would run, so that the user can see it first.

use std::collections::BTreeSet;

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
const MAX_NAMED_FILES: usize = 200;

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
        let hook_paths: BTreeSet<&str> = listing.split_terminator('\0').collect();
        let mut scripts = self.read_scripts(&hook_paths, &fork).await?;

        let commands: Vec<&str> = scripts.iter().map(|hook| hook.text.as_str()).chain([check]).collect();
        let mut named = files_named_in(&commands);
        if !scripts.is_empty() {
            named.extend(OF_HOOK_MANAGERS.split_whitespace());
        }
        let named = self.read_scripts(&(&named - &hook_paths), &fork).await?;
        scripts.extend(named);
        scripts.push(Script { name: CONFIG.to_owned(), text: self.own_settings(), at_base: String::new() });
        Ok(scripts)
    }

    fn hooks_folder(&self) -> String {
        match self.setting("core.hookspath") {
            Some(path) if path.starts_with('~') => self.host.machine().expand(path),
            Some(path) => path.trim_start_matches("./").trim_end_matches('/').to_owned(),
            None => format!("{}/hooks", self.common),
        }
    }

    async fn read_scripts(&self, paths: &BTreeSet<&str>, fork: &str) -> Result<Vec<Script>> {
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
        shown.map(|setting| format!("{} = {}\n", setting.key, setting.value)).collect()
    }
}

/// Gives the words that may be files in the repository, and the files from which the named programs take commands.
fn files_named_in<'a>(commands: &[&'a str]) -> BTreeSet<&'a str> {
    let is_apart = |ch: char| ch.is_whitespace() || "\"'`;&|()<>=".contains(ch);
    let words: BTreeSet<&str> = commands.iter().flat_map(|command| command.split(is_apart)).collect();
    let is_inside =
        |word: &&str| word.contains(['.', '/']) && !word.starts_with(['/', '~', '-']) && !word.contains("..");
    let paths = words.iter().copied().filter(is_inside).map(|word| word.trim_start_matches("./"));
    let used = DEFINED_IN.iter().filter(|(programs, _)| programs.split(' ').any(|program| words.contains(program)));
    paths.take(MAX_NAMED_FILES).chain(used.flat_map(|(_, files)| files.split(' '))).collect()
}

/// Most changes to a `package.json` are to its dependencies, so only the parts that hold commands count.
fn telling_part(path: &str, text: &str) -> String {
    let package = (path == "package.json").then(|| serde_json::from_str(text).ok()).flatten();
    let Some(serde_json::Value::Object(mut package)) = package else { return text.replace("\r\n", "\n") };
    package.retain(|key, _| matches!(key.as_str(), "scripts" | "lint-staged" | "simple-git-hooks" | "husky"));
    format!("{:#}\n", serde_json::Value::Object(package))
}
