//! `perch serve` runs the server until it is told to end.

use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use perch_api::DevicesApi;
use perch_config::{Config, Places, ServerSettings};
use perch_hub::Hub;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::cli::ServeArgs;
use crate::error::Error;
use crate::instance::Instance;
use crate::{control, terminal, web};

const PREVIEW_PORT: u16 = 7374;
/// How long requests in flight, which may be typing, get to finish.
const GRACE: Duration = Duration::from_secs(3);

/// Opens `page` once it serves.
pub async fn run(places: Places, args: ServeArgs, page: Option<String>) -> Result<(), Error> {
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
    instance.announce(&base_url)?;
    let hub = Arc::new(Hub::start(config, args.tools.into()).await?);
    let _control = control::listen(&places, hub.clone()).inspect_err(|error| {
        let hint = "The data folder's path may be too long for a socket.";
        terminal::warn(&format!("`perch ask` and `perch notify` cannot reach this server: {error}. {hint}"));
    });
    // Past a limit on files' size, a write should fail as on a full disk, and not end the server.
    let _oversized = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let mut interrupts = signal(SignalKind::interrupt())?;
    let mut terminations = signal(SignalKind::terminate())?;

    if !web::has_bundle() {
        terminal::warn(
            "This binary lacks the browser bundle, so pages will not update. Build it with `make run`, \
             or run `rustup target add wasm32-unknown-unknown` and build again.",
        );
    }
    terminal::println(&format!("Perch is listening on {local_url}"))?;
    // A service's log is read by more than its user, and an invitation lets anybody in.
    if io::stdout().is_terminal() || hub.devices.list().await?.is_empty() {
        super::pair::invite(&hub.devices, &base_url).await?;
    } else {
        terminal::println("To pair another device, run `perch pair`.")?;
    }
    if let Some(page) = page {
        super::print::open(&places, &page)?;
    }

    if let Some(listener) = preview_listener {
        let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
        tokio::spawn(axum::serve(listener, hub.previews.router()).into_future());
    }
    let stopping = CancellationToken::new();
    // Tokens and keystrokes are small and must not wait for a full packet.
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    let server = axum::serve(listener, web::router(hub.clone(), &settings, &base_url))
        .with_graceful_shutdown(stopping.clone().cancelled_owned());
    let server = tokio::spawn(server.into_future());
    tokio::select! {
        _ = interrupts.recv() => {}
        _ = terminations.recv() => {}
    }
    stopping.cancel();
    let _ = tokio::time::timeout(GRACE, server).await;
    let _ = tokio::time::timeout(GRACE, hub.shut_down()).await;
    Ok(())
}

/// Only a tunnel needs to know the port beforehand. Perch serves on without previews if that one is taken.
async fn listen_for_previews(settings: &ServerSettings, own: SocketAddr) -> Option<TcpListener> {
    let usual = SocketAddr::new(own.ip(), if settings.preview_url.is_some() { PREVIEW_PORT } else { 0 });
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
