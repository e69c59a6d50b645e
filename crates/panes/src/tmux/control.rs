//! A control client: it hears one session's output, and runs commands without starting a process.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use perch_host::end_with_perch;
use tmux_interface::AttachSession;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, Command};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use super::framing::{Frame, Framer};
use super::{DEADLINE, NO_START, Tmux, TmuxError};
use crate::nonce;

const MAX_LINE_BYTES: usize = 4 << 20;
/// A pane that prints this much within `FLOOD_WINDOW` is not listened to for `FLOOD_PAUSE`. It
/// runs on at full speed, and tmux need not copy its output to us.
const FLOOD_BYTES: usize = 24 << 10;
const FLOOD_WINDOW: Duration = Duration::from_millis(100);
const FLOOD_PAUSE: Duration = Duration::from_millis(200);

pub(crate) enum Notice<'a> {
    Output {
        pane: &'a str,
    },
    /// From now on the session's output is heard.
    Attached,
    Changed,
}

pub(crate) type Listener = Arc<dyn Fn(Notice) + Send + Sync>;

pub(super) struct Client {
    sender: Sender,
    ready: Arc<AtomicBool>,
    task: AbortOnDropHandle<()>,
}

#[derive(Clone)]
pub(super) struct Sender(mpsc::Sender<Request>);

struct Request {
    script: String,
    reply: Option<oneshot::Sender<Result<String, TmuxError>>>,
}

impl Client {
    pub fn attach(tmux: &Tmux, session: &str, listener: Listener) -> Result<Self, TmuxError> {
        // `-E` keeps the session's environment. The flags keep its size, and its panes running
        // should Perch ever fall behind.
        let mut attach = AttachSession::new().not_update_env().target_session(session.to_owned()).build();
        attach.push_option("-f", "ignore-size,pause-after=2");
        let process = tmux.host.command(&tmux.argv(&[NO_START, "-C"], &[attach]))?;

        let (sender, requests) = mpsc::channel(64);
        let ready = Arc::new(AtomicBool::new(false));
        let mut connection = Connection {
            session: session.to_owned(),
            listener,
            ready: ready.clone(),
            framer: Framer::default(),
            queue: VecDeque::new(),
            pending: None,
            printed: HashMap::new(),
            window_end: Instant::now(),
            paused: VecDeque::new(),
        };
        let task = tokio::spawn(async move {
            if let Err(error) = connection.run(process, requests).await {
                tracing::debug!("control client of {}: {error}", connection.session);
            }
            connection.ready.store(false, Ordering::Relaxed);
            (connection.listener)(Notice::Changed);
        });
        Ok(Self { sender: Sender(sender), ready, task: AbortOnDropHandle::new(task) })
    }

    pub fn is_ready(&self) -> bool {
        self.ready.load(Ordering::Relaxed)
    }

    pub fn has_ended(&self) -> bool {
        self.task.is_finished()
    }

    /// Returns once the process has been told to end.
    pub async fn close(self) {
        self.task.abort();
        let _ = self.task.await;
    }

    pub fn sender(&self) -> Sender {
        self.sender.clone()
    }
}

impl Sender {
    pub async fn request(&self, script: String) -> Result<String, TmuxError> {
        let (reply, answer) = oneshot::channel();
        self.0.send(Request { script, reply: Some(reply) }).await.map_err(|_| TmuxError::Closed)?;
        answer.await.map_err(|_| TmuxError::Closed)?
    }
}

impl From<std::io::Error> for TmuxError {
    fn from(_: std::io::Error) -> Self {
        Self::Closed
    }
}

struct Connection {
    session: String,
    listener: Listener,
    ready: Arc<AtomicBool>,
    framer: Framer,
    queue: VecDeque<Request>,
    /// The one request that tmux is working on, and its deadline.
    pending: Option<(Request, Instant)>,
    /// Bytes by pane, in the present flood window.
    printed: HashMap<String, usize>,
    window_end: Instant,
    /// Panes with the time to listen to them again, soonest first.
    paused: VecDeque<(String, Instant)>,
}

impl Connection {
    async fn run(&mut self, mut process: Command, mut requests: mpsc::Receiver<Request>) -> Result<(), TmuxError> {
        // A client whose reader has died waits for ever to flush its output, and keeps tmux from exiting.
        end_with_perch(&mut process);
        let mut child = process.spawn()?;
        let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or(TmuxError::Closed)?;
        let mut stdout = BufReader::new(stdout);
        let mut line = Vec::new();
        loop {
            self.send_next(&mut stdin).await?;
            let deadline = self.pending.as_ref().map(|(_, deadline)| *deadline);
            let resume_at = self.paused.front().map(|(_, at)| *at);
            let mut bounded = (&mut stdout).take(MAX_LINE_BYTES.saturating_sub(line.len()) as u64);
            tokio::select! {
                read = bounded.read_until(b'\n', &mut line) => {
                    if read? == 0 || line.pop() != Some(b'\n') {
                        return Err(TmuxError::Closed);
                    }
                    if let Some(frame) = self.framer.push(&String::from_utf8_lossy(&line)) {
                        self.handle(frame)?;
                    }
                    line.clear();
                }
                Some(request) = requests.recv(), if self.pending.is_none() => self.queue.push_back(request),
                () = sleep_until(resume_at.unwrap_or_else(Instant::now)), if resume_at.is_some() => self.resume(),
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => return Err(TmuxError::Timeout),
            }
        }
    }

    async fn send_next(&mut self, stdin: &mut ChildStdin) -> Result<(), TmuxError> {
        while self.pending.is_none()
            && let Some(request) = self.queue.pop_front()
        {
            // Its sender has given up, and a key must never be pressed late.
            if request.reply.as_ref().is_some_and(oneshot::Sender::is_closed) {
                continue;
            }
            let nonce = nonce();
            stdin.write_all(format!("{}\ndisplay-message -p {nonce}\n", request.script).as_bytes()).await?;
            self.framer.expect(nonce);
            self.pending = Some((request, Instant::now() + DEADLINE));
        }
        Ok(())
    }

    fn handle(&mut self, frame: Frame) -> Result<(), TmuxError> {
        match frame {
            Frame::Reply(result) => {
                if let Some(reply) = self.pending.take().and_then(|(request, _)| request.reply) {
                    let _ = reply.send(result.map_err(|message| TmuxError::from_message(&message)));
                }
            }
            Frame::Output { pane, bytes } => {
                (self.listener)(Notice::Output { pane: &pane });
                if Instant::now() > self.window_end {
                    self.window_end = Instant::now() + FLOOD_WINDOW;
                    self.printed.clear();
                }
                let printed = self.printed.entry(pane.clone()).or_default();
                *printed += bytes;
                if *printed > FLOOD_BYTES {
                    self.pause(pane);
                }
            }
            Frame::Paused { pane } => self.pause(pane),
            // With `detach-on-destroy off`, tmux moves a client on when its session ends.
            Frame::Attached { session } if session != self.session => return Err(TmuxError::Closed),
            Frame::Attached { .. } => {
                self.ready.store(true, Ordering::Relaxed);
                (self.listener)(Notice::Attached);
            }
            Frame::Changed => (self.listener)(Notice::Changed),
        }
        Ok(())
    }

    fn pause(&mut self, pane: String) {
        if super::query::is_pane_id(&pane) && !self.paused.iter().any(|(paused, _)| *paused == pane) {
            self.set_flow(&pane, "pause");
            self.paused.push_back((pane, Instant::now() + FLOOD_PAUSE));
        }
    }

    fn resume(&mut self) {
        if let Some((pane, _)) = self.paused.pop_front() {
            self.set_flow(&pane, "continue");
            // Whatever it printed meanwhile went unheard.
            (self.listener)(Notice::Output { pane: &pane });
        }
    }

    fn set_flow(&mut self, pane: &str, state: &str) {
        self.queue.push_back(Request { script: format!("refresh-client -A '{pane}:{state}'"), reply: None });
    }
}
