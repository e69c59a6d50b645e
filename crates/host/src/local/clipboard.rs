//! Puts a PNG on this machine's clipboard, where agents look for it on Ctrl-V.

use std::path::Path;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::Run;

const DEADLINE: Duration = Duration::from_secs(5);
const READ_BACK_TRIES: usize = 20;
const READ_BACK_PAUSE: Duration = Duration::from_millis(25);
/// The copying tools stay behind to serve the image, so they must not hold Perch's pipes.
const COPY: &str = r#"exec "$@" <"$PERCH_IMAGE" >/dev/null 2>&1"#;
const COMPARE: &str = r#""$@" | cmp -s - "$PERCH_IMAGE""#;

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

/// Copies the image, and returns whether it is now known to be on the clipboard.
pub(super) async fn copy(png: &Path) -> bool {
    for tool in usable().collect::<Vec<_>>() {
        if let Ok(true) = timeout(DEADLINE, copy_with(tool, png)).await {
            return true;
        }
    }
    false
}

async fn copy_with(tool: &Tool, png: &Path) -> bool {
    if !succeeds(COPY, tool.copy, png).await {
        return false;
    }
    let Some(paste) = tool.paste else { return true };
    for _ in 0..READ_BACK_TRIES {
        if succeeds(COMPARE, paste, png).await {
            return true;
        }
        sleep(READ_BACK_PAUSE).await;
    }
    false
}

async fn succeeds(script: &'static str, tool: &[&str], png: &Path) -> bool {
    let run = Run::script(script, tool.iter().copied(), DEADLINE);
    let output = run.here(|command| _ = command.env("PERCH_IMAGE", png)).await;
    output.is_ok_and(|output| output.succeeded())
}
