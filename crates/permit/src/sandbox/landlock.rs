//! Landlock, for a system without namespaces. It can only allow, so it guards nothing inside a writable folder.

use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    RulesetStatus, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};

use super::view::Allowance;

/// The last version of Landlock that adds anything which is used here.
const NEWEST_VERSION: i32 = 6;
/// The devices that a command may open. All others, and above all terminals, stay closed.
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

pub(super) fn is_available() -> bool {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.handle_access(AccessFs::from_all(ABI::V1)).and_then(Ruleset::create).is_ok()
}

/// Binds this process, and all that it starts.
pub(super) fn restrict(allowance: &Allowance, version: i32) -> io::Result<()> {
    let status = restrict_files(allowance, ABI::from(version.min(NEWEST_VERSION))).map_err(io::Error::other)?;
    if status == RulesetStatus::NotEnforced {
        return Err(io::Error::other("the kernel has no Landlock"));
    }
    drop_powers()
}

/// Root could otherwise read Perch's environment, and do much else, past Landlock. It may still write others' files.
fn drop_powers() -> io::Result<()> {
    let kept = capabilities(None)?.permitted & CapabilitySet::DAC_OVERRIDE;
    let sets = CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    Ok(set_capabilities(None, sets)?)
}

fn restrict_files(allowance: &Allowance, abi: ABI) -> Result<RulesetStatus, RulesetError> {
    let unwritable = [allowance.hidden.as_slice(), &allowance.read_only].concat();
    let shown = allowance.readable.iter().chain(&allowance.writable).flat_map(|root| around(root, &allowance.hidden));
    let readable = shown.chain(allowance.own_readable.clone()).chain(["/proc".into()]);
    let opened = allowance.writable.iter().flat_map(|root| around(root, &unwritable));
    let writable = opened.chain(allowance.own_writable.clone());
    // With a device file of its own making, root could read the whole disk.
    let writing = AccessFs::from_all(abi) & !(AccessFs::MakeBlock | AccessFs::MakeChar);

    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi))?;
    if abi >= ABI::V6 {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    let status = ruleset
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(abi)))?
        .add_rules(path_beneath_rules(writable, writing))?
        .add_rules(path_beneath_rules(DEVICES, AccessFs::from_file(abi)))?
        .restrict_self()?;
    Ok(status.ruleset)
}

/// The largest trees under `root` that hold none of `holes`.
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
