//! Words the calls of Gemini CLI's tools, and their results, as Perch words its own.

use perch_protocol::Subagent;
use serde_json::Value;

use crate::Subject;
use crate::fields::{hunks, name, tasks, text};
use crate::log::{Call, CallResult, Log};
use crate::subject::file_name;

/// A plan is written to a file first, and the call that proposes it has only that file's name.
#[derive(Default)]
pub(super) struct Plans {
    /// This is the name and the text of the last Markdown file that was written whole, and not edited since.
    last: Option<(String, String)>,
}

impl Plans {
    fn follow(&mut self, tool: &str, arguments: &Value) {
        let name = file_name(text(&arguments["file_path"]));
        match tool {
            "write_file" if name.ends_with(".md") => {
                self.last = Some((name.to_owned(), text(&arguments["content"]).to_owned()));
            }
            "replace" => _ = self.last.take_if(|(own, _)| own == name),
            _ => {}
        }
    }

    fn proposed_by(&self, arguments: &Value) -> Option<Subject> {
        let (_, plan) = self.last.as_ref().filter(|(name, _)| name == file_name(text(&arguments["plan_filename"])))?;
        Some(Subject::Plan(plan.clone()))
    }
}

pub(super) fn log_call(call: &Value, plans: &mut Plans, log: &mut Log) {
    let tool = text(&call["name"]);
    let arguments = &call["args"];
    let path = text(&arguments["file_path"]);
    let (title, summary) = match tool {
        "write_todos" => return log.work_goes_on(),
        "run_shell_command" => ("Run", text(&arguments["command"])),
        "read_file" => ("Read", file_name(path)),
        "replace" => ("Edit", file_name(path)),
        "write_file" => ("Write", file_name(path)),
        "glob" => ("Find", text(&arguments["pattern"])),
        "grep_search" => ("Search", text(&arguments["pattern"])),
        "google_web_search" => ("Search", text(&arguments["query"])),
        "ask_user" => ("Ask", text(&arguments["questions"][0]["question"])),
        "exit_plan_mode" => ("Plan", ""),
        "invoke_agent" => ("Subagent", text(&arguments["prompt"])),
        _ => (tool, ""),
    };
    plans.follow(tool, arguments);
    if tool == "invoke_agent" {
        let [name, doing] = ["agent_name", "prompt"].map(|field| name(&arguments[field]).unwrap_or_default());
        log.details.subagents.push(Subagent { name, doing });
    }
    let other = || Subject::Other(format!("{arguments:#}"));
    let subject = match tool {
        "run_shell_command" => Subject::Command(summary.to_owned()),
        "replace" => {
            let everywhere = arguments["allow_multiple"] == true;
            Subject::replacing(path, text(&arguments["old_string"]), text(&arguments["new_string"]), everywhere)
        }
        "write_file" => Subject::writing(path, text(&arguments["content"])),
        "exit_plan_mode" => plans.proposed_by(arguments).unwrap_or_else(other),
        _ => other(),
    };
    log.call(Call { id: text(&call["id"]), tool, title, summary, arguments, subject });
}

/// Does nothing for a call that has yet to end.
pub(super) fn log_ending(call: &Value, log: &mut Log) {
    let response = &call["result"][0]["functionResponse"]["response"];
    let output = text(response.get("error").unwrap_or(&response["output"]));
    let failure = match text(&call["status"]) {
        "success" if call["name"] == "write_todos" => {
            return log.set_tasks(tasks(&call["args"]["todos"], "description"));
        }
        "success" if call["name"] == "run_shell_command" => {
            output.lines().rev().find_map(|line| Some(format!("Exit {}", line.strip_prefix("Exit Code: ")?)))
        }
        "success" => None,
        "cancelled" => Some("Cancelled".to_owned()),
        "error" => Some("Failed".to_owned()),
        _ => return,
    };
    if call["name"] == "invoke_agent" {
        let doing = name(&call["args"]["prompt"]).unwrap_or_default();
        log.details.subagents.retain(|subagent| subagent.doing != doing);
    }
    let diff = hunks(&call["resultDisplay"]["fileDiff"]);
    log.call_ended(text(&call["id"]), CallResult { output: without_wrapping(output).to_owned(), failure, diff });
}

/// Gemini CLI frames a command's output for the model.
fn without_wrapping(output: &str) -> &str {
    let Some(inside) = output.strip_prefix("<untrusted_context>\n") else { return output };
    let inside = inside.strip_suffix("\n</untrusted_context>").unwrap_or(inside);
    let inside = inside.strip_prefix("Output: ").unwrap_or(inside);
    inside.rsplit_once("\nProcess Group PGID: ").map_or(inside, |(printed, _)| printed)
}
