//! Checks the set-up, with or without a running server.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use perch_config::{Config, ConfigError, Places, PublicUrl};
use perch_host::{Host, HostError, LocalHost};
use perch_mcp::{Pool, State, Wanted};
use perch_panes::{Tmux, TmuxError};
use perch_permit::sandbox::{self, Mechanism};
use perch_preview::{HEALTH_ANSWER, HEALTH_PATH};
use perch_protocol::root_cause;
use perch_store::Subscriber;

use crate::open_store_briefly;
use crate::providers::try_model;

const DEADLINE_SECS: u8 = 20;

pub struct Finding {
    pub topic: &'static str,
    pub verdict: Verdict,
    /// This says what was found and, unless all is well, what to do.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Fine,
    /// Perch works without it.
    Missing,
    Broken,
}

/// A finding that has yet to be given its topic.
type Check = (Verdict, String);

/// `serving` is where the running server's links lead, if one runs.
pub async fn examine(places: &Places, tmux_socket: Option<String>, serving: Option<String>) -> Vec<Finding> {
    let loaded = Config::load(places);
    let config_check = config_file(&loaded, places);
    let config = loaded.or_else(|_| Config::built_in(places)).unwrap_or_default();
    let tmux_socket = tmux_socket.or(config.server.tmux_socket.clone());
    let configured_url = config.server.public_url.as_ref().map(ToString::to_string);

    let topics = [
        ("config", vec![config_check]),
        ("tmux", vec![tmux(Tmux::local(tmux_socket.as_deref())).await]),
        ("hosts", hosts(&config).await),
        ("MCP", mcp_servers(&config).await),
        ("models", models(&config, places).await),
        ("sandbox", vec![sandbox()]),
        ("clipboard", vec![clipboard()]),
        ("push", vec![push(places).await]),
        ("public URL", vec![public_url(configured_url, serving.clone()).await]),
        ("previews", vec![preview_url(config.server.preview_url.as_ref(), serving.is_some()).await]),
    ];
    let mut findings = Vec::new();
    for (topic, checks) in topics {
        findings.extend(checks.into_iter().map(|(verdict, text)| Finding { topic, verdict, text }));
    }
    findings
}

fn config_file(loaded: &Result<Config, ConfigError>, places: &Places) -> Check {
    match loaded {
        Ok(config) if config.warnings().is_empty() => (Verdict::Fine, places.config_file().display().to_string()),
        Ok(config) => (Verdict::Missing, config.warnings().join(" ")),
        Err(error) => (Verdict::Broken, format!("{error} Until it loads, the checks below use the defaults.")),
    }
}

async fn tmux(tmux: Tmux) -> Check {
    let start = tmux.start_command();
    match tmux.version().await {
        Ok(version) if version.is_supported() => (Verdict::Fine, format!("{version} is running")),
        Ok(version) => (Verdict::Broken, format!("{version} is too old. Install 3.3 or later.")),
        Err(TmuxError::NoServer) => (Verdict::Missing, format!("It is not running. Start it with `{start}`.")),
        Err(TmuxError::Host(HostError::Unreachable(reason))) => (Verdict::Broken, reason),
        Err(error) => (Verdict::Broken, format!("{error} Install tmux 3.3 or later, and check that `{start}` works.")),
    }
}

async fn hosts(config: &Config) -> Vec<Check> {
    let checks = config.hosts.iter().map(async |(name, settings)| {
        let (verdict, text) = tmux(Tmux::of_host(name, settings)).await;
        (verdict, format!("{name}: {text}"))
    });
    join_all(checks).await
}

async fn mcp_servers(config: &Config) -> Vec<Check> {
    let pool = Pool::default();
    let environment = sandbox::environment(config, &std::env::temp_dir());
    let checks = Wanted::all_in(config, &environment).into_iter().map(async |mut server| {
        server.settings.wait_secs = DEADLINE_SECS.into();
        let state = pool.state(&server).await;
        let verdict = if matches!(state, State::Ready(_)) { Verdict::Fine } else { Verdict::Broken };
        (verdict, format!("{}: {state}", server.name))
    });
    join_all(checks).await
}

async fn models(config: &Config, places: &Places) -> Vec<Check> {
    let defaults = &config.defaults;
    let names: BTreeSet<&String> = defaults.model.iter().chain(&defaults.fallback).chain(&config.panes.model).collect();
    if names.is_empty() {
        let remedy = format!("Add a provider and `model` under [defaults] in {}.", places.config_file().display());
        return vec![(Verdict::Missing, format!("None is set, so there is no chat. {remedy}"))];
    }
    let llm = perch_llm::Client::default();
    let models = names.into_iter().filter_map(|name| config.model(name).ok());
    let checks = models.map(async |model| match try_model(&llm, &model).await {
        Ok(sentence) => (Verdict::Fine, sentence),
        Err(problem) => (Verdict::Broken, problem.message),
    });
    join_all(checks).await
}

fn sandbox() -> Check {
    let mechanism = Mechanism::detect();
    match mechanism.obstacle().zip(mechanism.shortfall()) {
        Some((obstacle, shortfall)) => (Verdict::Missing, format!("{obstacle} {shortfall} So every command asks.")),
        None => (Verdict::Fine, "confines the agent's commands".to_owned()),
    }
}

fn clipboard() -> Check {
    let remedy = "To paste them, install wl-clipboard or xclip, and start Perch with WAYLAND_DISPLAY or DISPLAY set.";
    match LocalHost.clipboard_tool() {
        Some(tool) => (Verdict::Fine, format!("images are pasted through {tool}")),
        None => (Verdict::Missing, format!("Images will be typed as paths. {remedy}")),
    }
}

async fn push(places: &Places) -> Check {
    let subscribers = match subscribers(places).await {
        Ok(subscribers) => subscribers,
        Err(error) => return (Verdict::Broken, error.to_string()),
    };
    if subscribers.is_empty() {
        return (Verdict::Missing, "No device is subscribed. On your phone, open Settings › Notifications.".to_owned());
    }
    let failure = |one: &Subscriber| Some(format!("{}: {}", one.status.device, one.status.error.as_ref()?));
    let failures: Vec<String> = subscribers.iter().filter_map(failure).collect();
    if !failures.is_empty() {
        return (Verdict::Broken, failures.join(" "));
    }
    let names: Vec<&str> = subscribers.iter().map(|one| one.status.device.as_str()).collect();
    (Verdict::Fine, format!("goes to {}", names.join(", ")))
}

/// This also fails if the key that signs the pushes cannot be read.
async fn subscribers(places: &Places) -> Result<Vec<Subscriber>, Box<dyn std::error::Error>> {
    let subscribers = open_store_briefly(places).await?.push.subscribers().await?;
    perch_push::Sender::open(places)?;
    Ok(subscribers)
}

async fn public_url(configured: Option<String>, serving: Option<String>) -> Check {
    let is_serving = serving.is_some();
    let Some(url) = serving.filter(|url| url.starts_with("https:")).or(configured) else {
        let remedy = "Run `perch setup`, or set up a tunnel by hand (docs/tunnel.md).";
        return (Verdict::Missing, format!("None is set, and a phone needs HTTPS. {remedy}"));
    };
    if !is_serving {
        return (Verdict::Missing, format!("{url} cannot be tried while Perch is not serving. Start `perch serve`."));
    }
    match get(&format!("{url}/healthz")).await.map(|response| response.status()) {
        Ok(status) if !status.is_success() => {
            let remedy = "Check that the tunnel leads to Perch's port, and that `public_url` is this address.";
            (Verdict::Broken, format!("{url} answered {status}. {remedy}"))
        }
        Ok(_) if url.starts_with("https:") => (Verdict::Fine, format!("{url} answers")),
        Ok(_) => (Verdict::Missing, format!("{url} answers, but installing and push need HTTPS. See docs/tunnel.md.")),
        Err(error) => {
            let cause = root_cause(&error);
            (Verdict::Broken, format!("{url} cannot be reached: {cause}. Check that the tunnel is running."))
        }
    }
}

async fn preview_url(url: Option<&PublicUrl>, is_serving: bool) -> Check {
    let Some(url) = url else {
        let remedy = "For a phone, add a second address to the tunnel (docs/tunnel.md), and set `preview_url`.";
        return (Verdict::Missing, format!("They work only without a tunnel. {remedy}"));
    };
    if !is_serving {
        return (Verdict::Missing, format!("{url} cannot be tried while Perch is not serving. Start `perch serve`."));
    }
    match async { get(&format!("{url}{HEALTH_PATH}")).await?.text().await }.await {
        Ok(answer) if answer == HEALTH_ANSWER => (Verdict::Fine, format!("{url} answers")),
        Ok(_) => {
            let remedy = "Lead it to port 7374, or to `preview_listen`, and not to Perch's own port.";
            (Verdict::Broken, format!("{url} does not lead to the previews. {remedy}"))
        }
        Err(error) => {
            let cause = root_cause(&error);
            (Verdict::Broken, format!("{url} cannot be reached: {cause}. Check that the tunnel has this address."))
        }
    }
}

async fn get(url: &str) -> reqwest::Result<reqwest::Response> {
    let deadline = Duration::from_secs(DEADLINE_SECS.into());
    let client = reqwest::Client::builder().timeout(deadline).redirect(reqwest::redirect::Policy::none()).build()?;
    client.get(url).send().await
}
