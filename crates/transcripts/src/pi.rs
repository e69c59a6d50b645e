//! Reads the entries of a session of pi. It runs its tools without asking.

use perch_protocol::{Outcome, Usage};
use serde_json::Value;

use crate::Subject;
use crate::fields::{count, failure, hunks, items, name, text, text_of_blocks};
use crate::lineage::Lineage;
use crate::log::{Call, CallResult, Log, Origin, Parser};
use crate::subject::diff_of;

#[derive(Default)]
pub(crate) struct Records {
    lineage: Lineage,
}

impl Parser for Records {
    fn take(&mut self, record: &Value, log: &mut Log) {
        let position = log.position();
        // Any kind of entry may be the first of a new branch.
        self.lineage.follow_rewind(record.get("parentId"), log);
        match text(&record["type"]) {
            "session" => {
                let [id, cwd] = ["id", "cwd"].map(|field| text(&record[field]).to_owned());
                log.origin.get_or_insert(Origin { id, cwd, is_child: false });
            }
            "session_info" => log.name = name(&record["name"]),
            "compaction" => log.compacted(),
            "message" => {
                take_message(&record["message"], log);
                take_usage(record, log);
            }
            _ => {}
        }
        self.lineage.remember(&record["id"], position);
    }
}

fn take_message(message: &Value, log: &mut Log) {
    match text(&message["role"]) {
        "user" => log.prompt(&text_of_blocks(&message["content"])),
        "assistant" => take_reply(message, log),
        "toolResult" => {
            let result = CallResult {
                output: text_of_blocks(&message["content"]),
                failure: (message["isError"] == true).then(|| "Failed".to_owned()),
                diff: hunks(&message["details"]["patch"]),
            };
            log.call_ended(text(&message["toolCallId"]), result);
        }
        _ => {}
    }
}

fn take_reply(message: &Value, log: &mut Log) {
    log.work_goes_on();
    log.details.model = name(&message["model"]);
    for block in items(&message["content"]) {
        match text(&block["type"]) {
            "text" => log.reply(text(&block["text"])),
            "thinking" => log.thinking(text(&block["thinking"])),
            "toolCall" => take_call(block, log),
            _ => {}
        }
    }
    match text(&message["stopReason"]) {
        "stop" => log.end_turn(Outcome::Done),
        "aborted" => log.end_turn(Outcome::Stopped),
        "error" => log.end_turn(failure(text(&message["errorMessage"]))),
        "length" => log.end_turn(failure("The reply was cut off at the model's limit.")),
        _ => {}
    }
}

/// An entry's id is short, and is only sure to be unique together with its time.
fn take_usage(record: &Value, log: &mut Log) {
    let counts = &record["message"]["usage"];
    let [cache_read_tokens, cache_write_tokens] = ["cacheRead", "cacheWrite"].map(|kind| count(&counts[kind]));
    let usage = Usage {
        input_tokens: count(&counts["input"]) + cache_read_tokens + cache_write_tokens,
        output_tokens: count(&counts["output"]),
        cache_read_tokens,
        cache_write_tokens,
        reasoning_tokens: 0,
    };
    log.spend(&format!("{} {}", text(&record["id"]), log.at.0), usage, counts["cost"]["total"].as_f64());
}

fn take_call(block: &Value, log: &mut Log) {
    let tool = text(&block["name"]);
    let arguments = &block["arguments"];
    let path = text(&arguments["path"]);
    let command = text(&arguments["command"]);
    let other = || Subject::Other(format!("{arguments:#}"));
    let (title, summary, subject) = match tool {
        "bash" => ("Run", command, Subject::Command(command.to_owned())),
        "read" => ("Read", path, other()),
        "write" => ("Write", path, Subject::writing(path, text(&arguments["content"]))),
        "edit" => {
            let edits = items(&arguments["edits"]).iter();
            let diff = edits.map(|edit| diff_of(text(&edit["oldText"]), text(&edit["newText"]))).collect();
            ("Edit", path, Subject::Edit { paths: vec![path.to_owned()], diff })
        }
        _ => (tool, "", other()),
    };
    log.call(Call { id: text(&block["id"]), tool, title, summary, arguments, subject });
}
