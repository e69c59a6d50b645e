//! Reads the records of a session of Codex.

use perch_protocol::{Outcome, Quota, Timestamp, Usage};
use serde_json::Value;

use crate::fields::{count, failure, items, name, seconds, tasks, text, text_of_blocks};
use crate::log::{Call, CallResult, Log, Origin, Parser};
use crate::subject::{diff_of, file_name};
use crate::{Subject, Vendor};

pub(crate) struct Records;

impl Parser for Records {
    fn take(&mut self, record: &Value, log: &mut Log) {
        let payload = &record["payload"];
        match (text(&record["type"]), text(&payload["type"])) {
            ("session_meta", _) => take_start(payload, log),
            ("turn_context", _) => log.details.model = name(&payload["model"]),
            ("event_msg", "task_started") => {
                log.forget_turn();
                log.work_goes_on();
            }
            ("event_msg", "task_complete") => take_ending(&payload["error"], log),
            ("event_msg", "turn_aborted") => log.end_turn(Outcome::Stopped),
            ("event_msg", "token_count") => take_counts(payload, log),
            ("event_msg", "item_completed") => take_item(&payload["item"], log),
            // The other items of a response repeat the messages, among those that Codex adds for the model.
            ("response_item", "function_call" | "custom_tool_call") => take_call(payload, log),
            ("response_item", "function_call_output" | "custom_tool_call_output") => take_output(payload, log),
            _ => {}
        }
    }
}

fn take_start(start: &Value, log: &mut Log) {
    let [id, cwd] = ["id", "cwd"].map(|field| text(&start[field]).to_owned());
    log.origin.get_or_insert(Origin { id, cwd, is_child: !start["parent_thread_id"].is_null() });
}

fn take_ending(error: &Value, log: &mut Log) {
    match text(&error["codex_error_info"]) {
        _ if error.is_null() => log.end_turn(Outcome::Done),
        "usage_limit_exceeded" => log.end_turn_on_limit(failure(text(&error["message"]))),
        _ => log.end_turn(failure(text(&error["message"]))),
    }
}

fn take_counts(counts: &Value, log: &mut Log) {
    let info = &counts["info"];
    log.details.context_used = context_used(info);
    let last = &info["last_token_usage"];
    let usage = Usage {
        input_tokens: count(&last["input_tokens"]),
        output_tokens: count(&last["output_tokens"]),
        cache_read_tokens: count(&last["cached_input_tokens"]),
        cache_write_tokens: count(&last["cache_write_input_tokens"]),
        reasoning_tokens: count(&last["reasoning_output_tokens"]),
    };
    // After a call that has failed, the figures of the one before are written again, with the same total.
    log.spend(&count(&info["total_token_usage"]["total_tokens"]).to_string(), usage, None);

    let limits = &counts["rate_limits"];
    // Some models have an allowance of their own, which is not the plan's.
    if limits["limit_id"].as_str().is_none_or(|id| id == "codex") {
        for window in ["primary", "secondary"] {
            if let Some(quota) = quota(&limits[window], log.at) {
                log.set_quota(quota);
            }
        }
    }
}

fn quota(window: &Value, at: Timestamp) -> Option<Quota> {
    Some(Quota {
        tool: Vendor::Codex.program().to_owned(),
        host: None,
        window_minutes: window["window_minutes"].as_u64()?.try_into().ok()?,
        used_percent: window["used_percent"].as_f64()?.round().clamp(0.0, 100.0) as u8,
        resets_at: seconds(&window["resets_at"])?,
        at,
    })
}

fn context_used(info: &Value) -> Option<u8> {
    let used = info["last_token_usage"]["total_tokens"].as_u64()?;
    let percent = used.saturating_mul(100).checked_div(info["model_context_window"].as_u64()?)?;
    Some(percent.min(100) as u8)
}

fn take_item(item: &Value, log: &mut Log) {
    let id = text(&item["id"]);
    match text(&item["type"]) {
        "UserMessage" => log.prompt(&text_of_blocks(&item["content"])),
        "AgentMessage" => log.reply(&text_of_blocks(&item["content"])),
        "Reasoning" => log.thinking(&items(&item["summary_text"]).iter().map(text).collect::<Vec<_>>().join("\n\n")),
        "Plan" => log.plan(text(&item["text"])),
        "ContextCompaction" => log.compacted(),
        "CommandExecution" => {
            let output = text(&item["aggregated_output"]).to_owned();
            log.call_ended(id, CallResult { output, failure: failure_of(item), diff: None });
        }
        "FileChange" => {
            let output = format!("{}{}", text(&item["stdout"]), text(&item["stderr"]));
            log.call_ended(id, CallResult { output, failure: failure_of(item), diff: applied_diff(&item["changes"]) });
        }
        _ => {}
    }
}

fn failure_of(item: &Value) -> Option<String> {
    match (text(&item["status"]), item["exit_code"].as_i64()) {
        ("declined", _) => Some("Refused".to_owned()),
        (_, Some(status)) if status != 0 => Some(format!("Exit {status}")),
        ("failed", _) => Some("Failed".to_owned()),
        _ => None,
    }
}

fn applied_diff(changes: &Value) -> Option<String> {
    let of_file = |(path, change): (&String, &Value)| {
        let lines = match text(&change["type"]) {
            "add" => diff_of("", text(&change["content"])),
            "delete" => diff_of(text(&change["content"]), ""),
            _ => text(&change["unified_diff"]).to_owned(),
        };
        format!("diff {path}\n{}\n", lines.trim_end_matches('\n'))
    };
    Some(changes.as_object()?.iter().map(of_file).collect())
}

fn take_call(call: &Value, log: &mut Log) {
    let id = text(&call["call_id"]);
    let tool = text(&call["name"]);
    let arguments = &serde_json::from_str(text(&call["arguments"])).unwrap_or_else(|_| call["input"].clone());
    match (tool, arguments["cmd"].as_str()) {
        ("update_plan", _) => log.set_tasks(tasks(&arguments["plan"], "step")),
        ("exec_command", Some(command)) => {
            let subject = Subject::Command(command.to_owned());
            log.call(Call { id, tool, title: "Run", summary: command, arguments, subject });
        }
        ("apply_patch", _) => {
            let subject = Subject::patching(text(arguments));
            let paths = if let Subject::Edit { paths, .. } = &subject { &paths[..] } else { &[] };
            let summary = &paths.iter().map(|path| file_name(path)).collect::<Vec<_>>().join(", ");
            log.call(Call { id, tool, title: "Edit", summary, arguments, subject });
        }
        _ => {
            let summary = text(&arguments["questions"][0]["question"]);
            let title = if tool == "request_user_input" { "Ask" } else { tool };
            log.call(Call { id, tool, title, summary, arguments, subject: Subject::Other(format!("{arguments:#}")) });
        }
    }
}

/// The item of a command or an edit comes first and says more, so this counts only for a call that has had none.
fn take_output(output: &Value, log: &mut Log) {
    let id = text(&output["call_id"]);
    if log.is_pending(id) {
        log.call_ended(id, CallResult { output: text_of_blocks(&output["output"]), ..CallResult::default() });
    }
}
