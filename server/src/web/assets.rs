//! The files that `build/main.rs` has embedded. Their address names the build, so they never go stale.

use axum::extract::Path;
use axum::http::{HeaderMap, HeaderValue, Uri, header};
use axum::response::{IntoResponse, Response};
use brotli::enc::BrotliEncoderParams;
use perch_protocol::ProblemCode;

use super::{guard, refuse};

pub const BUILD: &str = env!("PERCH_BUILD");
pub const FOLDER: &str = concat!("/assets/", env!("PERCH_BUILD"));

/// Installed apps and notifications remember these addresses, so they do not name the build.
pub const AT_ROOT: [&str; 5] =
    ["/manifest.webmanifest", "/badge.png", "/icon-192.png", "/icon-512.png", "/icon-maskable.png"];

pub const NO_BUNDLE: &str = "This binary lacks the browser bundle, so pages will not update. Build it with `make run`, or \
    run `rustup target add wasm32-unknown-unknown` and build again.";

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
    if takes_brotli(&request) {
        (headers, [(header::CONTENT_ENCODING, HeaderValue::from_static("br"))], asset.brotli).into_response()
    } else {
        (headers, asset.plain).into_response()
    }
}

pub async fn serve_at_root(uri: Uri) -> Response {
    let bytes = find(&uri.path()[1..]).map_or(&[][..], |asset| asset.plain);
    ([(header::CONTENT_TYPE, content_type(uri.path())), (header::CACHE_CONTROL, "max-age=86400")], bytes)
        .into_response()
}

/// Its text changes with the assets, which is what makes browsers install it anew.
pub async fn service_worker(request: HeaderMap) -> Response {
    let is_for_pages = |asset: &&Asset| asset.name != "sw.js" && !AT_ROOT.iter().any(|path| path[1..] == *asset.name);
    let paths: Vec<String> =
        ASSETS.iter().filter(is_for_pages).map(|asset| format!("{FOLDER}/{}", asset.name)).collect();
    let source = String::from_utf8_lossy(find("sw.js").map_or(&[][..], |asset| asset.plain));
    let script = source.replacen("BUILD", BUILD, 1).replacen("ASSET_PATHS", &paths.join(" "), 1);
    packed(script, content_type("sw.js"), &request)
}

/// At a low quality, since the text is packed anew for each request.
pub fn packed(text: String, content_type: &'static str, request: &HeaderMap) -> Response {
    let (mut bytes, settings) = (Vec::new(), BrotliEncoderParams { quality: 4, lgwin: 18, ..Default::default() });
    let headers = [(header::CONTENT_TYPE, content_type), (header::VARY, "accept-encoding")];
    if takes_brotli(request) && brotli::BrotliCompress(&mut text.as_bytes(), &mut bytes, &settings).is_ok() {
        return (headers, [(header::CONTENT_ENCODING, "br")], bytes).into_response();
    }
    (headers, text).into_response()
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

fn takes_brotli(request: &HeaderMap) -> bool {
    guard::text(request, header::ACCEPT_ENCODING).unwrap_or_default().split(',').any(|encoding| encoding.trim() == "br")
}
