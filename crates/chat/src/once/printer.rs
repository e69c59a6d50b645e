//! Turns a chat's events and its live reply into what a terminal prints.

use std::collections::HashSet;

use perch_agent::Live;
use perch_protocol::{EntryId, Event, EventBody, Reply, ToolResult};
use perch_render::text::to_markdown;

use crate::transcripts::has_stored_the_reply;

pub enum Printed<'a> {
    /// This is more of what the model is saying, in any step of the turn.
    Delta(&'a str),
    /// The step is over.
    Pause,
    /// This is all of a turn's last reply, which has also come in deltas.
    Reply(&'a str),
    /// This is what a command shows.
    Note(&'a str),
    /// A tool has run.
    Activity(&'a str),
    Warning(&'a str),
}

/// It prints only the turns of this process. Those that were queued before them run here too, but for somebody else.
pub(super) struct Printer<F> {
    output: F,
    /// This is the number of the last event that was taken.
    pub cursor: u64,
    pub own_entries: HashSet<EntryId>,
    running: Option<EntryId>,
    /// This many bytes of the present step's text have gone out.
    printed_bytes: usize,
    last_reply: String,
    last_trouble: Option<String>,
}

impl<F: FnMut(Printed)> Printer<F> {
    pub fn new(output: F, cursor: u64) -> Self {
        Self {
            output,
            cursor,
            own_entries: HashSet::new(),
            running: None,
            printed_bytes: 0,
            last_reply: String::new(),
            last_trouble: None,
        }
    }

    pub fn print(&mut self, printed: Printed) {
        (self.output)(printed);
    }

    pub fn take_stored(&mut self, events: &[Event]) {
        for event in events {
            self.cursor = event.seq;
            self.take(&event.body);
        }
    }

    /// `events` are those that were read after `live`.
    pub fn take_live(&mut self, events: &[Event], live: Live) {
        if !has_stored_the_reply(events, &live) {
            self.print_rest_of(&live.reply);
        }
        if let Some(trouble) = live.trouble
            && self.last_trouble.as_ref() != Some(&trouble)
        {
            self.print(Printed::Warning(&trouble));
            self.last_trouble = Some(trouble);
        }
    }

    fn take(&mut self, body: &EventBody) {
        match body {
            EventBody::User(entry) if self.running.is_none() && self.own_entries.contains(&entry.id) => {
                self.running = Some(entry.id.clone());
            }
            EventBody::Warning { text } | EventBody::SetAside { reason: text, .. } => {
                self.print(Printed::Warning(text))
            }
            EventBody::Note { view, .. } => self.print(Printed::Note(&to_markdown(view))),
            _ if self.running.is_none() => {}
            EventBody::Assistant(reply) => self.end_step(reply),
            EventBody::Tool(result) => self.print_tool(result),
            EventBody::TurnEnded { entry, .. } if self.running.as_ref() == Some(entry) => {
                self.running = None;
                let reply = std::mem::take(&mut self.last_reply);
                self.print(Printed::Reply(&reply));
            }
            _ => {}
        }
    }

    fn print_rest_of(&mut self, text: &str) {
        let rest = text.get(self.printed_bytes..).unwrap_or_default();
        if self.running.is_some() && !rest.is_empty() {
            self.print(Printed::Delta(rest));
            self.printed_bytes = text.len();
        }
    }

    fn end_step(&mut self, reply: &Reply) {
        self.print_rest_of(&reply.text);
        self.print(Printed::Pause);
        self.printed_bytes = 0;
        // Words that come with a call of a tool are no answer yet.
        self.last_reply = if reply.calls.is_empty() { reply.text.clone() } else { String::new() };
    }

    fn print_tool(&mut self, result: &ToolResult) {
        let ToolResult { tool, title, summary, status, text, .. } = result;
        if !result.nobody_to_ask {
            return self.print(Printed::Activity(format!("{title} {summary} {status}").trim()));
        }
        // This is a warning, so that it is also seen when the output goes to a pipe.
        let subject = if tool.ends_with(summary) { String::new() } else { format!(" {summary}") };
        self.print(Printed::Warning(&format!("Refused: {tool}{subject}. {text}")));
    }
}
