//! The files that `build/main.rs` has embedded. Their address names the build, so they never go stale.

use axum::extract::Path;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::{IntoResponse, Response};
use perch_protocol::ProblemCode;

use super::{guard, refuse};

pub const BUILD: &str = env!("PERCH_BUILD");
pub const FOLDER: &str = concat!("/assets/", env!("PERCH_BUILD"));

struct Asset {
    name: &'static str,
    plain: &'static [u8],
    brotli: &'static [u8],
}

static ASSETS: &[Asset] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));

pub fn has_bundle() -> bool {
    find("perch_bg.wasm").is_some()
}

fn find(name: &str) -> Option<&'static Asset> {
    ASSETS.iter().find(|asset| asset.name == name)
}

pub async fn serve(Path((build, name)): Path<(String, String)>, request: HeaderMap) -> Response {
    let Some(asset) = find(&name).filter(|_| build == BUILD) else {
        return refuse(ProblemCode::NotFound.because("There is no such file. Reload the page."));
    };
    let headers = [
        (header::CONTENT_TYPE, content_type(&name)),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (header::VARY, "accept-encoding"),
    ];
    let accepted = guard::text(&request, header::ACCEPT_ENCODING).unwrap_or_default();
    if accepted.split(',').any(|encoding| encoding.trim() == "br") {
        (headers, [(header::CONTENT_ENCODING, HeaderValue::from_static("br"))], asset.brotli).into_response()
    } else {
        (headers, asset.plain).into_response()
    }
}

fn content_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("png") => "image/png",
        Some("svg") => "image/svg+xml",
        Some("wasm") => "application/wasm",
        Some("webmanifest") => "application/manifest+json",
        _ => "application/octet-stream",
    }
}
