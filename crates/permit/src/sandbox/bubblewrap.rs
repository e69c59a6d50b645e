//! Mount and PID namespaces, through bubblewrap.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use perch_host::Run;
use perch_protocol::excerpt;

use super::view::View;
use super::{Obstacle, is_within};

const PROBE_DEADLINE: Duration = Duration::from_secs(30);
/// The PATH is not searched, since it may lead through a folder that a command can write.
const PLACES: [&str; 4] = ["/usr/bin/bwrap", "/usr/local/bin/bwrap", "/bin/bwrap", "/run/current-system/sw/bin/bwrap"];
/// The kernel's settings that forbid user namespaces, each with the value that does, and the remedy.
const BANS: [(&str, &str, &str); 3] = [
    (
        "kernel/apparmor_restrict_unprivileged_userns",
        "1",
        "AppArmor restricts them. Give bubblewrap the profile in docs/permissions.md.",
    ),
    ("kernel/unprivileged_userns_clone", "0", "Allow them with `sudo sysctl kernel.unprivileged_userns_clone=1`."),
    ("user/max_user_namespaces", "0", "Allow them with `sudo sysctl user.max_user_namespaces=15000`."),
];
const IN_A_CONTAINER: &str = "In a container, its runtime must allow them, and a fresh /proc.";

/// What is put at a path. Of two at one path, the later in this order is on top.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Mount<'a> {
    Link(&'a Path),
    Read,
    Write,
    Protect,
    /// An empty folder, in which other mounts may lie.
    Veil,
    Hide,
    ReadFrom(&'a Path),
    WriteFrom(&'a Path),
}

/// Returns the program, if it can make a sandbox.
pub(super) fn probe() -> Result<PathBuf, Obstacle> {
    let program = PLACES.into_iter().find(|path| Path::new(path).exists()).ok_or(Obstacle::NotInstalled)?;
    let mut argv = vec![program];
    argv.extend(isolation(false));
    argv.extend(["--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":"]);
    let trial = Run::new(argv, PROBE_DEADLINE).here_blocking(|_| {});
    let output = trial.map_err(|error| Obstacle::Failed(error.to_string()))?;
    if output.succeeded() {
        return Ok(program.into());
    }
    let setting = |name: &str| std::fs::read_to_string(Path::new("/proc/sys").join(name)).unwrap_or_default();
    Err(explain(&output.stderr, setting))
}

fn explain(said: &str, setting: impl Fn(&str) -> String) -> Obstacle {
    let ban = BANS.iter().find(|(name, value, _)| setting(name).trim() == *value);
    let is_refused = ["namespace", "not permitted", "Permission denied"].iter().any(|sign| said.contains(sign));
    match ban {
        Some((.., remedy)) => Obstacle::Forbidden((*remedy).to_owned()),
        None if is_refused => Obstacle::Forbidden(IN_A_CONTAINER.to_owned()),
        None => Obstacle::Failed(excerpt(said, 300)),
    }
}

fn isolation(network: bool) -> Vec<&'static str> {
    let mut options = vec!["--die-with-parent", "--new-session", "--unshare-pid", "--unshare-ipc"];
    if !network {
        options.push("--unshare-net");
    }
    if rustix::process::geteuid().is_root() {
        // Root keeps only the power to write in a workspace that belongs to another user.
        options.extend(["--cap-drop", "ALL", "--cap-add", "CAP_DAC_OVERRIDE"]);
    } else {
        options.push("--unshare-user");
    }
    options
}

/// The options before the command. The root starts empty, and holds only what the view names.
pub(super) fn arguments(view: &View) -> Vec<OsString> {
    let mut arguments: Vec<OsString> = isolation(view.network).into_iter().map(OsString::from).collect();
    let mut add = |options: &[&str], paths: &[&Path]| {
        arguments.extend(options.iter().map(OsString::from));
        arguments.extend(paths.iter().map(OsString::from));
    };
    add(&["--proc", "/proc", "--dev", "/dev", "--dir", "/tmp"], &[]);
    // A write that went to an empty folder would seem to succeed, and be lost. So these end up read-only.
    let mut sealed = vec![Path::new("/")];
    for (path, mount) in mounts(view) {
        match mount {
            Mount::Link(target) => add(&["--symlink"], &[target, path]),
            Mount::Read | Mount::Protect => add(&["--ro-bind-try"], &[path, path]),
            Mount::Write => add(&["--bind-try"], &[path, path]),
            Mount::ReadFrom(source) => add(&["--ro-bind"], &[source, path]),
            Mount::WriteFrom(source) => add(&["--bind"], &[source, path]),
            // On a mount without devices, this one cannot be opened. An empty file could be committed for the real one.
            Mount::Hide if !path.is_dir() => add(&["--ro-bind", "/dev/null"], &[path]),
            Mount::Veil | Mount::Hide => {
                add(&["--tmpfs"], &[path]);
                sealed.push(path);
            }
        }
    }
    for path in sealed {
        add(&["--remount-ro"], &[path]);
    }
    add(&["--chdir"], &[&view.workspace]);
    add(&["--"], &[]);
    arguments
}

/// Lists the view's mounts, each after those that it lies in.
fn mounts(view: &View) -> Vec<(&Path, Mount<'_>)> {
    let mut mounts = Vec::new();
    let has_own_home = view.home.parent().is_some();
    let is_veiled = |path: &Path| has_own_home && path.starts_with(&view.home);
    // A link in a folder that is shown comes along with it.
    let is_shown = |link: &Path| {
        let mut folders = view.readable.iter().chain(&view.writable);
        folders.any(|folder| link.starts_with(folder) && is_veiled(link) == is_veiled(folder))
    };
    let links = view.links.iter().filter(|(link, _)| !is_shown(link));
    mounts.extend(links.map(|(link, target)| (link.as_path(), Mount::Link(target))));
    mounts.extend(has_own_home.then_some((view.home.as_path(), Mount::Veil)));
    mounts.extend(view.readable.iter().map(|path| (path.as_path(), Mount::Read)));
    mounts.extend(view.writable.iter().chain(&view.pinned).map(|path| (path.as_path(), Mount::Write)));
    mounts.extend(view.protected.iter().map(|path| (path.as_path(), Mount::Protect)));
    let hidden = view.hidden.iter().filter(|path| **path != view.home && is_shown(path));
    mounts.extend(hidden.map(|path| (path.as_path(), Mount::Hide)));
    // What the user has opened stays as it is.
    let is_free = |path: &Path| !is_within(path, &view.writable) && !is_shown(path);
    let caches = view.cache.folders.iter().filter(|folder| is_free(&folder.usual));
    mounts.extend(caches.map(|folder| (folder.usual.as_path(), Mount::WriteFrom(&folder.private))));
    mounts.extend(view.cache.seeds.iter().map(|seed| (seed.shown_at.as_path(), Mount::ReadFrom(&seed.source))));
    mounts.push((&view.cache.settings, Mount::ReadFrom(&view.cache.settings)));
    mounts.sort();
    mounts.dedup();
    mounts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_explained_by_the_setting_that_causes_it() {
        let said = "bwrap: setting up uid map: Permission denied";
        let with = |name: &'static str, value: &'static str| {
            explain(said, move |asked| if asked.ends_with(name) { format!("{value}\n") } else { String::new() })
        };
        assert!(with("restrict_unprivileged_userns", "1").to_string().contains("AppArmor"));
        assert!(with("userns_clone", "0").to_string().contains("unprivileged_userns_clone=1"));
        assert!(with("max_user_namespaces", "0").to_string().contains("max_user_namespaces=15000"));
        assert!(with("max_user_namespaces", "9").to_string().contains("container"));
        assert_eq!(explain("odd", |_| String::new()), Obstacle::Failed("odd".to_owned()));
    }
}
