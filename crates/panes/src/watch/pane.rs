//! One pane's task. It alone looks at the pane and types into it, so the two never interleave.

use std::sync::Arc;
use std::time::Duration;

use futures::future::{BoxFuture, OptionFuture};
use perch_git::Checkout;
use perch_host::nonce;
use perch_protocol::{AskKind, Card, Delivery, Note, PaneId, Timestamp, TmuxStatus};
use perch_screen::program::Kind;
use perch_screen::reading::{self, Reading, Summary};
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use super::checkouts::InFolder;
use super::own_draft::OwnDraft;
use super::recorder::{Recorder, Reports};
use super::schedule::{Pace, Schedule};
use super::server::Shared;
use super::{Action, Snapshot, answer, keys, mode, send, start};
use crate::reader::{Call, ReadError};
use crate::tmux::{Listed, Look};
use crate::tracker::{Burst, ReadTicket, Saved, Tracker, Want};
use crate::{PaneError, TmuxError};

const WAITING_REQUESTS: usize = 64;
/// A request that has waited this long is refused, since its sender is looking at a different screen by then.
const REQUEST_LIFETIME: Duration = Duration::from_secs(10);
/// Masking anything shorter would blot out ordinary words and numbers.
const SHORTEST_MASKED: usize = 4;
const NOTES_TO_RESUME_FROM: u32 = 60;
/// A database that takes no writes is left alone for this long, so that it does not slow every look and keystroke.
const STORE_RETRY: Duration = Duration::from_secs(5);
const MOST_UNSTORED_NOTES: usize = 1000;

/// How a pane's task learns that a look may be needed.
#[derive(Default)]
pub(super) struct Signals {
    /// The pane has printed just now.
    pub output: Notify,
    /// Something about the pane may have changed of late.
    pub nudge: Notify,
}

pub(super) struct Handle {
    pub id: PaneId,
    pub signals: Arc<Signals>,
    pub requests: mpsc::Sender<Request>,
    pub look: watch::Receiver<Snapshot>,
    pub notes: watch::Receiver<()>,
    pub reports: Reports,
    task: AbortOnDropHandle<()>,
}

pub(super) struct Request {
    pub action: Action,
    pub reply: oneshot::Sender<Result<Delivery, PaneError>>,
    pub made: Instant,
}

pub(super) struct Pane {
    pub shared: Arc<Shared>,
    pub tracker: Tracker,
    pub signals: Arc<Signals>,
    pub own_draft: OwnDraft,
    /// A secret that the pane may show as it was typed. Every look masks it, until it has gone.
    pub echoed_secret: Option<String>,
    id: PaneId,
    tmux_pane: String,
    schedule: Schedule,
    recorder: Recorder,
    /// There is none before the first look.
    folder: Option<InFolder>,
    saved: Saved,
    unstored_notes: Vec<Note>,
    /// This is set after a failure to store.
    store_again_at: Option<Instant>,
    look: watch::Sender<Snapshot>,
    notes: watch::Sender<()>,
}

enum Called {
    Read(ReadTicket, Box<Result<Reading, ReadError>>),
    Summary(Burst, Result<Summary, ReadError>),
}

impl Handle {
    pub fn spawn(shared: Arc<Shared>, row: &Listed) -> Self {
        let (requests, receiver) = mpsc::channel(WAITING_REQUESTS);
        let pane = Pane {
            schedule: Schedule::new(shared.started),
            recorder: Recorder::new(shared.tmux.host().clone()),
            folder: None,
            shared,
            tracker: Tracker::new(nonce(), Saved::default(), &[]),
            signals: Arc::default(),
            own_draft: OwnDraft::default(),
            echoed_secret: None,
            id: row.id.clone(),
            tmux_pane: row.tmux_pane.clone(),
            saved: Saved::default(),
            unstored_notes: Vec::new(),
            store_again_at: None,
            look: watch::Sender::default(),
            notes: watch::Sender::default(),
        };
        Self {
            id: row.id.clone(),
            signals: pane.signals.clone(),
            requests,
            look: pane.look.subscribe(),
            notes: pane.notes.subscribe(),
            reports: pane.recorder.reports.subscribe(),
            task: AbortOnDropHandle::new(tokio::spawn(pane.run(receiver))),
        }
    }

    /// Only a panic ends the task; the next sweep then starts it afresh.
    pub fn has_ended(&self) -> bool {
        self.task.is_finished()
    }
}

impl Pane {
    async fn run(mut self, mut requests: mpsc::Receiver<Request>) {
        if let Err(error) = self.restore().await {
            tracing::warn!("pane {}: {error}", self.tmux_pane);
        }
        let mut call: Option<BoxFuture<'static, Called>> = None;
        let mut reports = self.recorder.reports.subscribe();
        loop {
            let instant = Instant::now();
            let now = Timestamp::now();
            let to_instant = |at: Timestamp| instant + at.since(now);
            let changes_at = self.tracker.next_change(now).map(to_instant);
            let look_at = self.schedule.due(self.pace()).into_iter().chain(changes_at).min();
            let want = if call.is_none() { self.tracker.wants() } else { None };
            tokio::select! {
                Some(request) = requests.recv() => {
                    let result = if request.made.elapsed() > REQUEST_LIFETIME { Err(PaneError::Busy) } else { self.act(request.action).await };
                    self.publish().await;
                    let _ = request.reply.send(result);
                }
                () = self.signals.output.notified() => self.schedule.output(Instant::now()),
                () = self.signals.nudge.notified() => self.schedule.nudge(Instant::now()),
                Ok(()) = reports.changed() => {
                    let report = self.recorder.report_for(self.tracker.look());
                    self.tracker.take_report(report, Timestamp::now());
                    self.publish().await;
                }
                Some(Ok(())) = OptionFuture::from(self.folder.as_mut().map(|folder| folder.checkout.changed())) => {
                    self.publish().await;
                }
                Some(()) = OptionFuture::from(look_at.map(sleep_until)) => self.look_with_others().await,
                Some(()) = OptionFuture::from(want.map(|(at, _)| sleep_until(to_instant(at)))) => {
                    // The pane may have been excluded, or have begun to ask for a secret, in silence.
                    if self.look().await.is_err() {
                        tokio::time::sleep(REQUEST_LIFETIME / 10).await;
                    } else if let Some((_, want)) = self.tracker.wants().filter(|(at, _)| *at <= Timestamp::now()) {
                        call = self.begin_call(want);
                    }
                }
                Some(()) = OptionFuture::from(self.store_again_at.map(sleep_until)) => {
                    self.store_again_at = None;
                    self.publish().await;
                }
                Some(called) = OptionFuture::from(call.as_mut()) => {
                    call = None;
                    self.finish_call(called);
                    self.publish().await;
                }
            }
        }
    }

    async fn restore(&mut self) -> Result<(), PaneError> {
        self.saved = self.shared.store.state(&self.id).await?.unwrap_or_default();
        let notes = self.shared.store.notes(&self.id, NOTES_TO_RESUME_FROM).await?;
        self.tracker = Tracker::new(nonce(), self.saved.clone(), &notes);
        Ok(())
    }

    async fn act(&mut self, action: Action) -> Result<Delivery, PaneError> {
        self.look().await?;
        start::finish_start(self).await?;
        match action {
            Action::Look => {}
            Action::Send(message) => return send::send(self, message).await,
            Action::Keys { keys, ask } => return keys::press_keys(self, &keys, ask.as_ref()).await,
            Action::Answer { ask, answer } => return answer::answer(self, &ask, answer).await,
            Action::PasteClipboard { add_to_draft, recipient } => {
                return send::paste_clipboard(self, add_to_draft, &recipient).await;
            }
            Action::SwitchMode { mode, recipient } => return mode::switch(self, mode, &recipient).await,
            Action::Mute(muted) => self.tracker.set_muted(muted),
            Action::Refine(refined) => self.tracker.refine(refined.0.state, refined.1),
            Action::MarkSeen => self.tracker.mark_seen(),
            Action::Dismiss => self.tracker.dismiss(Timestamp::now()),
            Action::Focus => self.shared.tmux.windows().focus(&self.tracker.look().info).await?,
            Action::Rename(name) => {
                self.shared.tmux.windows().rename(&self.tracker.look().info, &name).await?;
                self.look().await?;
            }
            Action::Restart => {
                self.shared.tmux.windows().restart(&self.tracker.look().info).await?;
                self.expect_output();
                self.shared.sweep_now.notify_one();
            }
            Action::Close => {
                self.shared.tmux.windows().close(&self.tracker.look().info).await?;
                self.shared.sweep_now.notify_one();
            }
        }
        Ok(Delivery::Confirmed)
    }

    /// The handle keeps one receiver, from which each feed is cloned.
    fn pace(&self) -> Pace {
        if self.look.receiver_count() > 1 {
            return Pace::EachFrame;
        }
        if self.tracker.shape().shows_work { Pace::EverySecondRound } else { Pace::EachRound }
    }

    /// Takes a look on the schedule, which shares its call to tmux with other panes' looks.
    async fn look_with_others(&mut self) {
        self.schedule.looked(Instant::now());
        let Some(look) = self.shared.lookout.look(&self.tmux_pane).await else { return };
        if look.info.id != self.id {
            // A new server has reused the pane's number.
            return self.shared.sweep_now.notify_one();
        }
        self.take_in(look).await;
        if let Err(error) = start::finish_start(self).await {
            tracing::warn!("pane {}: {error}", self.tmux_pane);
        }
    }

    /// Takes a look with a call of its own, so that a key may follow it.
    pub async fn look(&mut self) -> Result<(), PaneError> {
        self.schedule.looked(Instant::now());
        let look = match self.shared.tmux.look(&self.tmux_pane).await {
            Ok(look) if look.info.id == self.id => look,
            Ok(_) | Err(TmuxError::PaneGone | TmuxError::NoServer) => {
                self.shared.sweep_now.notify_one();
                return Err(PaneError::NoSuchPane);
            }
            Err(error) => {
                if self.shared.status() == TmuxStatus::Watching {
                    self.shared.sweep_now.notify_one();
                }
                return Err(error.into());
            }
        };
        self.take_in(look).await;
        Ok(())
    }

    async fn take_in(&mut self, mut look: Look) {
        // tmux forgets a dead pane's folder, and its changes are still there to review.
        if look.info.cwd.is_empty() {
            let before = &self.tracker.look().info;
            look.info.cwd = before.cwd.clone();
            look.info.folder = before.folder.clone();
        }
        let is_asking = self.tracker.dialog().is_some_and(|dialog| dialog.kind == AskKind::Secret);
        self.echoed_secret
            .take_if(|secret| secret.len() < SHORTEST_MASKED || !is_asking && !look.capture.contains(&*secret));
        if let Some(secret) = &self.echoed_secret {
            look.capture = look.capture.replace(secret, &"•".repeat(secret.chars().count()));
        }
        if *self.look.borrow().0 != look {
            self.look.send_replace(Snapshot(Arc::new(look.clone())));
        }
        let before = self.tracker.state();
        let has_printed = look.capture != self.tracker.look().capture;
        let now = Timestamp::now();
        let access = self.shared.reader.access(&look, now);
        let report = self.recorder.report_for(&look);
        self.tracker.take_report(report, now);
        self.tracker.observe(look, access, now);
        self.recorder.read_after(self.tracker.look(), self.tracker.shape());
        // A shell's command may be too quick for any look to see it run.
        let is_shell = self.tracker.shape().program.kind == Kind::Shell;
        self.follow_folder(self.tracker.state() != before || is_shell && has_printed);
        self.publish().await;
    }

    fn follow_folder(&mut self, may_have_changed_branch: bool) {
        let cwd = &self.tracker.look().info.cwd;
        match &self.folder {
            Some(folder) if folder.is(cwd) && may_have_changed_branch => folder.read_again(),
            Some(folder) if folder.is(cwd) => {}
            _ => self.folder = Some(self.shared.checkouts.enter(self.shared.tmux.host(), cwd)),
        }
    }

    /// Earns the same looks as output does.
    pub fn expect_output(&mut self) {
        self.schedule.expect_output(Instant::now());
    }

    /// Stores what must outlive a restart.
    pub async fn save(&mut self) -> Result<(), PaneError> {
        let saved = self.tracker.saved();
        if saved != self.saved {
            self.shared.store.save_state(&self.id, &saved).await?;
            self.saved = saved;
        }
        Ok(())
    }

    async fn publish(&mut self) {
        let Checkout { project, branch } =
            self.folder.as_ref().map(|folder| folder.checkout.borrow().clone()).unwrap_or_default();
        let mut card = Card { project, branch, ..self.tracker.card() };
        {
            // The card is published under this lock, so that the card of a pane that was just swept away cannot come
            // back.
            let panes = self.shared.panes.lock();
            if card.id == self.id && panes.get(&self.tmux_pane).is_some_and(|handle| handle.id == self.id) {
                self.shared.board.send_if_modified(|board| {
                    card.lost = board.is_lost(card.host.as_deref());
                    let changed = board.cards.get(&self.id).is_none_or(|old| **old != card);
                    if changed {
                        board.cards.insert(self.id.clone(), Arc::new(card));
                    }
                    changed
                });
            }
        }
        self.unstored_notes.extend(self.tracker.take_notes());
        self.unstored_notes.drain(..self.unstored_notes.len().saturating_sub(MOST_UNSTORED_NOTES));
        if self.store_again_at.is_none()
            && let Err(error) = self.store().await
        {
            tracing::warn!("pane {}: {error}", self.tmux_pane);
            self.store_again_at = Some(Instant::now() + STORE_RETRY);
        }
    }

    async fn store(&mut self) -> Result<(), PaneError> {
        if !self.unstored_notes.is_empty() {
            self.shared.store.add_notes(&self.id, &self.unstored_notes).await?;
            self.unstored_notes = Vec::new();
            self.notes.send_replace(());
        }
        self.save().await
    }

    fn begin_call(&mut self, want: Want) -> Option<BoxFuture<'static, Called>> {
        let shared = self.shared.clone();
        let about = format!("{} {}", self.tmux_pane, self.tracker.look().info.place);
        Some(match want {
            Want::Read => {
                let (input, urgent, ticket) = self.tracker.begin_read(Timestamp::now());
                Box::pin(async move {
                    let call =
                        Call { about: &about, system: reading::READ_PROMPT, input, schema: reading::read_schema() };
                    Called::Read(ticket, Box::new(shared.reader.call(call, urgent).await))
                })
            }
            Want::Summary => {
                let burst = self.tracker.begin_summary()?;
                let input = Vec::from(burst.lines.clone()).join("\n");
                Box::pin(async move {
                    let call = Call {
                        about: &about,
                        system: reading::SUMMARY_PROMPT,
                        input,
                        schema: reading::summary_schema(),
                    };
                    Called::Summary(burst, shared.reader.call(call, false).await)
                })
            }
        })
    }

    fn finish_call(&mut self, called: Called) {
        match called {
            Called::Read(ticket, result) => self.tracker.finish_read(ticket, *result, Timestamp::now()),
            Called::Summary(burst, Ok(summary)) => {
                self.tracker.finish_summary(&burst, &summary.summary, Timestamp::now())
            }
            // The entries just stay unfolded, and the trace log has the cause.
            Called::Summary(_, Err(_)) => {}
        }
    }
}
