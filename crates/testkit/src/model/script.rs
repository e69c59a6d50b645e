use std::convert::Infallible;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use serde_json::Value;
use tokio::sync::oneshot;

use super::Recorded;
use super::wire::{Wire, Writer};

/// One answer, step by step. Without [`Script::finish`], its stream is cut short.
#[derive(Default)]
pub struct Script {
    refusal: Option<Refusal>,
    headers: HeaderMap,
    steps: Vec<Step>,
    usage: Option<(u64, u64)>,
    bytewise: bool,
}

enum Refusal {
    Status(StatusCode, String),
    Overflow,
}

enum Step {
    Say(String),
    Think(String),
    Call(String, Value),
    Raw(String),
    Wait(oneshot::Receiver<()>),
    Pause(Duration),
    Fail(String),
    Finish,
}

impl Script {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn reply(text: &str) -> Self {
        Self::new().say(text).finish()
    }

    /// A reply that is one call.
    pub fn tool(name: &str, arguments: Value) -> Self {
        Self::new().call(name, arguments).finish()
    }

    /// Asks for a retry within a millisecond, unless the script has a `retry-after` header of its own.
    pub fn status(status: u16, message: &str) -> Self {
        let refusal = Refusal::Status(StatusCode::from_u16(status).unwrap(), message.to_owned());
        Self { refusal: Some(refusal), ..Self::default() }
    }

    /// The refusal of a chat that is too long for the model's window.
    pub fn overflow() -> Self {
        Self { refusal: Some(Refusal::Overflow), ..Self::default() }
    }

    pub fn say(self, text: &str) -> Self {
        self.then(Step::Say(text.to_owned()))
    }

    pub fn think(self, text: &str) -> Self {
        self.then(Step::Think(text.to_owned()))
    }

    /// Several calls make a parallel batch. Arguments that are a string are sent as they are, to script broken JSON.
    pub fn call(self, wire_name: &str, arguments: Value) -> Self {
        self.then(Step::Call(wire_name.replace('.', "__"), arguments))
    }

    pub fn raw(self, bytes: &str) -> Self {
        self.then(Step::Raw(bytes.to_owned()))
    }

    /// Stands still until the sender is used or dropped.
    pub fn wait(self, gate: oneshot::Receiver<()>) -> Self {
        self.then(Step::Wait(gate))
    }

    /// Stands still for a fixed time. This is for benchmarks; a test uses [`Script::wait`].
    pub fn pause(self, duration: Duration) -> Self {
        self.then(Step::Pause(duration))
    }

    /// Sends an error event in the stream, after the status of 200.
    pub fn fail(self, message: &str) -> Self {
        self.then(Step::Fail(message.to_owned()))
    }

    /// Ends with a stop reason, and a usage of 100 tokens in and 10 out unless [`Script::usage`] gives another.
    pub fn finish(self) -> Self {
        self.then(Step::Finish)
    }

    pub fn usage(self, input: u64, output: u64) -> Self {
        Self { usage: Some((input, output)), ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(name.parse::<HeaderName>().unwrap(), HeaderValue::from_str(value).unwrap());
        self
    }

    pub fn bytewise(self) -> Self {
        Self { bytewise: true, ..self }
    }

    fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    pub(super) fn play(self, wire: &dyn Wire, request: &Recorded) -> Response {
        let Self { refusal, mut headers, steps, usage, bytewise } = self;
        match refusal {
            Some(Refusal::Status(status, message)) => {
                if !headers.contains_key("retry-after") && !headers.contains_key("retry-after-ms") {
                    headers.insert("retry-after-ms", HeaderValue::from_static("1"));
                }
                (status, headers, Json(wire.error(status.as_u16(), &message))).into_response()
            }
            Some(Refusal::Overflow) => (StatusCode::BAD_REQUEST, headers, Json(wire.overflow())).into_response(),
            None => {
                headers.entry("content-type").or_insert(HeaderValue::from_static("text/event-stream"));
                let mut writer = wire.writer(request, usage.unwrap_or((100, 10)));
                let written: Vec<(String, Step)> =
                    steps.into_iter().map(|step| (step.write(writer.as_mut()), step)).collect();
                let chunk_size = if bytewise { 1 } else { usize::MAX };
                let chunks = stream::iter(written).then(in_its_time).flat_map(move |text| {
                    let chunks: Vec<_> = text.as_bytes().chunks(chunk_size).map(Bytes::copy_from_slice).collect();
                    stream::iter(chunks).map(Ok::<_, Infallible>)
                });
                (headers, Body::from_stream(chunks)).into_response()
            }
        }
    }
}

impl Step {
    fn write(&self, writer: &mut dyn Writer) -> String {
        match self {
            Self::Say(text) => writer.say(text),
            Self::Think(text) => writer.think(text),
            Self::Call(name, arguments) => writer.call(name, arguments),
            Self::Raw(bytes) => bytes.clone(),
            Self::Fail(message) => writer.fail(message),
            Self::Finish => writer.finish(),
            Self::Wait(_) | Self::Pause(_) => String::new(),
        }
    }
}

async fn in_its_time((text, step): (String, Step)) -> String {
    match step {
        Step::Wait(gate) => gate.await.unwrap_or(()),
        Step::Pause(duration) => tokio::time::sleep(duration).await,
        _ => {}
    }
    text
}
