//! Signing in to an MCP server, against a stand-in that is its own authorization server too.

use std::collections::HashMap;

use axum::extract::{Form, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use perch_testkit::{ClosedPort, Script};
use serde_json::{Value, json};

use crate::{Home, assert_has};

/// The first token has all but expired, so only a client that renews it gets in.
async fn token(Form(form): Form<HashMap<String, String>>) -> Response {
    let field = |name: &str| form.get(name).map_or("", String::as_str);
    let (token, seconds) = match (field("code"), field("refresh_token")) {
        ("granted", _) if !field("code_verifier").is_empty() => ("first-token", 1),
        (_, "renewal") => ("second-token", 3600),
        _ => return (StatusCode::BAD_REQUEST, Json(json!({"error": "invalid_grant"}))).into_response(),
    };
    Json(json!({"access_token": token, "token_type": "Bearer", "expires_in": seconds, "refresh_token": "renewal"}))
        .into_response()
}

async fn mcp(State(origin): State<String>, headers: HeaderMap, Json(request): Json<Value>) -> Response {
    if headers.get("authorization").is_none_or(|value| value != "Bearer second-token") {
        let challenge = format!("Bearer resource_metadata=\"{origin}/.well-known/oauth-protected-resource\"");
        return (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response();
    }
    let result = match request["method"].as_str() {
        Some("initialize") => json!({
            "protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "t", "version": "1"},
        }),
        Some("tools/list") => json!({"tools": [{"name": "count", "inputSchema": {"type": "object"}}]}),
        Some("tools/call") => {
            json!({"content": [{"type": "text", "text": "1 ticket"}], "structuredContent": {"id": 7}})
        }
        _ if request["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
        _ => {
            return Json(json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32601, "message": "no"}}))
                .into_response();
        }
    };
    Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result})).into_response()
}

async fn start_stand_in() -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let resource = json!({"resource": format!("{origin}/mcp"), "authorization_servers": [origin]});
    let server = json!({
        "issuer": origin, "authorization_endpoint": format!("{origin}/authorize"),
        "token_endpoint": format!("{origin}/token"), "registration_endpoint": format!("{origin}/register"),
        "response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"],
    });
    let register =
        async |Json(client): Json<Value>| Json(json!({"client_id": "perch", "redirect_uris": client["redirect_uris"]}));
    let router = Router::new()
        .route("/.well-known/oauth-protected-resource", get(Json(resource)))
        .route("/.well-known/oauth-authorization-server", get(Json(server)))
        .route("/register", post(register))
        .route("/token", post(token))
        .route("/mcp", post(mcp));
    tokio::spawn(axum::serve(listener, router.with_state(origin.clone())).into_future());
    origin
}

#[tokio::test]
async fn a_sign_in_is_finished_by_its_state_alone_and_only_once() {
    let (origin, closed) = (start_stand_in().await, ClosedPort::new());
    let servers =
        format!("[mcp.servers.tickets]\nurl = \"{origin}/mcp\"\n[mcp.servers.down]\nurl = \"{}\"", closed.url());
    let home = Home::with(&format!("[permissions]\nallow = [\"mcp.tickets.*\"]\n{servers}")).await;
    home.model.push(Script::reply("ok"));
    let server = home.serve(&["--public-url", "https://perch.example"]).await;
    let chat = server.chat().await;
    server.say(&chat, "one").await;
    let log = server.settled(&chat).await;
    assert_has(&log, &["Run `/signin tickets`", "It cannot be reached: Connection refused"]);
    assert!(!log.contains("rmcp::"), "{log}");

    // The flag must still hold after the config has been read again.
    server.ok("settings/change", json!({"setting": {"focus_on_tap": true}})).await;
    let link = server.command(&chat, "/signin tickets").await.to_string();
    assert_has(&link, &["/authorize?", "perch.example%2Foauth%2Fcallback"]);
    let state = link.split("state=").nth(1).unwrap().split(['&', '\\']).next().unwrap();
    let stranger = reqwest::Client::builder().no_proxy().build().unwrap();
    for (state, status) in [("guessed", 400), (state, 200), (state, 400)] {
        let answer =
            stranger.get(format!("{}/oauth/callback?code=granted&state={state}", server.url)).send().await.unwrap();
        assert_eq!(answer.status(), status, "{}", answer.text().await.unwrap());
    }

    home.model.push_all([Script::tool("mcp.tickets.count", json!({})), Script::reply("ok")]);
    server.say(&chat, "two").await;
    assert!(!server.settled(&chat).await.contains("-token"));
    assert_eq!(home.last_request().last_text(), "1 ticket\n{\"id\":7}");
    // Another process finds the tokens too.
    assert_has(home.tool("mcp.tickets.count", json!({})).await, &["1 ticket"]);
}
