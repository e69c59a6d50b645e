use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use perch_protocol::{Device, DeviceId, Pairing};

use super::ApiError;

#[server(prefix = "/api/v1", endpoint = "devices/list", input = Json)]
pub async fn list() -> Result<Vec<Device>, ApiError> {
    Ok(super::caller()?.hub.devices().list().await?)
}

#[server(prefix = "/api/v1", endpoint = "devices/invite", input = Json)]
pub async fn invite() -> Result<Pairing, ApiError> {
    let caller = super::caller()?;
    Ok(caller.hub.devices().invite(&caller.link_origin).await?.into_pairing())
}

#[server(prefix = "/api/v1", endpoint = "devices/revoke", input = Json)]
pub async fn revoke(device: DeviceId) -> Result<(), ApiError> {
    Ok(super::caller()?.hub.devices().revoke(&device).await?)
}
