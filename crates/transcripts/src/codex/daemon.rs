//! Answers an approval through the daemon that runs Codex's sessions. It names the call, as no key can.
//!
//! The daemon can also run commands, write files and sign out. So Perch sends only the methods of [`Method`].

use std::time::Duration;

use futures::{SinkExt, StreamExt};
use perch_host::Host;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::net::UnixStream;
use tokio::process::Child;
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;

use crate::fields::{items, text};

const UNTIL_ASKED: Duration = Duration::from_secs(4);
/// After this long, an answer counts as sent and not as confirmed.
const UNTIL_TAKEN: Duration = Duration::from_secs(4);
const APPROVALS: [&str; 2] = ["item/commandExecution/requestApproval", "item/fileChange/requestApproval"];
/// A login may print lines of its own, so the script says where they end.
const PROXY: &str = r#"echo; echo perch-proxy; exec codex app-server proxy --sock "$1""#;

/// The way to one session of a daemon.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Daemon {
    pub(crate) socket: String,
    pub(crate) thread: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    AllowOnce,
    /// This ends the turn too, as the terminal's own refusal does.
    Refuse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answered {
    /// The daemon was not reached, or it does not ask about that call. Nothing was decided.
    No,
    Sent,
    Taken,
}

#[derive(Clone, Copy)]
enum Method {
    Initialize,
    Initialized,
    ListLoaded,
    Join,
}

trait Pipe: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Pipe for T {}

struct Link {
    socket: WebSocketStream<Box<dyn Pipe>>,
    _proxy: Option<Child>,
}

impl Daemon {
    /// `call` is the id of the call that the user has been shown.
    pub async fn answer(&self, host: &dyn Host, call: &str, decision: Decision) -> Answered {
        let Ok(Some((mut link, request))) = timeout(UNTIL_ASKED, self.request_about(host, call)).await else {
            return Answered::No;
        };
        let decision = match decision {
            Decision::AllowOnce => "accept",
            Decision::Refuse => "cancel",
        };
        let is_resolved = |message: &Value| {
            message["method"] == "serverRequest/resolved" && message["params"]["requestId"] == request
        };
        let taken = async {
            link.send(json!({"id": request, "result": {"decision": decision}})).await?;
            link.until(is_resolved).await
        };
        if matches!(timeout(UNTIL_TAKEN, taken).await, Ok(Some(_))) { Answered::Taken } else { Answered::Sent }
    }

    /// Gives the id of the daemon's open request about the call.
    async fn request_about(&self, host: &dyn Host, call: &str) -> Option<(Link, Value)> {
        let mut link = Link::open(host, &self.socket).await?;
        link.call(Method::Initialize, &self.thread).await?;
        link.until(|message| is_reply(message, Method::Initialize)).await?;
        link.call(Method::Initialized, &self.thread).await?;
        // Joining a session that runs elsewhere would make the daemon run it too.
        link.call(Method::ListLoaded, &self.thread).await?;
        let loaded = link.until(|message| is_reply(message, Method::ListLoaded)).await?;
        items(&loaded["result"]["data"]).iter().find(|id| **id == self.thread)?;

        link.call(Method::Join, &self.thread).await?;
        let is_about_the_call = |message: &Value| {
            let about = &message["params"];
            APPROVALS.contains(&text(&message["method"])) && about["threadId"] == self.thread && about["itemId"] == call
        };
        let request = link.until(is_about_the_call).await?;
        // A call may ask a second time for more than its own words say, such as a host or a whole folder.
        let asks_for_more = ["networkApprovalContext", "grantRoot"].iter().any(|key| !request["params"][key].is_null());
        (!asks_for_more).then(|| (link, request["id"].clone()))
    }
}

impl Link {
    async fn open(host: &dyn Host, path: &str) -> Option<Self> {
        let (pipe, proxy): (Box<dyn Pipe>, _) = if host.is_remote() {
            let argv = ["sh", "-c", PROXY, "sh", path].map(str::to_owned);
            let mut proxy = host.command(&argv).ok()?.spawn().ok()?;
            let mut lines = BufReader::new(proxy.stdout.take()?).lines();
            while lines.next_line().await.ok()?? != "perch-proxy" {}
            (Box::new(tokio::io::join(lines.into_inner(), proxy.stdin.take()?)), Some(proxy))
        } else {
            // The path is that of a link, and may itself be too long for a socket's address.
            let target = tokio::fs::canonicalize(path).await.ok()?;
            (Box::new(UnixStream::connect(target).await.ok()?), None)
        };
        let (socket, _) = tokio_tungstenite::client_async("ws://localhost/", pipe).await.ok()?;
        Some(Self { socket, _proxy: proxy })
    }

    async fn call(&mut self, method: Method, thread: &str) -> Option<()> {
        let id = method as u8;
        let client = json!({"name": "perch", "version": env!("CARGO_PKG_VERSION")});
        self.send(match method {
            Method::Initialize => json!({"id": id, "method": "initialize", "params": {"clientInfo": client}}),
            Method::Initialized => json!({"method": "initialized"}),
            Method::ListLoaded => json!({"id": id, "method": "thread/loaded/list", "params": {}}),
            Method::Join => {
                json!({"id": id, "method": "thread/resume", "params": {"threadId": thread, "excludeTurns": true}})
            }
        })
        .await
    }

    async fn send(&mut self, message: Value) -> Option<()> {
        self.socket.send(Message::text(message.to_string())).await.ok()
    }

    async fn until(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Option<Value> {
        loop {
            let frame = self.socket.next().await?.ok()?;
            let message: Value = serde_json::from_slice(&frame.into_data()).unwrap_or_default();
            if is_wanted(&message) {
                return Some(message);
            }
        }
    }
}

fn is_reply(message: &Value, to: Method) -> bool {
    message["method"].is_null() && message["id"] == to as u8
}

#[cfg(test)]
mod tests {
    use perch_host::LocalHost;
    use tokio::net::UnixListener;

    use super::*;

    /// Answers the call `mine` of the thread `t`, through a daemon with these threads that then makes these requests.
    /// Gives what became of it, and all that the daemon was sent.
    async fn answer_through(loaded: Value, requests: Vec<Value>) -> (Answered, Vec<Value>) {
        let folder = tempfile::tempdir().unwrap();
        let socket = folder.path().join("socket").display().to_string();
        let listener = UnixListener::bind(&socket).unwrap();
        let serving = async {
            let mut client = tokio_tungstenite::accept_async(listener.accept().await.unwrap().0).await.unwrap();
            let mut heard = Vec::new();
            while let Some(Ok(frame)) = client.next().await {
                let message: Value = serde_json::from_slice(&frame.into_data()).unwrap();
                let replies = match text(&message["method"]) {
                    "" => vec![json!({"method": "serverRequest/resolved", "params": {"requestId": message["id"]}})],
                    "initialized" => Vec::new(),
                    "thread/resume" => requests.clone(),
                    _ => vec![json!({"id": message["id"], "result": {"data": loaded}})],
                };
                for reply in replies {
                    client.send(Message::text(reply.to_string())).await.unwrap();
                }
                heard.push(message);
            }
            heard
        };
        let daemon = Daemon { socket, thread: "t".to_owned() };
        tokio::join!(daemon.answer(&LocalHost, "mine", Decision::AllowOnce), serving)
    }

    fn request(id: u8, call: &str) -> Value {
        json!({"id": id, "method": APPROVALS[0], "params": {"threadId": "t", "itemId": call}})
    }

    #[tokio::test]
    async fn only_the_request_about_the_call_that_was_shown_is_answered() {
        let (answered, heard) = answer_through(json!(["t"]), vec![request(7, "other"), request(8, "mine")]).await;
        assert_eq!(answered, Answered::Taken);
        let methods: Vec<&str> = heard.iter().map(|message| text(&message["method"])).collect();
        assert_eq!(methods, ["initialize", "initialized", "thread/loaded/list", "thread/resume", ""]);
        assert_eq!(heard[4], json!({"id": 8, "result": {"decision": "accept"}}));
    }

    #[tokio::test]
    async fn a_session_that_the_daemon_does_not_run_is_not_joined() {
        let (answered, heard) = answer_through(json!(["another"]), vec![request(8, "mine")]).await;
        assert_eq!((answered, heard.len()), (Answered::No, 3));
    }

    #[tokio::test]
    async fn a_request_for_more_than_the_call_says_is_left_to_the_terminal() {
        let mut wider = request(8, "mine");
        wider["params"]["grantRoot"] = "/".into();
        let (answered, heard) = answer_through(json!(["t"]), vec![wider]).await;
        assert_eq!((answered, heard.len()), (Answered::No, 4));
    }
}
