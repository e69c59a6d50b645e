//! How `perch ask`, `perch notify` and `perch mcp` reach the running server: one line of JSON each way, on a
//! Unix socket in the data folder, which only its owner can enter.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use perch_config::Places;
use perch_hub::Hub;
use perch_protocol::{Problem, ProblemCode, limits};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};

use crate::error::Error;

const REQUEST_DEADLINE: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Ask {
        prompt: String,
        options: Vec<String>,
    },
    Notify {
        text: String,
    },
    Errand(perch_mcp::Errand),
    /// This process has changed a chat.
    ChatsChanged,
}

fn path(places: &Places) -> PathBuf {
    places.data.join("perch.sock")
}

/// Only for the holder of the instance lock, which makes a socket that is there a leftover.
pub fn listen(places: &Places, hub: Hub) -> io::Result<()> {
    let _ = std::fs::remove_file(path(places));
    let listener = UnixListener::bind(path(places))?;
    std::fs::set_permissions(path(places), std::fs::Permissions::from_mode(0o600))?;
    tokio::spawn(async move {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => _ = tokio::spawn(serve(hub.clone(), BufReader::new(stream))),
                // Out of descriptors, most likely, which passes.
                Err(_) => tokio::time::sleep(Duration::from_secs(1)).await,
            }
        }
    });
    Ok(())
}

async fn serve(hub: Hub, mut stream: BufReader<UnixStream>) -> io::Result<()> {
    let request = tokio::time::timeout(REQUEST_DEADLINE, read_line(&mut stream)).await?;
    let reply = tokio::select! {
        // First, so that a command which does not wait for its answer is still heard.
        biased;
        reply = perform(&hub, request) => reply,
        // The script has given up, and its question goes with it.
        _ = stream.read_u8() => return Ok(()),
    };
    write_line(&mut stream, &reply).await
}

async fn perform(hub: &Hub, request: io::Result<Request>) -> Result<String, Problem> {
    let unknown = |error| format!("The running Perch did not understand that: {error}. Restart it.");
    match request.map_err(|error| ProblemCode::BadRequest.because(unknown(error)))? {
        Request::Ask { prompt, options } => hub.ask(prompt, options).await,
        Request::Notify { text } => hub.notify(&text).await.map(|()| String::new()),
        Request::Errand(errand) => hub.run_errand(errand).await,
        Request::ChatsChanged => {
            hub.chats().announce_any_change();
            Ok(String::new())
        }
    }
}

pub async fn call(places: &Places, request: &Request) -> Result<String, Error> {
    let not_serving =
        |_| Error::Failed(format!("Perch is not serving from {}. Start it with `perch serve`.", places.data.display()));
    let mut stream = BufReader::new(UnixStream::connect(path(places)).await.map_err(not_serving)?);
    let exchange = async {
        write_line(&mut stream, request).await?;
        read_line::<Result<String, Problem>>(&mut stream).await
    };
    Ok(exchange.await.map_err(|_| Error::Failed("Perch stopped before it answered.".to_owned()))??)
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
