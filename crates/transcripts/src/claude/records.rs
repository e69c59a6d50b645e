//! Reads the records of Claude Code's transcript.

use std::collections::BTreeMap;

use perch_protocol::{Outcome, Subagent, Task, Usage};
use serde_json::Value;

use super::{quota, tools};
use crate::fields::{MOST_TASKS, count, failure, items, name, task, tasks, text, text_of_blocks};
use crate::lineage::Lineage;
use crate::log::{Log, Origin, Parser};

const MOST_SUBAGENTS: usize = 64;

#[derive(Default)]
pub(crate) struct Records {
    lineage: Lineage,
    tasks: BTreeMap<u64, Task>,
    /// Whether the first task was created within what has been read. Otherwise the list would have gaps.
    has_every_task: bool,
    /// These are the subagents that are at work, by the id of the call that started each.
    subagents: BTreeMap<String, Subagent>,
}

impl Parser for Records {
    fn take(&mut self, record: &Value, log: &mut Log) {
        let position = log.position();
        match text(&record["type"]) {
            "user" => self.take_user(record, log),
            "assistant" => self.take_assistant(record, log),
            "system" => take_system(record, log),
            "attachment" => self.take_attachment(&record["attachment"], log),
            "call-started" => log.call_started(text(&record["toolUseId"])),
            _ => {}
        }
        self.lineage.remember(&record["uuid"], position);
        if let Some(cwd) = record["cwd"].as_str() {
            log.origin.get_or_insert_with(|| Origin { cwd: cwd.to_owned(), ..Origin::default() });
        }
        log.details.subagents = self.subagents.values().cloned().collect();
    }
}

impl Records {
    fn take_user(&mut self, record: &Value, log: &mut Log) {
        let content = &record["message"]["content"];
        for result in items(content).iter().filter(|block| block["type"] == "tool_result") {
            self.take_result(record, result, log);
        }
        let said = without_paste_marks(&text_of_blocks(content));
        if said.is_empty() || record["isMeta"] == true || record["isCompactSummary"] == true {
            return;
        }
        let is_human = record["origin"]["kind"] == "human";
        if said.starts_with("<command-")
            && let Some(command) = tagged(&said, "command-name")
        {
            log.aside(format!("{command} {}", tagged(&said, "command-args").unwrap_or_default()).trim());
        } else if !is_human && said.starts_with("[Request interrupted by user") {
            log.end_turn(Outcome::Stopped);
        } else if !is_human && said.starts_with("<task-notification>") {
            self.take_notification(&said, log);
        } else if is_human || record["origin"].is_null() && !said.starts_with('<') {
            self.lineage.follow_rewind(record.get("parentUuid"), log);
            log.forget_turn();
            log.prompt(&said);
        }
    }

    /// A message that comes during a turn is recorded as an attachment to that turn.
    fn take_attachment(&mut self, attachment: &Value, log: &mut Log) {
        if attachment["type"] != "queued_command" {
            return;
        }
        let said = without_paste_marks(&text_of_blocks(&attachment["prompt"]));
        if said.starts_with("<task-notification>") {
            self.take_notification(&said, log);
        } else if !said.is_empty() {
            log.prompt(&said);
        }
    }

    fn take_notification(&mut self, notification: &str, log: &mut Log) {
        self.subagents.remove(tagged(notification, "tool-use-id").unwrap_or_default());
        let summary = tagged(notification, "summary").unwrap_or("A background task has ended");
        log.aside(format!("{summary}\n\n{}", tagged(notification, "result").unwrap_or_default()).trim());
    }

    fn take_assistant(&mut self, record: &Value, log: &mut Log) {
        let message = &record["message"];
        if record["isApiErrorMessage"] == true {
            return take_failure(record, log);
        }
        // Claude Code writes such a reply itself, as when a session is resumed. No model has said it.
        if message["model"] == "<synthetic>" {
            return;
        }
        log.work_goes_on();
        log.details.model = name(&message["model"]);
        log.spend(&format!("{} {}", text(&message["id"]), request_of(record)), usage(&message["usage"]), None);
        for block in items(&message["content"]) {
            match text(&block["type"]) {
                "text" => log.reply(text(&block["text"])),
                "thinking" => log.thinking(text(&block["thinking"])),
                "tool_use" => self.take_call(block, text(&record["cwd"]), log),
                _ => {}
            }
        }
        // Each block of a reply is a record with the same reason to stop, and the text comes last.
        let is_text = items(&message["content"]).iter().any(|block| block["type"] == "text");
        if is_text && message["stop_reason"] == "end_turn" {
            log.end_turn(Outcome::Done);
        }
    }

    fn take_call(&mut self, block: &Value, cwd: &str, log: &mut Log) {
        let input = &block["input"];
        match text(&block["name"]) {
            // What these do shows in the list of tasks, once their results come.
            "TaskCreate" | "TaskUpdate" | "TaskList" | "TaskGet" => return,
            "TodoWrite" => return log.set_tasks(tasks(&input["todos"], "content")),
            "Agent" | "Task" if self.subagents.len() < MOST_SUBAGENTS => {
                let doing = name(&input["description"]).unwrap_or_default();
                let name = name(&input["subagent_type"]).unwrap_or_else(|| "agent".to_owned());
                self.subagents.insert(text(&block["id"]).to_owned(), Subagent { name, doing });
            }
            _ => {}
        }
        tools::log_call(block, cwd, log);
    }

    fn take_result(&mut self, record: &Value, block: &Value, log: &mut Log) {
        let id = text(&block["tool_use_id"]);
        let details = &record["toolUseResult"];
        if details["isAsync"] != true {
            self.subagents.remove(id);
        }
        if self.change_tasks(details).is_some() && self.has_every_task {
            log.set_tasks(self.tasks.values().cloned().collect());
        }
        log.call_ended(id, tools::result_of(record, block));
    }

    /// Gives `None` unless this is the result of a call that has changed a task.
    fn change_tasks(&mut self, result: &Value) -> Option<()> {
        if let Some(subject) = result["task"]["subject"].as_str()
            && result["task"]["status"].is_null()
            && self.tasks.len() < MOST_TASKS
        {
            let number = text(&result["task"]["id"]).parse().ok()?;
            self.has_every_task |= number == 1;
            self.tasks.insert(number, task(subject, &Value::Null));
            return Some(());
        }
        let number = text(&result["taskId"]).parse().ok()?;
        let status = result["statusChange"].get("to")?;
        let changed = self.tasks.remove(&number)?;
        if status != "deleted" {
            self.tasks.insert(number, task(&changed.text, status));
        }
        Some(())
    }
}

fn take_failure(record: &Value, log: &mut Log) {
    let outcome = failure(&text_of_blocks(&record["message"]["content"]));
    let limit = &record["quotaLimits"];
    log.work_goes_on();
    match quota(text(&limit["rateLimitType"]), 100.0, &limit["resetsAt"], log.at) {
        Some(used_up) if limit["status"] == "rejected" => {
            log.set_quota(used_up);
            log.end_turn_on_limit(outcome);
        }
        _ => log.end_turn(outcome),
    }
}

/// Some gateways give every reply the same id, so the request's is needed too.
fn request_of(record: &Value) -> &str {
    text(record.get("requestId").unwrap_or(&record["requestRef"]))
}

fn usage(usage: &Value) -> Usage {
    let cache_read_tokens = count(&usage["cache_read_input_tokens"]);
    let cache_write_tokens = count(&usage["cache_creation_input_tokens"]);
    Usage {
        input_tokens: count(&usage["input_tokens"]) + cache_read_tokens + cache_write_tokens,
        output_tokens: count(&usage["output_tokens"]),
        cache_read_tokens,
        cache_write_tokens,
        reasoning_tokens: 0,
    }
}

fn take_system(record: &Value, log: &mut Log) {
    match text(&record["subtype"]) {
        "turn_duration" => log.end_turn(Outcome::Done),
        "compact_boundary" => log.compacted(),
        _ => {}
    }
}

/// Claude Code puts a tag on a line before and after what was pasted, which every long message from Perch is.
fn without_paste_marks(said: &str) -> String {
    let is_mark = |line: &str| {
        let tag = line.strip_prefix("</").or(line.strip_prefix('<')).unwrap_or_default();
        tag.starts_with("pasted_content id=") && tag.ends_with('>')
    };
    let lines: Vec<&str> = said.lines().filter(|line| !is_mark(line)).collect();
    lines.join("\n").trim_matches('\n').to_owned()
}

/// Gives the text between `<tag>` and `</tag>`.
fn tagged<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    let (inside, _) = rest.split_once(&format!("</{tag}>"))?;
    Some(inside)
}
