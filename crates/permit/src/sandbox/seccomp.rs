//! Refuses the system calls that lead past the walls around files.

use std::collections::BTreeMap;

use seccompiler::{
    BpfProgram, Error, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

/// A call without rules is always refused.
type Calls = BTreeMap<i64, Vec<SeccompRule>>;

/// Adds the filter that goes with namespaces, which have a network of their own unless they are given the real one.
pub(super) fn restrict_in_namespaces() -> Result<(), Error> {
    apply(sockets_and_terminals(true)?, vec![libc::SYS_io_uring_setup])
}

pub(super) fn restrict_beside_landlock(network: bool) -> Result<(), Error> {
    let opening = |flags| {
        // Before its third version, Landlock lets a file be emptied by one who can only read it.
        let emptying = rule(flags, masked(libc::O_ACCMODE | libc::O_TRUNC), libc::O_TRUNC)?;
        // This access mode asks Landlock for no right at all.
        let unchecked = rule(flags, masked(libc::O_ACCMODE), libc::O_ACCMODE)?;
        Ok::<_, Error>(vec![emptying, unchecked])
    };
    let mut refused = sockets_and_terminals(network)?;
    refused.insert(libc::SYS_openat, opening(2)?);
    refused.insert(libc::SYS_truncate, Vec::new());
    #[cfg(target_arch = "x86_64")]
    refused.insert(libc::SYS_open, opening(1)?);
    apply(refused, vec![libc::SYS_io_uring_setup, libc::SYS_openat2])
}

/// A Unix socket, such as tmux's, can be reached even on a read-only mount.
fn sockets_and_terminals(internet: bool) -> Result<Calls, Error> {
    let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    let other_family = families.into_iter().map(|family| condition(0, SeccompCmpOp::Ne, family));
    let other_family = SeccompRule::new(other_family.collect::<Result<_, _>>()?)?;
    // One end of a datagram pair can send to any Unix socket. A raw pair is a datagram pair.
    let loose_pair = |kind| rule(1, masked(0xf), kind);
    let typing = rule(1, SeccompCmpOp::Eq, libc::TIOCSTI as i32)?;
    Ok(Calls::from([
        (libc::SYS_socket, if internet { vec![other_family] } else { Vec::new() }),
        (libc::SYS_socketpair, vec![loose_pair(libc::SOCK_DGRAM)?, loose_pair(libc::SOCK_RAW)?]),
        (libc::SYS_ioctl, vec![typing]),
        (libc::SYS_keyctl, Vec::new()),
    ]))
}

/// Installs the filters. The calls in `missing` could do what is refused unseen, so the kernel seems to lack them, and
/// programs fall back to older calls.
fn apply(refused: Calls, mut missing: Vec<i64>) -> Result<(), Error> {
    if cfg!(target_arch = "x86_64") {
        const X32: i64 = 0x4000_0000;
        let twins: Vec<i64> = refused.keys().chain(&missing).map(|call| call | X32).collect();
        missing.extend(twins);
    }
    let missing = missing.into_iter().map(|call| (call, Vec::new())).collect();
    for (calls, error) in [(refused, libc::EACCES), (missing, libc::ENOSYS)] {
        let refusal = SeccompAction::Errno(error.unsigned_abs());
        let filter = SeccompFilter::new(calls, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?;
        seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?;
    }
    Ok(())
}

fn rule(argument: u8, operator: SeccompCmpOp, value: i32) -> Result<SeccompRule, Error> {
    Ok(SeccompRule::new(vec![condition(argument, operator, value)?])?)
}

fn condition(argument: u8, operator: SeccompCmpOp, value: i32) -> Result<SeccompCondition, Error> {
    Ok(SeccompCondition::new(argument, SeccompCmpArgLen::Dword, operator, value.unsigned_abs().into())?)
}

fn masked(mask: i32) -> SeccompCmpOp {
    SeccompCmpOp::MaskedEq(mask.unsigned_abs().into())
}
