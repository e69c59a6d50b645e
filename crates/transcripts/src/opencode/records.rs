//! Reads one message of opencode's, with its parts.

use perch_protocol::{Outcome, Subagent, Timestamp, Usage};
use serde_json::Value;

use crate::Subject;
use crate::fields::{count, failure, hunks, items, name, tasks, text};
use crate::log::{Call, CallResult, Log, Parser};
use crate::subject::file_name;

/// opencode puts this in the place of a result when the user has refused a call, or dismissed a question.
const REFUSALS: [&str; 2] = ["The user rejected permission", "The user dismissed"];

pub(crate) struct Records;

impl Parser for Records {
    fn take(&mut self, row: &Value, log: &mut Log) {
        let parts = items(&row["parts"]);
        match text(&row["message"]["role"]) {
            "user" => take_prompt(parts, log),
            "assistant" => take_reply(row, parts, log),
            _ => {}
        }
    }
}

fn take_prompt(parts: &[Value], log: &mut Log) {
    // opencode adds parts of its own, such as the contents of a file that was mentioned.
    let typed = parts.iter().filter(|part| part["type"] == "text" && part["synthetic"] != true);
    let said = typed.map(|part| text(&part["text"])).collect::<Vec<_>>().join("\n");
    if parts.iter().any(|part| part["type"] == "compaction") {
        log.compacted();
    } else if !said.is_empty() {
        log.prompt(&said);
    }
}

fn take_reply(row: &Value, parts: &[Value], log: &mut Log) {
    let message = &row["message"];
    log.details.model = name(&message["modelID"]);
    log.spend(text(&row["id"]), usage(&message["tokens"]), message["cost"].as_f64());
    // A summary is written for the model, and is no turn.
    if message["summary"] == true {
        return;
    }
    log.work_goes_on();
    log.details.subagents.clear();
    for part in parts {
        match text(&part["type"]) {
            "text" => log.reply(text(&part["text"])),
            "reasoning" => log.thinking(text(&part["text"])),
            "tool" => take_call(part, log),
            _ => {}
        }
    }
    if let Some(completed) = message["time"]["completed"].as_i64()
        && let Some(outcome) = outcome_of(message, parts)
    {
        log.at = Timestamp(completed);
        log.end_turn(outcome);
    }
}

/// Gives `None` if another step follows.
fn outcome_of(message: &Value, parts: &[Value]) -> Option<Outcome> {
    let error = &message["error"];
    // A refusal that comes with words is handed to the model, which then goes on.
    let ends_the_turn = |part: &Value| is_refused(part) && !text(&part["state"]["error"]).contains("feedback");
    match (text(&error["name"]), text(&message["finish"])) {
        ("MessageAbortedError", _) => Some(Outcome::Stopped),
        _ if !error.is_null() => Some(failure(text(&error["data"]["message"]))),
        _ if parts.iter().any(ends_the_turn) => Some(Outcome::Stopped),
        _ if parts.iter().any(|part| part["type"] == "tool") => None,
        (_, "stop") => Some(Outcome::Done),
        (_, "length") => Some(failure("The reply was cut off at the model's limit.")),
        (_, "content-filter") => Some(failure("The provider has filtered the reply.")),
        _ => None,
    }
}

fn is_refused(part: &Value) -> bool {
    REFUSALS.iter().any(|start| text(&part["state"]["error"]).starts_with(start))
}

fn usage(tokens: &Value) -> Usage {
    let [read, written] = ["read", "write"].map(|kind| count(&tokens["cache"][kind]));
    let reasoning_tokens = count(&tokens["reasoning"]);
    Usage {
        input_tokens: count(&tokens["input"]) + read + written,
        output_tokens: count(&tokens["output"]) + reasoning_tokens,
        cache_read_tokens: read,
        cache_write_tokens: written,
        reasoning_tokens,
    }
}

fn take_call(part: &Value, log: &mut Log) {
    let id = text(&part["callID"]);
    let tool = text(&part["tool"]);
    let state = &part["state"];
    let status = text(&state["status"]);
    // Until then, its arguments are still being written.
    if status == "pending" {
        return;
    }
    if tool == "todowrite" {
        return log.set_tasks(tasks(&state["input"]["todos"], "content"));
    }
    log_call(id, tool, &state["input"], log);
    let (output, failure) = match (status, state["metadata"]["exit"].as_i64()) {
        ("error", _) if is_refused(part) => (&state["error"], Some("Refused".to_owned())),
        ("error", _) => (&state["error"], Some("Failed".to_owned())),
        ("completed", Some(exit)) if exit != 0 => (&state["output"], Some(format!("Exit {exit}"))),
        ("completed", None) if tool == "bash" => (&state["output"], Some("Stopped".to_owned())),
        ("completed", _) => (&state["output"], None),
        _ => return note_subagent(tool, &state["input"], log),
    };
    log.call_ended(
        id,
        CallResult { output: text(output).to_owned(), failure, diff: hunks(&state["metadata"]["diff"]) },
    );
}

fn note_subagent(tool: &str, input: &Value, log: &mut Log) {
    if tool == "task" {
        let [name, doing] = ["subagent_type", "description"].map(|field| name(&input[field]).unwrap_or_default());
        log.details.subagents.push(Subagent { name, doing });
    }
}

fn log_call(id: &str, tool: &str, arguments: &Value, log: &mut Log) {
    let path = text(&arguments["filePath"]);
    let (title, summary) = match tool {
        "bash" => ("Run", text(&arguments["command"])),
        "read" => ("Read", file_name(path)),
        "edit" => ("Edit", file_name(path)),
        "write" => ("Write", file_name(path)),
        "glob" => ("Find", text(&arguments["pattern"])),
        "grep" => ("Search", text(&arguments["pattern"])),
        "webfetch" => ("Fetch", text(&arguments["url"])),
        "task" => ("Subagent", text(&arguments["description"])),
        "question" => ("Ask", text(&arguments["questions"][0]["question"])),
        _ => (tool, ""),
    };
    let subject = match tool {
        "bash" => Subject::Command(summary.to_owned()),
        "edit" => {
            let everywhere = arguments["replaceAll"] == true;
            Subject::replacing(path, text(&arguments["oldString"]), text(&arguments["newString"]), everywhere)
        }
        "write" => Subject::writing(path, text(&arguments["content"])),
        "apply_patch" => Subject::patching(text(&arguments["patchText"])),
        _ => Subject::Other(format!("{arguments:#}")),
    };
    log.call(Call { id, tool, title, summary, arguments, subject });
}
