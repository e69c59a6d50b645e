use perch_config::{Config, Places};
use perch_hub::Devices;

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
    invite(&Devices::open(places).await?, &base_url).await
}

pub async fn invite(devices: &Devices, base_url: &str) -> Result<(), Error> {
    let invitation = devices.invite(base_url).await?;
    let (qr, link, code) = (invitation.qr_text(), &invitation.link, &invitation.code);
    Ok(terminal::println(&format!(
        "\n{qr}\n\nTo pair a device, open or scan this link. It works once, for ten minutes.\n\n  {link}\n\n\
         Or type this code on the pairing page, as an installed app must:\n\n  {code}\n"
    ))?)
}
