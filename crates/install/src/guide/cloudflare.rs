//! An address on the internet, through a named tunnel. A quick tunnel's would change, and strand the installed app.

use std::path::PathBuf;

use serde_json::Value;

use super::Guide;
use crate::machine::{find_program, query};
use crate::{Change, Result, Service, State};

const PROGRAM: &str = "cloudflared";

fn own_config(host_name: &str) -> String {
    let reason = "so that the rules of your other tunnels do not apply";
    format!("# Perch names this file for {host_name}, {reason}.\nno-autoupdate: true\n")
}

impl Guide<'_> {
    /// Returns whether Perch has its address now.
    pub(super) async fn cloudflare(&mut self, origin: &str) -> Result<bool> {
        self.say("A Cloudflare tunnel puts Perch on the internet, behind its own sign-in.")?;
        self.say("Cloudflare ends TLS, so it can see your screens and your sign-in.")?;
        let Some(name) = self.ask_for_host_name()? else { return Ok(false) };
        let tunnel = self.tunnel_for(&name);
        let service = Service::tunnel(self.machine, tunnel.run_command(origin));
        // Without a manager to run the tunnel, nothing should be made at Cloudflare.
        service.state().await?;

        let is_signed_in = tunnel.credentials.join("cert.pem").exists();
        if !is_signed_in && !self.offer("First, sign in there.", vec![Change::run(&[PROGRAM, "tunnel", "login"])])? {
            return Ok(false);
        }
        let mut changes = vec![Change::Write { path: tunnel.config.clone(), text: own_config(&name) }];
        if !tunnel.exists().await? {
            changes.push(Change::Run(tunnel.command(&["create", &tunnel.name])));
        }
        changes.push(Change::Run(tunnel.command(&["route", "dns", &tunnel.name, &name])));
        changes.extend(service.changes_to_install());
        changes.push(self.setting("server.public_url", format!("https://{name}")));
        self.offer("A second service keeps the tunnel running.", changes)
    }

    /// Offers the service of a tunnel that an earlier run has made, if that is gone, stopped or leads elsewhere.
    pub(super) async fn mend_cloudflare(&mut self, host_name: &str, origin: &str) -> Result<()> {
        let tunnel = self.tunnel_for(host_name);
        let service = Service::tunnel(self.machine, tunnel.run_command(origin));
        let is_for_this_name = std::fs::read_to_string(&tunnel.config).is_ok_and(|text| text == own_config(host_name));
        if is_for_this_name && (!service.is_up_to_date() || service.state().await? != State::Running) {
            self.offer("The Cloudflare tunnel needs its service again.", service.changes_to_install())?;
        }
        Ok(())
    }

    fn tunnel_for(&self, host_name: &str) -> Tunnel {
        Tunnel {
            name: format!("perch-{}", host_name.replace('.', "-")),
            config: self.places.config.join("cloudflared.yml"),
            credentials: self.machine.home.join(".cloudflared"),
        }
    }

    fn ask_for_host_name(&mut self) -> Result<Option<String>> {
        let question =
            "Type a new name in a domain of yours there, such as perch.example.com. Return passes over this:";
        while let Some(answer) = self.ask_for(question)? {
            let name = answer.trim_start_matches("https://").trim_end_matches('/').to_lowercase();
            let is_plain = name.chars().all(|ch| ch.is_ascii_alphanumeric() || "-.".contains(ch));
            if is_plain && name.contains('.') && name.starts_with(char::is_alphanumeric) {
                return Ok(Some(name));
            }
            self.say("That is not a host's name.")?;
        }
        Ok(None)
    }
}

struct Tunnel {
    /// It comes from the address, so that each of the user's machines has a tunnel of its own.
    name: String,
    config: PathBuf,
    /// This is the folder in which cloudflared keeps its secrets.
    credentials: PathBuf,
}

impl Tunnel {
    fn command(&self, words: &[&str]) -> Vec<String> {
        let program = find_program(PROGRAM).unwrap_or_else(|| PROGRAM.into());
        let [program, config] = [&program, &self.config].map(|path| path.display().to_string());
        [&[&program, "tunnel", "--config", &config], words].concat().into_iter().map(str::to_owned).collect()
    }

    fn run_command(&self, origin: &str) -> Vec<String> {
        self.command(&["run", "--url", origin, &self.name])
    }

    /// One that was made on another machine cannot be run here.
    async fn exists(&self) -> Result<bool> {
        let listed = query(&[PROGRAM, "tunnel", "list", "--output", "json", "--name", &self.name]).await?;
        let tunnels: Value = serde_json::from_slice(&listed.stdout).unwrap_or_default();
        Ok(tunnels[0]["id"].as_str().is_some_and(|id| self.credentials.join(format!("{id}.json")).exists()))
    }
}
