//! Decides whether an action may go ahead, must be asked about, or is refused.

use std::path::{Path, PathBuf};

use perch_config::{Auth, Config, Rule};
use perch_protocol::PermissionMode;
use wildmatch::WildMatch;

use crate::sandbox::{Enforced, Walls, cache_of};
use crate::{Fence, command, paths, sensitive};

/// Where other agents keep the skills that Perch also loads. A skill may bring scripts.
const SKILLS: [&str; 3] = ["~/.agents/skills", "~/.claude/skills", "~/.codex/skills"];

/// Something that the agent wants to do. Its paths are [resolved](crate::resolve).
#[derive(Clone, Copy, Debug)]
pub enum Action<'a> {
    Read(&'a Path),
    Edit(&'a Path),
    Shell {
        command: &'a str,
        network: bool,
        enforced: Enforced,
    },
    /// Showing a sandboxed command a path that is out of its sight.
    Show(&'a Path),
    /// Letting a sandboxed command write at one more path.
    Open(&'a Path),
    Fetch {
        host: &'a str,
        is_private: bool,
    },
    /// Reading a pane, by its id, that holds no agent and is not in the project.
    ReadPane(&'a str),
    /// Something else with an effect, by the name of its tool.
    Tool(&'a str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Allow,
    Refuse(String),
    /// The user must be asked. The grant is what they may allow for the rest of the chat; without one, they are asked
    /// every time.
    Ask(Option<Grant>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    /// What is kept with the chat.
    pub key: String,
    /// What it covers, in words.
    pub scope: String,
}

#[derive(Clone, Debug)]
pub struct Policy {
    mode: PermissionMode,
    workspace: PathBuf,
    home: PathBuf,
    temporary: PathBuf,
    allow: Vec<Rule>,
    deny: Vec<Rule>,
    grants: Vec<String>,
    /// Perch's data and the user's keys.
    hidden: Vec<PathBuf>,
    /// The user's config and extensions, wherever links have put them.
    code: Vec<PathBuf>,
    /// What the repository's config makes git run or obey.
    git_files: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    skills: Vec<PathBuf>,
    cache: PathBuf,
}

impl Policy {
    pub fn new(config: &Config, mode: PermissionMode, workspace: &Path, temporary: &Path, grants: Vec<String>) -> Self {
        let resolve = |path: &str| paths::resolve(workspace, path).unwrap_or_else(|_| path.into());
        let own = |path: &Path| resolve(&path.to_string_lossy());
        let key_files =
            config.auth.values().filter_map(|auth| if let Auth::File(path) = auth { Some(path) } else { None });
        let settings = &config.permissions;
        let home = &config.places.config;
        let entries = [home.clone(), home.join("extensions")]
            .into_iter()
            .flat_map(|folder| folder.read_dir())
            .flatten()
            .flatten();
        let links = entries.map(|entry| entry.path()).filter(|path| path.is_symlink());
        let code = links.chain([home.clone()]).chain(config.extensions.paths.iter().map(PathBuf::from));
        Self {
            mode,
            workspace: own(workspace),
            home: resolve("~"),
            temporary: own(temporary),
            allow: settings.allow.clone(),
            deny: settings.deny.clone(),
            grants,
            hidden: settings
                .hide
                .iter()
                .chain(key_files)
                .map(|path| resolve(path))
                .chain([own(&config.places.data)])
                .collect(),
            code: code.map(|path| own(&path)).collect(),
            git_files: Vec::new(),
            writable: settings.writable.iter().map(|path| resolve(path)).collect(),
            skills: SKILLS.map(perch_config::expand_home).into_iter().chain([home.join("skills")]).collect(),
            cache: cache_of(&own(&config.places.data), &own(workspace)),
        }
    }

    /// Takes what [`git_hooks_and_includes`](crate::git_hooks_and_includes) has found, to judge an edit.
    pub fn with_git_files(self, git_files: Vec<PathBuf>) -> Self {
        Self { git_files, ..self }
    }

    pub fn judge(&self, action: Action) -> Verdict {
        if let Some(rule) = self.deny.iter().find(|rule| self.fits(rule, action, command::is_denied_by)) {
            return Verdict::Refuse(format!("The rule `{rule}` under [permissions] denies this."));
        }
        if let Action::Read(path) | Action::Edit(path) | Action::Show(path) | Action::Open(path) = action
            && self.off_limits().any(|hidden| path.starts_with(hidden))
        {
            return Verdict::Refuse(format!(
                "{} is kept from tools: it may hold keys or Perch's own data.",
                path.display()
            ));
        }
        let grant = |key: String, scope: String| Some(Grant { key, scope });
        let is_inside = |path: &Path| self.is_in_workspace(path) || path.starts_with(&self.temporary);
        let standing = match action {
            Action::Edit(_) | Action::Open(_) | Action::Tool(_) | Action::Shell { enforced: Enforced::Not, .. }
                if self.mode == PermissionMode::Plan =>
            {
                return Verdict::Refuse(
                    "This chat is in plan mode, which changes nothing. Say what you would do.".to_owned(),
                );
            }
            Action::Shell { enforced: Enforced::Partly | Enforced::Not, .. } => return Verdict::Ask(None),
            Action::Open(path) if self.writable.iter().any(|open| path.starts_with(open)) => return Verdict::Allow,
            Action::Open(path) if is_inside(path) && path.exists() && !self.is_guarded(path) => return Verdict::Allow,
            Action::Open(_) => return Verdict::Ask(None),
            Action::Edit(path) if self.is_guarded(path) => return Verdict::Ask(None),
            Action::Fetch { host, is_private: true } => {
                let is_named = |rule: &Rule| rule.name == "fetch" && rule.pattern.as_deref() == Some(host);
                return if self.allow.iter().any(is_named) { Verdict::Allow } else { Verdict::Ask(None) };
            }
            Action::Read(path) if self.holds_secrets(path) => {
                grant(format!("secret {}", path.display()), "reading this file".to_owned())
            }
            Action::Read(path) | Action::Show(path) if is_inside(path) => return Verdict::Allow,
            Action::Show(path) => grant(format!("show {}", path.display()), "showing this to commands".to_owned()),
            Action::Edit(path) if is_inside(path) && self.mode == PermissionMode::AcceptEdits => return Verdict::Allow,
            Action::Read(path) => {
                let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
                let folder = folder.display();
                grant(format!("read {folder}"), format!("reading in {folder}"))
            }
            Action::Edit(path) if is_inside(path) => grant("edit".to_owned(), "edits in the workspace".to_owned()),
            Action::Edit(path) => grant(format!("edit {}", path.display()), "edits of this file".to_owned()),
            Action::Shell { command, network, .. } => {
                grant(format!("{} {command}", if network { "network" } else { "shell" }), "this command".to_owned())
            }
            Action::Fetch { host, .. } => grant(format!("fetch {host}"), format!("fetching from {host}")),
            Action::ReadPane(pane) => grant(format!("pane {pane}"), "reading this pane".to_owned()),
            Action::Tool(name) => grant(format!("tool {name}"), name.to_owned()),
        };
        let is_allowed = self.mode == PermissionMode::Bypass
            || standing.as_ref().is_some_and(|grant| self.grants.contains(&grant.key))
            || self.allow.iter().any(|rule| self.allows(rule, action));
        if is_allowed { Verdict::Allow } else { Verdict::Ask(standing) }
    }

    pub fn fence(&self) -> Fence {
        let denied = self
            .deny
            .iter()
            .filter(|rule| rule.name == "read")
            .map(|rule| rule.pattern.clone().unwrap_or_else(|| "**".to_owned()));
        Fence {
            workspace: self.workspace.clone(),
            hidden: self.off_limits().map(Path::to_owned).collect(),
            denied: denied.collect(),
            guarded_home: (self.mode != PermissionMode::Bypass).then(|| self.home.clone()),
        }
    }

    pub fn walls(&self, network: bool) -> Walls {
        let mut writable = vec![self.temporary.clone()];
        if self.mode != PermissionMode::Plan {
            writable.extend(self.writable.iter().chain([&self.workspace]).cloned());
        }
        // A rule that allows reading a whole file or folder holds for commands too.
        let allowed = self.allow.iter().filter(|rule| rule.name == "read").filter_map(|rule| {
            let pattern = rule.pattern.as_deref()?.trim_end_matches("/**");
            let start = paths::fixed_start(&self.workspace, pattern)?;
            paths::glob(&self.workspace, pattern)?.is_match(&start).then_some(start)
        });
        // A skill is often a link to a folder elsewhere.
        let skills = self.skills.iter().flat_map(|folder| crate::git_config::links_in(folder).chain([folder.clone()]));
        Walls {
            workspace: self.workspace.clone(),
            home: self.home.clone(),
            readable: allowed.chain(skills).chain([self.workspace.clone()]).collect(),
            writable,
            read_only: self.code.clone(),
            hidden: self.hidden.clone(),
            denied: self.fence().denied,
            cache: self.cache.clone(),
            network,
        }
    }

    /// Whether reading it would show the model a key or a login, as far as its name and place tell.
    pub fn holds_secrets(&self, path: &Path) -> bool {
        sensitive::is_secret(path) || self.is_private(path) && path.is_file() && !self.is_of_a_skill(path)
    }

    fn is_of_a_skill(&self, path: &Path) -> bool {
        self.skills.iter().any(|skills| path.starts_with(skills))
    }

    /// A workspace that holds the home folder does not hold its private files.
    fn is_in_workspace(&self, path: &Path) -> bool {
        path.starts_with(&self.workspace) && !self.is_private(path)
    }

    fn is_private(&self, path: &Path) -> bool {
        let is_chosen = path.starts_with(&self.workspace) && !self.home.starts_with(&self.workspace);
        sensitive::is_private(path, &self.home) && !is_chosen && !path.starts_with(&self.temporary)
    }

    /// Perch's own keys can be read through `/proc`, and other terminals written through `/dev`.
    fn off_limits(&self) -> impl Iterator<Item = &Path> {
        self.hidden.iter().map(PathBuf::as_path).chain(["/proc", "/dev", "/sys"].map(Path::new))
    }

    /// Whether what is written at `path` would be run later, outside the sandbox.
    fn is_guarded(&self, path: &Path) -> bool {
        let is_in = |own: &PathBuf| path.starts_with(own) && !self.workspace.starts_with(own);
        let is_a_hook = |folder: &PathBuf| sensitive::hooks_in(folder).any(|hook| hook == path);
        self.code.iter().any(|code| path.starts_with(code))
            || self.git_files.iter().any(|own| is_in(own) || is_a_hook(own))
            || sensitive::is_self_running(path, &self.workspace)
    }

    fn allows(&self, rule: &Rule, action: Action) -> bool {
        match action {
            Action::Shell { network: true, .. } if rule.name != "network" => false,
            Action::Shell { command, .. } if rule.name == "network" => {
                rule.pattern.as_deref().is_none_or(|pattern| command::is_allowed_by(pattern, command))
            }
            Action::Edit(path) if rule.pattern.is_none() && !self.is_in_workspace(path) => false,
            _ => self.fits(rule, action, command::is_allowed_by),
        }
    }

    fn fits(&self, rule: &Rule, action: Action, fits_command: fn(&str, &str) -> bool) -> bool {
        let pattern = rule.pattern.as_deref();
        let fits_path = |path| {
            pattern.is_none_or(|pattern| {
                paths::glob(&self.workspace, pattern).is_some_and(|glob| paths::covers(&glob, path))
            })
        };
        match (rule.name.as_str(), action) {
            ("read", Action::Read(path) | Action::Show(path)) => fits_path(path),
            ("edit", Action::Edit(path) | Action::Open(path)) => fits_path(path),
            ("shell", Action::Shell { command, .. }) | ("network", Action::Shell { command, network: true, .. }) => {
                pattern.is_none_or(|pattern| fits_command(pattern, command))
            }
            ("fetch", Action::Fetch { host, .. }) => {
                pattern.is_none_or(|pattern| WildMatch::new_case_insensitive(pattern).matches(host))
            }
            (_, Action::ReadPane(_)) => self.fits(rule, Action::Tool("panes.read"), fits_command),
            (name, Action::Tool(tool)) => pattern.is_none() && WildMatch::new_case_insensitive(name).matches(tool),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use perch_config::Places;

    use super::*;

    fn policy(mode: PermissionMode, allow: &[&str], deny: &[&str]) -> Policy {
        let mut config = Config::built_in(&Places { config: "/u/config".into(), data: "/u/data".into() }).unwrap();
        let rules = |texts: &[&str]| texts.iter().map(|text| Rule::try_from((*text).to_owned()).unwrap()).collect();
        (config.permissions.allow, config.permissions.deny) = (rules(allow), rules(deny));
        config.extensions.paths = vec!["/w/own".to_owned()];
        Policy::new(&config, mode, Path::new("/w"), Path::new("/t"), vec!["shell make".to_owned()])
    }

    /// A letter for each verdict: allow, ask with a grant, ask every time, refuse.
    fn verdicts(policy: &Policy, actions: &[Action]) -> String {
        let letter = |action: &Action| match policy.judge(*action) {
            Verdict::Allow => 'y',
            Verdict::Ask(Some(_)) => '?',
            Verdict::Ask(None) => '!',
            Verdict::Refuse(_) => 'n',
        };
        actions.iter().map(letter).collect()
    }

    fn shell(command: &str, network: bool, sandboxed: bool) -> Action<'_> {
        Action::Shell { command, network, enforced: if sandboxed { Enforced::Fully } else { Enforced::Not } }
    }

    #[test]
    fn each_mode_allows_what_it_says_and_none_opens_what_is_guarded() {
        let (read, edit) = (|path| Action::Read(Path::new(path)), |path| Action::Edit(Path::new(path)));
        let actions = [
            read("/w/a"),
            read("/etc/a"),
            edit("/w/a"),
            edit("/etc/a"),
            shell("ls", false, true),
            shell("make", false, true),
            shell("make", true, true),
            Action::Tool("panes.send"),
            shell("make", false, false),
            edit("/w/.git/hooks/a"),
            edit("/w/sub/.Perch/a"),
            edit("/w/own/a.lua"),
            edit("/u/config/extensions/a.lua"),
            Action::Fetch { host: "localhost", is_private: true },
            read("/u/data/perch.db"),
            read("/proc/self/environ"),
        ];
        let of = |mode| verdicts(&policy(mode, &[], &[]), &actions);
        assert_eq!(of(PermissionMode::Ask), "y????y??!!!!!!nn");
        assert_eq!(of(PermissionMode::AcceptEdits), "y?y??y??!!!!!!nn");
        assert_eq!(of(PermissionMode::Plan), "y?nn?y?nnnnnn!nn");
        assert_eq!(of(PermissionMode::Bypass), "yyyyyyyy!!!!!!nn");
    }

    #[test]
    fn secrets_ask_to_be_read_and_what_runs_by_itself_always_asks_to_be_written() {
        let edits = [".husky/pre-commit", ".claude/settings.json", ".mcp.json", "a/.envrc", "hooks/pre-push", "a/HEAD"];
        let secrets = [".env", "api/.env.local", "prod.env", "tls/server.KEY", ".npmrc"];
        let plain = [".env.example", "src/env.rs", "id_rsa.pub", ".vscode/extensions.json"];
        let judged = |mode, names: &[&str], action: for<'a> fn(&'a Path) -> Action<'a>| {
            let paths: Vec<PathBuf> = names.iter().map(|name| Path::new("/w").join(name)).collect();
            let policy = policy(mode, &["edit"], &[]).with_git_files(vec!["/w/hooks".into()]);
            verdicts(&policy, &paths.iter().map(|path| action(path)).collect::<Vec<_>>())
        };
        for mode in [PermissionMode::AcceptEdits, PermissionMode::Bypass] {
            assert_eq!(judged(mode, &edits, |path| Action::Edit(path)), "!!!!!!");
            assert_eq!(judged(mode, &plain, |path| Action::Edit(path)), "yyyy");
        }
        assert_eq!(judged(PermissionMode::AcceptEdits, &secrets, |path| Action::Read(path)), "?????");
        assert_eq!(judged(PermissionMode::AcceptEdits, &plain, |path| Action::Read(path)), "yyyy");
    }

    #[test]
    fn a_partial_sandbox_and_a_further_folder_to_write_ask_in_every_mode() {
        let actions = [
            Action::Shell { command: "make", network: false, enforced: Enforced::Partly },
            Action::Open(Path::new("/elsewhere")),
            Action::Show(Path::new("/elsewhere")),
            Action::Show(Path::new("/u/data")),
        ];
        let of = |mode| verdicts(&policy(mode, &["shell"], &[]), &actions);
        assert_eq!(
            [PermissionMode::Ask, PermissionMode::Plan, PermissionMode::Bypass].map(of),
            ["!!?n", "!n?n", "!!yn"]
        );
    }

    #[test]
    fn a_denial_outranks_an_allowance_and_the_network_needs_its_own_rule() {
        let policy = policy(
            PermissionMode::Ask,
            &["shell(git *)", "network(git pull)", "edit(src)"],
            &["shell(git push *)", "read(**/.env)"],
        );
        let actions = [
            shell("git log", false, true),
            shell("git push", false, true),
            shell("git fetch", true, true),
            shell("git pull", true, true),
            Action::Edit(Path::new("/w/src/a/b.rs")),
            Action::Edit(Path::new("/w/srcs")),
            Action::Read(Path::new("/w/a/.env")),
        ];
        assert_eq!(verdicts(&policy, &actions), "yn?yy?n");
        assert!(!policy.fence().into_test()(Path::new("/w/a/.env")));
    }

    #[test]
    fn a_path_is_judged_by_where_its_links_lead_even_if_nothing_is_there_yet() {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink("/u/data/new", folder.path().join("link")).unwrap();
        std::os::unix::fs::symlink("loop", folder.path().join("loop")).unwrap();
        assert_eq!(paths::resolve(folder.path(), "missing/../link/../x").unwrap(), Path::new("/u/data/x"));
        let odd: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(b"\xff");
        std::os::unix::fs::symlink(odd, folder.path().join("odd")).unwrap();
        assert!(paths::resolve(folder.path(), "loop").is_err() && paths::resolve(folder.path(), "odd").is_err());
    }
}
