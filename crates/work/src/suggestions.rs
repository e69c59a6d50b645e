//! Guesses a project's commands from the files at its top.

use std::collections::BTreeMap;

use perch_protocol::Recipe;
use serde_json::Value;

/// Their text is read. Of the other files only the name counts.
pub(crate) const READ: [&str; 3] = ["package.json", "Makefile", "justfile"];
/// These are offered for copying, where git ignores them.
pub(crate) const SECRETS: [&str; 4] = [".env", ".env.*", ".envrc", ".dev.vars"];

/// A lock file, its package manager, and the command that installs what it names.
const JAVASCRIPT: [(&str, &str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn", "yarn install"),
    ("bun.lock", "bun", "bun install"),
    ("bun.lockb", "bun", "bun install"),
    ("package-lock.json", "npm", "npm ci"),
];
/// A file, with the set-up and the check that it suggests.
const OTHERS: [(&str, &str, &str); 7] = [
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("uv.lock", "uv sync", "uv run pytest"),
    ("poetry.lock", "poetry install", "poetry run pytest"),
    ("Gemfile", "bundle install", "bundle exec rake"),
    ("mix.exs", "mix deps.get", "mix test"),
    ("gradlew", "", "./gradlew check"),
];

/// `files` has the name of each file at the top, with the text of those in [`READ`].
pub(crate) fn suggest(files: &BTreeMap<&str, &str>) -> Recipe {
    let of_language = OTHERS.iter().filter(|(name, ..)| files.contains_key(name)).map(|(_, setup, check)| Recipe {
        setup: (*setup).to_owned(),
        check: (*check).to_owned(),
        ..Recipe::default()
    });
    // What the project has written down itself wins over what its language usually does.
    let mut guesses = vec![of_targets(files, "Makefile", "make"), of_targets(files, "justfile", "just")];
    guesses.extend(of_package(files));
    guesses.extend(of_language);
    let first = |part: fn(&Recipe) -> &String| guesses.iter().map(part).find(|command| !command.is_empty()).cloned();
    Recipe {
        copy: Vec::new(),
        setup: first(|guess| &guess.setup).unwrap_or_default(),
        check: first(|guess| &guess.check).unwrap_or_default(),
        run: first(|guess| &guess.run).unwrap_or_default(),
    }
}

fn of_targets(files: &BTreeMap<&str, &str>, file: &str, program: &str) -> Recipe {
    let text = files.get(file).copied().unwrap_or_default();
    let has_target = |name: &&&str| {
        text.lines().filter_map(|line| line.strip_prefix(**name)?.strip_prefix(':')).any(|rest| !rest.starts_with('='))
    };
    let command = |names: &[&str]| names.iter().find(has_target).map(|name| format!("{program} {name}"));
    Recipe {
        copy: Vec::new(),
        setup: command(&["setup", "bootstrap"]).unwrap_or_default(),
        check: command(&["test", "check"]).unwrap_or_default(),
        run: command(&["dev", "run", "serve"]).unwrap_or_default(),
    }
}

fn of_package(files: &BTreeMap<&str, &str>) -> Option<Recipe> {
    let package: Value = serde_json::from_str(files.get("package.json")?.trim_start_matches('\u{feff}')).ok()?;
    let locked = JAVASCRIPT.iter().find(|(lock, ..)| files.contains_key(lock));
    // Without a lock file, a plain install would add one to the task's changes.
    let (manager, setup) = locked.map_or(("npm", "npm install --no-package-lock"), |(_, own, setup)| (own, setup));
    // `npm init` writes a test script that only fails.
    let has_script =
        |name: &&&str| package["scripts"][**name].as_str().is_some_and(|script| !script.contains("no test specified"));
    let command = |names: &[&str]| names.iter().find(has_script).map(|name| format!("{manager} run {name}"));
    Some(Recipe {
        copy: Vec::new(),
        setup: setup.to_owned(),
        check: command(&["test", "check", "build"]).unwrap_or_default(),
        run: command(&["dev", "start"]).unwrap_or_default(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(files: &[(&str, &str)]) -> [String; 3] {
        let Recipe { setup, check, run, .. } = suggest(&files.iter().copied().collect());
        [setup, check, run]
    }

    #[test]
    fn the_projects_own_words_come_before_its_languages_habits() {
        let package = "\u{feff}{\"scripts\": {\"dev\": \"vite\", \"build\": \"vite build\", \"test\": \"echo no test specified\"}}";
        assert_eq!(
            commands(&[("package.json", package), ("pnpm-lock.yaml", "")]),
            ["pnpm install --frozen-lockfile", "pnpm run build", "pnpm run dev"]
        );
        assert_eq!(commands(&[("Cargo.toml", ""), ("Makefile", "run:= 1\r\ntest: lint\r\n")]), ["", "make test", ""]);
        assert_eq!(commands(&[("Cargo.toml", ""), ("package.json", "{")]), ["", "cargo test", ""]);
        assert_eq!(commands(&[("README.md", "")]), ["", "", ""]);
    }
}
