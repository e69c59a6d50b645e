//! Carries a browser's connection over a WebSocket.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::ws::{CloseFrame, Message, WebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use perch_feed::{Connection, Feeds};
use perch_protocol::{CLOSE_REVOKED, Device, ServerMessage, limits};
use serde::Deserialize;
use tokio::time::{interval, timeout};

use super::extract::Query;
use super::{Web, assets, guard};

/// Pings keep tunnels from closing a quiet socket. Browsers answer even from a tab that is frozen.
const PING: Duration = Duration::from_secs(25);
const SEND_DEADLINE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
pub struct SocketQuery {
    idle_mark: Option<String>,
}

pub async fn upgrade(
    State(web): State<Web>,
    Extension(device): Extension<Device>,
    Query(query): Query<SocketQuery>,
    headers: HeaderMap,
    upgrade: WebSocketUpgrade,
) -> Response {
    let secrets: Vec<String> = guard::cookie_secrets(&headers).collect();
    let renewed = if let [secret] = &secrets[..] { Some(guard::device_cookie(secret, &headers)) } else { None };
    let upgrade = upgrade
        .protocols(["perch"])
        .read_buffer_size(limits::SOCKET_MESSAGE_BYTES)
        .max_message_size(limits::SOCKET_MESSAGE_BYTES)
        .max_frame_size(limits::SOCKET_MESSAGE_BYTES);
    let response = upgrade.on_upgrade(async move |mut socket| {
        tokio::select! {
            _ = relay(web.hub.feeds.clone(), &mut socket, query.idle_mark.as_deref()) => {}
            revoked = web.hub.devices.until_revoked(&device.id) => if revoked {
                send(&mut socket, Message::Close(Some(CloseFrame { code: CLOSE_REVOKED, reason: "revoked".into() }))).await;
            },
        }
    });
    (renewed, response).into_response()
}

/// Ends on any failure. The browser then connects again, and resumes from its cursor.
async fn relay(feeds: Arc<Feeds>, socket: &mut WebSocket, idle_mark: Option<&str>) -> Option<()> {
    let log = |problem: &_| tracing::warn!("closing a socket: {problem}");
    let encode = |message: &ServerMessage| serde_json::to_string(message).ok().map(Message::text);
    send(socket, encode(&ServerMessage::Build(assets::BUILD.to_owned()))?).await?;
    let mut connection = Connection::open(feeds, idle_mark).await.inspect_err(log).ok()?;
    let mut pings = interval(PING);
    pings.reset();
    let mut unanswered = 0;
    loop {
        let outgoing = tokio::select! {
            message = connection.next() => encode(&message.inspect_err(log).ok()?)?,
            incoming = socket.recv() => {
                unanswered = 0;
                let Message::Text(text) = incoming?.ok()? else { continue };
                let Some(reply) = connection.handle(serde_json::from_str(&text).ok()?) else { continue };
                encode(&reply)?
            }
            _ = pings.tick() => {
                unanswered += 1;
                (unanswered <= 2).then(|| Message::Ping(Default::default()))?
            }
        };
        send(socket, outgoing).await?;
    }
}

async fn send(socket: &mut WebSocket, message: Message) -> Option<()> {
    timeout(SEND_DEADLINE, socket.send(message)).await.ok()?.ok()
}
