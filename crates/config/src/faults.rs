//! Checks the merged config for faults that no single layer can show.

use perch_protocol::limits;

use crate::{Config, Timing};

impl Config {
    /// Returns the first key at fault, and the cause.
    pub(crate) fn first_fault(&self) -> Option<(Vec<&str>, String)> {
        if let Some((name, _)) = self.providers.iter().find(|(_, one)| one.api.is_none() || one.base_url.is_none()) {
            return Some((vec!["providers", name], "a provider needs both `api` and `base_url`".to_owned()));
        }
        if !(0.1..=1.0).contains(&self.compaction.threshold) {
            return Some((vec!["compaction", "threshold"], "expected a share between 0.1 and 1".to_owned()));
        }
        if let Some(cause) = self.server.preview_fault() {
            return Some((vec!["server", "preview_url"], cause.to_owned()));
        }
        let counts = [
            (["defaults", "stall_secs"], u32::from(self.defaults.stall_secs)),
            (["defaults", "max_steps"], self.defaults.max_steps),
            (["subagents", "at_once"], self.subagents.at_once.into()),
        ];
        if let Some((key, _)) = counts.iter().find(|(_, count)| *count == 0) {
            return Some((key.to_vec(), "expected 1 or more".to_owned()));
        }
        let models =
            [("defaults", &self.defaults.model), ("panes", &self.panes.model), ("compaction", &self.compaction.model)];
        let of_models = models.into_iter().filter_map(|(section, name)| {
            Some((vec![section, "model"], self.model(name.as_ref()?).err()?.to_string()))
        });
        let of_schedules =
            self.schedules.iter().filter_map(|(name, spec)| Some((vec!["schedules", name], Timing::of(spec).err()?)));
        of_models.chain(of_schedules).next().or_else(|| self.first_bad_entry())
    }

    fn first_bad_entry(&self) -> Option<(Vec<&str>, String)> {
        let odd = |name: &str| (!is_plain_name(name)).then_some("a name has up to 32 letters, digits, `-` and `_`");
        let of_hosts = self.hosts.iter().map(|(name, host)| (vec!["hosts", name], odd(name).or(host.fault())));
        let of_servers =
            self.mcp.servers.iter().map(|(name, server)| (vec!["mcp", "servers", name], odd(name).or(server.fault())));
        let of_launchers = self.launchers.iter().map(|(name, command)| {
            (vec!["launchers", name], command.trim().is_empty().then_some("expected a command"))
        });
        let replies = &self.ui.quick_replies;
        let too_many = replies.len() > limits::QUICK_REPLIES || replies.iter().any(|reply| reply.len() > 2000);
        let others = [
            (vec!["panes", "session"], odd(&self.panes.session)),
            (vec!["ui", "quick_replies"], too_many.then_some("expected up to 30 replies of up to 2,000 bytes")),
        ];
        of_hosts
            .chain(of_servers)
            .chain(of_launchers)
            .chain(others)
            .find_map(|(key, cause)| Some((key, cause?.to_owned())))
    }
}

/// Whether a name can be part of an id, an address or a tool's name.
fn is_plain_name(name: &str) -> bool {
    (1..=32).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}
