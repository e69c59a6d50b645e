use futures::{SinkExt, StreamExt};
use perch_protocol::{CLOSE_REVOKED, ClientMessage, Cursor, Detail, Row, RowKind, ServerMessage, SessionId};
use perch_testkit::{Script, eventually, soon};
use rustix::process::Signal;
use serde_json::json;
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use crate::{Home, Server};

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// What a browser keeps of a chat across sockets.
#[derive(Default)]
struct Transcript {
    cursor: u64,
    rows: Vec<Row>,
    reply: String,
}

impl Server {
    pub async fn socket(&self) -> Socket {
        self.socket_with("").await
    }

    async fn socket_with(&self, query: &str) -> Socket {
        let mut request = format!("{}/ws{query}", self.url.replace("http", "ws")).into_client_request().unwrap();
        request.headers_mut().insert("authorization", format!("Bearer {}", self.token).parse().unwrap());
        tokio_tungstenite::connect_async(request).await.unwrap().0
    }

    async fn chat_with(&self, messages: &[&str]) -> SessionId {
        let id = self.ok("sessions/create", json!({})).await["id"].clone();
        for text in messages {
            let body = json!({"session": id, "text": text, "client_id": text});
            assert_eq!(
                self.ok("sessions/send", body.clone()).await["entry"],
                self.ok("sessions/send", body).await["entry"]
            );
        }
        serde_json::from_value(id).unwrap()
    }
}

/// Follows a chat until a message about it has `text`.
pub async fn until_told(server: &Server, chat: &serde_json::Value, text: &str) {
    let mut socket = server.socket().await;
    socket.send(json!({"follow": {"session": chat}}).to_string().into()).await.unwrap();
    let is_it =
        |message: Message| message.to_text().is_ok_and(|own| own.starts_with("{\"transcript") && own.contains(text));
    while !is_it(soon(text, socket.next()).await.unwrap().unwrap()) {}
}

impl Transcript {
    /// Opens a socket, resumes, and drops the socket once `done`.
    async fn follow(&mut self, server: &Server, session: &SessionId, done: impl Fn(&Self) -> bool) {
        let mut socket = server.socket().await;
        let follow = ClientMessage::Follow(Some(Cursor { session: session.clone(), after: Some(self.cursor) }));
        socket.send(Message::text(serde_json::to_string(&follow).unwrap())).await.unwrap();
        while !done(self) {
            let message = soon("the transcript", socket.next()).await.unwrap().unwrap();
            if let Ok(Detail::Transcript(update)) = serde_json::from_slice(&message.into_data()) {
                assert_eq!(std::mem::replace(&mut self.cursor, update.stored.to), update.stored.from);
                self.rows.extend(update.stored.rows);
                update.reply.apply(&mut self.reply);
            }
        }
    }

    fn replies(&self) -> String {
        self.rows.iter().map(|row| row.html.as_str()).collect()
    }
}

#[tokio::test]
async fn a_dropped_socket_resumes_with_nothing_missing_or_doubled() {
    let home = Home::new().await;
    let ((first, first_gate), (second, second_gate)) = (oneshot::channel(), oneshot::channel());
    home.model.push(Script::new().say("One").wait(first_gate).say(" **two**").wait(second_gate).say(" <b>").finish());
    let server = home.serve(&[]).await;
    let chat = server.chat_with(&["count"]).await;
    let mut transcript = Transcript::default();

    transcript.follow(&server, &chat, |seen| seen.reply == "<p>One</p>\n").await;
    drop(first);
    transcript.follow(&server, &chat, |seen| seen.reply == "<p>One <strong>two</strong></p>\n").await;
    drop(second);
    transcript.follow(&server, &chat, |seen| !seen.replies().is_empty()).await;
    assert_eq!(
        (transcript.replies().as_str(), transcript.reply.as_str()),
        ("<p>One <strong>two</strong> &lt;b&gt;</p>\n", "")
    );
}

async fn restart_in_mid_turn(signal: Signal) -> (Option<i32>, String) {
    let home = Home::new().await;
    let (_hold, gate) = oneshot::channel();
    home.model.push(Script::new().say("half").wait(gate));
    home.model.push(Script::reply("whole"));
    let server = home.serve(&[]).await;
    let chat = server.chat_with(&["one", "two"]).await;
    Transcript::default().follow(&server, &chat, |seen| !seen.reply.is_empty()).await;
    let code = server.stop(signal).await;

    let mut transcript = Transcript::default();
    transcript.follow(&home.serve(&[]).await, &chat, |seen| seen.replies().contains("whole")).await;
    let failures: Vec<_> = transcript.rows.iter().filter(|row| row.kind == RowKind::Failure).collect();
    assert!(failures.len() == 1 && failures[0].summary.contains("Perch ended during this turn"));
    (code, transcript.replies())
}

#[tokio::test]
async fn after_a_stop_a_chat_is_whole_and_its_queue_goes_on() {
    assert_eq!(restart_in_mid_turn(Signal::TERM).await, (Some(0), "<p>half</p>\n<p>whole</p>\n".to_owned()));
}

#[tokio::test]
async fn after_a_crash_no_acknowledged_message_is_lost() {
    assert_eq!(restart_in_mid_turn(Signal::KILL).await, (None, "<p>whole</p>\n".to_owned()));
}

#[tokio::test]
async fn revoking_a_device_closes_its_socket() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let mut socket = server.socket().await;
    server.ok("devices/revoke", json!({"device": server.find("devices/list", |_| true).await["id"]})).await;
    loop {
        if let Message::Close(frame) = soon("the close", socket.next()).await.unwrap().unwrap() {
            break assert_eq!(u16::from(frame.unwrap().code), CLOSE_REVOKED);
        }
    }
    assert_eq!(server.post("panes/list", "{}").await.0, 401);
}

#[tokio::test]
async fn a_long_message_closes_the_socket() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let mut socket = server.socket().await;
    socket.send(format!("{:4097}", json!({"follow": null}).to_string()).into()).await.unwrap();
    soon("the close", async { while let Some(Ok(_)) = socket.next().await {} }).await;
    server.ok("panes/list", json!({})).await;
}

#[tokio::test]
async fn idle_cards_are_left_out_only_for_a_client_that_has_them_as_they_are() {
    let home = Home::new().await;
    let (pane, server) = (home.tmux.shell("rests").await, home.serve(&[]).await);
    let overview = async |mark: &str| {
        let message =
            soon("the overview", server.socket_with(&format!("?idle_mark={mark}")).await.skip(1).next()).await;
        let message = serde_json::from_slice(&message.unwrap().unwrap().into_data());
        let Ok(ServerMessage::Overview(overview)) = message else { panic!("{message:?}") };
        (overview.idle_mark, overview.cards.len())
    };
    let mark = eventually("the card to rest", async || {
        let (mark, count) = overview("").await;
        (count == 1 && overview(&mark).await.1 == 0).then_some(mark)
    })
    .await;
    server.ok("panes/rename", json!({"pane": server.card(&pane).await["id"], "name": "other"})).await;
    assert_eq!(overview(&mark).await.1, 1);
}
