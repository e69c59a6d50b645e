//! How `perch ask`, `perch notify` and `perch mcp` reach the running server: one line of JSON each way, on a
//! Unix socket in the data folder, which only its owner can enter.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use perch_config::Places;
use perch_hub::Hub;
use perch_inbox::Question;
use perch_protocol::{Problem, ProblemCode, limits};
use perch_tasks::{AbortOnDropHandle, supervise};
use perch_work::SeenAgents;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};

use crate::error::Error;

const REQUEST_DEADLINE: Duration = Duration::from_secs(10);
const WHILE_RESTARTING: Duration = Duration::from_millis(250);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Ask(Question),
    Notify {
        text: String,
    },
    Mcp(perch_mcp::ToolRequest, SeenAgents),
    /// This process has changed a chat.
    ChatsChanged,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    /// This is what the sender of an MCP request has seen by now.
    pub seen: SeenAgents,
}

fn path(places: &Places) -> PathBuf {
    places.data.join("perch.sock")
}

/// Listens until the handle is dropped. The caller must hold the instance lock, so a socket that is there is a leftover.
pub fn listen(places: &Places, hub: Arc<Hub>) -> io::Result<AbortOnDropHandle<()>> {
    let _ = std::fs::remove_file(path(places));
    let listener = Arc::new(UnixListener::bind(path(places))?);
    std::fs::set_permissions(path(places), std::fs::Permissions::from_mode(0o600))?;
    Ok(supervise("the control socket", hub, move |hub| accept_all(listener.clone(), hub)))
}

async fn accept_all(listener: Arc<UnixListener>, hub: Arc<Hub>) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => _ = tokio::spawn(serve(hub.clone(), BufReader::new(stream))),
            // The process is most likely out of descriptors, which passes.
            Err(_) => tokio::time::sleep(Duration::from_secs(1)).await,
        }
    }
}

async fn serve(hub: Arc<Hub>, mut stream: BufReader<UnixStream>) -> io::Result<()> {
    let request = tokio::time::timeout(REQUEST_DEADLINE, read_line(&mut stream)).await?;
    let reply = tokio::select! {
        // The request is polled first, so that a command which does not wait for its answer is still heard.
        biased;
        reply = perform(&hub, request) => reply,
        // The script has given up, and its question goes with it.
        _ = stream.read_u8() => return Ok(()),
    };
    write_line(&mut stream, &reply).await
}

async fn perform(hub: &Hub, request: io::Result<Request>) -> Result<Reply, Problem> {
    let unknown = |error| format!("The running Perch did not understand that: {error}. Restart it.");
    let mut reply = Reply::default();
    match request.map_err(|error| ProblemCode::BadRequest.because(unknown(error)))? {
        Request::Ask(question) => reply.text = hub.questions.ask(question).await?,
        Request::Notify { text } => hub.notices.notify(&text).await?,
        Request::Mcp(request, seen) => {
            reply.seen = seen;
            reply.text = hub.mcp_requests.answer(request, &mut reply.seen).await?;
        }
        Request::ChatsChanged => hub.notice_outside_change().await?,
    }
    Ok(reply)
}

pub async fn call(places: &Places, request: &Request) -> Result<Reply, Error> {
    let reply = exchange(connect(places).await?, request).await;
    Ok(reply.map_err(|_| Error::Failed("Perch stopped before it answered.".to_owned()))??)
}

/// Waits for the answer through any restart of the server, and puts the question again after each.
pub async fn ask(places: &Places, question: Question) -> Result<String, Error> {
    let request = Request::Ask(question);
    let mut stream = connect(places).await?;
    loop {
        if let Ok(reply) = exchange(stream, &request).await {
            return Ok(reply?.text);
        }
        stream = loop {
            tokio::time::sleep(WHILE_RESTARTING).await;
            if let Ok(stream) = connect(places).await {
                break stream;
            }
        };
    }
}

async fn connect(places: &Places) -> Result<UnixStream, Error> {
    let not_serving =
        |_| Error::Failed(format!("Perch is not serving from {}. Start it with `perch serve`.", places.data.display()));
    UnixStream::connect(path(places)).await.map_err(not_serving)
}

async fn exchange(stream: UnixStream, request: &Request) -> io::Result<Result<Reply, Problem>> {
    let mut stream = BufReader::new(stream);
    write_line(&mut stream, request).await?;
    read_line(&mut stream).await
}

async fn read_line<T: DeserializeOwned>(stream: &mut BufReader<UnixStream>) -> io::Result<T> {
    let mut line = Vec::new();
    stream.take(4 * limits::BODY_BYTES as u64).read_until(b'\n', &mut line).await?;
    Ok(serde_json::from_slice(&line)?)
}

async fn write_line(stream: &mut BufReader<UnixStream>, message: &impl Serialize) -> io::Result<()> {
    let line = serde_json::to_string(message)? + "\n";
    stream.write_all(line.as_bytes()).await
}
