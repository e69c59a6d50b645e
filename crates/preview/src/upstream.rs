//! The connections to one app. They are kept for the next request, since each costs an `ssh` on another host.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::{Request, Response};
use hyper::body::Incoming;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use perch_host::Host;
use perch_protocol::{Problem, ProblemCode};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::ports::{Ports, Target};

/// Further requests to the app wait their turn.
const REQUESTS_AT_ONCE: usize = 32;
/// A dev server may compile for a good while before its first answer.
const ANSWER_DEADLINE: Duration = Duration::from_secs(120);
/// A page's first load opens many connections at once, and one look at the port serves them all.
const OWNER_BELIEVED: Duration = Duration::from_secs(1);

pub(crate) struct Upstream {
    pub target: Target,
    /// This closes every connection.
    pub ended: CancellationToken,
    ports: Ports,
    last_look: tokio::sync::Mutex<Option<Look>>,
    connections: Mutex<Vec<SendRequest<Body>>>,
    requests: Semaphore,
}

#[derive(Clone)]
struct Look {
    at: Instant,
    host: Arc<dyn Host>,
    address: SocketAddr,
}

impl Upstream {
    pub fn new(ports: Ports, target: Target) -> Self {
        Self {
            target,
            ended: CancellationToken::new(),
            ports,
            last_look: tokio::sync::Mutex::default(),
            connections: Mutex::default(),
            requests: Semaphore::new(REQUESTS_AT_ONCE),
        }
    }

    pub async fn send(&self, request: Request<Body>) -> Result<Response<Incoming>, Problem> {
        let answer = timeout(ANSWER_DEADLINE, self.send_in_turn(request)).await;
        answer.unwrap_or_else(|_| Err(self.failure("it has not answered within two minutes")))
    }

    async fn send_in_turn(&self, mut request: Request<Body>) -> Result<Response<Incoming>, Problem> {
        let _turn = self.requests.acquire().await;
        while let Some(mut kept) = self.idle_connection() {
            match kept.try_send_request(request).await {
                Ok(response) => {
                    self.connections.lock().push(kept);
                    return Ok(response);
                }
                // The app may have closed it just now. A request that has not left is tried on the next.
                Err(mut error) => request = error.take_message().ok_or_else(|| self.failure(error.into_error()))?,
            }
        }
        let mut connection = self.connect().await?;
        let response = connection.send_request(request).await.map_err(|error| self.failure(error))?;
        self.connections.lock().push(connection);
        Ok(response)
    }

    fn idle_connection(&self) -> Option<SendRequest<Body>> {
        let mut connections = self.connections.lock();
        connections.retain(|connection| !connection.is_closed());
        let index = connections.iter().rposition(SendRequest::is_ready)?;
        Some(connections.remove(index))
    }

    async fn connect(&self) -> Result<SendRequest<Body>, Problem> {
        let Look { host, address, .. } = self.look().await?;
        let stream = host.dial(address).await.map_err(|error| self.failure(error))?;
        let (sender, connection) = handshake(TokioIo::new(stream)).await.map_err(|error| self.failure(error))?;
        tokio::spawn(self.ended.clone().run_until_cancelled_owned(connection.with_upgrades()));
        Ok(sender)
    }

    /// Once the app has ended, some other program may take its port. The user has not chosen to show that one.
    async fn look(&self) -> Result<Look, Problem> {
        let mut last = self.last_look.lock().await;
        if let Some(look) = last.as_ref().filter(|look| look.at.elapsed() < OWNER_BELIEVED) {
            return Ok(look.clone());
        }
        let (host, address) = self.ports.address_of(&self.target).await?;
        Ok(last.insert(Look { at: Instant::now(), host, address }).clone())
    }

    fn failure(&self, cause: impl std::fmt::Display) -> Problem {
        ProblemCode::Unavailable.because(format!("The app on port {} cannot be reached: {cause}.", self.target.port))
    }
}
