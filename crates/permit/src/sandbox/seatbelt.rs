//! Seatbelt, on macOS.

use std::path::{Path, PathBuf};

use super::{SandboxError, Walls};

const PROGRAM: &str = "/usr/bin/sandbox-exec";
/// Services that act for their caller, such as the one that opens apps, stay out of reach.
const BASE: &str = r#"(version 1) (deny default) (allow process-exec process-fork sysctl-read file-read* ipc-posix-sem)
(allow signal process-info* (target same-sandbox)) (allow file-write-data (literal "/dev/null"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))"#;
const NETWORK: &str = r#"(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder")) (allow system-socket)
(allow network-inbound (local ip)) (allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"))"#;

pub fn is_available() -> bool {
    Path::new(PROGRAM).exists()
}

/// Paths go in as parameters, so that none is read as part of the profile. Later rules win.
pub fn wrap(walls: &Walls, argv: Vec<String>) -> Vec<String> {
    let (mut profile, mut wrapped) = (BASE.to_owned(), vec![PROGRAM.to_owned()]);
    let mut add = |rule: &str, paths: &[PathBuf]| {
        for path in paths {
            let name = format!("P{}", wrapped.len());
            profile += &format!("({rule} (subpath (param \"{name}\")))");
            wrapped.push(format!("-D{name}={}", path.display()));
        }
    };
    add("allow file-write*", &walls.writable);
    add("deny file-write*", &walls.read_only);
    add("deny file-read* file-write*", &walls.hidden);
    profile += if walls.network { NETWORK } else { "" };
    wrapped.into_iter().chain(["-p".to_owned(), profile]).chain(argv).collect()
}

pub fn enter(_: &[String]) -> SandboxError {
    SandboxError("this system has no Landlock".to_owned())
}
