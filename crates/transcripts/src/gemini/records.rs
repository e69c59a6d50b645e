//! Reads the records of Gemini CLI's transcript. It writes a message again whenever one of its calls changes.

use perch_protocol::{Outcome, Usage};
use serde_json::Value;

use super::tools::{self, Plans};
use crate::fields::{count, failure, items, name, text, text_of_blocks};
use crate::lineage::Lineage;
use crate::log::{Log, Origin, Parser};

/// Gemini CLI writes these to the model in the user's name.
const INJECTED: [&str; 2] = ["<session_context>", "System: "];

#[derive(Default)]
pub(crate) struct Records {
    messages: Lineage,
    calls: Lineage,
    plans: Plans,
    /// After a compaction, all that is kept is written again, and a patch ends that. So from the record with which it
    /// begins, the latest message is held back until the next record shows whether it is new.
    rewriting: Option<Option<Value>>,
}

impl Parser for Records {
    fn take(&mut self, record: &Value, log: &mut Log) {
        if record["sessionId"].is_string() {
            let id = text(&record["sessionId"]).to_owned();
            log.origin.get_or_insert(Origin { id, cwd: String::new(), is_child: record["kind"] == "subagent" });
        } else if record["$set"]["sessionId"].is_string() {
            self.rewriting = Some(None);
        } else if record["$set"].is_object() {
            if let Some(message) = self.rewriting.take().flatten() {
                self.take_message(&message, log);
            }
        } else if record["$patch"].is_object() {
            if self.rewriting.take().flatten().is_some() {
                log.compacted();
            }
        } else if record["$rewindTo"].is_string() {
            self.rewind(&record["$rewindTo"], log);
        } else if let Some(held) = &mut self.rewriting {
            *held = Some(record.clone());
        } else {
            self.take_message(record, log);
        }
    }
}

impl Records {
    /// Gemini CLI takes back a prompt whose request has failed. That one stays here, since the failure is about it.
    fn rewind(&self, first_dropped: &Value, log: &mut Log) {
        if let Some(position) = self.messages.position_of(first_dropped)
            && !log.is_in_a_turn()
        {
            log.rewind_to(position - 1);
        }
    }

    fn take_message(&mut self, message: &Value, log: &mut Log) {
        if self.messages.position_of(&message["id"]).is_none() {
            self.messages.remember(&message["id"], log.position());
            take_words(message, log);
        }
        log.spend(text(&message["id"]), usage(&message["tokens"]), None);
        for call in items(&message["toolCalls"]) {
            if self.calls.position_of(&call["id"]).is_none() {
                self.calls.remember(&call["id"], log.position());
                tools::log_call(call, &mut self.plans, log);
            }
            tools::log_ending(call, log);
        }
    }
}

fn take_words(message: &Value, log: &mut Log) {
    // Where the user has mentioned a file, the content has all of that file, and this has only what was typed.
    let said = text_of_blocks(message.get("displayContent").unwrap_or(&message["content"]));
    match text(&message["type"]) {
        "user" if !said.is_empty() && !INJECTED.iter().any(|start| said.starts_with(start)) => {
            log.forget_turn();
            log.details.subagents.clear();
            log.prompt(&said);
        }
        "gemini" => take_reply(message, &said, log),
        "error" => log.end_turn(failure(&said)),
        "info" if said == "Request cancelled." => log.end_turn(Outcome::Stopped),
        _ => {}
    }
}

fn take_reply(message: &Value, said: &str, log: &mut Log) {
    log.work_goes_on();
    log.details.model = name(&message["model"]);
    let thoughts: Vec<&str> = items(&message["thoughts"]).iter().map(|thought| text(&thought["description"])).collect();
    log.thinking(&thoughts.join("\n\n"));
    log.reply(said);
    // Nothing marks the end of a turn. If this reply is written again with a call, the work goes on.
    if !said.trim().is_empty() {
        log.end_turn(Outcome::Done);
    }
}

fn usage(tokens: &Value) -> Usage {
    let reasoning_tokens = count(&tokens["thoughts"]);
    Usage {
        input_tokens: count(&tokens["input"]) + count(&tokens["tool"]),
        output_tokens: count(&tokens["output"]) + reasoning_tokens,
        cache_read_tokens: count(&tokens["cached"]),
        cache_write_tokens: 0,
        reasoning_tokens,
    }
}
