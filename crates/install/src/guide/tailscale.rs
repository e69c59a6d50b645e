//! An address that only the user's tailnet can reach.

use perch_config::ServerSettings;
use serde_json::Value;

use super::{Guide, origin_of};
use crate::machine::query;
use crate::serving::{address_of_previews, free_address_of_previews};
use crate::{Change, InstallError, Result, Serving};

const PORTS: [u16; 4] = [443, 8443, 9443, 10443];

impl Guide<'_> {
    /// Returns whether Perch has its address now.
    pub(super) async fn tailscale(&mut self, server: &ServerSettings, serving: Option<&Serving>) -> Result<bool> {
        let name = machine_name(&json_from(&["tailscale", "status", "--json"]).await?)?;
        let mut wanted = vec![("server.public_url", origin_of(&server.listen))];
        if server.preview_url.is_none() {
            wanted.extend(self.origin_of_previews(server, serving)?.map(|origin| ("server.preview_url", origin)));
        }
        let reason = "Tailscale Serve can show Perch, and previews of your apps, to your own devices alone.";
        self.offer_addresses(reason, &name, wanted, Vec::new()).await
    }

    /// Each of `wanted` is a key of the config, with the origin to which its address is to lead.
    async fn offer_addresses(
        &mut self,
        reason: &str,
        name: &str,
        wanted: Vec<(&'static str, String)>,
        mut taken: Vec<u16>,
    ) -> Result<bool> {
        let served = json_from(&["tailscale", "serve", "status", "--json"]).await?;
        let mut changes = Vec::new();
        for (key, target) in wanted {
            let none =
                || InstallError::Obstacle("Tailscale has no usual port free. See `tailscale serve status`.".into());
            let port = port_for(&served, name, &target, &taken).ok_or_else(none)?;
            taken.push(port);
            changes.push(Change::run(&["tailscale", "serve", "--bg", &format!("--https={port}"), &target]));
            let url = if port == 443 { format!("https://{name}") } else { format!("https://{name}:{port}") };
            changes.push(self.setting(key, url));
        }
        self.offer(reason, changes).map_err(|error| match error {
            InstallError::Command { .. } => InstallError::Obstacle(format!(
                "{error} If access was denied, run `sudo tailscale set --operator=$USER` once."
            )),
            other => other,
        })
    }

    /// If Perch's address is Tailscale's, offers what is missing for it and for that of the previews to lead to Perch.
    pub(super) async fn mend_tailscale(&mut self, server: &ServerSettings, serving: Option<&Serving>) -> Result<()> {
        let status = json_from(&["tailscale", "status", "--json"]).await;
        let Ok(name) = status.and_then(|status| machine_name(&status)) else { return Ok(()) };
        let Some(app_port) = server.public_url.as_ref().and_then(|url| port_on(&name, url.authority())) else {
            return Ok(());
        };
        self.mend_port(&name, app_port, &origin_of(&server.listen)).await?;

        let previews = self.origin_of_previews(server, serving)?;
        let preview_port = server.preview_url.as_ref().and_then(|url| port_on(&name, url.authority()));
        match (preview_port, previews) {
            (Some(port), Some(origin)) => self.mend_port(&name, port, &origin).await,
            (Some(port), None) => self.close_port(&name, port, &origin_of(&address_of_previews(server))).await,
            (None, Some(origin)) if server.preview_url.is_none() => {
                let reason = "Previews of your apps need a second address.";
                let wanted = vec![("server.preview_url", origin)];
                self.offer_addresses(reason, &name, wanted, vec![app_port]).await.map(drop)
            }
            (None, _) => Ok(()),
        }
    }

    /// Gives `None`, and says why, if a tunnel to the previews' address would show something else.
    fn origin_of_previews(&mut self, server: &ServerSettings, serving: Option<&Serving>) -> Result<Option<String>> {
        let free = free_address_of_previews(server, serving);
        if free.is_none() {
            let remedy = "Set another `preview_listen` under [server].";
            self.say(&format!("Previews are left out, since {} is taken. {remedy}", address_of_previews(server)))?;
        }
        Ok(free.map(|listen| origin_of(&listen)))
    }

    /// Offers to close a port, if it leads to `origin`.
    async fn close_port(&mut self, host: &str, port: u16, origin: &str) -> Result<()> {
        let served = json_from(&["tailscale", "serve", "status", "--json"]).await?;
        let place = format!("{host}:{port}");
        if target_of(&served, &place).is_some_and(|target| is_same_port(target, origin)) {
            let close = Change::run(&["tailscale", "serve", &format!("--https={port}"), "off"]);
            self.offer(&format!("Tailscale shows what has taken that address at {place}."), vec![close])?;
        }
        Ok(())
    }

    async fn mend_port(&mut self, host: &str, port: u16, origin: &str) -> Result<()> {
        let served = json_from(&["tailscale", "serve", "status", "--json"]).await?;
        let place = format!("{host}:{port}");
        let target = target_of(&served, &place);
        if target.is_some_and(|target| is_same_port(target, origin)) {
            return Ok(());
        }
        if served["AllowFunnel"][&place] == true {
            let remedy = "Switch that off, or take this address out of [server] in the config to get another.";
            return Err(InstallError::Obstacle(format!("Funnel opens {place} to everybody. {remedy}")));
        }
        let mut reason = format!("Tailscale does not lead {place} to Perch.");
        if !served["Web"][&place].is_null() || !served["TCP"][port.to_string()].is_null() {
            reason += &format!(" It serves {} there, which this replaces.", target.unwrap_or("something else"));
        }
        let serve = Change::run(&["tailscale", "serve", "--bg", &format!("--https={port}"), origin]);
        self.offer(&reason, vec![serve]).map(drop)
    }
}

fn target_of<'a>(served: &'a Value, place: &str) -> Option<&'a str> {
    served["Web"][place]["Handlers"]["/"]["Proxy"].as_str()
}

/// The hosts are not compared, since the user may have written `localhost` for the same place.
fn is_same_port(one: &str, other: &str) -> bool {
    one.rsplit(':').next() == other.rsplit(':').next()
}

/// Gives the port of an HTTPS address, if that is on the machine of this name.
fn port_on(name: &str, authority: &str) -> Option<u16> {
    let (host, port) = authority.split_once(':').unwrap_or((authority, "443"));
    port.parse().ok().filter(|_| host == name)
}

async fn json_from(argv: &[&str]) -> Result<Value> {
    let output = query(argv).await?;
    let failed = || InstallError::Command { command: argv.join(" "), cause: output.stderr.trim().to_owned() };
    serde_json::from_slice(&output.stdout).map_err(|_| failed())
}

fn machine_name(status: &Value) -> Result<String> {
    let name = status["Self"]["DNSName"].as_str().unwrap_or_default().trim_end_matches('.');
    if status["BackendState"] != "Running" || name.is_empty() {
        return Err(InstallError::Obstacle("Tailscale is not connected. Run `tailscale up`.".to_owned()));
    }
    Ok(name.to_owned())
}

/// Never takes a port from something else that the user serves, nor one that Funnel opens to everybody.
fn port_for(served: &Value, name: &str, target: &str, taken: &[u16]) -> Option<u16> {
    let is_free = |port: &u16| served["TCP"][port.to_string()].is_null();
    let is_ours = |port: &u16| target_of(served, &format!("{name}:{port}")) == Some(target);
    let is_public = |port: &u16| served["AllowFunnel"][format!("{name}:{port}")] == true;
    let mut ports = PORTS.into_iter().filter(|port| !taken.contains(port) && !is_public(port));
    ports.clone().find(is_ours).or_else(|| ports.find(is_free))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_port_that_serves_something_else_or_everybody_is_left_alone() {
        let leading_to = |target| json!({"Handlers": {"/": {"Proxy": target}}});
        let served = json!({
            "TCP": {"443": {"HTTPS": true}, "10443": {"HTTPS": true}},
            "Web": {"a.ts.net:443": leading_to("http://other"), "a.ts.net:10443": leading_to("http://ours")},
            "AllowFunnel": {"a.ts.net:8443": true},
        });
        assert_eq!(port_for(&served, "a.ts.net", "http://ours", &[]), Some(10443));
        assert_eq!(port_for(&served, "a.ts.net", "http://new", &[]), Some(9443));
        assert_eq!(port_for(&served, "a.ts.net", "http://new", &[9443]), None);
        assert_eq!(port_for(&json!({}), "a.ts.net", "http://new", &[]), Some(443));
    }
}
