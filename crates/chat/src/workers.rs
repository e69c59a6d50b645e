//! Follows the panes that work for a chat, and wakes that chat when one has ended. The wait costs no tokens.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{join_all, pending};
use parking_lot::Mutex;
use perch_agent::{Activity, Agent, new_id};
use perch_protocol::{
    Card, CrewRequest, Entry, EventBody, Origin, PaneId, Part, Problem, ProblemCode, Row, RowKind, SessionId, Step,
    StepState, excerpt,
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

    /// Shows the panes that a tool or a command waits for, until this is dropped.
    pub async fn show(&self, chat: &SessionId, names: &[String]) -> Infallible {
        let show = async |name: &String| {
            let card = self.panes.find(name).await.ok()?;
            let key = (chat.clone(), card.id.clone());
            if self.following.lock().get(&key).is_some_and(|task| !task.is_finished()) {
                return None;
            }
            Some(self.show_progress(&card.id, &self.begin_row(chat, &card.id, card.address())).await)
        };
        join_all(names.iter().map(show)).await;
        pending().await
    }

    fn begin_row(&self, chat: &SessionId, pane: &PaneId, title: String) -> Activity {
        self.agent.begin_activity(chat, Row { kind: RowKind::Child, title, pane: Some(pane.clone()), ..Row::default() })
    }

    fn start(&self, worker: Worker) {
        let key = (worker.chat.clone(), worker.pane.clone());
        let activity = self.begin_row(&worker.chat, &worker.pane, worker.address.clone());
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
        let entry = Entry { origin: Origin::Command { name: "Worker".to_owned() }, ..news };
        self.agent.send(&worker.chat, &worker.news_id, entry).await?;
        let kept = self.chats.state(&worker.chat, &key_of(worker)).await?;
        if kept["news_id"] == worker.news_id.as_str() { self.keep(worker, Value::Null).await } else { Ok(()) }
    }

    /// The text has nothing from the screen or from the check's output, since that would read as the user's own words.
    /// The view, which only the user sees, has the pane's whole name.
    async fn news(&self, worker: &Worker, activity: &Activity) -> Entry {
        let wait = CrewRequest::WaitForPanes { panes: vec![worker.pane.to_string()], all: true, timeout: None };
        let ended = tokio::select! {
            ended = self.direct(wait) => ended,
            never = self.show_progress(&worker.pane, activity) => match never {},
        };
        let address = &worker.address;
        let (what, (state, check)) = match ended.as_ref().ok().and_then(|states| states[0]["state"].as_str()) {
            Some("done") if worker.runs_check => ("has come to rest", self.check(worker, activity).await),
            Some("done") => ("has come to rest", (StepState::Done, "")),
            Some("unknown") => ("has come to rest, with no known exit status", (StepState::Waiting, "")),
            Some("failed") => ("has failed", (StepState::Failed, "")),
            Some("stopped") => ("was stopped", (StepState::Failed, "")),
            _ => {
                let text = format!("The pane {address} has closed, or can no longer be read.");
                return Entry { text, ..Entry::default() };
            }
        };
        let note = Some(format!("It {what}.{check}"));
        let step = Step { name: activity.row().title, state, note, child: None, pane: Some(worker.pane.clone()) };
        Entry {
            text: format!("The pane {address} {what}.{check} `panes.result` has its conversation and its changes."),
            view: Some(Part::Steps { stages: vec![vec![step]] }),
            ..Entry::default()
        }
    }

    async fn check(&self, worker: &Worker, activity: &Activity) -> (StepState, &'static str) {
        activity.update(|row| row.summary = "Running the check".to_owned());
        match self.direct(CrewRequest::RunCheck { pane: worker.pane.to_string() }).await {
            Ok(check) if check["passed"] == true => (StepState::Done, " Its check has passed."),
            Ok(_) => (StepState::Failed, " Its check has failed."),
            Err(_) => (StepState::Failed, " Its check could not be run, and `panes.check` says why."),
        }
    }

    async fn show_progress(&self, pane: &PaneId, activity: &Activity) -> Infallible {
        loop {
            if let Ok(card) = self.panes.find(pane.as_str()).await {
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
