//! Takes connections, and closes those that do not sign in, so that strangers cannot use up the descriptors.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use axum::serve::{Listener, ListenerExt};
use perch_access::Visit;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::time::{Instant, Sleep, sleep};
use tokio_util::sync::CancellationToken;

/// A stranger's connection is closed once nothing has been sent on it for this long.
const SILENCE: Duration = Duration::from_secs(20);
const MOST_STRANGERS: u64 = 256;
/// macOS refuses more than this, whatever its hard limit says.
const WANTED_DESCRIPTORS: u64 = 10_240;
const BETWEEN_WARNINGS: Duration = Duration::from_secs(600);

/// Systems start a program with as few as 256 descriptors, and let it take more.
pub fn raise_limit_on_open_files() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = WANTED_DESCRIPTORS.min(maximum.unwrap_or(u64::MAX));
    if current.is_some_and(|current| current < wanted)
        && let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum })
    {
        tracing::warn!("cannot raise the limit on open files: {error}");
    }
}

/// Serves until `stopping` is cancelled and the requests in flight have ended. Each carries a `ConnectInfo<Visit>`.
pub async fn serve(listener: TcpListener, router: Router, stopping: CancellationToken) -> io::Result<()> {
    // There are two listeners, and most descriptors must be left for those who have signed in.
    let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let room = MOST_STRANGERS.min(descriptors / 8) as usize;
    let door = Door { listener, room, strangers: VecDeque::new(), warned_at: None };
    // Tokens and keystrokes are small and must not wait for a full packet.
    let door = door.tap_io(|connection| _ = connection.stream.set_nodelay(true));
    let service = router.into_make_service_with_connect_info::<Visit>();
    axum::serve(door, service).with_graceful_shutdown(stopping.cancelled_owned()).await
}

struct Door {
    listener: TcpListener,
    room: usize,
    /// The oldest is at the front. To drop its sender is to close it.
    strangers: VecDeque<(Visit, oneshot::Sender<()>)>,
    warned_at: Option<Instant>,
}

impl Listener for Door {
    type Io = Connection<TcpStream>;
    type Addr = Visit;

    async fn accept(&mut self) -> (Self::Io, Visit) {
        let (stream, _) = Listener::accept(&mut self.listener).await;
        self.make_room().await;
        let visit = Visit::default();
        let (place, has_lost_place) = oneshot::channel();
        self.strangers.push_back((visit.clone(), place));
        (Connection::new(stream, visit.clone(), has_lost_place), visit)
    }

    fn local_addr(&self) -> io::Result<Visit> {
        Ok(Visit::default())
    }
}

impl Door {
    async fn make_room(&mut self) {
        self.strangers.retain(|(visit, place)| !visit.has_signed_in() && !place.is_closed());
        if self.strangers.len() < self.room {
            return;
        }
        self.strangers.pop_front();
        if self.warned_at.is_none_or(|at| at.elapsed() > BETWEEN_WARNINGS) {
            tracing::warn!("{} connections have not signed in, so the oldest are being closed", self.room);
            self.warned_at = Some(Instant::now());
        }
        // Its own task closes it, and a flood must not outrun that.
        tokio::task::yield_now().await;
    }
}

/// A stream that fails once its stranger has been silent for too long, or has lost its place.
struct Connection<S> {
    stream: S,
    visit: Visit,
    silence: Pin<Box<Sleep>>,
    /// This is `None` once the connection has been given up.
    has_lost_place: Option<oneshot::Receiver<()>>,
}

impl<S> Connection<S> {
    fn new(stream: S, visit: Visit, has_lost_place: oneshot::Receiver<()>) -> Self {
        Self { stream, visit, silence: Box::pin(sleep(SILENCE)), has_lost_place: Some(has_lost_place) }
    }

    fn check(&mut self, context: &mut Context<'_>) -> io::Result<()> {
        if self.visit.has_signed_in() {
            return Ok(());
        }
        let is_silent = self.silence.as_mut().poll(context).is_ready();
        self.has_lost_place.take_if(|place| is_silent || Pin::new(place).poll(context).is_ready());
        if self.has_lost_place.is_some() { Ok(()) } else { Err(io::ErrorKind::TimedOut.into()) }
    }

    /// Only what Perch sends ends a silence, or a request that trickles in could hold the connection for ever.
    fn note_sending(&mut self) {
        if !self.visit.has_signed_in() {
            self.silence.as_mut().reset(Instant::now() + SILENCE);
        }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Connection<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.check(context)?;
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Connection<S> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.check(context)?;
        let written = ready!(Pin::new(&mut self.stream).poll_write_vectored(context, slices));
        self.note_sending();
        Poll::Ready(written)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};
    use tokio::time::timeout;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_stranger_is_closed_after_a_silence_and_one_who_has_signed_in_never() {
        let ((own, mut other), (_place, lost)) = (duplex(9), oneshot::channel());
        let mut stranger = Connection::new(own, Visit::default(), lost);
        assert!(timeout(SILENCE / 2, stranger.read_u8()).await.is_err());
        stranger.write_u8(1).await.unwrap();
        let answered_at = Instant::now();
        other.write_u8(2).await.unwrap();
        assert_eq!(stranger.read_u8().await.unwrap(), 2);
        assert!(stranger.read_u8().await.is_err() && answered_at.elapsed() >= SILENCE);

        let ((own, _other), (_, lost)) = (duplex(9), oneshot::channel());
        let mut known = Connection::new(own, Visit::default(), lost);
        known.visit.sign_in();
        assert!(timeout(SILENCE * 100, known.read_u8()).await.is_err());
    }
}
