//! Takes a clip of speech as a raw body, and answers with its text.

use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use perch_api::Api;
use perch_protocol::{CLIP_BYTES, PaneId, Problem, ProblemCode, SessionId, clip};
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use super::extract::Query;
use super::{Web, refuse};

const UPLOAD_DEADLINE: Duration = Duration::from_secs(600);
/// A hint is not worth a wait that the user would notice.
const HINT_DEADLINE: Duration = Duration::from_millis(150);
/// Whisper reads only about 220 tokens of a hint.
const HINT_CHARS: usize = 600;

#[derive(Deserialize)]
pub struct About {
    pane: Option<PaneId>,
    session: Option<SessionId>,
}

pub async fn transcribe(State(web): State<Web>, Query(about): Query<About>, body: Body) -> Response {
    let api = &web.hub.api;
    let heard = async {
        let mut words = Vec::new();
        let upload = timeout(UPLOAD_DEADLINE, axum::body::to_bytes(body, CLIP_BYTES));
        let (upload, _) = tokio::join!(upload, timeout(HINT_DEADLINE, gather_hint(api, &about, &mut words)));
        let too_long =
            || ProblemCode::TooLarge.because("The clip did not arrive whole. It may last at most five minutes.");
        let bytes = upload.ok().and_then(Result::ok).ok_or_else(too_long)?;
        words.retain(|word| !word.is_empty());
        api.voice.transcribe(bytes.into(), &clip(&words.join(", "), HINT_CHARS)).await
    };
    heard.await.map_or_else(refuse, |text| Json(json!({"text": text})).into_response())
}

/// Adds the names of the project, its branch and some of its files, so that the engine knows how they are spelt.
async fn gather_hint(api: &Api, about: &About, words: &mut Vec<String>) -> Result<(), Problem> {
    let last_part = |path: &str| path.trim_start_matches('@').rsplit('/').next().unwrap_or_default().to_owned();
    if let Some(pane) = &about.pane {
        let card = api.panes.list().await.into_iter().find(|card| card.id == *pane).unwrap_or_default();
        words.extend([card.project].into_iter().chain(card.branch));
        words.extend(api.panes.complete(pane, "@").await?.iter().map(|path| last_part(path)));
    } else if let Some(session) = &about.session {
        words.push(last_part(&api.sessions.status(session).await?.chat.project));
        let of = perch_protocol::Workplace::Session(session.clone());
        let (files, changes) = tokio::join!(
            api.commands.complete(Some(session), None, "@", true),
            api.changes.list(&of, Default::default())
        );
        words.extend(changes.ok().flatten().and_then(|changes| changes.branch));
        words.extend(files?.choices.iter().map(|choice| last_part(&choice.label)));
    }
    Ok(())
}
