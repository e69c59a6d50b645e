//! What works with plain forms: pairing, and answering an ask before the WASM has loaded.

use axum::Extension;
use axum::body::Body;
use axum::extract::{RawQuery, State};
use axum::http::{HeaderMap, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use perch_app::document::{self, PairingForm};
use perch_hub::BrowserSecret;
use perch_protocol::{Answer, AskId, Device, Problem, ProblemCode, limits};

use super::api::{BODY_DEADLINE, read_body};
use super::{Web, assets, guard, pages, status_of};

/// Anybody may post this form.
const PAIRING_BYTES: usize = 4096;

/// Of a form or a query.
pub struct Fields(Vec<(String, String)>);

impl Fields {
    pub fn parse(encoded: &[u8]) -> Self {
        Self(url::form_urlencoded::parse(encoded).into_owned().collect())
    }

    fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn one(&self, name: &'static str) -> Option<&str> {
        self.all(name).next()
    }
}

pub async fn pairing_page(RawQuery(query): RawQuery, headers: HeaderMap) -> Html<String> {
    let key = Fields::parse(query.unwrap_or_default().as_bytes()).one("key").map(str::to_owned);
    let was_paired = guard::cookie_secrets(&headers).next().is_some();
    let form = PairingForm { key, name: device_name(&headers), was_paired, ..PairingForm::default() };
    pairing_form(form)
}

pub async fn pair(State(web): State<Web>, headers: HeaderMap, body: Body) -> Response {
    let fields = match read_body(body, PAIRING_BYTES, BODY_DEADLINE).await {
        Ok(body) => Fields::parse(&body),
        Err(problem) => return pages::refusal("This device was not paired", problem),
    };
    let name = fields.one("name").map_or_else(|| device_name(&headers), str::to_owned);
    match web.hub.devices().pair(fields.one("code").unwrap_or_default(), &name).await {
        // No server sees what follows `#`. The page that opens stores it, and takes it out of the address.
        Ok(BrowserSecret { cookie, key }) => {
            (guard::device_cookie(&cookie, &headers), Redirect::to(&format!("/#key={key}"))).into_response()
        }
        Err(problem) => {
            let status = status_of(&problem);
            (status, pairing_form(PairingForm { name, error: Some(problem.message), ..PairingForm::default() }))
                .into_response()
        }
    }
}

pub async fn answer(State(web): State<Web>, Extension(device): Extension<Device>, body: Body) -> Response {
    let answered = async {
        let fields = Fields::parse(&read_body(body, limits::BODY_BYTES, BODY_DEADLINE).await?);
        let options: Result<Vec<usize>, Problem> = fields
            .all("option")
            .map(|index| index.parse().map_err(|_| ProblemCode::BadRequest.because("`option` must be a number.")))
            .collect();
        let answer = match fields.one("text") {
            Some(text) => Answer::Text(text.replace("\r\n", "\n")),
            None => Answer::Options(options?),
        };
        web.hub.answer(&device, AskId::new(fields.one("ask").unwrap_or_default()), answer).await
    };
    match answered.await {
        Ok(_) => Redirect::to("/").into_response(),
        Err(problem) => pages::refusal("Not answered", problem),
    }
}

fn pairing_form(form: PairingForm) -> Html<String> {
    Html(document::pairing(assets::FOLDER, PairingForm { has_bundle: assets::has_bundle(), ..form }))
}

/// A first guess, which the user can change.
fn device_name(headers: &HeaderMap) -> String {
    let agent = guard::text(headers, header::USER_AGENT).unwrap_or_default();
    let first =
        |names: &[(&str, &'static str)]| names.iter().find(|(sign, _)| agent.contains(sign)).map(|(_, name)| *name);
    let browser = first(&[("Firefox", "Firefox"), ("Edg", "Edge"), ("Chrome", "Chrome"), ("Safari", "Safari")])
        .unwrap_or("Browser");
    let system = first(&[
        ("iPhone", "iPhone"),
        ("iPad", "iPad"),
        ("Android", "Android"),
        ("Mac", "Mac"),
        ("Windows", "Windows"),
        ("Linux", "Linux"),
    ]);
    system.map_or_else(|| browser.to_owned(), |system| format!("{browser} on {system}"))
}
