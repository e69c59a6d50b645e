//! Lists a folder on any host.

use std::time::Duration;

use perch_host::{Host, Run};
use perch_protocol::{Folder, Problem, ProblemCode, clip, limits};

const DEADLINE: Duration = Duration::from_secs(10);
const CHILDREN_LISTED: usize = 1000;
/// This prints the folder's real path and then each folder in it, with `/` and NUL after each.
const LIST_FOLDER: &str = r#"cd -- "$1" && printf '%s/\0' "$(pwd -P)" */"#;

/// `path` may start with `~`, and the path in the answer is whole.
pub(crate) async fn list_folder(host: &dyn Host, path: &str) -> Result<Folder, Problem> {
    limits::check_path(path)?;
    let expanded = host.machine().expand(path.trim());
    let listed = host.run(Run::script(LIST_FOLDER, [expanded], DEADLINE)).await?;
    if !listed.succeeded() {
        let refusal = format!("There is no folder {}, or it cannot be entered.", clip(path, 200));
        return Err(ProblemCode::BadRequest.because(refusal));
    }
    let listing = listed.text();
    let mut entries = listing.split_terminator("/\0");
    let path = entries.next().unwrap_or_default().to_owned();
    // Where nothing fits a pattern, the shell gives the pattern itself.
    let children = entries.filter(|entry| *entry != "*/").map(|entry| entry.trim_end_matches('/').to_owned());
    Ok(Folder { path, children: children.take(CHILDREN_LISTED).collect() })
}
