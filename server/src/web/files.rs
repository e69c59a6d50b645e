//! Hands out the bytes of a file. A browser is told to save them, and never to show them as a page.

use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use perch_protocol::{Against, PaneId, ProblemCode, SessionId, Workplace};
use perch_work::Download;
use serde::Deserialize;

use super::extract::Query;
use super::{Web, refuse};

#[derive(Deserialize)]
pub struct FileQuery {
    pane: Option<PaneId>,
    session: Option<SessionId>,
    folder: Option<String>,
    host: Option<String>,
    path: String,
    /// With this, a changed picture is given as it was before.
    before: Option<Against>,
}

pub async fn download(State(web): State<Web>, Query(query): Query<FileQuery>) -> Response {
    let FileQuery { pane, session, folder, host, path, before } = query;
    let folder = folder.map(|path| Workplace::Folder { host, path });
    let Some(of) = pane.map(Workplace::Pane).or(session.map(Workplace::Session)).or(folder) else {
        return refuse(ProblemCode::BadRequest.because("Give `pane`, `session` or `folder`."));
    };
    let download = match before {
        Some(against) => web.hub.files.earlier_picture(&of, against, &path).await,
        None => web.hub.files.download(&of, &path).await,
    };
    download.map_or_else(refuse, |Download { media_type, bytes, chunks }| {
        let headers = [
            (header::CONTENT_TYPE, media_type.unwrap_or("application/octet-stream").to_owned()),
            (header::CONTENT_DISPOSITION, "attachment".to_owned()),
            (header::CONTENT_LENGTH, bytes.to_string()),
        ];
        (headers, Body::from_stream(chunks)).into_response()
    })
}
