//! Names the repository and the branch that a folder is in, with one command, since every card has them.

use std::path::Path;

use perch_host::{Host, Run};
use perch_protocol::{excerpt, printable};

use crate::Result;
use crate::disarm::Disarmed;
use crate::repo::DEADLINE;

const NAME_CHARS: usize = 200;
const DESCRIBE: &str =
    r#"git -C "$1" rev-parse --path-format=absolute --git-common-dir && git -C "$1" symbolic-ref --quiet HEAD"#;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checkout {
    /// This is the repository's name, which is the same in all its worktrees. Outside one, it is the folder's.
    pub project: String,
    /// This is `None` outside a repository, and if HEAD is detached.
    pub branch: Option<String>,
}

impl Checkout {
    pub async fn of(host: &dyn Host, folder: &str) -> Result<Self> {
        let mut argv = Disarmed::default().prefix();
        argv.extend(["sh", "-c", DESCRIBE, "sh", folder].map(str::to_owned));
        let described = host.run(Run::new(argv, DEADLINE)).await?.text();
        let described = described.trim_end_matches('\n');
        if described.is_empty() {
            return Ok(Self::of_plain_folder(folder));
        }
        let (common, branch) = match described.rsplit_once("\nrefs/heads/") {
            Some((common, branch)) => (common, Some(shown(branch))),
            None => (described, None),
        };
        // Git's own folder is either hidden in the repository's, or is named after a repository that is bare.
        let name = common.rsplit('/').take(2).find(|name| !name.starts_with('.'));
        let name = name.or(common.rsplit('/').nth(1)).unwrap_or_default();
        Ok(Self { project: shown(name.trim_end_matches(".git")), branch })
    }

    pub fn of_plain_folder(folder: &str) -> Self {
        let name = Path::new(folder).file_name().and_then(|name| name.to_str());
        Self { project: shown(name.unwrap_or(folder)), branch: None }
    }
}

fn shown(name: &str) -> String {
    excerpt(&printable(name), NAME_CHARS)
}
