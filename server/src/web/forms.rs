//! What works with plain forms: pairing, and answering an ask before the WASM has loaded.

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use perch_access::BrowserSecret;
use perch_app::document::{self, PairingForm};
use perch_protocol::{Answer, AskId, Device, Problem, ProblemCode};
use serde::Deserialize;

use super::extract::{Query, form};
use super::{Web, assets, guard, pages, status_of};

/// Anybody may post the pairing form, so it is kept small.
pub const PAIRING_BYTES: usize = 4096;

#[derive(Deserialize)]
pub struct PairingLink {
    key: Option<String>,
}

#[derive(Deserialize)]
struct PairingFields {
    #[serde(default)]
    code: String,
    name: Option<String>,
}

pub async fn pairing_page(
    State(web): State<Web>,
    Query(PairingLink { key }): Query<PairingLink>,
    headers: HeaderMap,
) -> Html<String> {
    let was_paired = guard::cookie_secrets(&headers).next().is_some();
    let form = PairingForm { name: device_name(&headers), was_paired, ..PairingForm::default() };
    if let Some(key) = &key
        && web.hub.devices.may_be_open(key).await == Ok(false)
    {
        let spent = "That link has been used, or has expired. Run `perch pair` for a new one.";
        return pairing_form(PairingForm { error: Some(spent.to_owned()), ..form });
    }
    pairing_form(PairingForm { key, ..form })
}

pub async fn pair(State(web): State<Web>, headers: HeaderMap, request: Request) -> Response {
    let fields: PairingFields = match form(request).await {
        Ok(fields) => fields,
        Err(problem) => return pages::refusal("This device was not paired", problem),
    };
    let name = fields.name.unwrap_or_else(|| device_name(&headers));
    match web.hub.devices.pair(&fields.code, &name).await {
        // No server sees what follows `#`. The page that opens stores it, and takes it out of the address.
        Ok(BrowserSecret { cookie, key }) => {
            for old_cookie in guard::cookie_secrets(&headers).collect::<Vec<_>>() {
                if let Err(problem) = web.hub.devices.forget_earlier_self(&old_cookie).await {
                    tracing::warn!("cannot remove a device that has paired again: {problem}");
                }
            }
            (guard::device_cookie(&cookie, &headers), Redirect::to(&format!("/#key={key}"))).into_response()
        }
        Err(problem) => {
            let status = status_of(&problem);
            let page = pairing_form(PairingForm { name, error: Some(problem.message), ..PairingForm::default() });
            (status, page).into_response()
        }
    }
}

pub async fn answer(State(web): State<Web>, Extension(device): Extension<Device>, request: Request) -> Response {
    let answered = async {
        let (ask, answer) = answer_of(form(request).await?)?;
        web.hub.api.asks.answer(&device, ask, answer).await
    };
    match answered.await {
        Ok(_) => Redirect::to("/").into_response(),
        Err(problem) => pages::refusal("Not answered", problem),
    }
}

/// The fields come as a list, since `option` is repeated for each box that is ticked.
fn answer_of(fields: Vec<(String, String)>) -> Result<(AskId, Answer), Problem> {
    let not_a_number = |_| ProblemCode::BadRequest.because("`option` must be a number.");
    let mut ask = AskId::default();
    let mut options = Vec::new();
    let mut text = None;
    let mut reason = None;
    for (name, value) in fields {
        match name.as_str() {
            "ask" => ask = AskId::new(value),
            "option" => options.push(value.parse().map_err(not_a_number)?),
            "text" => text = Some(value.replace("\r\n", "\n")),
            "reason" => reason = Some(value.replace("\r\n", "\n")),
            _ => {}
        }
    }
    Ok((ask, Answer::from_parts(text.is_none().then_some(options), text, reason)?))
}

fn pairing_form(form: PairingForm) -> Html<String> {
    Html(document::pairing(assets::FOLDER, PairingForm { has_bundle: assets::has_bundle(), ..form }))
}

/// This is a first guess, which the user can change.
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
