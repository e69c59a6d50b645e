//! Seatbelt, on macOS.

use std::ffi::OsString;
use std::path::PathBuf;

use super::view::View;

pub(super) const PROGRAM: &str = "/usr/bin/sandbox-exec";
/// Services that act for their caller, such as the one that opens apps, stay out of reach. So does `kern.procargs2`,
/// which tells another process's environment.
const BASE: &str = r#"(version 1) (deny default) (allow process-exec process-fork file-read-metadata ipc-posix-sem)
(allow sysctl-read (sysctl-name-prefix "hw." "machdep.cpu." "kern.os" "kern.maxfiles" "sysctl." "vm.loadavg")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.version" "kern.usrstack64" "kern.secure_kernel" "kern.ngroups"))
(allow signal process-info* (target same-sandbox)) (allow file-write-data (literal "/dev/null"))
(allow file-read* (literal "/" "/dev/null" "/dev/zero" "/dev/random" "/dev/urandom") (subpath "/dev/fd"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))"#;
const NETWORK: &str = r#"(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder")) (allow system-socket)
(allow network-inbound (local ip)) (allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"))"#;

/// The options before the command. Paths go in as parameters, so that none is read as part of the profile.
pub(super) fn arguments(view: &View) -> Vec<OsString> {
    let mut profile = BASE.to_owned();
    let mut arguments = Vec::new();
    let mut add = |rule: &str, filter: &str, paths: &[PathBuf]| {
        for path in paths {
            let name = format!("P{}", arguments.len());
            profile += &format!("({rule} ({filter} (param \"{name}\")))");
            let mut definition = OsString::from(format!("-D{name}="));
            definition.push(path);
            arguments.push(definition);
        }
    };
    // Later rules win.
    add("allow file-read*", "subpath", &view.readable);
    add("allow file-read* file-write*", "subpath", &view.writable);
    add("deny file-write-unlink", "literal", &view.pinned);
    add("deny file-write*", "subpath", &view.protected);
    let protected_parents = view.writable.iter().filter(|path| super::is_within(path, &view.protected));
    for folder in protected_parents {
        let inner: Vec<PathBuf> = view.protected.iter().filter(|path| path.starts_with(folder)).cloned().collect();
        add("allow file-write*", "subpath", std::slice::from_ref(folder));
        add("deny file-write*", "subpath", &inner);
    }
    add("deny file-read* file-write*", "subpath", &view.hidden);
    add("allow file-read*", "subpath", &view.cache.readable());
    add("allow file-read* file-write*", "subpath", &view.cache.writable());
    profile += if view.network { NETWORK } else { "" };
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_profile_reads_only_named_kernel_settings_and_takes_paths_as_parameters() {
        let view = View { writable: vec!["/w\") (allow default".into()], ..View::default() };
        let profile = arguments(&view).pop().unwrap().into_string().unwrap();
        assert_eq!(profile.matches("sysctl-read").count(), profile.matches("sysctl-read (sysctl-name").count());
        assert!(!profile.contains("kern.proc") && !profile.contains("allow default"), "{profile}");
    }
}
