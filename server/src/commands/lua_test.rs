//! `perch lua --test`: runs an extension's tests in a throwaway home, with a model that says what the tests script.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use perch_config::Places;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Mutex;

use crate::cli::ToolArgs;
use crate::error::Error;

const HARNESS: &str = include_str!("lua_test.lua");

#[derive(Default)]
struct Script {
    /// Each is a reply as the `delta` of OpenAI's format has it.
    replies: VecDeque<Value>,
    requests: Vec<Value>,
}

type Shared = State<Arc<Mutex<Script>>>;

/// Without `extensions`, the user's own are loaded.
pub async fn run(file: &str, extensions: &[String], tools: ToolArgs) -> Result<(), Error> {
    let own = Places::from_env()?.config.join("extensions");
    let paths = if extensions.is_empty() {
        Vec::from_iter(own.exists().then_some(own))
    } else {
        extensions.iter().map(PathBuf::from).collect()
    };
    let paths: Vec<PathBuf> = paths.iter().map(|path| real(path)).collect::<Result<_, _>>()?;
    let file = real(file.as_ref())?.display().to_string();

    let cannot_prepare = |error: io::Error| Error::Failed(format!("Cannot prepare the tests: {error}"));
    let home = tempfile::tempdir().map_err(cannot_prepare)?;
    let address = start_model().await.map_err(cannot_prepare)?;
    let places = Places::under(home.path().join("home"));
    let harness = home.path().join("harness.lua");
    prepare(&places, &harness, &address, &paths).map_err(cannot_prepare)?;
    super::print::lua(places, &harness.to_string_lossy(), &[file, address], tools).await
}

fn real(path: &Path) -> Result<PathBuf, Error> {
    path.canonicalize().map_err(|error| Error::Failed(format!("Cannot open {}: {error}", path.display())))
}

/// The tests run in an empty folder beside the harness, where the agent's edits need no approval.
fn prepare(places: &Places, harness: &Path, address: &str, paths: &[PathBuf]) -> io::Result<()> {
    let config = format!(
        "[defaults]\nmodel = \"test:scripted\"\nretries = 0\n[permissions]\nmode = \"bypass\"\n\
         [providers.test]\napi = \"openai-chat\"\nbase_url = \"{address}\"\n[extensions]\npaths = {}\n",
        json!(paths)
    );
    std::fs::create_dir_all(&places.config)?;
    std::fs::write(places.config_file(), config)?;
    std::fs::write(harness, HARNESS)?;
    let folder = harness.with_file_name("work");
    std::fs::create_dir(&folder)?;
    std::env::set_current_dir(folder)
}

/// Other users of the machine can reach the port, so its address has a secret in it.
async fn start_model() -> io::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let secret = perch_access::secret::token::<12>();
    let address = format!("http://{}/{secret}", listener.local_addr()?);
    let routes = Router::new()
        .route("/chat/completions", post(answer))
        .route(
            "/script",
            post(async |State(script): Shared, Json(reply): Json<Value>| script.lock().await.replies.push_back(reply)),
        )
        .route("/requests", post(async |State(script): Shared| Json(script.lock().await.requests.clone())))
        .route("/reset", post(async |State(script): Shared| *script.lock().await = Script::default()));
    let router = Router::new().nest(&format!("/{secret}"), routes).layer(DefaultBodyLimit::disable());
    tokio::spawn(axum::serve(listener, router.with_state(Arc::default())).into_future());
    Ok(address)
}

async fn answer(State(script): Shared, Json(request): Json<Value>) -> (StatusCode, String) {
    let mut script = script.lock().await;
    script.requests.push(request);
    match script.replies.pop_front() {
        Some(delta) => {
            (StatusCode::OK, format!("data: {}\n\n", json!({"choices": [{"delta": delta, "finish_reason": "stop"}]})))
        }
        None => (StatusCode::NOT_IMPLEMENTED, "the test has scripted no further reply".to_owned()),
    }
}
