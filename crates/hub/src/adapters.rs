//! Joins parts that must not know each other. Each has declared a trait for what it needs, and these fill them in.

use std::time::Duration;

use async_trait::async_trait;
use perch_chat::{Consent, GlobalHooks, PaneAccess, People, Scheduler, Workshop};
use perch_inbox::{EndedChats, Notices, Questions};
use perch_panes::Refinement;
use perch_protocol::{
    Answer, Ask, AskId, Card, ChatHeader, ChatSummary, CrewRequest, Delivery, FileToPutBack, Problem, SessionId,
    Timestamp, TurnFiles,
};
use perch_work::{Crew, PaneListener, Rewinds, SetUp, Turns};
use serde_json::Value;

pub(crate) struct InboxForChats {
    pub questions: Questions,
    pub notices: Notices,
    pub ended: EndedChats,
}

#[async_trait]
impl People for InboxForChats {
    async fn ask(&self, ask: Ask) -> Result<Answer, Problem> {
        self.questions.put(ask).await
    }

    async fn notify(&self, text: &str) -> Result<(), Problem> {
        self.notices.notify(text).await
    }

    async fn report_failure(&self, text: &str, chat: Option<&SessionId>) -> Result<(), Problem> {
        self.notices.report_failure(text, chat).await
    }

    fn turn_ended(&self, chat: &ChatSummary, worked: Duration, failure: Option<&str>) {
        self.ended.add(chat, worked, failure);
    }

    fn redraw(&self, ask: &AskId, html: String) {
        self.questions.redraw(ask, html);
    }

    fn has_seen(&self, chat: &SessionId) {
        self.ended.remove(chat);
    }
}

pub(crate) struct WorkshopForChats {
    pub set_up: SetUp,
    pub turns: Turns,
    pub rewinds: Rewinds,
}

#[async_trait]
impl Workshop for WorkshopForChats {
    async fn set_up(&self, cwd: &str) -> Result<(), Problem> {
        self.set_up.for_chat(cwd).await
    }

    async fn before_turn(&self, chat: &ChatHeader) -> Result<(), Problem> {
        self.set_up.until_done_in(&chat.cwd).await?;
        // What a child changes is part of its parent's turn.
        if chat.parent.is_none() {
            self.turns.before_turn_of(&chat.id, &chat.cwd).await;
        }
        Ok(())
    }

    async fn after_turn(&self, chat: &SessionId) -> Result<Option<TurnFiles>, Problem> {
        self.turns.after_turn_of(chat).await
    }

    async fn files_to_put_back(&self, chat: &SessionId, turns: &[TurnFiles]) -> Result<Vec<FileToPutBack>, Problem> {
        self.rewinds.files(chat, turns).await
    }

    async fn put_back(&self, chat: &SessionId, turns: &[TurnFiles], files: &[FileToPutBack]) -> Result<(), Problem> {
        self.rewinds.put_back(chat, turns, files).await
    }
}

pub(crate) struct PanesForChats(pub Crew);

#[async_trait]
impl PaneAccess for PanesForChats {
    async fn cards_for_the_user(&self) -> Vec<Card> {
        self.0.panes.panes.cards().await
    }

    async fn open_editor(&self, editor: &str, path: &str) -> Result<(), Problem> {
        Ok(self.0.panes.panes.open_editor(editor, path).await?)
    }

    async fn list(&self) -> Vec<Card> {
        self.0.panes.list().await
    }

    async fn find(&self, name: &str) -> Result<Card, Problem> {
        self.0.panes.find(name).await
    }

    async fn read(&self, name: &str, with_scrollback: bool) -> Result<String, Problem> {
        self.0.panes.read(name, with_scrollback).await
    }

    async fn history(&self, name: &str) -> Result<Vec<(Timestamp, String)>, Problem> {
        self.0.panes.history(name).await
    }

    async fn send(&self, sender: &str, name: &str, text: String, program: Option<String>) -> Result<Delivery, Problem> {
        self.0.panes.send(sender, name, text, program).await
    }

    async fn wait(&self, name: &str, patience: Duration) -> Result<Card, Problem> {
        self.0.panes.wait(name, patience).await
    }

    async fn answer(&self, sender: &str, ask: AskId, answer: Answer) -> Result<Delivery, Problem> {
        self.0.panes.answer(sender, ask, answer).await
    }

    async fn direct(&self, sender: &str, request: CrewRequest, consent: Consent<'_>) -> Result<Value, Problem> {
        self.0.perform(sender, request, consent).await
    }
}

pub(crate) struct ChatsListen {
    pub hooks: GlobalHooks,
    pub scheduler: Scheduler,
}

#[async_trait]
impl PaneListener for ChatsListen {
    fn wants_changes(&self) -> bool {
        self.hooks.has_pane_hook()
    }

    /// The last hook that returns a correction wins.
    async fn pane_changed(&self, card: &Card) -> Option<Refinement> {
        let returned = self.hooks.pane_changed(card).await;
        returned.into_iter().rev().find_map(|value| serde_json::from_value(value).ok())
    }

    fn wants_asks(&self) -> bool {
        self.hooks.has_ask_hook()
    }

    async fn ask_opened(&self, ask: &Ask, card: Option<&Card>) {
        self.hooks.ask_opened(ask, card).await;
    }

    async fn pane_finished(&self, card: &Card) {
        if let Err(problem) = self.scheduler.fire_for_pane(card).await {
            tracing::warn!("cannot fire a schedule: {problem}");
        }
    }
}
