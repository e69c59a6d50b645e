//! Reads the record of a pane's agent after each look. It has a task of its own, so a slow disk holds up no keystroke.

use std::sync::Arc;
use std::time::Duration;

use perch_host::Host;
use perch_screen::Screen;
use perch_screen::shape::Shape;
use perch_tasks::{AbortOnDropHandle, supervise};
use perch_transcripts::{Follower, Report, Sighting, Vendor};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::tmux::Look;

/// Looking for a session starts programs, so it is not done for every key that is typed at the desk.
const BETWEEN_SEARCHES: Duration = Duration::from_millis(400);
/// While an agent works and its session is not found, the pause doubles up to this.
const LONGEST_BETWEEN_SEARCHES: Duration = Duration::from_secs(30);
const BETWEEN_READS: Duration = Duration::from_millis(30);

/// The latest report on a pane's agent, if its session is certain.
pub type Reports = watch::Receiver<Option<Arc<Report>>>;

pub(super) struct Recorder {
    host: Arc<dyn Host>,
    pub reports: watch::Sender<Option<Arc<Report>>>,
    following: Option<Following>,
}

struct Following {
    agent: Agent,
    sightings: watch::Sender<Sighting>,
    _task: AbortOnDropHandle<()>,
}

/// One run of an agent's program.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Agent {
    vendor: Vendor,
    group: u32,
}

/// What the task has.
#[derive(Clone)]
struct Reader {
    host: Arc<dyn Host>,
    agent: Agent,
    sightings: watch::Receiver<Sighting>,
    reports: watch::Sender<Option<Arc<Report>>>,
}

impl Recorder {
    pub fn new(host: Arc<dyn Host>) -> Self {
        Self { host, reports: watch::Sender::default(), following: None }
    }

    /// Gives the report that may be believed at this look. One on a program that has left the pane is dropped.
    pub fn report_for(&mut self, look: &Look) -> Option<Arc<Report>> {
        if self.following.take_if(|following| Some(following.agent) != agent_in(look)).is_some() {
            self.reports.send_replace(None);
        }
        self.following.as_ref()?;
        self.reports.borrow().clone()
    }

    /// Has the record read again, since the screen may have changed for a reason that is written there.
    pub fn read_after(&mut self, look: &Look, shape: &Shape) {
        let Some(agent) = agent_in(look) else { return };
        let sighting = sighting_of(agent, look, shape);
        if let Some(following) = &self.following {
            following.sightings.send_replace(sighting);
            return;
        }
        let (sender, sightings) = watch::channel(sighting);
        let reader = Reader { host: self.host.clone(), agent, sightings, reports: self.reports.clone() };
        let task = supervise("the reader of an agent's record", reader, Reader::run);
        self.following = Some(Following { agent, sightings: sender, _task: task });
    }
}

impl Reader {
    async fn run(mut self) {
        let mut follower = Follower::new(self.host.clone(), self.agent.vendor, self.agent.group);
        let mut patience = BETWEEN_SEARCHES;
        loop {
            let sighting = self.sightings.borrow_and_update().clone();
            let is_found = self.read(&mut follower, &sighting).await;
            if sighting.is_working && !is_found {
                patience = LONGEST_BETWEEN_SEARCHES.min(patience * 2);
                // A copy does the waiting, so that the looks which come meanwhile still count as new.
                let _ = timeout(patience, self.sightings.clone().wait_for(|sighting| !sighting.is_working)).await;
            } else {
                patience = BETWEEN_SEARCHES;
            }
            if self.sightings.changed().await.is_err() {
                return;
            }
        }
    }

    /// Publishes the report if it is new, and then pauses. Returns whether there is one.
    async fn read(&self, follower: &mut Follower, sighting: &Sighting) -> bool {
        let report = follower.read(sighting).await.unwrap_or_else(|error| {
            tracing::debug!("cannot read an agent's record: {error}");
            None
        });
        let is_found = report.is_some();
        self.reports.send_if_modified(|known| {
            let has_changed = known.as_deref() != report.as_ref();
            if has_changed {
                *known = report.map(Arc::new);
            }
            has_changed
        });
        sleep(if is_found { BETWEEN_READS } else { BETWEEN_SEARCHES }).await;
        is_found
    }
}

fn agent_in(look: &Look) -> Option<Agent> {
    Some(Agent { vendor: look.vendor()?, group: look.facts.process.group? })
}

fn sighting_of(agent: Agent, look: &Look, shape: &Shape) -> Sighting {
    let mut text = String::new();
    if agent.vendor.is_matched_by_its_words() {
        text = Screen::parse(&look.capture).text();
        if let Some(start) = shape.draft.as_ref().and_then(|draft| text.rfind(draft.lines().next()?)) {
            text.truncate(start);
        }
    }
    let is_working = shape.shows_work && shape.dialog.is_none();
    let is_busy = shape.dialog.is_some() || shape.shows_work || !shape.has_input;
    Sighting { cwd: look.info.cwd.clone(), title: look.facts.title.clone(), text, is_busy, is_working }
}
