//! Finds the ports on which the processes of panes listen.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use crate::{Host, HostError, Run};

const DEADLINE: Duration = Duration::from_secs(10);
/// No real tree of processes is deeper, and a listing that was made while processes came and went may have a circle.
const MAX_DEPTH: usize = 64;

/// Prints each process with its parent and its name. A name may hold anything, so it ends at the last bracket.
const PARENTS_IN_PROC: &str =
    r"cat /proc/[0-9]*/stat 2>/dev/null | sed -n 's/^\([0-9]*\) (\(.*\)) . \([0-9]*\) .*/\1 \3 \2/p'";
const PARENTS_BY_PS: &str = "ps -A -o pid= -o ppid= -o comm=";
/// Prints the sockets that listen, and then the descriptors of these processes. Small systems have no `ss` or `lsof`.
const SOCKETS_IN_PROC: &str = r#"
cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | grep ' 0A '
for pid; do shift; set -- "$@" "/proc/$pid/fd"; done
ls -l /dev/null "$@" 2>/dev/null | grep -e '^/proc/' -e 'socket:'"#;
const SOCKETS_BY_LSOF: &str = r#"IFS=,; lsof -nP -a -p "$*" -iTCP -sTCP:LISTEN -Fptn"#;

/// For each process, gives the addresses on loopback at which it or its descendants can be reached, by port. The ports
/// of programs whose names are in `passed_over` are left out, but not those of their children.
pub async fn listening_ports(
    host: &dyn Host,
    roots: &[u32],
    passed_over: &[&str],
) -> Result<Vec<Vec<SocketAddr>>, HostError> {
    let is_linux = host.machine().is_linux;
    let list_parents = Run::script(if is_linux { PARENTS_IN_PROC } else { PARENTS_BY_PS }, [""; 0], DEADLINE);
    let processes = host.run(list_parents.brief()).await?.text();
    let mut root_of = descendants(&processes, roots);
    for pid in processes.lines().filter_map(|line| id_if_named(line, passed_over)) {
        root_of.remove(&pid);
    }
    if root_of.is_empty() {
        return Ok(vec![Vec::new(); roots.len()]);
    }
    let script = if is_linux { SOCKETS_IN_PROC } else { SOCKETS_BY_LSOF };
    let listing = host.run(Run::script(script, root_of.keys().map(u32::to_string), DEADLINE).brief()).await?.text();
    let sockets = if is_linux { read_proc(&listing) } else { read_lsof(&listing) };

    let addresses_of = |root: &u32| {
        let own = sockets.iter().filter(|(pid, _)| root_of.get(pid) == Some(root));
        let by_port: BTreeMap<u16, SocketAddr> =
            own.filter_map(|(_, address)| Some((address.port(), on_loopback(*address)?))).collect();
        by_port.into_values().collect()
    };
    Ok(roots.iter().map(addresses_of).collect())
}

/// `ps` may give a name with its folder.
fn id_if_named(line: &str, names: &[&str]) -> Option<u32> {
    let name = line.rsplit([' ', '/']).next()?;
    line.split_whitespace().next().filter(|_| names.contains(&name))?.parse().ok()
}

/// Maps each process that is one of `roots`, or descends from one, to that root.
fn descendants(listing: &str, roots: &[u32]) -> HashMap<u32, u32> {
    let pair = |line: &str| {
        let mut numbers = line.split_whitespace().map(|number| number.parse::<u32>().ok());
        Some((numbers.next()??, numbers.next()??))
    };
    let parents: HashMap<u32, u32> = listing.lines().filter_map(pair).collect();
    let root_of = |pid: &u32| {
        let mut line_up = std::iter::successors(Some(*pid), |pid| parents.get(pid).copied()).take(MAX_DEPTH);
        Some((*pid, line_up.find(|ancestor| roots.contains(ancestor))?))
    };
    parents.keys().filter_map(root_of).collect()
}

/// A socket that is bound to some other address is not offered, since Perch connects to loopback alone.
fn on_loopback(address: SocketAddr) -> Option<SocketAddr> {
    let ip = match address.ip().to_canonical() {
        ip if ip.is_loopback() => ip,
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        _ => return None,
    };
    Some(SocketAddr::new(ip, address.port()))
}

fn read_proc(listing: &str) -> Vec<(u32, SocketAddr)> {
    let mut by_inode: HashMap<&str, SocketAddr> = HashMap::new();
    let mut sockets = Vec::new();
    let mut pid = None;
    for line in listing.lines() {
        let fields: Vec<&str> = line.split_whitespace().collect();
        if let Some(rest) = line.strip_prefix("/proc/") {
            pid = rest.trim_end_matches("/fd:").parse().ok();
        } else if let Some((_, inode)) = line.split_once("-> socket:[") {
            sockets.extend(pid.zip(by_inode.get(inode.trim_end_matches(']')).copied()));
        } else if let [_, local, _, "0A", _, _, _, _, _, inode, ..] = fields[..] {
            by_inode.extend(address_in_proc(local).map(|address| (inode, address)));
        }
    }
    sockets
}

/// The kernel writes an address as hexadecimal words of 32 bits, each with its lowest byte first on x86 and Arm.
fn address_in_proc(text: &str) -> Option<SocketAddr> {
    let (digits, port) = text.split_once(':')?;
    let mut bytes = Vec::new();
    for start in (0..digits.len()).step_by(8) {
        bytes.extend(u32::from_str_radix(digits.get(start..start + 8)?, 16).ok()?.to_le_bytes());
    }
    let ip = match <[u8; 4]>::try_from(bytes) {
        Ok(four) => IpAddr::from(four),
        Err(bytes) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?),
    };
    Some(SocketAddr::new(ip, u16::from_str_radix(port, 16).ok()?))
}

/// Each line is a field, named by its first letter: a process, a socket's type, or its address.
fn read_lsof(listing: &str) -> Vec<(u32, SocketAddr)> {
    let mut sockets = Vec::new();
    let mut pid = None;
    let mut any_address = "0.0.0.0";
    for line in listing.lines() {
        match line.split_at_checked(1) {
            Some(("p", number)) => pid = number.parse().ok(),
            Some(("t", kind)) => any_address = if kind == "IPv6" { "[::]" } else { "0.0.0.0" },
            Some(("n", address)) => sockets.extend(pid.zip(address.replace('*', any_address).parse().ok())),
            _ => {}
        }
    }
    sockets
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;
    use crate::LocalHost;

    #[tokio::test]
    async fn a_port_belongs_to_its_process_and_to_no_other() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut other = tokio::process::Command::new("sleep").arg("600").kill_on_drop(true).spawn().unwrap();
        let found = listening_ports(&LocalHost, &[std::process::id(), other.id().unwrap()], &[]).await.unwrap();
        assert!(found[0].contains(&listener.local_addr().unwrap()), "{found:?}");
        assert_eq!(found[1], []);
        other.kill().await.unwrap();
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn a_port_of_a_program_that_is_passed_over_is_not_given() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let name = std::fs::read_to_string("/proc/self/comm").unwrap();
        let found = listening_ports(&LocalHost, &[std::process::id()], &[name.trim()]).await.unwrap();
        assert!(!found[0].contains(&listener.local_addr().unwrap()), "{found:?}");
    }

    #[test]
    fn only_what_loopback_reaches_is_offered() {
        let listing = "p7\nf3\ntIPv6\nn*:3000\nf4\ntIPv4\nn192.0.2.1:80\np9\nf5\ntIPv4\nn127.0.0.1:5173\n";
        let reached = |(pid, address)| Some(format!("{pid} {}", on_loopback(address)?));
        let offered: Vec<String> = read_lsof(listing).into_iter().filter_map(reached).collect();
        assert_eq!(offered, ["7 [::1]:3000", "9 127.0.0.1:5173"]);
        assert_eq!(address_in_proc("00000000000000000000000001000000:1435"), "[::1]:5173".parse().ok());
    }
}
