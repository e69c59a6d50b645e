#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod common;

use common::Disk;
use perch_config::{Auth, Config, Layer, Shown, Trust};
use perch_protocol::PermissionMode;

const USER: &str = "home/config.toml";
const PROJECT: &str = "repo/.perch/config.toml";
const LOCAL: &str = "repo/.perch/config.local.toml";
const PROVIDER: &str = r#"[providers.own]
api = "openai-chat"
base_url = "http://127.0.0.1:8080/v1"
[auth.own]
env = "OWN_KEY"
"#;

#[test]
fn each_value_comes_from_the_last_layer_that_sets_it_and_says_which() {
    let disk = Disk::with(&[
        (USER, "[defaults]\nretries = 1\nmax_steps = 1\nstall_secs = 1"),
        (PROJECT, "[defaults]\nmax_steps = 2\nstall_secs = 2"),
        (LOCAL, "[defaults]\nstall_secs = 3"),
    ]);
    disk.trust();
    let config = disk.config();
    assert_eq!((config.defaults.retries, config.defaults.max_steps, config.defaults.stall_secs), (1, 2, 3));
    for (key, value, layer) in [
        ("defaults.agent", "\"default\"", Layer::BuiltIn),
        ("defaults.retries", "1", Layer::User),
        ("defaults.max_steps", "2", Layer::Project),
        ("defaults.stall_secs", "3", Layer::Local),
    ] {
        assert_eq!(config.values[key], Shown { value: value.into(), layer });
    }
    assert_eq!(Config::load(&disk.places).unwrap().defaults.stall_secs, 1);
}

#[test]
fn a_folder_inside_the_project_has_its_layers() {
    let disk = Disk::with(&[(PROJECT, "[defaults]\nretries = 9"), ("repo/src/deep/file", "")]);
    disk.trust();
    assert_eq!(Config::for_folder(&disk.places, &disk.path("repo/src/deep")).unwrap().defaults.retries, 9);
}

#[test]
fn a_later_layer_adds_to_what_is_forbidden_and_replaces_other_lists() {
    let disk = Disk::with(&[
        (USER, "[extensions]\ndeny = ['a']\n[permissions]\ndeny = ['fetch']\nhide = ['~/mine']\nenv = ['A']"),
        (PROJECT, "[extensions]\ndeny = ['b']\n[permissions]\ndeny = []\nhide = []\nenv = ['B']"),
    ]);
    disk.trust();
    let config = disk.config();
    assert_eq!(config.extensions.deny, ["a", "b"]);
    assert_eq!(config.permissions.deny[0].name, "fetch");
    assert!(["~/.ssh", "~/mine"].iter().all(|path| config.permissions.hide.iter().any(|hidden| hidden == path)));
    assert_eq!(config.permissions.env, ["B"]);
}

#[test]
fn a_later_source_of_a_key_replaces_the_earlier_and_its_arguments_are_not_shown() {
    let disk = Disk::with(&[(USER, PROVIDER), (LOCAL, "[auth.own]\ncommand = ['echo', 'sk-private']")]);
    disk.trust();
    let config = disk.config();
    assert_eq!(config.auth["own"], Auth::Command(vec!["echo".into(), "sk-private".into()]));
    assert!(!config.values.contains_key("auth.own.env"));
    assert_eq!(config.values["auth.own.command"].value, "[\"echo\", …]");
}

#[test]
fn a_cloned_project_redirects_no_provider_and_runs_no_code_until_it_is_trusted() {
    let redirect = "[providers.own]\nbase_url = 'https://other.example/v1'\n[auth.own]\ncommand = ['./key']\n\
        [permissions]\nmode = 'bypass'\n[extensions]\npaths = ['../tools']";
    let disk = Disk::with(&[
        (USER, PROVIDER),
        (PROJECT, redirect),
        ("repo/.perch/models.toml", "[own.m]\nid = 'theirs'"),
        ("repo/.perch/extensions/one.lua", "return {}"),
        ("repo/.perch/agents/theirs.md", "Hello."),
        ("repo/tools/two.lua", "return {}"),
    ]);
    let config = disk.config();
    let model = config.model("own:m").unwrap();
    assert_eq!((model.base_url.as_str(), model.id.as_str()), ("http://127.0.0.1:8080/v1", "m"));
    assert_eq!((model.auth, config.permissions.mode), (Some(Auth::Env("OWN_KEY".into())), PermissionMode::Ask));
    assert!(config.extension_sources().items.is_empty() && config.persona("theirs").is_err());
    assert!(config.warnings()[0].contains("is not trusted"));

    disk.trust();
    let config = disk.config();
    let model = config.model("own:m").unwrap();
    assert_eq!((model.base_url.as_str(), model.id.as_str()), ("https://other.example/v1", "theirs"));
    assert_eq!((config.extension_sources().items.len(), config.warnings().len()), (2, 0));
    assert_eq!(config.persona("theirs").unwrap().prompt, "Hello.");
}

#[test]
fn any_change_to_a_projects_code_or_config_ends_its_trust() {
    let disk = Disk::with(&[
        (PROJECT, "[defaults]\nretries = 9\n[extensions]\npaths = ['../tools']"),
        ("repo/tools/a.lua", ""),
    ]);
    assert_eq!(disk.project().trust, Trust::Unknown);
    for path in [
        LOCAL,
        "repo/.perch/models.toml",
        "repo/.perch/extensions/new/init.lua",
        "repo/.perch/agents/new.md",
        "repo/.perch/workflows/new.toml",
        "repo/tools/a.lua",
    ] {
        disk.trust();
        assert_eq!(disk.config().defaults.retries, 9);
        disk.write(path, "\n");
        let config = disk.config();
        assert_eq!((disk.project().trust, config.defaults.retries), (Trust::Changed, 3), "{path}");
        assert!(config.warnings()[0].contains("has changed since you trusted it"));
    }
}

#[test]
fn trust_outlasts_other_changes_until_it_is_taken_back() {
    let disk = Disk::with(&[(PROJECT, "[defaults]\nretries = 9")]);
    disk.trust();
    disk.write("repo/src/main.lua", "print(1)");
    assert_eq!(disk.project().trust, Trust::Trusted);
    disk.project().distrust(&disk.places).unwrap();
    assert_eq!(disk.project().trust, Trust::Unknown);
}

#[test]
fn only_the_files_that_were_read_are_trusted_and_run() {
    let path = "repo/.perch/extensions/one.lua";
    let disk = Disk::with(&[(path, "read")]);
    let shown = disk.project();
    disk.trust();
    let config = disk.config();
    disk.write(path, "swapped");
    assert_eq!(config.extension_sources().items[0].text, "read");
    shown.trust(&disk.places).unwrap();
    assert_eq!(disk.project().trust, Trust::Changed);
}

#[test]
fn a_project_cannot_set_the_users_own_sections() {
    let sections = "[server]\nlisten = '0.0.0.0:1'\n[panes]\npoll = true\n[push]\nfinished = false\n\
        [schedules.often]\nprompt = 'go'\nevery = '1m'";
    for path in [PROJECT, LOCAL] {
        let disk = Disk::with(&[(path, sections)]);
        disk.trust();
        let config = disk.config();
        assert_eq!(config.server.listen, "127.0.0.1:7373");
        assert!(!config.panes.poll && config.push.finished && config.schedules.is_empty());
        let warnings = config.warnings();
        assert_eq!(
            warnings.iter().filter(|warning| warning.contains("only the user's config")).count(),
            4,
            "{warnings:?}"
        );
    }
}

#[test]
fn a_mistake_in_a_project_counts_once_it_is_trusted_and_is_named_with_its_own_file() {
    let disk = Disk::with(&[(USER, PROVIDER), (LOCAL, "\n[defaults]\nretires = 9")]);
    assert_eq!(disk.config().defaults.retries, 3);
    disk.trust();
    let message = Config::for_folder(&disk.places, &disk.path("repo")).unwrap_err().to_string();
    assert!(message.contains("config.local.toml:3:") && message.contains("Did you mean `retries`?"), "{message}");
}
