//! The processes between Perch and a command.
//!
//! Perch starts a **front**, and kills it when the call ends. The front starts a **supervisor** outside its own
//! process group, which outlives it just long enough to end all that the command started and to look at what it left.
//! On Linux a third process confines itself, and then becomes the command.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal, getppid, getrlimit, kill_process_group, setrlimit};
use serde::{Deserialize, Serialize};

use super::scene::Scene;
use super::tripwire::Tripwire;
use super::view::{Allowance, View};
use super::{Mechanism, SandboxError, Walls, bubblewrap, seatbelt};
use crate::git_config::Git;

/// The first argument with which Perch starts itself to [`enter`] the sandbox.
pub const HELPER: &str = "--enter-sandbox";
/// How soon it is noticed that Perch or a guard has gone.
const CHECK_INTERVAL: Duration = Duration::from_millis(100);
const OPEN_FILES: u64 = 4096;

#[derive(Serialize, Deserialize)]
enum Role {
    Front(Option<Box<Job>>),
    Supervisor(Option<Box<Job>>),
    /// The command that follows is bubblewrap.
    BeforeNamespaces,
    UnderLandlock {
        version: i32,
        allowance: Allowance,
    },
}

#[derive(Serialize, Deserialize)]
struct Job {
    mechanism: Mechanism,
    walls: Walls,
    /// Those of Perch's variables that say where git's config is.
    git_variables: BTreeMap<String, String>,
}

/// A command line that runs `argv` behind the walls.
pub fn wrap(mechanism: Mechanism, walls: Walls, argv: Vec<String>) -> io::Result<Vec<String>> {
    with_front(Some(Box::new(Job { mechanism, walls, git_variables: Git::variables() })), argv)
}

/// A command line that runs `argv` with all the user's rights, and leaves no process behind.
pub fn wrap_without_walls(argv: Vec<String>) -> io::Result<Vec<String>> {
    with_front(None, argv)
}

fn with_front(job: Option<Box<Job>>, argv: Vec<String>) -> io::Result<Vec<String>> {
    let front = [perch()?.display().to_string(), HELPER.to_owned(), serde_json::to_string(&Role::Front(job))?];
    Ok(front.into_iter().chain(argv).collect())
}

fn perch() -> io::Result<PathBuf> {
    // This path still names Perch after its file has been replaced by an upgrade.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

fn helper(role: &Role) -> io::Result<Command> {
    let mut command = Command::new(perch()?);
    command.arg(HELPER).arg(serde_json::to_string(role)?);
    Ok(command)
}

/// Takes the arguments after [`HELPER`]. Returns the command's status, as a shell gives it.
pub fn enter(arguments: &[OsString]) -> Result<u8, SandboxError> {
    let [role, program, rest @ ..] = arguments else {
        return Err(io::Error::other("arguments are missing").into());
    };
    let argv = &arguments[1..];
    let status = match serde_json::from_slice(role.as_encoded_bytes()).map_err(io::Error::from)? {
        Role::Front(job) => stand_in_front(job, argv)?,
        Role::Supervisor(None) => supervise(Command::new(program).args(rest), Tripwire::default())?,
        Role::Supervisor(Some(job)) => supervise_behind_walls(&job, argv)?,
        confined => {
            confine(&confined)?;
            return Err(Command::new(program).args(rest).exec().into());
        }
    };
    let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0));
    Ok(u8::try_from(code).unwrap_or(u8::MAX))
}

/// The supervisor's input closes when this process ends, however it does.
fn stand_in_front(job: Option<Box<Job>>, argv: &[OsString]) -> io::Result<ExitStatus> {
    let perch = getppid();
    let mut supervisor = helper(&Role::Supervisor(job))?.args(argv).stdin(Stdio::piped()).process_group(0).spawn()?;
    let _lifeline = supervisor.stdin.take();
    thread::spawn(move || {
        while getppid() == perch {
            thread::sleep(CHECK_INTERVAL);
        }
        std::process::exit(1);
    });
    supervisor.wait()
}

fn supervise_behind_walls(job: &Job, argv: &[OsString]) -> Result<ExitStatus, SandboxError> {
    allow_many_open_files();
    let git = Git::new(job.git_variables.clone(), &job.walls.writable);
    let has_mounts = matches!(job.mechanism, Mechanism::Bubblewrap(_));
    let Scene { view, aftermath, tripwire, placeholders } = Scene::prepare(&job.walls, &git, has_mounts)?;
    let mut command = enforcing(&job.mechanism, &view)?;
    command.args(view.cache.prelude(view.network)).args(argv).envs(&view.variables);
    let status = supervise(&mut command, tripwire.clone());
    let lost_guard = tripwire.tripped().map(|path| {
        format!(
            "{} was replaced from outside, which lifted its guard, so the command was ended. \
             Have the user check that file, and run the command again.",
            path.display()
        )
    });
    drop(placeholders);
    for report in lost_guard.into_iter().chain(aftermath.undo(&git)) {
        // Nobody reads it if the call was stopped.
        let _ = writeln!(io::stderr(), "[{report}]");
    }
    Ok(status?)
}

/// Each repository's placeholders are held open, and the usual limit is only 1,024.
fn allow_many_open_files() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(OPEN_FILES, |maximum| maximum.min(OPEN_FILES));
    if current.is_some_and(|current| current < wanted) {
        // If it is refused, a workspace with hundreds of repositories gets a clear error.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
    }
}

/// A command to which only the program to confine remains to be added.
fn enforcing(mechanism: &Mechanism, view: &View) -> io::Result<Command> {
    match mechanism {
        Mechanism::Bubblewrap(program) => {
            let mut command = helper(&Role::BeforeNamespaces)?;
            command.arg(program).args(bubblewrap::arguments(view));
            Ok(command)
        }
        Mechanism::Seatbelt => {
            let mut command = Command::new(seatbelt::PROGRAM);
            command.args(seatbelt::arguments(view));
            Ok(command)
        }
        Mechanism::Landlock { version, .. } => {
            helper(&Role::UnderLandlock { version: *version, allowance: view.allowance() })
        }
        Mechanism::Nothing(obstacle) => Err(io::Error::other(obstacle.clone())),
    }
}

#[cfg(target_os = "linux")]
fn confine(role: &Role) -> io::Result<()> {
    if let Role::UnderLandlock { version, allowance } = role {
        super::landlock::restrict(allowance, *version)?;
        return super::seccomp::restrict_beside_landlock(allowance.network).map_err(io::Error::other);
    }
    super::seccomp::restrict_in_namespaces().map_err(io::Error::other)
}

#[cfg(not(target_os = "linux"))]
fn confine(_: &Role) -> io::Result<()> {
    Err(io::Error::other("this is not Linux"))
}

/// Returns once the command, and all that it started, has ended. They are ended when the front is.
fn supervise(command: &mut Command, tripwire: Tripwire) -> io::Result<ExitStatus> {
    orphans::adopt()?;
    let mut child = command.stdin(Stdio::null()).process_group(0).spawn()?;
    let group = Pid::from_child(&child);
    // The group may have ended already.
    let end_group = move || _ = kill_process_group(group, Signal::KILL);
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        end_group();
    });
    thread::spawn(move || {
        while tripwire.tripped().is_none() {
            thread::sleep(CHECK_INTERVAL);
        }
        end_group();
    });
    let status = child.wait();
    end_group();
    orphans::end();
    status
}

/// Processes that have left the command's group, as `setsid` does.
#[cfg(target_os = "linux")]
mod orphans {
    use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, wait};

    /// Makes such processes children of this one when their parents end.
    pub fn adopt() -> std::io::Result<()> {
        Ok(set_child_subreaper(Some(getpid()))?)
    }

    pub fn end() {
        // The wait fails once there are no children.
        while wait(WaitOptions::NOHANG).is_ok() {
            let killed = children().filter(|child| kill_process(*child, Signal::KILL).is_ok());
            // One that has become another user's cannot be ended, and must not be waited for.
            if killed.count() == 0 || wait(WaitOptions::empty()).is_err() {
                return;
            }
        }
    }

    fn children() -> impl Iterator<Item = Pid> {
        let own = format!("\nPPid:\t{}\n", getpid().as_raw_nonzero());
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            let status = std::fs::read(entry.path().join("status")).ok()?;
            perch_text::escaped(&status).contains(&own).then_some(pid)
        })
    }
}

#[cfg(not(target_os = "linux"))]
mod orphans {
    pub fn adopt() -> std::io::Result<()> {
        Ok(())
    }

    pub fn end() {}
}
