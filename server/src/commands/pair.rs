//! `perch pair` and `perch token`. Both work whether or not a server is running.

use perch_access::{Devices, Invitation};
use perch_config::{Config, Places};

use crate::error::Error;
use crate::instance::Instance;
use crate::terminal;

pub async fn run(places: &Places) -> Result<(), Error> {
    let base_url = match Instance::base_url(places) {
        Some(url) => url,
        None => {
            let server = Config::load(places)?.server;
            terminal::warn("Perch is not serving. This link works once it is.");
            server.public_url.map_or_else(|| format!("http://{}", server.listen), |url| url.to_string())
        }
    };
    invite(&open_devices(places).await?, &base_url).await
}

pub async fn token(places: &Places, name: &str) -> Result<(), Error> {
    let token = open_devices(places).await?.issue_token(name).await?;
    Ok(terminal::println(&token)?)
}

async fn open_devices(places: &Places) -> Result<Devices, Error> {
    Ok(Devices::new(perch_setup::open_store_briefly(places).await?.devices))
}

pub async fn invite(devices: &Devices, base_url: &str) -> Result<(), Error> {
    let invitation = devices.invite(base_url).await?;
    let qr = invitation.qr_text();
    let Invitation { link, code, .. } = invitation;
    Ok(terminal::println(&format!(
        "\n{qr}\n\nTo pair a device, open or scan this link. It works once, for ten minutes.\n\n  {link}\n\n\
         Or type this code on the pairing page, as an installed app must:\n\n  {code}\n"
    ))?)
}
