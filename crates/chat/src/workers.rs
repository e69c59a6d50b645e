//! Follows the panes that work for a chat, and wakes that chat when one has ended. The wait costs no tokens.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use perch_agent::{Activity, Agent, new_id};
use perch_protocol::{
    Card, CrewRequest, Entry, EventBody, Origin, PaneId, Problem, ProblemCode, Row, RowKind, SessionId, excerpt,
};
use perch_store::ChatStore;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::task::AbortHandle;
use tokio::time::sleep;

use crate::PaneAccess;

/// A chat's state has each worker under this and the pane's id, so that it is followed again after a restart.
const KEY_START: &str = "worker:";
const SENDER: &str = "Perch's agent";
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

#[derive(Clone, Serialize, Deserialize)]
struct Worker {
    /// A fork or an import has a copy of the state, and must not be woken by it.
    chat: SessionId,
    pane: PaneId,
    /// This comes from no screen, so it can stand in a message to the model.
    address: String,
    runs_check: bool,
    /// With this as its id, the news reaches the chat once, whatever a crash repeats.
    news_id: String,
}

#[derive(Clone)]
pub(crate) struct Workers {
    agent: Agent,
    chats: ChatStore,
    panes: Arc<dyn PaneAccess>,
    following: Arc<Mutex<HashMap<(SessionId, PaneId), AbortHandle>>>,
}

impl Workers {
    pub fn new(agent: Agent, chats: ChatStore, panes: Arc<dyn PaneAccess>) -> Self {
        Self { agent, chats, panes, following: Arc::default() }
    }

    pub async fn follow(&self, chat: &SessionId, card: &Card, runs_check: bool) -> Result<(), Problem> {
        let pane = card.id.clone();
        let worker = Worker { chat: chat.clone(), pane, address: card.address(), runs_check, news_id: new_id() };
        self.keep(&worker, json!(worker)).await?;
        self.start(worker);
        Ok(())
    }

    pub async fn resume(&self) -> Result<(), Problem> {
        for (chat, value) in self.chats.state_of_all(KEY_START).await? {
            if let Some(worker) = serde_json::from_value::<Worker>(value).ok().filter(|worker| worker.chat == chat) {
                self.start(worker);
            }
        }
        Ok(())
    }

    fn start(&self, worker: Worker) {
        let key = (worker.chat.clone(), worker.pane.clone());
        let row = Row {
            kind: RowKind::Child,
            title: worker.address.clone(),
            pane: Some(worker.pane.clone()),
            ..Row::default()
        };
        let activity = self.agent.begin_activity(&worker.chat, row);
        self.agent.announce_list_change(&worker.chat);
        let workers = self.clone();
        let task = tokio::spawn(async move {
            if let Err(problem) = workers.see_through(&worker, &activity).await {
                tracing::warn!("cannot tell a chat of its worker: {problem}");
            }
            activity.finish();
            workers.agent.announce_list_change(&worker.chat);
        });
        let mut following = self.following.lock();
        following.retain(|_, task| !task.is_finished());
        if let Some(earlier) = following.insert(key, task.abort_handle()) {
            earlier.abort();
        }
    }

    async fn see_through(&self, worker: &Worker, activity: &Activity) -> Result<(), Problem> {
        let Some(news) = activity.stop_token().run_until_cancelled(self.news(worker, activity)).await else {
            if self.agent.is_shutting_down() {
                return Ok(());
            }
            let text =
                format!("The user has stopped this chat from following the pane {}. It works on.", worker.address);
            self.agent.record(&worker.chat, &[EventBody::Context { text }]).await?;
            return self.keep(worker, Value::Null).await;
        };
        // Forgetting it afterwards must not undo a new following that this very news leads to.
        let entry = Entry { text: news, origin: Origin::Command { name: "Worker".to_owned() }, ..Entry::default() };
        self.agent.send(&worker.chat, &worker.news_id, entry).await?;
        let kept = self.chats.state(&worker.chat, &key_of(worker)).await?;
        if kept["news_id"] == worker.news_id.as_str() { self.keep(worker, Value::Null).await } else { Ok(()) }
    }

    /// Nothing from the screen or from the check's output goes in here, where it would read as the user's own words.
    async fn news(&self, worker: &Worker, activity: &Activity) -> String {
        let wait = CrewRequest::WaitForPanes { panes: vec![worker.pane.to_string()], all: true, timeout: None };
        let ended = tokio::select! {
            ended = self.direct(wait) => ended,
            never = self.show_progress(worker, activity) => match never {},
        };
        let state = ended.as_ref().ok().and_then(|states| states[0]["state"].as_str());
        let what = match state {
            Some("done") => "has come to rest",
            Some("failed") => "has failed",
            Some("stopped") => "was stopped",
            _ => return format!("The pane {} has closed, or can no longer be read.", worker.address),
        };
        let check = if worker.runs_check && state == Some("done") { self.check(worker, activity).await } else { "" };
        format!("The pane {} {what}.{check} `panes.result` has its conversation and its changes.", worker.address)
    }

    async fn check(&self, worker: &Worker, activity: &Activity) -> &'static str {
        activity.update(|row| row.summary = "Running the check".to_owned());
        match self.direct(CrewRequest::RunCheck { pane: worker.pane.to_string() }).await {
            Ok(check) if check["passed"] == true => " Its check has passed.",
            Ok(_) => " Its check has failed.",
            Err(_) => " Its check could not be run, and `panes.check` says why.",
        }
    }

    async fn show_progress(&self, worker: &Worker, activity: &Activity) -> std::convert::Infallible {
        loop {
            if let Ok(card) = self.panes.find(worker.pane.as_str()).await {
                let status = if card.needs_user() { "Needs you" } else { "" }.to_owned();
                let shown = activity.row();
                let row =
                    Row { title: card.full_name(), summary: excerpt(&card.headline, 120), status, ..shown.clone() };
                if row != shown {
                    activity.update(|shown| *shown = row);
                }
            }
            sleep(BETWEEN_LOOKS).await;
        }
    }

    async fn direct(&self, request: CrewRequest) -> Result<Value, Problem> {
        let refuse = |_, _| async { Err(ProblemCode::NobodyToAsk.because("Nobody is asked here.")) }.boxed();
        self.panes.direct(SENDER, request, &refuse).await
    }

    async fn keep(&self, worker: &Worker, value: Value) -> Result<(), Problem> {
        self.agent.record(&worker.chat, &[EventBody::State { key: key_of(worker), value }]).await?;
        Ok(())
    }
}

fn key_of(worker: &Worker) -> String {
    format!("{KEY_START}{}", worker.pane)
}
