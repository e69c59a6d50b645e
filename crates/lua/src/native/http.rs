use std::collections::BTreeMap;
use std::error::Error;
use std::net::{IpAddr, SocketAddr};

use mlua::{Lua, Table, Value};
use perch_protocol::root_cause;
use reqwest::redirect::Policy;
use serde::Deserialize;
use url::Url;

use super::seconds;
use crate::value::parse;

const MAX_BYTES: usize = 16 << 20;
const DEFAULT_SECONDS: f64 = 60.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    url: Url,
    method: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    body: Option<String>,
    timeout: Option<f64>,
    /// With these, the request connects to no other address and follows no redirect, so that it reaches only what was
    /// approved.
    addresses: Option<Vec<IpAddr>>,
}

pub(super) async fn request(lua: Lua, request: Value) -> mlua::Result<(Option<Table>, Option<String>)> {
    Ok(match async { send(&lua, parse(&request)?).await }.await {
        Ok(response) => (Some(response), None),
        Err(error) => (None, Some(format!("The request failed: {}", root_cause(&*error)))),
    })
}

async fn send(lua: &Lua, request: Request) -> Result<Table, Box<dyn Error>> {
    let mut client =
        reqwest::Client::builder().user_agent("perch").timeout(seconds(request.timeout.unwrap_or(DEFAULT_SECONDS))?);
    if let Some(addresses) = request.addresses {
        let sockets: Vec<SocketAddr> = addresses.into_iter().map(|address| (address, 0).into()).collect();
        client = client
            .no_proxy()
            .redirect(Policy::none())
            .resolve_to_addrs(request.url.host_str().unwrap_or_default(), &sockets);
    }
    let method =
        request.method.as_deref().unwrap_or(if request.body.is_some() { "POST" } else { "GET" }).to_uppercase();
    let call = client.build()?.request(method.parse()?, request.url.clone()).body(request.body.unwrap_or_default());
    let call = request.headers.into_iter().flatten().fold(call, |call, (name, value)| call.header(name, value));
    let mut response = call.send().await.map_err(reqwest::Error::without_url)?;

    let table = lua.create_table()?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BYTES {
            return Err("the answer is larger than 16 MiB".into());
        }
    }
    let headers = response
        .headers()
        .iter()
        .map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes()).into_owned()));
    let location =
        response.headers().get("location").and_then(|location| request.url.join(location.to_str().ok()?).ok());
    table.set("status", response.status().as_u16())?;
    table.set("headers", lua.create_table_from(headers)?)?;
    let redirect = if response.status().is_redirection() { location.map(String::from) } else { None };
    table.set("redirect", redirect)?;
    table.set("body", lua.create_string(body)?)?;
    Ok(table)
}
