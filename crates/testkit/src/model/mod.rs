//! A model server that says what a test scripts, and refuses what the real providers refuse.

mod anthropic;
mod gemini;
mod openai;
mod openai_chat;
mod openai_responses;
mod recorded;
mod script;
mod sdk;
mod wire;

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::watch;
use tokio::task::JoinHandle;

pub use self::recorded::Recorded;
pub use self::script::Script;
use self::wire::{Check, Wire, need};
use crate::soon;

type Responder = Box<dyn Fn(&Recorded) -> Script + Send>;

/// Answers in whichever of the four formats the path asks for, and lists the models `small` and `big`.
pub struct ModelServer {
    address: SocketAddr,
    shared: Arc<Shared>,
    task: JoinHandle<()>,
}

#[derive(Default)]
struct Shared {
    scripts: Mutex<VecDeque<Script>>,
    responder: Mutex<Option<Responder>>,
    requests: watch::Sender<Vec<Recorded>>,
    rejections: Mutex<Vec<String>>,
}

impl ModelServer {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        // Small writes would otherwise wait for an acknowledgement, and spoil benchmarks.
        let listener = listener.tap_io(|stream| {
            let _ = stream.set_nodelay(true);
        });
        let shared = Arc::new(Shared::default());
        let router = Router::new().fallback(respond).layer(DefaultBodyLimit::disable()).with_state(shared.clone());
        Self { address, shared, task: tokio::spawn(async { axum::serve(listener, router).await.unwrap() }) }
    }

    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// A config section that makes this server the provider `test`.
    pub fn provider_toml(&self) -> String {
        self.provider_toml_for("test", "openai-chat")
    }

    pub fn provider_toml_for(&self, name: &str, api: &str) -> String {
        format!("[providers.{name}]\napi = \"{api}\"\nbase_url = \"{}\"\n", self.url())
    }

    /// Answers the next request that is not rejected.
    pub fn push(&self, script: Script) {
        self.shared.scripts.lock().push_back(script);
    }

    pub fn push_all(&self, scripts: impl IntoIterator<Item = Script>) {
        scripts.into_iter().for_each(|script| self.push(script));
    }

    /// Answers every request for which nothing was pushed.
    pub fn always(&self, responder: impl Fn(&Recorded) -> Script + Send + 'static) {
        *self.shared.responder.lock() = Some(Box::new(responder));
    }

    /// Returns every call of a model, rejected or not. A request for the list of models does not count.
    pub fn requests(&self) -> Vec<Recorded> {
        self.shared.requests.borrow().clone()
    }

    /// Drops the recorded requests, so that they do not pile up in a test that runs long.
    pub fn forget_requests(&self) {
        self.shared.requests.send_replace(Vec::new());
    }

    /// Waits for the request with this index.
    pub async fn request(&self, index: usize) -> Recorded {
        let mut requests = self.shared.requests.subscribe();
        soon("a request to the model", requests.wait_for(|all| all.len() > index)).await.unwrap()[index].clone()
    }

    /// The reason for each request that a real provider would have refused.
    pub fn rejections(&self) -> Vec<String> {
        self.shared.rejections.lock().clone()
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn respond(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if method == Method::GET && uri.path().ends_with("/models") {
        return Json(models(&uri, &headers)).into_response();
    }
    let wire = if method == Method::POST { wire::of_path(uri.path()) } else { None };
    let Some(wire) = wire else {
        let reason = format!("Invalid URL ({method} {})", uri.path());
        shared.rejections.lock().push(reason.clone());
        return (StatusCode::NOT_FOUND, Json(openai::error(404, &reason))).into_response();
    };
    let request = Recorded { uri: uri.to_string(), headers, body: serde_json::from_slice(&body).unwrap_or_default() };
    let response = match check(wire, &request) {
        Ok(()) => {
            let pushed = shared.scripts.lock().pop_front();
            let script = pushed
                .or_else(|| shared.responder.lock().as_ref().map(|responder| responder(&request)))
                .unwrap_or_else(|| Script::status(500, "the test scripted no answer"));
            script.play(wire, &request)
        }
        Err(reason) => {
            shared.rejections.lock().push(reason.clone());
            (StatusCode::BAD_REQUEST, Json(wire.error(400, &reason))).into_response()
        }
    };
    shared.requests.send_modify(|all| all.push(request));
    response
}

fn check(wire: &dyn Wire, request: &Recorded) -> Check {
    need(request.header("content-type").starts_with("application/json"), "content-type must be application/json")?;
    need(request.body.is_object(), "the body must be a JSON object")?;
    need(!request.model().is_empty(), "model: field required")?;
    wire.check(request)
}

/// All formats share the path, so only what goes with it tells Gemini from the rest.
fn models(uri: &Uri, headers: &HeaderMap) -> Value {
    if headers.contains_key("x-goog-api-key") || uri.query().is_some_and(|query| query.contains("pageSize")) {
        json!({"models": [{"name": "models/small"}, {"name": "models/big", "inputTokenLimit": 50_000}]})
    } else {
        json!({"data": [{"id": "small"}, {"id": "big", "context_length": 50_000}]})
    }
}

/// A port that refuses connections, and stays reserved so that no other test can take it.
pub struct ClosedPort(TcpSocket);

impl ClosedPort {
    #[expect(clippy::new_without_default, reason = "it binds a socket")]
    pub fn new() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        Self(socket)
    }

    pub fn url(&self) -> String {
        format!("http://{}/v1", self.0.local_addr().unwrap())
    }
}
