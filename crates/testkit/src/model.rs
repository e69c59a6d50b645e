use std::collections::VecDeque;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;

use crate::soon;

type Responder = Box<dyn Fn(&Recorded) -> Script + Send>;

/// Answers in the `openai-chat` or `gemini` format, whichever the path asks for.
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
}

#[derive(Clone, Debug)]
pub struct Recorded {
    pub uri: String,
    pub headers: HeaderMap,
    pub body: Value,
}

impl ModelServer {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let shared = Arc::new(Shared::default());
        let router = Router::new().fallback(respond).with_state(shared.clone());
        Self { address, shared, task: tokio::spawn(async { axum::serve(listener, router).await.unwrap() }) }
    }

    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// A config section that makes this server the provider `test`.
    pub fn provider_toml(&self) -> String {
        format!("[providers.test]\napi = \"openai-chat\"\nbase_url = \"{}\"\n", self.url())
    }

    /// Answers the next request.
    pub fn push(&self, script: Script) {
        self.shared.scripts.lock().push_back(script);
    }

    /// Answers every request for which nothing was pushed.
    pub fn always(&self, responder: impl Fn(&Recorded) -> Script + Send + 'static) {
        *self.shared.responder.lock() = Some(Box::new(responder));
    }

    pub fn requests(&self) -> Vec<Recorded> {
        self.shared.requests.borrow().clone()
    }

    /// Waits for the request with this index.
    pub async fn request(&self, index: usize) -> Recorded {
        let mut requests = self.shared.requests.subscribe();
        soon("a request to the model", requests.wait_for(|all| all.len() > index)).await.unwrap()[index].clone()
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// One answer, step by step.
#[derive(Default)]
pub struct Script {
    failure: Option<(StatusCode, String)>,
    steps: Vec<Step>,
    bytewise: bool,
}

enum Step {
    Say(String),
    Think(String),
    Raw(String),
    Wait(oneshot::Receiver<()>),
    Finish,
}

impl Script {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn reply(text: &str) -> Self {
        Self::new().say(text).finish()
    }

    pub fn status(status: u16, message: &str) -> Self {
        Self { failure: Some((StatusCode::from_u16(status).unwrap(), message.to_owned())), ..Self::default() }
    }

    pub fn say(self, text: &str) -> Self {
        self.then(Step::Say(text.to_owned()))
    }

    pub fn think(self, text: &str) -> Self {
        self.then(Step::Think(text.to_owned()))
    }

    pub fn raw(self, bytes: &str) -> Self {
        self.then(Step::Raw(bytes.to_owned()))
    }

    /// Stands still until the sender is used or dropped.
    pub fn wait(self, gate: oneshot::Receiver<()>) -> Self {
        self.then(Step::Wait(gate))
    }

    /// Ends with a stop reason, and a usage of 100 tokens in and 10 out.
    pub fn finish(self) -> Self {
        self.then(Step::Finish)
    }

    pub fn bytewise(self) -> Self {
        Self { bytewise: true, ..self }
    }

    fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }
}

async fn respond(State(shared): State<Arc<Shared>>, uri: Uri, headers: HeaderMap, Json(body): Json<Value>) -> Response {
    let gemini = uri.path().contains(":streamGenerateContent");
    let request = Recorded { uri: uri.to_string(), headers, body };
    let pushed = shared.scripts.lock().pop_front();
    let script = pushed
        .or_else(|| shared.responder.lock().as_ref().map(|responder| responder(&request)))
        .unwrap_or_else(|| Script::status(500, "the test scripted no answer"));
    shared.requests.send_modify(|all| all.push(request));

    if let Some((status, message)) = script.failure {
        return (status, Json(json!({"error": {"message": message}}))).into_response();
    }
    let chunk_size = if script.bytewise { 1 } else { usize::MAX };
    let chunks = stream::iter(script.steps).then(move |step| render(step, gemini)).flat_map(move |text| {
        let chunks: Vec<_> = text.as_bytes().chunks(chunk_size).map(Bytes::copy_from_slice).collect();
        stream::iter(chunks).map(Ok::<_, Infallible>)
    });
    ([("content-type", "text/event-stream")], Body::from_stream(chunks)).into_response()
}

async fn render(step: Step, gemini: bool) -> String {
    let event = |data: Value| format!("data: {data}\n\n");
    let part = |part: Value| event(json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]}));
    let delta = |delta: Value| event(json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]}));
    match step {
        Step::Say(text) if gemini => part(json!({"text": text})),
        Step::Say(text) => delta(json!({"content": text})),
        Step::Think(text) if gemini => part(json!({"text": text, "thought": true})),
        Step::Think(text) => delta(json!({"reasoning_content": text})),
        Step::Raw(bytes) => bytes,
        Step::Wait(gate) => gate.await.map(|()| String::new()).unwrap_or_default(),
        Step::Finish if gemini => event(json!({
            "candidates": [{"finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 7, "thoughtsTokenCount": 3},
        })),
        Step::Finish => {
            event(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}))
                + &event(json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}))
                + "data: [DONE]\n\n"
        }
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
