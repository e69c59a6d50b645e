//! The endpoints for paired devices.

use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use perch_protocol::{Device, DeviceId, Pairing};

use super::ApiError;

#[server(prefix = "/api/v1", endpoint = "devices/list", input = Json)]
pub async fn list() -> Result<Vec<Device>, ApiError> {
    Ok(super::api()?.devices.list().await?)
}

#[server(prefix = "/api/v1", endpoint = "devices/invite", input = Json)]
pub async fn invite() -> Result<Pairing, ApiError> {
    let caller = super::caller()?;
    Ok(caller.api.devices.offer_pairing(&caller.link_origin).await?)
}

#[server(prefix = "/api/v1", endpoint = "devices/revoke", input = Json)]
pub async fn revoke(device: DeviceId) -> Result<(), ApiError> {
    Ok(super::api()?.devices.revoke(&device).await?)
}
