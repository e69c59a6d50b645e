//! An agent on a real store and a scripted model, with two tools: `echo`, and `hang`, which never ends.

use std::sync::Arc;

use async_trait::async_trait;
use perch_agent::{Activity, Agent, ChatContext, Equipment, Role, Tools};
use perch_config::{Configs, Places};
use perch_protocol::{
    ChatHeader, Entry, EntryId, EventBody, Outcome, SessionId, Timestamp, ToolCall, ToolResult, ToolSpec,
};
use perch_store::{ChatLog, Store};
use perch_testkit::{ModelServer, soon};
use serde_json::json;
use tempfile::TempDir;

struct TwoTools;

#[async_trait]
impl Tools for TwoTools {
    async fn equip(&self, _: &Arc<ChatContext>, _: &Entry) -> Result<Equipment, String> {
        let tool = |name: &str| ToolSpec {
            name: name.into(),
            description: name.into(),
            parameters: json!({}),
            parallel: name == "hang",
        };
        Ok(Equipment { tools: vec![tool("echo"), tool("hang")], ..Equipment::default() })
    }

    async fn call(&self, _: &Arc<ChatContext>, call: &ToolCall, activity: &Activity) -> ToolResult {
        if call.name == "hang" {
            activity.add_output("hanging");
            return std::future::pending().await;
        }
        ToolResult { text: call.arguments["text"].as_str().unwrap().to_owned(), ..ToolResult::default() }
    }
}

fn agent_with_two_tools(store: &Store, home: &TempDir, role: Role) -> Agent {
    let agent = Agent::new(store.clone(), Configs::unread(&Places::under(home.path())), Default::default(), role);
    agent.use_tools(Arc::new(TwoTools));
    agent
}

pub struct Fixture {
    pub agent: Agent,
    pub store: Store,
    pub model: ModelServer,
    pub chat: SessionId,
    home: TempDir,
}

impl Fixture {
    /// `more` follows the model's line under `[defaults]`.
    pub async fn new(more: &str) -> Self {
        let (home, model) = (tempfile::tempdir().unwrap(), ModelServer::start().await);
        let providers =
            ["anthropic", "gemini", "openai-responses"].map(|api| model.provider_toml_for(api, api)).concat();
        let store = Store::open(home.path()).await.unwrap();
        let (chat, cwd) = (SessionId::new("chat"), home.path().display().to_string());
        let header = ChatHeader {
            id: chat.clone(),
            project: cwd.clone(),
            cwd,
            agent: "default".into(),
            ..ChatHeader::default()
        };
        store
            .log
            .create_chats(vec![ChatLog { header, created_at: Timestamp::now(), events: Vec::new() }])
            .await
            .unwrap();
        let agent = agent_with_two_tools(&store, &home, Role::Server);
        let fixture = Self { agent, store, model, chat, home };
        fixture.write(
            "config.toml",
            &format!("[defaults]\nmodel = \"test:a\"\n{more}\n{}{providers}", fixture.model.provider_toml()),
        );
        fixture
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.home.path().join(name), text).unwrap();
    }

    pub fn another_agent(&self, role: Role) -> Agent {
        agent_with_two_tools(&self.store, &self.home, role)
    }

    pub async fn send(&self, text: &str) -> EntryId {
        self.agent.send(&self.chat, text, Entry { text: text.into(), ..Entry::default() }).await.unwrap()
    }

    pub async fn steer(&self, text: &str) -> EntryId {
        self.agent.send(&self.chat, text, Entry { text: text.into(), steer: true, ..Entry::default() }).await.unwrap()
    }

    pub async fn until_reply_is(&self, text: &str) {
        soon(text, self.agent.subscribe(&self.chat).live.wait_for(|live| live.reply == text)).await.unwrap();
    }

    /// Until this many calls of `hang` run at once.
    pub async fn until_running(&self, count: usize) {
        let mut subscription = self.agent.subscribe(&self.chat);
        let hanging = subscription
            .live
            .wait_for(|live| live.activities.values().filter(|row| row.details == "hanging").count() == count);
        soon("the calls", hanging).await.unwrap();
    }

    /// What was said and done, once `entries` entries have ended.
    pub async fn log(&self, entries: usize) -> Vec<String> {
        let mut subscription = self.agent.subscribe(&self.chat);
        loop {
            let events = self.store.log.events(&self.chat, 0, 1000).await.unwrap();
            assert!(events.iter().zip(1..).all(|(event, seq)| event.seq == seq));
            if events.iter().filter(|event| matches!(event.body, EventBody::TurnEnded { .. })).count() >= entries {
                return events.into_iter().filter_map(|event| describe(event.body)).collect();
            }
            soon("the turn to end", subscription.live.changed()).await.unwrap();
        }
    }
}

fn describe(body: EventBody) -> Option<String> {
    Some(match body {
        EventBody::User(entry) => format!("> {}", entry.text),
        EventBody::Assistant(reply) if !reply.text.is_empty() => reply.text,
        EventBody::Tool(result) => format!("= {}", if result.failed { result.status } else { result.text }),
        EventBody::SetAside { .. } => "Set aside".to_owned(),
        EventBody::Compacted { summary, .. } => format!("~ {summary}"),
        EventBody::Warning { text } | EventBody::TurnEnded { outcome: Outcome::Failed { reason: text }, .. } => {
            format!("! {text}")
        }
        EventBody::TurnEnded { outcome, .. } => format!("{outcome:?}"),
        _ => return None,
    })
}
