//! Words the calls of Claude Code's tools, and their results, as Perch words its own.

use std::path::Path;

use serde_json::Value;

use crate::Subject;
use crate::fields::{items, text, text_of_blocks};
use crate::log::{Call, CallResult, Log};

pub(super) fn log_call(block: &Value, cwd: &str, log: &mut Log) {
    let tool = text(&block["name"]);
    let input = &block["input"];
    let path = text(&input["file_path"]);
    let short_path = Path::new(path).strip_prefix(cwd).ok().and_then(Path::to_str).unwrap_or(path);
    let (title, summary) = match tool {
        "Bash" => ("Run", text(&input["command"])),
        "Read" | "Edit" | "Write" => (tool, short_path),
        "Grep" => ("Search", text(&input["pattern"])),
        "Glob" => ("Find", text(&input["pattern"])),
        "WebFetch" => ("Fetch", text(&input["url"])),
        "WebSearch" => ("Search", text(&input["query"])),
        "Agent" | "Task" => ("Subagent", text(&input["description"])),
        "AskUserQuestion" => ("Ask", text(&input["questions"][0]["question"])),
        "ExitPlanMode" => ("Plan", ""),
        _ => (tool, ""),
    };
    log.call(Call { id: text(&block["id"]), tool, title, summary, arguments: input, subject: subject_of(tool, input) });
}

fn subject_of(tool: &str, input: &Value) -> Subject {
    let path = text(&input["file_path"]);
    match tool {
        "Bash" => Subject::Command(text(&input["command"]).to_owned()),
        "Edit" => Subject::replacing(
            path,
            text(&input["old_string"]),
            text(&input["new_string"]),
            input["replace_all"] == true,
        ),
        "Write" => Subject::writing(path, text(&input["content"])),
        "ExitPlanMode" => Subject::Plan(text(&input["plan"]).to_owned()),
        _ => Subject::Other(format!("{input:#}")),
    }
}

pub(super) fn result_of(record: &Value, block: &Value) -> CallResult {
    let details = &record["toolUseResult"];
    let output = text_of_blocks(&block["content"]);
    if record["toolDenialKind"].is_string() {
        return CallResult { output, failure: Some("Refused".to_owned()), diff: None };
    }
    if block["is_error"] == true {
        return CallResult { output, failure: Some("Failed".to_owned()), diff: None };
    }
    // The words that the model gets here are only about the bookkeeping of the subagent.
    if details["isAsync"] == true {
        return CallResult { output: text(&details["prompt"]).to_owned(), ..CallResult::default() };
    }
    let diff: String = items(&details["structuredPatch"]).iter().map(hunk).collect();
    CallResult { output, failure: None, diff: (!diff.is_empty()).then_some(diff) }
}

fn hunk(hunk: &Value) -> String {
    let old = format!("{},{}", hunk["oldStart"], hunk["oldLines"]);
    let new = format!("{},{}", hunk["newStart"], hunk["newLines"]);
    let lines: String = items(&hunk["lines"]).iter().map(|line| format!("{}\n", text(line))).collect();
    format!("@@ -{old} +{new} @@\n{lines}")
}
