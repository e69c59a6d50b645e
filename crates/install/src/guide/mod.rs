//! The steps of `perch setup`. Each looks at what there is, and offers only what is missing, so it can be run again.

mod cloudflare;
mod model;
mod programs;
mod shell;
mod tailscale;

use std::io;

use perch_config::{Config, Places, ServerSettings};

pub use self::model::keys_in_variables;
use crate::machine::find_program;
use crate::{Change, InstallError, LINGERING, Machine, Result, Service, Serving, State, check_address_is_free};

/// How the guide talks to its user.
pub trait Dialogue: Send {
    fn say(&mut self, text: &str) -> io::Result<()>;

    /// Gives the answer without the space around it, or `None` if no more can come.
    fn ask(&mut self, question: &str) -> io::Result<Option<String>>;

    /// Does the same without showing what is typed.
    fn ask_in_secret(&mut self, question: &str) -> io::Result<Option<String>>;
}

pub struct Guide<'a> {
    places: &'a Places,
    machine: &'a Machine,
    user: &'a mut dyn Dialogue,
    failures: Vec<&'static str>,
}

impl<'a> Guide<'a> {
    pub fn new(places: &'a Places, machine: &'a Machine, user: &'a mut dyn Dialogue) -> Self {
        Self { places, machine, user, failures: Vec::new() }
    }

    /// Returns the names of the steps that have failed.
    pub async fn lead(mut self, serving: Option<&Serving>) -> Result<Vec<&'static str>> {
        self.say("Perch shows each change, and asks before it makes it. Return means yes.")?;
        self.step("tmux", Self::tmux).await?;
        self.step("Sandbox", Self::sandbox).await?;
        self.step("Shell integration", Self::shell).await?;
        self.step("Model", Self::model).await?;
        let before = Config::load(self.places)?.server;
        self.step("Tunnel", async |guide| guide.tunnel(&before, serving).await).await?;
        self.step("Service", async |guide| guide.service(&before, serving).await).await?;
        Ok(self.failures)
    }

    /// A step that fails does not end the guide, since the others are of use without it.
    async fn step(&mut self, name: &'static str, run: impl AsyncFnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.say(&format!("\n{name}"))?;
        if let Err(error) = run(self).await {
            self.failures.push(name);
            self.say(&error.to_string())?;
        }
        Ok(())
    }

    async fn tunnel(&mut self, server: &ServerSettings, serving: Option<&Serving>) -> Result<()> {
        // A tunnel to a port that another program holds would show that program.
        check_address_is_free(server, serving)?;
        let origin = origin_of(&server.listen);
        let has_tailscale = find_program("tailscale").is_some();
        let has_cloudflared = find_program("cloudflared").is_some();
        if let Some(url) = &server.public_url {
            if has_tailscale {
                self.mend_tailscale(server, serving).await?;
            }
            if has_cloudflared {
                self.mend_cloudflare(url.authority(), &origin).await?;
            }
            return self.say(&format!("Perch's address is {url}. `perch doctor` tries it."));
        }
        if has_tailscale {
            match self.tailscale(server, serving).await {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(error) if has_cloudflared => self.say(&error.to_string())?,
                Err(error) => return Err(error),
            }
        }
        if has_cloudflared && self.cloudflare(&origin).await? {
            return Ok(());
        }
        self.say("A phone needs an HTTPS address. The manual's page on tunnels has the ways to one.")?;
        if !has_tailscale && !has_cloudflared {
            self.say("With Tailscale or cloudflared installed, this step can make one.")?;
        }
        Ok(())
    }

    /// `before` is the config as it was before the step of the tunnel.
    async fn service(&mut self, before: &ServerSettings, serving: Option<&Serving>) -> Result<()> {
        let service = Service::perch(self.machine);
        let state = match service.state().await {
            Err(error @ InstallError::NoManager(_)) => return self.say(&error.to_string()),
            state => state?,
        };
        if state != State::Running && serving.is_some() {
            return self.say("Perch is serving, but not as a service. To make it one, stop it and run this again.");
        }
        let server = Config::load(self.places)?.server;
        check_address_is_free(&server, serving)?;
        let has_new_previews = server.preview_url != before.preview_url;
        let is_as_configured = !has_new_previews && serving.is_some_and(|serving| serving.is_as_in(&server));
        if state == State::Running && service.is_up_to_date() && is_as_configured {
            self.say("It is running.")?;
        } else if !self.offer("A service keeps Perch running. Your panes outlive it.", service.changes_to_install())? {
            return Ok(());
        }
        if self.machine.ends_services_at_logout().await {
            self.offer(LINGERING, vec![Change::run(&["loginctl", "enable-linger"])])?;
        }
        Ok(())
    }

    fn say(&mut self, text: &str) -> Result<()> {
        Ok(self.user.say(text)?)
    }

    /// Shows changes, and makes them if the user agrees. Returns whether they were made.
    fn offer(&mut self, reason: &str, changes: Vec<Change>) -> Result<bool> {
        self.say(reason)?;
        for change in &changes {
            self.say(&change.to_string())?;
        }
        if !self.agrees()? {
            return Ok(false);
        }
        changes.iter().try_for_each(Change::make)?;
        self.say("Done.")?;
        Ok(true)
    }

    /// Silence is no consent: at the end of the input, the answer is no.
    fn agrees(&mut self) -> Result<bool> {
        loop {
            match self.user.ask("Do this? [Y/n]")?.map(|answer| answer.to_lowercase()).as_deref() {
                Some("" | "y" | "yes") => return Ok(true),
                Some("n" | "no") | None => return Ok(false),
                Some(_) => self.say("Answer y or n.")?,
            }
        }
    }

    /// Gives `None` for an empty answer, which passes over the step.
    fn ask_for(&mut self, question: &str) -> Result<Option<String>> {
        Ok(self.user.ask(question)?.filter(|answer| !answer.is_empty()))
    }

    fn setting(&self, key: &'static str, value: String) -> Change {
        Change::Configure { places: self.places.clone(), key, value }
    }
}

/// Gives the URL at which a tunnel on this machine reaches an address that Perch listens on.
fn origin_of(listen: &str) -> String {
    format!("http://{}", listen.replace("0.0.0.0", "127.0.0.1"))
}
