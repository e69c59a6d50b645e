//! Checks the set-up, with or without a running server.

use std::collections::BTreeSet;
use std::time::Duration;

use perch_config::{Config, Places};
use perch_host::{Host, LocalHost};
use perch_mcp::{Pool, State};
use perch_panes::{Tmux, TmuxError};
use perch_permit::sandbox::Mechanism;

use crate::chat::mcp;

const DEADLINE: Duration = Duration::from_secs(20);

pub struct Finding {
    pub topic: &'static str,
    pub verdict: Verdict,
    /// What was found and, unless all is well, what to do.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Fine,
    /// Perch works without it.
    Missing,
    Broken,
}

/// `serving` is where the running server's links lead, if one runs.
pub async fn examine(places: &Places, tmux_socket: Option<String>, serving: Option<String>) -> Vec<Finding> {
    let finding = |topic, (verdict, text)| Finding { topic, verdict, text };
    let loaded = Config::load(places);
    let config_verdict = match &loaded {
        Ok(config) if config.warnings().is_empty() => (Verdict::Fine, places.config_file().display().to_string()),
        Ok(config) => (Verdict::Missing, config.warnings().join(" ")),
        Err(error) => (Verdict::Broken, format!("{error} Until it loads, the checks below use the defaults.")),
    };
    let config = loaded.or_else(|_| Config::built_in(places)).unwrap_or_default();
    let mut findings = vec![
        finding("config", config_verdict),
        finding("tmux", tmux(Tmux::local(tmux_socket.or(config.server.tmux_socket.clone()).as_deref())).await),
    ];
    let hosts = config.hosts.iter().map(async |(name, settings)| {
        let (verdict, text) = tmux(Tmux::of_host(name, settings)).await;
        finding("hosts", (verdict, format!("{name}: {text}")))
    });
    findings.extend(futures::future::join_all(hosts).await);
    findings.extend(mcp_servers(&config).await.into_iter().map(|verdict| finding("MCP", verdict)));
    findings.extend(models(&config, places).await.into_iter().map(|verdict| finding("models", verdict)));
    findings.push(finding("sandbox", sandbox()));
    findings.push(finding("clipboard", clipboard()));
    findings.push(finding("push", push(places).await.unwrap_or_else(|error| (Verdict::Broken, error.to_string()))));
    findings
        .push(finding("public URL", public_url(config.server.public_url.map(|url| url.to_string()), serving).await));
    findings
}

async fn tmux(tmux: Tmux) -> (Verdict, String) {
    match tmux.version().await {
        Ok(version) if version.is_supported() => (Verdict::Fine, format!("{version} is running")),
        Ok(version) => (Verdict::Broken, format!("{version} is too old. Install 3.3 or later.")),
        Err(TmuxError::NoServer) => {
            (Verdict::Missing, format!("It is not running. Start it with `{}`.", tmux.start_command()))
        }
        Err(TmuxError::Host(perch_host::HostError::Unreachable(reason))) => (Verdict::Broken, reason),
        Err(error) => (
            Verdict::Broken,
            format!("{error} Install tmux 3.3 or later, and check that `{}` works.", tmux.start_command()),
        ),
    }
}

async fn mcp_servers(config: &Config) -> Vec<(Verdict, String)> {
    let pool = Pool::default();
    let checks = mcp::wanted(config).into_iter().map(async |mut server| {
        server.settings.wait_secs = 20;
        let state = pool.state(&server).await;
        let verdict = if matches!(state, State::Ready(_)) { Verdict::Fine } else { Verdict::Broken };
        (verdict, format!("{}: {}", server.name, mcp::describe(&state)))
    });
    futures::future::join_all(checks).await
}

/// Asks each model for a few tokens, since only that proves the address, the key and the name.
async fn models(config: &Config, places: &Places) -> Vec<(Verdict, String)> {
    let names: BTreeSet<&String> =
        config.defaults.model.iter().chain(&config.defaults.fallback).chain(&config.panes.model).collect();
    if names.is_empty() {
        return vec![(
            Verdict::Missing,
            format!(
                "None is set, so there is no chat. Add a provider and `model` under [defaults] in {}.",
                places.config_file().display()
            ),
        )];
    }
    let checks = names.into_iter().filter_map(|name| config.model(name).ok()).map(async |model| {
        crate::providers::try_model(&model)
            .await
            .map_or_else(|cause| (Verdict::Broken, cause), |said| (Verdict::Fine, said))
    });
    futures::future::join_all(checks).await
}

fn sandbox() -> (Verdict, String) {
    let mechanism = Mechanism::detect();
    match mechanism.obstacle().zip(mechanism.shortfall()) {
        Some((obstacle, shortfall)) => (Verdict::Missing, format!("{obstacle} {shortfall} So every command asks.")),
        None => (Verdict::Fine, "confines the agent's commands".to_owned()),
    }
}

fn clipboard() -> (Verdict, String) {
    match LocalHost.clipboard_tool() {
        Some(tool) => (Verdict::Fine, format!("images are pasted through {tool}")),
        None => (
            Verdict::Missing,
            "Images will be typed as paths. To paste them, install wl-clipboard or xclip, and start Perch with WAYLAND_DISPLAY or DISPLAY set.".to_owned(),
        ),
    }
}

async fn push(places: &Places) -> Result<(Verdict, String), crate::StartError> {
    let subscribers = crate::open_store(places).await?.subscribers().await?;
    perch_push::Sender::open(places)?;
    let failures: Vec<String> = subscribers
        .iter()
        .filter_map(|one| Some(format!("{}: {}", one.status.device, one.status.error.as_ref()?)))
        .collect();
    let names: Vec<&str> = subscribers.iter().map(|one| one.status.device.as_str()).collect();
    Ok(match (names.is_empty(), failures.is_empty()) {
        (true, _) => {
            (Verdict::Missing, "No device is subscribed. On your phone, open Settings › Notifications.".to_owned())
        }
        (false, true) => (Verdict::Fine, format!("goes to {}", names.join(", "))),
        (false, false) => (Verdict::Broken, failures.join(" ")),
    })
}

async fn public_url(configured: Option<String>, serving: Option<String>) -> (Verdict, String) {
    let Some(url) = serving.clone().filter(|url| url.starts_with("https:")).or(configured) else {
        return (Verdict::Missing, "None is set, and a phone needs HTTPS. Set up a tunnel (docs/tunnel.md), and give its address with --public-url.".to_owned());
    };
    if serving.is_none() {
        return (Verdict::Missing, format!("{url} cannot be tried while Perch is not serving. Start `perch serve`."));
    }
    let health = async {
        reqwest::Client::builder()
            .timeout(DEADLINE)
            .redirect(reqwest::redirect::Policy::none())
            .build()?
            .get(format!("{url}/healthz"))
            .send()
            .await
    };
    match health.await {
        Ok(response) if !response.status().is_success() => (
            Verdict::Broken,
            format!(
                "{url} answered {}. Check that the tunnel leads to Perch's port, and that --public-url is this address.",
                response.status()
            ),
        ),
        Ok(_) if url.starts_with("https:") => (Verdict::Fine, format!("{url} answers")),
        Ok(_) => (Verdict::Missing, format!("{url} answers, but installing and push need HTTPS. See docs/tunnel.md.")),
        Err(error) => (
            Verdict::Broken,
            format!(
                "{url} cannot be reached: {}. Check that the tunnel is running.",
                perch_protocol::root_cause(&error)
            ),
        ),
    }
}
