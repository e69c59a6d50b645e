//! Puts a PNG on this machine's clipboard, where agents look for it on Ctrl-V.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use tokio::time::{sleep, timeout};

const DEADLINE: Duration = Duration::from_secs(5);
const READ_BACK_TRIES: usize = 20;
const READ_BACK_PAUSE: Duration = Duration::from_millis(25);

struct Tool {
    /// The variable that says that this kind of desktop is there.
    needs: Option<&'static str>,
    /// Gets the image on standard input, and its path in `PERCH_IMAGE`.
    copy: &'static [&'static str],
    /// Prints the image that is on the clipboard. The copying tools return before they own it.
    paste: Option<&'static [&'static str]>,
}

const TOOLS: [Tool; 3] = [
    Tool {
        needs: Some("WAYLAND_DISPLAY"),
        copy: &["wl-copy", "--type", "image/png"],
        paste: Some(&["wl-paste", "--no-newline", "--type", "image/png"]),
    },
    Tool {
        needs: Some("DISPLAY"),
        copy: &["xclip", "-selection", "clipboard", "-target", "image/png", "-in"],
        paste: Some(&["xclip", "-selection", "clipboard", "-target", "image/png", "-out"]),
    },
    Tool {
        needs: None,
        copy: &[
            "osascript",
            "-e",
            "set the clipboard to (read (POSIX file (system attribute \"PERCH_IMAGE\")) as «class PNGf»)",
        ],
        paste: None,
    },
];

fn usable() -> impl Iterator<Item = &'static Tool> {
    let is_installed = |program: &str| {
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
            .any(|folder| folder.join(program).is_file())
    };
    TOOLS.iter().filter(move |tool| {
        tool.needs.is_none_or(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
            && is_installed(tool.copy[0])
    })
}

/// The program that would be tried first.
pub(super) fn tool() -> Option<&'static str> {
    usable().next().map(|tool| tool.copy[0])
}

/// Whether the image is now known to be on the clipboard.
pub(super) async fn copy(png: &Path) -> bool {
    for tool in usable().collect::<Vec<_>>() {
        if let Ok(Ok(true)) = timeout(DEADLINE, copy_with(tool, png)).await {
            return true;
        }
    }
    false
}

async fn copy_with(tool: &Tool, png: &Path) -> io::Result<bool> {
    if !command(tool.copy).env("PERCH_IMAGE", png).stdin(File::open(png)?).status().await?.success() {
        return Ok(false);
    }
    let Some(paste) = tool.paste else { return Ok(true) };
    let image = tokio::fs::read(png).await?;
    for _ in 0..READ_BACK_TRIES {
        if command(paste).stdout(Stdio::piped()).output().await?.stdout == image {
            return Ok(true);
        }
        sleep(READ_BACK_PAUSE).await;
    }
    Ok(false)
}

/// No pipes: the copying tools stay behind to serve the image, and would hold them open.
fn command(argv: &[&str]) -> Command {
    let mut command = Command::new(argv[0]);
    command.args(&argv[1..]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
    command
}
