//! Gives the agent's loop its tools, out of Lua and the MCP servers.

mod filter;
mod submit;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use perch_agent::{Activity, ChatContext, Ended, Equipment, Tools};
use perch_config::Trust;
use perch_lua::Engine;
use perch_protocol::{
    ChatHeader, Entry, EventBody, Image, Origin, PermissionMode, Problem, ProblemCode, SessionId, ToolCall, ToolResult,
    limits, plural,
};
use perch_tasks::blocking;
use serde::Deserialize;
use serde_json::{Value, json};

pub(crate) use self::filter::ToolFilter;
pub use self::filter::ToolOptions;
use crate::announcer::Announcer;
use crate::approvals::DENIED;
use crate::contexts::Contexts;
use crate::extensions::Extensions;
use crate::mcp::McpServers;
use crate::requests::Caller;
use crate::sessions::check_worktree_is_there;
use crate::trust::TrustOffers;
use crate::turn_ends::TurnEnds;
use crate::{Attachments, Schedules, mentions};

/// OpenAI takes 128, and a worker needs one more for its result.
const MAX_TOOLS: usize = 127;
const END_HOOK_DEADLINE: Duration = Duration::from_secs(10);

pub(crate) struct Toolbox {
    pub contexts: Contexts,
    pub extensions: Extensions,
    pub mcp: McpServers,
    pub filter: ToolFilter,
    pub trust: TrustOffers,
    pub attachments: Attachments,
    pub schedules: Schedules,
    pub announcer: Announcer,
    /// Only a server has this.
    pub turn_ends: Option<TurnEnds>,
}

/// What a tool in Lua gives back.
#[derive(Deserialize)]
struct Returned {
    #[serde(flatten)]
    result: ToolResult,
    #[serde(default)]
    pictures: Vec<PathBuf>,
}

#[async_trait]
impl Tools for Toolbox {
    async fn admit(&self, chat: &ChatHeader) {
        self.trust.offer(chat).await;
    }

    async fn equip(&self, context: &Arc<ChatContext>, entry: &Entry) -> Result<Equipment, String> {
        self.equipment(context, entry).await.map_err(|problem| problem.message)
    }

    /// The files are read by the tool `read`, so that its limits, rules and hooks hold.
    async fn companions(&self, context: &Arc<ChatContext>, entry: &Entry) -> Vec<EventBody> {
        let text = if entry.origin == Origin::User { entry.text.as_str() } else { "" };
        let mut events = Vec::new();
        for path in mentions::files_in(text, context.chat.header.cwd.as_ref()) {
            let call = ToolCall { name: "read".to_owned(), arguments: json!({"path": path}), ..ToolCall::default() };
            let read = self.run_tool(context, &call, Arc::new(self.extensions.caller(context).in_turn())).await;
            let text = match read {
                Ok(result) if !result.failed && result.images.is_empty() => {
                    format!("@{path} has this:\n{}", result.text)
                }
                Ok(result) if !result.failed => format!("@{path} is a picture. Use `read` to see it."),
                Ok(ToolResult { text: cause, .. }) | Err(Problem { message: cause, .. }) => {
                    events.push(EventBody::Warning { text: format!("The model does not get @{path}. {cause}") });
                    format!("@{path} could not be read. {cause}")
                }
            };
            events.push(EventBody::Context { text });
        }
        events
    }

    async fn call(&self, context: &Arc<ChatContext>, call: &ToolCall, activity: &Activity) -> ToolResult {
        let caller = Arc::new(self.extensions.caller(context).in_turn().showing(activity.clone()));
        let mut result = self.run_tool(context, call, caller.clone()).await.unwrap_or_else(|problem| ToolResult {
            status: "Failed".to_owned(),
            text: problem.message,
            failed: true,
            ..ToolResult::default()
        });
        if result.status == "Failed" && result.text.contains(DENIED) {
            result.status = "Denied".to_owned();
        }
        result.nobody_to_ask = result.failed && caller.has_found_nobody_to_ask();
        result
    }

    async fn ended(&self, chat: &ChatHeader, entry: &Entry, ended: &Ended) {
        if let Some(turn_ends) = &self.turn_ends
            && let Err(problem) = turn_ends.end(chat, entry, &ended.outcome).await
        {
            tracing::debug!("cannot note how a turn has ended: {problem}");
        }
        // The turn is over, however its hooks fail, and Lua reports a hook's own error in the chat.
        let _ = tokio::time::timeout(END_HOOK_DEADLINE, self.tell_of_end(chat, entry, ended)).await;
    }
}

impl Toolbox {
    async fn equipment(&self, context: &Arc<ChatContext>, entry: &Entry) -> Result<Equipment, Problem> {
        check_project_is_unchanged(context)?;
        check_worktree_is_there(&context.chat.header.cwd)?;
        if let Some(turn_ends) = &self.turn_ends {
            turn_ends.begin(&context.chat.header, entry).await?;
        }
        let engine = self.extensions.engine(context).await?;
        let mut equipment = Equipment {
            tools: self.filter.offered(context, &engine.manifest.tools).await?,
            instructions: Vec::new(),
            warnings: engine.manifest.problems.clone(),
        };
        self.add_mcp_tools(context, &engine, &mut equipment).await?;
        if let Some(schema) = &context.chat.header.result_schema {
            equipment.tools.push(submit::spec(schema));
            equipment.instructions.push(submit::INSTRUCTION.to_owned());
        }
        if self.contexts.mode(context).await? == PermissionMode::Plan {
            let instruction = "You are in plan mode: look and think, change nothing, and propose a plan.";
            equipment.instructions.push(instruction.to_owned());
        }

        let payload = json!({"text": entry.text, "origin": entry.origin});
        self.run_hook(context, &engine, "turn_start", &payload).await?;
        let more_context = self.run_hook(context, &engine, "context", &payload).await?;
        equipment.instructions.extend(more_context.iter().filter_map(Value::as_str).map(str::to_owned));
        Ok(equipment)
    }

    async fn add_mcp_tools(
        &self,
        context: &ChatContext,
        engine: &Engine,
        equipment: &mut Equipment,
    ) -> Result<(), Problem> {
        let (mut tools, warnings) = self.mcp.tools(&context.config).await;
        equipment.warnings.extend(warnings);
        // An extension's tool wins over a server's of the same name.
        tools.retain(|tool| engine.manifest.tools.iter().all(|own| own.spec.name != tool.spec.name));
        let offered = self.filter.offered(context, &tools).await?;

        let room = MAX_TOOLS.saturating_sub(equipment.tools.len());
        if offered.len() > room {
            let left_out = plural(offered.len() - room, "tool");
            let remedy = "Choose with `deny_tools` under [extensions].";
            let warning =
                format!("This turn goes on without {left_out} of MCP servers, since a model takes no more. {remedy}");
            equipment.warnings.push(warning);
        }
        equipment.tools.extend(offered.into_iter().take(room));
        Ok(())
    }

    async fn run_tool(
        &self,
        context: &Arc<ChatContext>,
        call: &ToolCall,
        caller: Arc<Caller>,
    ) -> Result<ToolResult, Problem> {
        let chat = &context.chat.header;
        if let Some(schema) = &chat.result_schema
            && call.name == submit::NAME
        {
            return submit::take(schema, call);
        }
        let engine = self.extensions.engine(context).await?;
        let changes_things = engine.manifest.tools.iter().any(|tool| tool.spec.name == call.name && !tool.read_only);
        if changes_things && self.contexts.mode(context).await? == PermissionMode::Plan {
            let refusal = "This chat is in plan mode, which changes nothing. Say what you would do.";
            return Err(ProblemCode::Forbidden.because(refusal));
        }

        let arguments = json!({"name": call.name, "arguments": call.arguments});
        let Returned { mut result, pictures } = engine.call("tool", arguments, caller).await?;
        for path in pictures.into_iter().take(limits::IMAGES) {
            result.images.push(self.keep_picture(&chat.id, path).await?);
        }
        result.view.take_if(|view| json!(view).to_string().len() > limits::STATE_BYTES);
        Ok(result)
    }

    async fn keep_picture(&self, session: &SessionId, path: PathBuf) -> Result<Image, Problem> {
        let unusable =
            ProblemCode::BadRequest.because(format!("{} is not a picture of at most 25 MiB.", path.display()));
        let Ok(bytes) = blocking(move || read_bounded(&path)).await else { return Err(unusable) };
        self.attachments.keep_picture(session, Arc::new(bytes)).await?.ok_or(unusable)
    }

    async fn tell_of_end(&self, chat: &ChatHeader, entry: &Entry, ended: &Ended) -> Result<(), Problem> {
        if let Origin::Schedule { name } = &entry.origin {
            self.schedules.record_outcome(name, &chat.id, &ended.outcome).await?;
        }
        self.announcer.controls_changed();
        let context = self.contexts.of(&chat.id).await?;
        let engine = self.extensions.engine(&context).await?;
        let status = &json!(ended.outcome)["status"];
        let payload = json!({"text": entry.text, "origin": entry.origin, "reply": ended.reply, "status": status});
        self.run_hook(&context, &engine, "turn_end", &payload).await?;
        Ok(())
    }

    /// Returns what the hooks of this name return.
    async fn run_hook(
        &self,
        context: &Arc<ChatContext>,
        engine: &Engine,
        name: &str,
        payload: &Value,
    ) -> Result<Vec<Value>, Problem> {
        if !engine.manifest.has_hook(name) {
            return Ok(Vec::new());
        }
        let caller = self.extensions.caller(context).in_turn();
        Ok(engine.call("event", json!({"name": name, "payload": payload}), caller.into()).await?)
    }
}

/// Going on without a project that has changed would let the agent shed its rules by touching its files.
fn check_project_is_unchanged(context: &ChatContext) -> Result<(), Problem> {
    let Some(project) = context.config.project.as_ref().filter(|project| project.trust == Trust::Changed) else {
        return Ok(());
    };
    let remedy = "Read it, and run `perch trust` there; or `perch trust --revoke` to go on without it.";
    let folder = project.folder();
    Err(ProblemCode::Conflict.because(format!("{} has changed since you trusted it. {remedy}", folder.display())))
}

fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let limit = limits::FILE_BYTES as u64;
    let file = perch_permit::open_exactly(path)?;
    if file.metadata()?.len() > limit {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}
