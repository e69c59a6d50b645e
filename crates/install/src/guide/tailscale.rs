//! An address that only the user's tailnet can reach.

use perch_config::ServerSettings;
use serde_json::Value;

use super::Guide;
use crate::machine::query;
use crate::{Change, InstallError, Result};

const PORTS: [u16; 4] = [443, 8443, 9443, 10443];
const PREVIEWS: &str = "http://127.0.0.1:7374";

impl Guide<'_> {
    /// Returns whether Perch has its address now.
    pub(super) async fn tailscale(&mut self, origin: &str, server: &ServerSettings) -> Result<bool> {
        let name = machine_name(&json_from(&["tailscale", "status", "--json"]).await?)?;
        let served = json_from(&["tailscale", "serve", "status", "--json"]).await?;
        let previews = server.preview_listen.as_ref().map_or(PREVIEWS.to_owned(), |listen| format!("http://{listen}"));
        let mut wanted = vec![("server.public_url", origin)];
        wanted.extend(server.preview_url.is_none().then_some(("server.preview_url", previews.as_str())));

        let mut taken = Vec::new();
        let mut changes = Vec::new();
        for (key, target) in wanted {
            let none =
                || InstallError::Obstacle("Tailscale has no usual port free. See `tailscale serve status`.".into());
            let port = port_for(&served, &name, target, &taken).ok_or_else(none)?;
            taken.push(port);
            changes.push(Change::run(&["tailscale", "serve", "--bg", &format!("--https={port}"), target]));
            let url = if port == 443 { format!("https://{name}") } else { format!("https://{name}:{port}") };
            changes.push(self.setting(key, url));
        }
        let reason = "Tailscale Serve can show Perch, and previews of your apps, to your own devices alone.";
        self.offer(reason, changes).map_err(|error| match error {
            InstallError::Command { .. } => InstallError::Obstacle(format!(
                "{error} If access was denied, run `sudo tailscale set --operator=$USER` once."
            )),
            other => other,
        })
    }

    /// Offers to lead Perch's address to `origin` again, if that address is Tailscale's and leads elsewhere or nowhere.
    pub(super) async fn mend_tailscale(&mut self, authority: &str, origin: &str) -> Result<()> {
        let (host, port) = authority.split_once(':').unwrap_or((authority, "443"));
        let status = json_from(&["tailscale", "status", "--json"]).await;
        if !status.and_then(|status| machine_name(&status)).is_ok_and(|name| name == host) {
            return Ok(());
        }
        let served = json_from(&["tailscale", "serve", "status", "--json"]).await?;
        let target = served["Web"][format!("{host}:{port}")]["Handlers"]["/"]["Proxy"].as_str().unwrap_or_default();
        // The user may have written `localhost` for the same place.
        if target.rsplit(':').next() == origin.rsplit(':').next() {
            return Ok(());
        }
        let serve = Change::run(&["tailscale", "serve", "--bg", &format!("--https={port}"), origin]);
        self.offer(&format!("Tailscale does not lead {authority} to Perch."), vec![serve]).map(drop)
    }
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
    let is_ours = |port: &u16| served["Web"][format!("{name}:{port}")]["Handlers"]["/"]["Proxy"] == target;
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
