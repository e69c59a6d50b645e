//! Which `Host` and `Origin` headers belong to this server.

use std::net::IpAddr;

use axum::http::uri::Authority;
use perch_config::{PublicUrl, ServerSettings};

pub struct Origins {
    public: Option<PublicUrl>,
    /// Lower case, each perhaps with a port.
    named: Vec<String>,
}

impl Origins {
    pub fn new(settings: &ServerSettings) -> Self {
        let named = settings.allowed_hosts.iter().chain([&settings.listen]).map(|host| host.to_lowercase()).collect();
        Self { public: settings.public_url.clone(), named }
    }

    pub fn public(&self) -> Option<&PublicUrl> {
        self.public.as_ref()
    }

    /// Stops DNS rebinding, which needs a name that somebody else controls. An address is no name.
    pub fn allows_host(&self, host: &str) -> bool {
        name_in(host).is_some_and(|name| {
            name == "localhost"
                || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
                || self.is_public_name(&name)
                || self.named.iter().any(|named| name_in(named).as_ref() == Some(&name))
        })
    }

    /// Whether a page from `origin` is one of our own. Proxies may have rewritten `host`.
    pub fn allows_origin(&self, origin: &str, host: &str) -> bool {
        let Some(authority) = origin.strip_prefix("https://").or(origin.strip_prefix("http://")) else { return false };
        match &self.public {
            Some(public) if public.to_string() == origin => true,
            // Anybody on the network can play the plain HTTP twin of an HTTPS address.
            Some(public) if public.to_string().strip_prefix("https://") == Some(authority) => false,
            _ => authority.eq_ignore_ascii_case(host) || self.named.iter().any(|named| named == authority),
        }
    }

    fn is_public_name(&self, name: &str) -> bool {
        self.public.as_ref().is_some_and(|public| public.host() == name)
    }
}

fn name_in(authority: &str) -> Option<String> {
    let parsed: Authority = authority.parse().ok().filter(|_| !authority.contains('@'))?;
    Some(parsed.host().to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origins() -> Origins {
        let public_url = Some("https://perch.example".parse().unwrap());
        Origins::new(&ServerSettings {
            public_url,
            allowed_hosts: vec!["Desk.lan".into()],
            ..ServerSettings::default()
        })
    }

    #[test]
    fn only_addresses_and_known_names_are_hosts() {
        for host in ["localhost:7373", "[::1]:7373", "192.0.2.1", "PERCH.example", "desk.lan:7373"] {
            assert!(origins().allows_host(host), "{host}");
        }
        for host in
            ["", "other.example", "localhost.other.example", "perch.example.other.example", "other.example@localhost"]
        {
            assert!(!origins().allows_host(host), "{host}");
        }
    }

    #[test]
    fn an_origin_is_the_public_one_or_the_requests_own_host() {
        assert!(origins().allows_origin("https://perch.example", "127.0.0.1:7373"));
        assert!(origins().allows_origin("http://localhost:7373", "localhost:7373"));
        assert!(!origins().allows_origin("http://localhost:3000", "localhost:7373"));
        assert!(!origins().allows_origin("http://perch.example", "perch.example"));
        assert!(!origins().allows_origin("null", "localhost"));
    }
}
