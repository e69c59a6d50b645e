//! `perch serve` runs the server until it is told to end.

use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use perch_api::DevicesApi;
use perch_config::{Config, Places, ServerSettings};
use perch_hub::Hub;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::cli::ServeArgs;
use crate::error::Error;
use crate::instance::Instance;
use crate::{control, listener, terminal, web};

/// How long requests in flight, which may be typing, get to finish.
const GRACE: Duration = Duration::from_secs(3);

/// Opens `page` once it serves.
pub async fn run(places: Places, args: ServeArgs, page: Option<String>) -> Result<(), Error> {
    listener::raise_limit_on_open_files();
    perch_setup::spend_reserve_if_full(&places);
    let mut config = Config::load(&places)?;
    config.warnings().iter().for_each(|warning| terminal::warn(warning));
    let settings = &mut config.server;
    settings.listen = args.listen.unwrap_or(settings.listen.clone());
    settings.public_url = args.public_url.or(settings.public_url.take());
    settings.tmux_socket = args.tmux.tmux_socket.or(settings.tmux_socket.take());
    if let Some(cause) = settings.preview_fault() {
        return Err(Error::Failed(format!("`server.preview_url`: {cause}.")));
    }
    let settings = settings.clone();

    let listener = TcpListener::bind(&settings.listen).await.map_err(|error| match error.kind() {
        io::ErrorKind::AddrInUse => Error::AddressInUse(settings.listen.clone()),
        _ => Error::Listen(settings.listen.clone(), error),
    })?;
    // With port 0, only the system knows which port it is.
    config.server.listen = listener.local_addr()?.to_string();
    let preview_listener = listen_for_previews(&settings, listener.local_addr()?).await;
    config.server.preview_listen = preview_listener.as_ref().and_then(|own| Some(own.local_addr().ok()?.to_string()));
    let local_url = local_url(listener.local_addr()?);
    let base_url = settings.public_url.as_ref().map_or(local_url.clone(), ToString::to_string);
    let mut instance = Instance::claim(&places)?;
    let hub = Arc::new(Hub::start(config, args.tools.into()).await?);
    let listeners = std::iter::once(&listener).chain(&preview_listener);
    let addresses = listeners.map(TcpListener::local_addr).collect::<io::Result<Vec<_>>>()?;
    if let Err(error) = instance.announce(&base_url, &addresses) {
        terminal::warn(&format!("Other commands cannot learn this server's address: {error}."));
    }
    let _control = control::listen(&places, hub.clone()).inspect_err(|error| {
        let hint = "The data folder's path may be too long for a socket.";
        terminal::warn(&format!("`perch ask` and `perch notify` cannot reach this server: {error}. {hint}"));
    });
    // Past a limit on files' size, a write should fail as on a full disk, and not end the server.
    let _oversized = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let mut interrupts = signal(SignalKind::interrupt())?;
    let mut terminations = signal(SignalKind::terminate())?;

    if !web::has_bundle() {
        terminal::warn(web::NO_BUNDLE);
    }
    // A full disk may hold the log, or take no invitation, and neither must keep Perch from serving.
    if let Err(error) = greet(&hub, &local_url, &base_url).await {
        terminal::warn(&error.to_string());
    }
    if let Some(page) = page {
        super::print::open(&places, &page)?;
    }

    let stopping = CancellationToken::new();
    if let Some(listener) = preview_listener {
        tokio::spawn(listener::serve(listener, hub.previews.router(), stopping.clone()));
    }
    let router = web::router(hub.clone(), &settings, &base_url);
    let server = tokio::spawn(listener::serve(listener, router, stopping.clone()));
    tokio::select! {
        _ = interrupts.recv() => {}
        _ = terminations.recv() => {}
    }
    stopping.cancel();
    let _ = tokio::time::timeout(GRACE, server).await;
    let _ = tokio::time::timeout(GRACE, hub.shut_down()).await;
    Ok(())
}

async fn greet(hub: &Hub, local_url: &str, base_url: &str) -> Result<(), Error> {
    terminal::println(&format!("Perch is listening on {local_url}"))?;
    // A log is read by more than its user, and an invitation lets anybody in.
    let is_a_service = std::env::var_os(perch_install::SERVICE_VARIABLE).is_some();
    if io::stdout().is_terminal() || !is_a_service && hub.devices.list().await?.is_empty() {
        return super::pair::invite(&hub.devices, base_url).await;
    }
    Ok(terminal::println("To pair another device, run `perch pair`.")?)
}

/// Only a tunnel needs to know the port beforehand. Perch serves on without previews if that one is taken.
async fn listen_for_previews(settings: &ServerSettings, own: SocketAddr) -> Option<TcpListener> {
    let usual =
        SocketAddr::new(own.ip(), if settings.preview_url.is_some() { ServerSettings::PREVIEW_PORT } else { 0 });
    let address = settings.preview_listen.clone().unwrap_or_else(|| usual.to_string());
    let warn = |error: &io::Error| {
        let remedy = "Set another `preview_listen` under [server].";
        terminal::warn(&format!("There are no previews, since Perch cannot listen on {address}: {error}. {remedy}"));
    };
    TcpListener::bind(&address).await.inspect_err(warn).ok()
}

/// `0.0.0.0` is an address to listen on, not one to open.
fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}
