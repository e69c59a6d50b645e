//! Gives the agent's loop its tools, out of Lua.

use std::io::Read;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use perch_agent::{Activity, Ended, Equipment, Setting, Tools};
use perch_config::{Trust, matches_any};
use perch_lua::ToolInfo;
use perch_protocol::{
    ChatHeader, Entry, Origin, Outcome, PermissionMode, Persona, Problem, ProblemCode, ToolCall, ToolResult, ToolSpec,
    limits, plural,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::host::Caller;
use super::workshop::failed;
use super::{Chats, Inner};
use crate::worktrees::check_not_removed;

/// The tool with which a worker hands in its result.
const SUBMIT: &str = "submit";
/// OpenAI takes 128, and a worker needs one more.
const MAX_TOOLS: usize = 127;
const END_HOOK_DEADLINE: Duration = Duration::from_secs(10);

pub(super) struct Toolbox(pub Weak<Inner>);

#[derive(Deserialize)]
struct Returned {
    #[serde(flatten)]
    result: ToolResult,
    #[serde(default)]
    pictures: Vec<PathBuf>,
}

impl Toolbox {
    fn chats(&self) -> Result<Chats, Problem> {
        self.0.upgrade().map(Chats).ok_or_else(|| ProblemCode::Unavailable.because("Perch is ending."))
    }
}

impl Tools for Toolbox {
    fn admit<'a>(&'a self, chat: &'a ChatHeader) -> BoxFuture<'a, ()> {
        async move { self.chats()?.offer_trust(chat).await }.map(drop).boxed()
    }

    fn equip<'a>(&'a self, setting: &'a Arc<Setting>, entry: &'a Entry) -> BoxFuture<'a, Result<Equipment, String>> {
        async move { self.chats()?.equip(setting, entry).await }
            .map(|result| result.map_err(|problem| problem.message))
            .boxed()
    }

    fn call<'a>(
        &'a self,
        setting: &'a Arc<Setting>,
        call: &'a ToolCall,
        activity: &'a Activity,
    ) -> BoxFuture<'a, ToolResult> {
        let failure = |problem: Problem| ToolResult {
            status: "Failed".to_owned(),
            text: problem.message,
            failed: true,
            ..ToolResult::default()
        };
        async move { self.chats()?.call_tool(setting, call, activity).await }
            .map(move |result| result.unwrap_or_else(failure))
            .boxed()
    }

    fn ended<'a>(&'a self, chat: &'a ChatHeader, entry: &'a Entry, ended: &'a Ended) -> BoxFuture<'a, ()> {
        tokio::time::timeout(END_HOOK_DEADLINE, async move { self.chats()?.turn_ended(chat, entry, ended).await })
            .map(drop)
            .boxed()
    }
}

impl Chats {
    async fn equip(&self, setting: &Arc<Setting>, entry: &Entry) -> Result<Equipment, Problem> {
        // Going on without it would let the agent shed a project's rules by touching its files.
        if let Some(project) = setting.config.project.as_ref().filter(|project| project.trust == Trust::Changed) {
            let remedy = "Read it, and run `perch trust` there; or `perch trust --revoke` to go on without it.";
            return Err(ProblemCode::Conflict
                .because(format!("{} has changed since you trusted it. {remedy}", project.folder().display())));
        }
        check_not_removed(&setting.chat.header.cwd)?;
        let engine = self.engine(setting).await?;
        let (mut remote, missing) = self.mcp_tools(&setting.config).await;
        remote.retain(|tool| engine.manifest.tools.iter().all(|own| own.spec.name != tool.spec.name));
        let mut equipment = Equipment {
            tools: self.offered(setting, &engine.manifest.tools).await?,
            instructions: Vec::new(),
            warnings: [engine.manifest.problems.clone(), missing].concat(),
        };
        let (remote, room) = (self.offered(setting, &remote).await?, MAX_TOOLS.saturating_sub(equipment.tools.len()));
        if remote.len() > room {
            equipment.warnings.push(format!(
                "This turn goes on without {} of MCP servers, since a model takes no more. Choose with `deny_tools` under [extensions].",
                plural(remote.len() - room, "tool")
            ));
        }
        equipment.tools.extend(remote.into_iter().take(room));
        if let Some(schema) = setting.chat.header.result_schema.clone() {
            let description = "Hands in your result, and ends your work.".to_owned();
            equipment.tools.push(ToolSpec {
                name: SUBMIT.to_owned(),
                description,
                parameters: schema,
                parallel: false,
            });
            equipment.instructions.push("End by calling `submit`. Nothing else that you write is read.".to_owned());
        }
        if self.mode(setting).await? == PermissionMode::Plan {
            equipment
                .instructions
                .push("You are in plan mode: look and think, change nothing, and propose a plan.".to_owned());
        }
        for hook in ["turn_start", "context"].into_iter().filter(|hook| engine.manifest.has_hook(hook)) {
            let event = json!({"name": hook, "payload": {"text": entry.text, "origin": entry.origin}});
            let values: Vec<Value> =
                engine.call("event", event, Caller::new(self, setting).in_turn().into()).await.map_err(failed)?;
            equipment
                .instructions
                .extend(values.iter().filter_map(Value::as_str).filter(|_| hook == "context").map(str::to_owned));
        }
        Ok(equipment)
    }

    /// The tools that the config, the command line, the persona and a child's parent all allow.
    pub(super) async fn offered(&self, setting: &Setting, tools: &[ToolInfo]) -> Result<Vec<ToolSpec>, Problem> {
        let parent = match &setting.chat.header.parent {
            Some(parent) => Some(self.setting(parent).await?),
            None => None,
        };
        let (config, options) = (&setting.config, &self.0.options);
        let ruled_out =
            config.permissions.deny.iter().filter(|rule| rule.pattern.is_none()).map(|rule| rule.name.clone());
        let denied: Vec<String> =
            ruled_out.chain(config.extensions.deny_tools.iter().chain(&options.disabled).cloned()).collect();
        let is_offered = |tool: &&ToolInfo| {
            let name = &tool.spec.name;
            !matches_any(&denied, name)
                && [&config.extensions.allow_tools, &options.only]
                    .into_iter()
                    .flatten()
                    .all(|only| matches_any(only, name))
                && may_use(&setting.persona, name)
                && parent.as_ref().is_none_or(|parent| tool.for_children && may_use(&parent.persona, name))
        };
        Ok(tools.iter().filter(is_offered).map(|tool| tool.spec.clone()).collect())
    }

    async fn call_tool(
        &self,
        setting: &Arc<Setting>,
        call: &ToolCall,
        activity: &Activity,
    ) -> Result<ToolResult, Problem> {
        if let Some(schema) = setting.chat.header.result_schema.as_ref().filter(|_| call.name == SUBMIT) {
            return submit(schema, call);
        }
        let engine = self.engine(setting).await?;
        let changes_things = engine.manifest.tools.iter().any(|tool| tool.spec.name == call.name && !tool.read_only);
        if changes_things && self.mode(setting).await? == PermissionMode::Plan {
            return Err(ProblemCode::Forbidden
                .because("This chat is in plan mode, which changes nothing. Say what you would do."));
        }
        let arguments = json!({"name": call.name, "arguments": call.arguments});
        let caller = Caller::new(self, setting).in_turn().showing(activity.clone());
        let Returned { mut result, pictures } = engine.call("tool", arguments, caller.into()).await.map_err(failed)?;
        for path in pictures.iter().take(limits::IMAGES) {
            let file = perch_permit::open_exactly(path)
                .ok()
                .filter(|file| file.metadata().is_ok_and(|file| file.len() <= limits::FILE_BYTES as u64));
            let mut bytes = Vec::new();
            let bytes =
                file.and_then(|file| file.take(limits::FILE_BYTES as u64).read_to_end(&mut bytes).ok()).map(|_| bytes);
            let unusable =
                || ProblemCode::BadRequest.because(format!("{} is not a picture of at most 25 MiB.", path.display()));
            result.images.push(
                self.keep_picture(&setting.chat.header.id, bytes.ok_or_else(unusable)?.into())
                    .await?
                    .ok_or_else(unusable)?,
            );
        }
        result.view.take_if(|view| json!(view).to_string().len() > limits::STATE_BYTES);
        Ok(result)
    }

    async fn turn_ended(&self, chat: &ChatHeader, entry: &Entry, ended: &Ended) -> Result<(), Problem> {
        if let Origin::Schedule { name } = &entry.origin {
            let _turn = self.lock_schedules().await;
            let result =
                if ended.outcome == Outcome::Skipped { "Skipped" } else { ended.outcome.failure().unwrap_or("Done") };
            self.0.store.set_schedule_result(name, result).await?;
        }
        self.0.controls_changed.send_replace(());
        let setting = self.setting(&chat.id).await?;
        let engine = self.engine(&setting).await?;
        if engine.manifest.has_hook("turn_end") {
            let payload = json!({"text": entry.text, "origin": entry.origin, "reply": ended.reply, "status": json!(ended.outcome)["status"]});
            let event = json!({"name": "turn_end", "payload": payload});
            engine.call::<Value>("event", event, Caller::new(self, &setting).in_turn().into()).await.map_err(failed)?;
        }
        Ok(())
    }
}

fn submit(schema: &Value, call: &ToolCall) -> Result<ToolResult, Problem> {
    match perch_lua::validate(schema, &call.arguments).unwrap_or_else(|cause| vec![cause]).as_slice() {
        [] => Ok(ToolResult { text: call.arguments.to_string(), ends_turn: true, ..ToolResult::default() }),
        faults => {
            Err(ProblemCode::BadRequest.because(format!("The arguments do not fit the schema: {}", faults.join("; "))))
        }
    }
}

/// A pattern that starts with `!` takes tools away again.
fn may_use(persona: &Persona, name: &str) -> bool {
    persona.tools.as_ref().is_none_or(|patterns| {
        let taken: Vec<String> =
            patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')).map(str::to_owned).collect();
        matches_any(patterns, name) && !matches_any(&taken, name)
    })
}
