//! Landlock for files, and seccomp for sockets, which Landlock cannot keep from Unix ones on most kernels.

use std::collections::BTreeMap;
use std::error::Error;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::{HELPER, SandboxError, Walls};

/// Makes Perch act as on an older kernel; 0 stands for one without Landlock.
const VERSION_LIMIT: &str = "PERCH_LANDLOCK_VERSION";
/// The last one with anything that is used here.
const NEWEST_VERSION: i32 = 6;
/// All others, and above all terminals, stay closed.
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn version() -> i32 {
    std::env::var(VERSION_LIMIT)
        .ok()
        .and_then(|limit| limit.parse().ok())
        .unwrap_or(NEWEST_VERSION)
        .clamp(0, NEWEST_VERSION)
}

pub fn is_available() -> bool {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    version() > 0 && strict.handle_access(AccessFs::from_all(ABI::V1)).and_then(Ruleset::create).is_ok()
}

/// This path still names Perch after its file has been replaced by an upgrade.
pub fn wrap(walls: &Walls, argv: Vec<String>) -> Vec<String> {
    let helper = [
        "/proc/self/exe".to_owned(),
        HELPER.to_owned(),
        version().to_string(),
        serde_json::to_string(walls).unwrap_or_default(),
    ];
    helper.into_iter().chain(argv).collect()
}

/// Takes the arguments after [`HELPER`], and becomes the command. It returns only on failure.
pub fn enter(arguments: &[String]) -> SandboxError {
    let [version, walls, program, rest @ ..] = arguments else {
        return SandboxError("arguments are missing".to_owned());
    };
    let confine = || -> Result<()> {
        let walls: Walls = serde_json::from_str(walls)?;
        restrict_files(&walls, ABI::from(version.parse::<i32>()?))?;
        drop_powers()?;
        restrict_calls(&walls)
    };
    SandboxError(
        confine().map_or_else(
            |error| error.to_string(),
            |()| format!("{program}: {}", Command::new(program).args(rest).exec()),
        ),
    )
}

/// Root could otherwise read Perch's environment, and do much else, past Landlock. It may still write others' files.
fn drop_powers() -> Result<()> {
    let kept = capabilities(None)?.permitted & CapabilitySet::DAC_OVERRIDE;
    Ok(set_capabilities(
        None,
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() },
    )?)
}

fn restrict_files(walls: &Walls, abi: ABI) -> Result<()> {
    let hidden: Vec<PathBuf> =
        walls.hidden.iter().cloned().chain(["/dev".into()]).filter(|path| path.exists()).collect();
    let unwritable = [hidden.clone(), walls.read_only.clone()].concat();
    let writable = walls.writable.iter().flat_map(|root| around(root, &unwritable));
    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi))?;
    if abi >= ABI::V6 {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    let status = ruleset
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(around(Path::new("/"), &hidden), AccessFs::from_read(abi)))?
        // With a device file of its own making, root could read the whole disk.
        .add_rules(path_beneath_rules(writable, AccessFs::from_all(abi) & !(AccessFs::MakeBlock | AccessFs::MakeChar)))?
        .add_rules(path_beneath_rules(DEVICES, AccessFs::from_file(abi)))?
        .restrict_self()?;
    if status.ruleset == RulesetStatus::NotEnforced { Err("the kernel has no Landlock".into()) } else { Ok(()) }
}

/// The largest trees under `root` that hold none of `holes`. Landlock can only allow, never deny.
fn around(root: &Path, holes: &[PathBuf]) -> Vec<PathBuf> {
    if holes.iter().any(|hole| root.starts_with(hole)) {
        return Vec::new();
    }
    if !holes.iter().any(|hole| hole.starts_with(root)) {
        return vec![root.to_owned()];
    }
    // A rule on a link would open what the link leads to.
    let entries = root
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    entries.flat_map(|entry| around(&entry.path(), holes)).collect()
}

fn restrict_calls(walls: &Walls) -> Result<()> {
    let is = |index, operator, value: i32| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, operator, value.unsigned_abs().into())
    };
    let masked = |mask: i32| SeccompCmpOp::MaskedEq(mask.unsigned_abs().into());
    let other_family = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK].map(|family| is(0, SeccompCmpOp::Ne, family));
    let other_family = SeccompRule::new(other_family.into_iter().collect::<std::result::Result<_, _>>()?)?;
    // One end of a datagram pair can send to any Unix socket. A raw pair is a datagram pair.
    let loose_pair = |kind| SeccompRule::new(vec![is(1, masked(0xf), kind)?]);
    // Before its third version, Landlock lets a file be emptied by one who can only read it.
    let emptying = |flags| SeccompRule::new(vec![is(flags, masked(libc::O_ACCMODE | libc::O_TRUNC), libc::O_TRUNC)?]);
    // This access mode asks Landlock for no right at all.
    let opening = |flags| {
        Ok::<_, Box<dyn Error>>(vec![
            emptying(flags)?,
            SeccompRule::new(vec![is(flags, masked(libc::O_ACCMODE), libc::O_ACCMODE)?])?,
        ])
    };
    let typing = SeccompRule::new(vec![is(1, SeccompCmpOp::Eq, libc::TIOCSTI as i32)?])?;
    // A call without rules is always refused.
    let mut refused = BTreeMap::from([
        (libc::SYS_socket, if walls.network { vec![other_family] } else { Vec::new() }),
        (libc::SYS_socketpair, vec![loose_pair(libc::SOCK_DGRAM)?, loose_pair(libc::SOCK_RAW)?]),
        (libc::SYS_openat, opening(2)?),
        (libc::SYS_ioctl, vec![typing]),
        (libc::SYS_truncate, Vec::new()),
        (libc::SYS_keyctl, Vec::new()),
    ]);
    // These two could do all of the above unseen. Programs fall back to the older calls when they are missing.
    let mut missing = BTreeMap::from([(libc::SYS_io_uring_setup, Vec::new()), (libc::SYS_openat2, Vec::new())]);
    #[cfg(target_arch = "x86_64")]
    {
        const X32: i64 = 0x4000_0000;
        refused.insert(libc::SYS_open, opening(1)?);
        let twins: Vec<i64> = refused.keys().chain(missing.keys()).map(|call| call | X32).collect();
        missing.extend(twins.into_iter().map(|call| (call, Vec::new())));
    }
    for (calls, error) in [(refused, libc::EACCES), (missing, libc::ENOSYS)] {
        let filter = SeccompFilter::new(
            calls,
            SeccompAction::Allow,
            SeccompAction::Errno(error.unsigned_abs()),
            std::env::consts::ARCH.try_into()?,
        )?;
        seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?;
    }
    Ok(())
}
