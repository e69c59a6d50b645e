//! Profiles, workflows and extensions, as they are found on the disk.

#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod common;

use common::Disk;
use perch_config::{Config, Profile};
use perch_protocol::Reasoning;

fn profile(config: &Config, name: &str) -> Profile {
    config.profiles().items.into_iter().find(|profile| profile.persona.name == name).unwrap()
}

/// Takes five lines.
fn step(name: &str, more: &str) -> String {
    format!("[[steps]]\nname = '{name}'\nprompt = 'Do it.'\n{more}\n\n")
}

/// Each module, and whether it is an extension.
fn modules(config: &Config) -> Vec<String> {
    let sources = config.extension_sources().items;
    let mut modules: Vec<String> =
        sources.iter().map(|source| format!("{} {}", source.module, source.is_entry)).collect();
    modules.sort();
    modules
}

#[test]
fn the_shipped_profiles_are_there_without_any_file() {
    let found = Disk::with(&[]).config().profiles();
    let names: Vec<&str> = found.items.iter().map(|profile| profile.persona.name.as_str()).collect();
    assert_eq!(names, ["default", "general", "explorer", "reviewer"]);
    assert!(found.problems.is_empty() && found.items.iter().all(|profile| profile.notes.is_empty()), "{found:?}");
}

#[test]
fn profiles_are_found_in_any_subfolder_and_are_named_after_their_file_unless_they_say() {
    let disk = Disk::with(&[
        ("home/agents/team/deep/Code Checker.md", "Check."),
        ("home/agents/file.md", "---\nname: scout\nreasoning: high\n---\nLook."),
        ("home/agents/.hidden/secret.md", "No."),
        ("home/agents/notes.txt", "No."),
    ]);
    let config = disk.config();
    assert_eq!(config.persona("code-checker").unwrap().prompt, "Check.");
    assert_eq!(config.persona("Scout").unwrap().reasoning, Some(Reasoning::High));
    assert!(["file", "secret", "notes"].iter().all(|name| config.persona(name).is_err()));
}

#[test]
fn a_projects_profile_wins_over_the_users_which_wins_over_a_shipped_one() {
    let disk = Disk::with(&[("home/agents/reviewer.md", "Mine."), ("repo/.perch/agents/sub/reviewer.md", "Ours.")]);
    assert_eq!(disk.config().persona("reviewer").unwrap().prompt, "Mine.");
    disk.trust();
    assert_eq!(disk.config().persona("reviewer").unwrap().prompt, "Ours.");
    assert_eq!(disk.config().profiles().items.len(), 4);
}

#[test]
fn another_agents_profile_loads_with_a_note_on_what_is_ignored() {
    let listed =
        "---\ndescription: Use it when: tests fail\ntools: Read, Bash, Glob\nmodel: inherit\ncolor: red\n---\nFix.";
    let switched = "---\nmode: subagent\ntemperature: 0.1\ntools:\n  bash: false\n  read: true\n---\nRead.";
    let disk = Disk::with(&[("home/agents/listed.md", listed), ("home/agents/switched.md", switched)]);
    let config = disk.config();

    let Profile { persona, notes, .. } = profile(&config, "listed");
    assert_eq!((persona.description.as_str(), persona.model), ("Use it when: tests fail", None));
    assert_eq!(persona.tools.unwrap(), ["read", "shell", "find"]);
    assert!(notes[0].contains("\"inherit\"") && notes[1] == "These keys are ignored: color.", "{notes:?}");

    let Profile { persona, notes, .. } = profile(&config, "switched");
    assert_eq!(persona.tools.unwrap(), ["*", "!shell"]);
    assert_eq!(notes, ["These keys are ignored: mode, temperature."]);
}

#[test]
fn tools_that_a_profile_disallows_are_taken_away_and_a_broken_one_is_not_replaced_by_the_shipped_one() {
    let disk = Disk::with(&[
        ("home/agents/claude.md", "---\ndisallowedTools: Write, Edit, Bash, mcp__db\n---\nLook."),
        ("home/agents/open.md", "---\npermission:\n  edit: deny\n  bash: ask\n---\nLook."),
        ("home/agents/mine.md", "---\nname: general\ntool: read\n---\nLook."),
    ]);
    let tools = |name| disk.config().persona(name).map(|persona| persona.tools.unwrap());
    assert_eq!(tools("claude").unwrap(), ["*", "!write", "!edit", "!shell", "!mcp.db.*"]);
    assert_eq!(tools("open").unwrap(), ["*", "!edit", "!write"]);
    assert!(tools("general").unwrap_err().to_string().contains("mine.md:3"));
}

#[test]
fn a_bad_profile_is_named_with_its_line_while_the_others_load() {
    for (text, expected) in [
        ("---\ndescription: x\nreasoning: lots\n---\nHi.", "bad.md:3: `reasoning`"),
        ("\n---\n\ntools: 3\n---\nHi.", "bad.md:4: `tools`"),
        ("---\ntool: read\n---\nHi.", "bad.md:2: `tool`: Perch does not know this limit"),
        ("---\ntools:\n---\nHi.", "bad.md:2: `tools`: expected a list"),
        ("---\npermissionMode: plan\n---\nHi.", "bad.md:2: `permissionMode`"),
        ("---\ndisallowedTools: Bash(git push:*)\n---\nHi.", "cannot keep to `Bash(git push:*)`"),
        ("---\ndisallowedTools: Wirte\n---\nHi.", "Did you mean `write`?"),
        ("<!-- Mine -->\n---\ntools: read\n---\nHi.", "bad.md:3: this would limit the tools"),
        ("---\ndescription: x\nHi.", "bad.md:1: the front matter has no closing"),
        ("---\nname: a\nmodel: b: c\n---\nHi.", "bad.md:3: the front matter is not YAML"),
    ] {
        let disk = Disk::with(&[("home/agents/bad.md", text), ("home/agents/good.md", "Fine.")]);
        let config = disk.config();
        let problems = config.profiles().problems;
        assert!(problems.len() == 1 && problems[0].contains(expected), "{problems:?}");
        assert_eq!(config.persona("good").unwrap().prompt, "Fine.");
        assert!(config.persona("bad").unwrap_err().to_string().contains(expected));
    }
}

#[test]
fn a_profile_reads_the_same_however_it_was_saved() {
    let text = "\u{feff}---\r\ndescription: Saved elsewhere\r\n---\r\nOne.\r\nTwo.\r\n";
    let persona = Disk::with(&[("home/agents/WINDOWS.MD", text)]).config().persona("windows").unwrap();
    assert_eq!([persona.description, persona.prompt], ["Saved elsewhere", "One.\nTwo."]);
}

#[test]
fn a_workflows_steps_are_put_in_stages_after_all_that_they_need() {
    let steps = [
        step("ship", "needs = ['plan', 'test']"),
        step("test", "needs = ['plan']"),
        step("plan", "agent = 'explorer'"),
        step("note", ""),
    ];
    let found = Disk::with(&[("home/workflows/My Release.toml", steps.concat().as_str())]).config().workflows();
    assert_eq!(found.problems, Vec::<String>::new());
    assert_eq!(found.items[0].name, "my-release");
    let stages: Vec<(&str, usize)> = found.items[0].steps.iter().map(|step| (step.name.as_str(), step.stage)).collect();
    assert_eq!(stages, [("plan", 0), ("note", 0), ("test", 1), ("ship", 2)]);
}

#[test]
fn a_workflow_that_cannot_run_is_named_with_its_step_while_the_others_load() {
    for (rest, expected) in [
        (step("b", "needs = ['c']") + &step("c", "needs = ['b']"), "a cycle among: b, c"),
        (step("b", "needs = ['b']"), "a cycle among: b"),
        (step("b", "needs = ['nothing']"), "it needs `nothing`, which is no step"),
        (step("b", "agent = 'nobody'"), "There is no agent \"nobody\""),
        (step("b", "agent = 'general'\npane = 'build'"), "not both"),
        (step("a", ""), "another step has this name"),
    ] {
        let (good, bad) = (step("a", ""), step("a", "") + &rest);
        let disk =
            Disk::with(&[("home/workflows/bad.toml", bad.as_str()), ("home/workflows/good.toml", good.as_str())]);
        let found = disk.config().workflows();
        assert!(found.problems[0].contains("bad.toml:6: step `") && found.problems[0].contains(expected), "{found:?}");
        assert_eq!((found.items.len(), found.items[0].name.as_str()), (1, "good"));
    }
}

#[test]
fn a_file_or_a_folder_with_init_is_an_extension_and_the_folders_other_files_are_its_modules() {
    let disk = Disk::with(&[
        ("home/extensions/one.lua", ""),
        ("home/extensions/LOUD.LUA", ""),
        ("home/extensions/two/init.lua", ""),
        ("home/extensions/two/util/text.lua", ""),
        ("home/extensions/.draft.lua", ""),
        ("home/extensions/README.md", ""),
    ]);
    assert_eq!(modules(&disk.config()), ["LOUD true", "one true", "two true", "two.util.text false"]);
}

#[test]
fn a_configured_path_starts_at_its_config_file_and_a_missing_one_is_named() {
    let disk = Disk::with(&[
        ("home/config.toml", "[extensions]\npaths = ['../single.lua', '../whole', '../many', 'gone']"),
        ("single.lua", ""),
        ("whole/init.lua", ""),
        ("whole/part.lua", ""),
        ("many/a.lua", ""),
    ]);
    let config = disk.config();
    assert_eq!(modules(&config), ["a true", "single true", "whole true", "whole.part false"]);
    let problems = config.extension_sources().problems;
    assert!(problems.len() == 1 && problems[0].contains("home/gone, which does not exist"), "{problems:?}");
}

#[test]
fn a_trusted_projects_extension_replaces_the_users_of_that_name() {
    let disk = Disk::with(&[("home/extensions/one.lua", "mine"), ("repo/.perch/extensions/one/init.lua", "ours")]);
    let texts = || disk.config().extension_sources().items.into_iter().map(|source| source.text).collect::<Vec<_>>();
    assert_eq!(texts(), ["mine"]);
    disk.trust();
    assert_eq!(texts(), ["ours"]);
}

#[test]
fn a_fuzzed_profile_or_workflow_loads_or_is_named_with_its_line() {
    let disk = Disk::with(&[("home/agents/a.md", ""), ("home/workflows/a.toml", "")]);
    let profile = "---\nname: a\ndescription: One: two\nmodel: x:y\nreasoning: high\ntools: [read, Bash]\nx: &k {a: 1}\ny: *k\n---\nText";
    let workflow =
        "[[steps]]\nname = \"a\"\nprompt = \"\"\"x\"\"\"\n[[steps]]\nname = \"b\"\nprompt = 'y'\nneeds = [\"a\"]\n";
    let config = disk.config();
    for (profile, workflow) in
        perch_testkit::mutants(vec![profile.into()], 300).zip(perch_testkit::mutants(vec![workflow.into()], 300))
    {
        std::fs::write(disk.path("home/agents/a.md"), profile).unwrap();
        std::fs::write(disk.path("home/workflows/a.toml"), workflow).unwrap();
        let (profiles, workflows) = (config.profiles(), config.workflows());
        assert_eq!(
            profiles.items.iter().filter(|profile| profile.source != "shipped").count() + profiles.problems.len(),
            1
        );
        assert_eq!(workflows.items.len() + workflows.problems.len(), 1);
        assert!(
            profiles
                .problems
                .iter()
                .chain(&workflows.problems)
                .all(|problem| problem.contains("a.md:") || problem.contains("a.toml:"))
        );
    }
}
