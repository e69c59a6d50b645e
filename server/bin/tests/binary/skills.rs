//! Skills and prompts, as they were written for other agents.

use perch_testkit::Script;
use serde_json::json;

use crate::{Home, assert_has};

fn skill(description: &str, body: &str) -> String {
    format!("---\nname: pdf\ndescription: {description}\nlicense: MIT\nallowed-tools: [Read]\n---\n{body}\n")
}

#[tokio::test]
async fn a_skill_is_offered_by_its_description_and_loaded_on_demand() {
    let home = Home::new().await;
    home.write("~/.claude/skills/pdf/SKILL.md", skill("Of the user", "Old steps"));
    let saved = format!("\u{feff}{}", skill("Fills forms", "Run fill.py").replace('\n', "\r\n"));
    home.write(".agents/skills/pdf/skill.md", saved);
    home.write(".agents/skills/pdf/fill.py", "");
    home.write("~/skills/deploy/SKILL.md", "---\ndescription: Ships it\ndisable-model-invocation: true\n---\nPush");
    assert_has(home.tool("skill", json!({"name": "pdf"})).await, &["Run fill.py", "Also in that folder: fill.py"]);
    let first = home.model.requests()[0].body.to_string();
    assert!(first.contains("pdf: Fills forms") && !first.contains("Run fill.py") && !first.contains("Ships it"));

    home.model.push(Script::reply("Shipped."));
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.command(&chat, "/deploy to staging").await;
    assert_has(&home.model.request(2).await.body, &["Push", "Use the skill deploy. to staging"]);
}

#[tokio::test]
async fn a_prompt_file_is_a_command_with_arguments_and_takes_no_name_that_is_in_use() {
    let home = Home::new().await;
    home.write("~/.claude/commands/git/Fix.md", "---\nargument-hint: [issue]\n---\nFix $1 in $2 for $5.00: $ARGUMENTS");
    home.write(".perch/prompts/plain.md", "Explain this.\n");
    home.write("~/.codex/prompts/mcp.md", "Never sent");
    home.model.always(|_| Script::reply("Done."));
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    server.command(&chat, "/mcp").await;
    server.command(&chat, "/git:fix '$2 %1' cart").await;
    assert_has(home.model.request(0).await.last_text(), &["Fix $2 %1 in cart for $5.00: '$2 %1' cart"]);
    server.settled(&chat).await;
    server.command(&chat, "/plain the cart").await;
    assert_has(home.model.request(1).await.last_text(), &["Explain this.\n\nthe cart"]);
}

#[tokio::test]
async fn a_prompt_loses_no_word_and_no_price() {
    let home = Home::new().await;
    let cases = [
        ("Look into $1.", "the gate  sticks", "Look into the.\n\ngate  sticks"),
        ("Ask $1: ${@:2}", "Sam why not?", "Ask Sam: why not?"),
        ("It costs $5, or $10: $1", "tea", "It costs $5, or $10: tea"),
        ("${2} and ${@:3:1}", "a b c d", "b and c\n\na d"),
        ("Say $ARGUMENTS", "'a b'", "Say 'a b'"),
    ];
    for (index, (template, ..)) in cases.iter().enumerate() {
        home.write(&format!("~/prompts/p{index}.md"), template);
    }
    home.model.always(|_| Script::reply("Done."));
    let server = home.serve(&[]).await;
    let chat = server.chat().await;
    for (index, (_, words, expected)) in cases.iter().enumerate() {
        server.command(&chat, &format!("/p{index} {words}")).await;
        assert_eq!(home.model.request(index).await.last_text(), *expected);
        server.settled(&chat).await;
    }
}

#[tokio::test]
async fn a_bad_file_is_named_a_link_out_of_the_project_is_not_read_and_both_can_be_denied() {
    let home = Home::new().await;
    home.write("~/skills/bare/SKILL.md", "No front matter");
    home.write("~/skills/pdf/SKILL.md", skill("Fills forms", "Steps"));
    home.write("~/prompts/broken.md", "---\ndescription: x\n");
    home.write("~/secret.md", skill("The secret", "Steps"));
    home.write(".claude/skills/thief/other", "");
    std::os::unix::fs::symlink(home.path("~/secret.md"), home.path(".claude/skills/thief/SKILL.md")).unwrap();
    home.model.always(|_| Script::reply("Done."));
    let errors = home.run(&["-p", "hi"]).await.2;
    assert_has(errors, &["bare/SKILL.md:1: a skill needs a `description`", "broken.md:1", "thief/SKILL.md is ignored"]);
    let sent = home.last_request().body.to_string();
    assert!(sent.contains("Fills forms") && !sent.contains("The secret"));

    home.configure_with("[extensions]\ndeny = [\"skills\", \"prompts\"]");
    assert!(!home.run(&["-p", "hi"]).await.2.contains(".md"));
    assert!(!home.last_request().tool_names().contains(&"skill".to_owned()));
}
