//! Wakes those who show or act on something that has changed outside a chat's own log.

use futures::stream::BoxStream;
use perch_agent::Agent;
use perch_config::Configs;
use perch_tasks::ticks;
use tokio::sync::watch;

#[derive(Clone)]
pub(crate) struct Announcer {
    agent: Agent,
    configs: Configs,
    controls: watch::Sender<()>,
    schedules: watch::Sender<()>,
}

impl Announcer {
    pub fn new(agent: Agent, configs: Configs) -> Self {
        Self { agent, configs, controls: watch::Sender::default(), schedules: watch::Sender::default() }
    }

    pub fn any_change(&self) {
        self.configs.forget_folders();
        self.agent.announce_any_change();
        self.controls_changed();
        self.schedules_changed();
    }

    /// The commands, the keys or the status line of any chat may be different now.
    pub fn controls_changed(&self) {
        self.controls.send_replace(());
    }

    pub fn schedules_changed(&self) {
        self.schedules.send_replace(());
    }

    /// The first item comes at once.
    pub fn controls_now_and_on_change(&self) -> BoxStream<'static, ()> {
        let mut changes = self.controls.subscribe();
        changes.mark_changed();
        ticks(changes)
    }

    pub fn schedule_changes(&self) -> watch::Receiver<()> {
        self.schedules.subscribe()
    }
}
