use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::StreamExt;
use perch_config::Model;
use perch_protocol::{Api, Native, ToolCall, root_cause};
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Method, Response};
use serde_json::Value;
use sse_stream::SseStream;
use tokio::time::timeout;

use crate::history::{self, Said};
use crate::listing::Lists;
use crate::options::Options;
use crate::recovery::{Refused, take_out};
use crate::schema_keys::Renamed;
use crate::wire::{self, items_of};
use crate::{Answer, LlmError, Request, Stop, anthropic, gemini, key, openai_chat, openai_responses, refusal};

const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
const BODY_DEADLINE: Duration = Duration::from_secs(10);
const MAX_STREAM_BYTES: usize = 128 << 20;
/// A reply with more text and thinking than this fails its call.
const MAX_ANSWER_BYTES: usize = 2 << 20;
const MAX_ERROR_BYTES: usize = 16 << 10;
const MAX_LIST_BYTES: usize = 16 << 20;
const MAX_CALLS: usize = 128;

/// What differs between wire formats.
pub(crate) struct Format {
    /// Gives the path that is appended to the provider's `base_url`. It may end in a query.
    pub path: fn(&Model) -> String,
    pub list_path: &'static str,
    /// The name of the header that carries the key, and the text that stands before the key.
    pub key_header: (&'static str, &'static str),
    pub headers: &'static [(&'static str, &'static str)],
    /// These JSON pointers lead to the parameters that a request can do without.
    pub optional: &'static [&'static str],
    /// Gives the fields of a request's body, but for the history.
    pub parameters: fn(&Model, &Options) -> Value,
    /// Writes the whole body.
    pub encode: fn(Body) -> serde_json::Result<Vec<u8>>,
    pub decoder: fn() -> Box<dyn Decoder>,
}

/// What the body of a request is written from.
pub(crate) struct Body<'a> {
    pub model: &'a Model,
    pub options: &'a Options<'a>,
    pub parameters: &'a Value,
    pub history: &'a [Said<'a>],
}

/// Reads one answer's stream.
pub(crate) trait Decoder: Send {
    /// Adds a chunk's text, thinking, usage and stop to the answer, and keeps the rest.
    fn take(&mut self, chunk: &Value, answer: &mut Answer);
    /// Returns the calls, and the reply as the provider wants it back.
    fn finish(self: Box<Self>, answer: &Answer) -> (Vec<ToolCall>, Vec<Value>);
}

pub(crate) fn format_of(api: Api) -> &'static Format {
    match api {
        Api::OpenaiChat => &openai_chat::FORMAT,
        Api::OpenaiResponses => &openai_responses::FORMAT,
        Api::Anthropic => &anthropic::FORMAT,
        Api::Gemini => &gemini::FORMAT,
    }
}

/// Calls models over HTTP. It is cheap to clone, and clones share connections.
#[derive(Clone, Default)]
pub struct Client {
    // Each is made on first use, so that a local model never pays for loading root certificates.
    plain: Arc<OnceLock<reqwest::Client>>,
    secure: Arc<OnceLock<reqwest::Client>>,
    pub(crate) refused: Refused,
    pub(crate) lists: Lists,
}

impl Client {
    /// Fills `answer` as it arrives, so that what came stays when this fails or is dropped.
    /// A stream that ends without a stop reason is a failure.
    pub async fn stream(
        &self,
        model: &Model,
        request: &Request,
        answer: &mut Answer,
        progress: impl FnMut(&Answer),
    ) -> Result<(), LlmError> {
        self.stream_without(&[], model, request, answer, progress).await
    }

    /// Gives the parameters of a request, less those that the model has refused before.
    pub(crate) fn parameters(&self, model: &Model, options: &Options) -> Value {
        let mut parameters = (format_of(model.api).parameters)(model, options);
        self.refused.take_out_of(&mut parameters, model);
        parameters
    }

    fn encode(&self, left_out: &[&str], model: &Model, request: &Request) -> Result<Vec<u8>, LlmError> {
        let options = Options::new(request, model);
        let mut parameters = self.parameters(model, &options);
        take_out(&mut parameters, left_out);
        let history = history::fit(&request.messages, model);
        let body = Body { model, options: &options, parameters: &parameters, history: &history };
        (format_of(model.api).encode)(body).map_err(LlmError::Unwritable)
    }

    /// Works as [`Self::stream`] does, and leaves out the parameters to which the JSON pointers `left_out` lead.
    pub(crate) async fn stream_without(
        &self,
        left_out: &[&str],
        model: &Model,
        request: &Request,
        answer: &mut Answer,
        mut progress: impl FnMut(&Answer),
    ) -> Result<(), LlmError> {
        let format = format_of(model.api);
        let body = self.encode(left_out, model, request)?;
        let (response, key) = self.send(model, &(format.path)(model), Some(body)).await?;
        let mut received = 0;
        let bytes = response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(io::Error::other)?;
            received += chunk.len();
            if received > MAX_STREAM_BYTES { Err(io::Error::from(io::ErrorKind::FileTooLarge)) } else { Ok(chunk) }
        });
        let mut events = SseStream::from_bytes_stream(bytes).boxed();
        let mut decoder = (format.decoder)();
        loop {
            let data = match timeout(model.stall, events.next()).await.map_err(|_| stalled(model))? {
                Some(Ok(event)) if event.data.as_deref() != Some("[DONE]") => event.data.unwrap_or_default(),
                _ if answer.stop.is_some() => break,
                None | Some(Ok(_) | Err(sse_stream::Error::Body(_))) => return Err(LlmError::CutShort),
                Some(Err(error)) => return Err(LlmError::Malformed(format!("no event stream ({error})"))),
            };
            if data.trim().is_empty() {
                continue;
            }
            let chunk: Value = serde_json::from_str(&data).map_err(|error| LlmError::Malformed(error.to_string()))?;
            if let Some(error) = refusal::in_stream(&chunk, key.as_deref()) {
                return Err(error);
            }
            decoder.take(&chunk, answer);
            if answer.text.len() + answer.thinking.len() > MAX_ANSWER_BYTES {
                return Err(LlmError::TooLong);
            }
            progress(answer);
        }
        // Calls that were cut off, or that the provider disowns, must not run.
        if answer.stop == Some(Stop::Finished) {
            finish(decoder, model, request, answer)?;
        }
        Ok(())
    }

    /// Returns the whole answer at once.
    pub async fn complete(&self, model: &Model, request: &Request) -> Result<Answer, LlmError> {
        let mut answer = Answer::default();
        self.stream_with_recovery(model, request, &mut answer, |_| {}).await?;
        Ok(answer)
    }

    /// Fetches the list of the provider of `model`, with all that it says of each.
    pub(crate) async fn fetch_list(&self, model: &Model) -> Result<Vec<Value>, LlmError> {
        let (response, _) = self.send(model, format_of(model.api).list_path, None).await?;
        let list: Value = serde_json::from_str(&read_body(response, MAX_LIST_BYTES).await)
            .map_err(|error| LlmError::Malformed(format!("no list of models ({error})")))?;
        Ok(items_of(if list["data"].is_array() { &list["data"] } else { &list["models"] }).cloned().collect())
    }

    /// Sends a request. Returns the key with the response, so that the caller can keep it out of messages.
    async fn send(
        &self,
        model: &Model,
        path: &str,
        body: Option<Vec<u8>>,
    ) -> Result<(Response, Option<String>), LlmError> {
        let format = format_of(model.api);
        let unreachable = |error: reqwest::Error| {
            // If the connection was refused, nothing listens there, and a few seconds will not change that.
            let passing = !was_refused(&error);
            let cause = root_cause(&error.without_url());
            LlmError::Unreachable { origin: model.base_url.origin().ascii_serialization(), cause, passing }
        };
        let (path, query) = path.split_once('?').map_or((path, None), |(path, query)| (path, Some(query)));
        let mut url = model.base_url.clone();
        let base = match url.path().trim_end_matches('/') {
            // Anthropic's own tools take the address without `/v1`.
            "" if model.api == Api::Anthropic => "/v1",
            base => base,
        };
        url.set_path(&format!("{base}/{path}"));
        url.set_query(query.or(model.base_url.query()));

        let http = self.http(url.scheme()).map_err(unreachable)?;
        let mut call = match body {
            Some(body) => http.request(Method::POST, url).header(CONTENT_TYPE, "application/json").body(body),
            None => http.request(Method::GET, url),
        };
        call = format.headers.iter().fold(call, |call, (name, value)| call.header(*name, *value));
        let mut key = None;
        if let Some(auth) = &model.auth {
            let (name, prefix) = format.key_header;
            let value = format!("{prefix}{}", key.insert(key::fetch(auth).await?));
            let mut value = HeaderValue::try_from(value).map_err(|_| LlmError::KeyUnusable)?;
            value.set_sensitive(true);
            call = call.header(name, value);
        }

        let response = timeout(model.stall, call.send()).await.map_err(|_| stalled(model))?.map_err(unreachable)?;
        if response.status().is_success() {
            return Ok((response, key));
        }
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        Err(refusal::of_response(status, &headers, &read_body(response, MAX_ERROR_BYTES).await, key.as_deref()))
    }

    fn http(&self, scheme: &str) -> reqwest::Result<&reqwest::Client> {
        let secure = scheme == "https";
        let slot = if secure { &self.secure } else { &self.plain };
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        // A redirect would carry the key to wherever it points.
        let builder = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("perch/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_DEADLINE);
        let client = if secure { builder } else { builder.tls_certs_only([]) }.build()?;
        Ok(slot.get_or_init(|| client))
    }
}

fn finish(decoder: Box<dyn Decoder>, model: &Model, request: &Request, answer: &mut Answer) -> Result<(), LlmError> {
    let (mut calls, blocks) = decoder.finish(answer);
    if calls.len() > MAX_CALLS
        || blocks.iter().map(|block| block.to_string().len()).sum::<usize>() > 4 * MAX_ANSWER_BYTES
    {
        return Err(LlmError::TooLong);
    }
    // A provider refuses its own reply if a call in it is broken, or if it holds nothing but thinking.
    let is_sound = |call: &ToolCall| call.arguments.is_object() && call.name == wire::wire_name(&call.name);
    let replayable =
        !blocks.is_empty() && calls.iter().all(is_sound) && !(calls.is_empty() && answer.text.trim().is_empty());
    answer.native = replayable.then(|| Native { issuer: wire::issuer(model), blocks });
    for call in &mut calls {
        call.name = wire::own_name(&call.name, &request.tools);
        if let Some(tool) = request.tools.iter().find(|tool| tool.name == call.name) {
            Renamed::in_schema(&tool.parameters).undo(&mut call.arguments);
        }
    }
    answer.calls = calls;
    Ok(())
}

fn stalled(model: &Model) -> LlmError {
    LlmError::Stalled(model.stall.as_secs())
}

/// Reads as much of the body as arrives within the limit and the deadline.
async fn read_body(mut response: Response, limit: usize) -> String {
    let mut body = Vec::new();
    let read = async {
        while let Ok(Some(chunk)) = response.chunk().await
            && body.len() < limit
        {
            body.extend_from_slice(&chunk);
        }
    };
    let _ = timeout(BODY_DEADLINE, read).await;
    String::from_utf8_lossy(&body).into_owned()
}

fn was_refused(error: &reqwest::Error) -> bool {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    let mut from_the_system = causes.filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    from_the_system.any(|cause| cause.kind() == std::io::ErrorKind::ConnectionRefused)
}
