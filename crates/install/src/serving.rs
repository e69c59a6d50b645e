//! The server that runs already, and whether an address in the config is its own.

use std::io;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};

use perch_config::ServerSettings;

use crate::{InstallError, Result};

/// What a running server has said of itself.
pub struct Serving {
    /// Its links lead here.
    pub url: String,
    /// It listens on these, the app's first. A server that was started before an upgrade may not say.
    pub addresses: Vec<SocketAddr>,
}

impl Serving {
    /// Whether a restart would leave the app and the previews where they are.
    pub(crate) fn is_as_in(&self, settings: &ServerSettings) -> bool {
        let has_its_url = settings.public_url.as_ref().is_none_or(|url| url.to_string() == self.url);
        let has_its_address = resolve(&settings.listen).any(|address| self.addresses.first() == Some(&address));
        let lacks_previews = settings.preview_url.is_some()
            && free_address_of_previews(settings, Some(self)).is_some_and(|listen| {
                resolve(&listen).all(|address| address.port() != 0 && !self.addresses.contains(&address))
            });
        has_its_url && has_its_address && !lacks_previews
    }

    fn holds(&self, wanted: SocketAddr) -> bool {
        let overlaps = |own: &SocketAddr| {
            let is_any = own.ip().is_unspecified() || wanted.ip().is_unspecified();
            own.port() == wanted.port() && (is_any || own.ip() == wanted.ip())
        };
        self.addresses.iter().any(overlaps)
    }
}

/// Fails if a program other than `serving` listens where the config would have the app listen.
pub fn check_address_is_free(settings: &ServerSettings, serving: Option<&Serving>) -> Result<()> {
    let may_be_own = serving.is_some_and(|serving| serving.addresses.is_empty());
    if may_be_own || !is_another_programs(&settings.listen, serving) {
        return Ok(());
    }
    let remedy = "Stop that program, or set another address as `listen` under [server] in the config.";
    Err(InstallError::Obstacle(format!("Another program listens on {}. {remedy}", settings.listen)))
}

/// Gives the address on which a tunnel would find the previews.
pub(crate) fn address_of_previews(settings: &ServerSettings) -> String {
    let (host, _) = settings.listen.rsplit_once(':').unwrap_or_default();
    settings.preview_listen.clone().unwrap_or_else(|| format!("{host}:{}", ServerSettings::PREVIEW_PORT))
}

/// Gives that address, unless the app or another program has it.
pub(crate) fn free_address_of_previews(settings: &ServerSettings, serving: Option<&Serving>) -> Option<String> {
    Some(address_of_previews(settings))
        .filter(|listen| *listen != settings.listen && !is_another_programs(listen, serving))
}

fn is_another_programs(address: &str, serving: Option<&Serving>) -> bool {
    let is_own = serving.is_some_and(|serving| resolve(address).any(|wanted| serving.holds(wanted)));
    !is_own && TcpListener::bind(address).is_err_and(|error| error.kind() == io::ErrorKind::AddrInUse)
}

/// An address that is not valid gives none. The server reports it when it starts.
fn resolve(address: &str) -> impl Iterator<Item = SocketAddr> {
    address.to_socket_addrs().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_the_servers_own_only_on_an_address_that_it_has() {
        let other = TcpListener::bind("127.0.0.1:0").unwrap();
        let taken = other.local_addr().unwrap();
        let is_others_beside = |own: &str| {
            let addresses = vec![SocketAddr::new(own.parse().unwrap(), taken.port())];
            is_another_programs(&taken.to_string(), Some(&Serving { url: String::new(), addresses }))
        };
        assert_eq!(["127.0.0.1", "0.0.0.0", "192.0.2.1"].map(is_others_beside), [false, false, true]);
    }
}
