//! Claude Code tells its plan's quota only to the command of its status line. On request, Perch puts a step in front of
//! that command, which saves the figures in a file. This is the one change that Perch ever makes to an agent's files.

use std::sync::Arc;
use std::time::Duration;

use jsonc_parser::cst::{CstInputValue, CstRootNode};
use jsonc_parser::{ParseOptions, json};
use perch_host::{Host, Run};
use perch_protocol::{Problem, ProblemCode, Quota, Timestamp};
use serde_json::Value;

use super::{WINDOWS, quota};
use crate::Vendor;
use crate::files::{Files, ReadError, Search};
use crate::process::Process;

const DEADLINE: Duration = Duration::from_secs(30);
/// A larger file of settings is left alone.
const SETTINGS_BYTES: u64 = 1 << 20;
const QUOTA_FILE: &str = "perch-quota.json";

/// This passes its input on as it is. It needs no Perch, so it does no harm where the settings are copied to.
const SAVE: &str = r#"sh -c 'input=$(cat); file=${CLAUDE_CONFIG_DIR:-$HOME/.claude}/perch-quota.json; case $input in *\"rate_limits\"*) (umask 077; printf %s "$input" >"$file.$$" && mv -f "$file.$$" "$file") 2>/dev/null;; esac; printf "%s\n" "$input"'"#;
const BEFORE_OWN: &str = " | (\n";
const AFTER_OWN: &str = "\n)";
const WITHOUT_OWN: &str = " >/dev/null";

/// Replaces the file at `$1`, or the one that it links to, provided that it still has `$2` bytes.
const REPLACE: &str = r#"
file=$(readlink -f "$1" 2>/dev/null) || file=$1
new=$file.perch-$$
trap 'rm -f "$new"' EXIT
if [ -f "$file" ]; then
  [ "$(wc -c <"$file")" -eq "$2" ] || { echo 'It was changed just now. Try again' >&2; exit 1; }
  [ -w "$file" ] || { echo 'It is read-only' >&2; exit 1; }
  cp -p "$file" "$new" || exit
fi
cat >"$new" && [ "$(wc -c <"$new")" -eq "$3" ] && mv -f "$new" "$file""#;

#[derive(Debug, thiserror::Error)]
pub enum StatusLineError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{path} was left as it is: {cause}.")]
    Unchanged { path: String, cause: String },
}

impl From<StatusLineError> for Problem {
    fn from(error: StatusLineError) -> Self {
        ProblemCode::Unavailable.because(error)
    }
}

/// The status line of the Claude Code on one host.
pub struct StatusLine {
    files: Files,
    root: String,
}

impl StatusLine {
    pub async fn on(host: Arc<dyn Host>) -> Result<Self, ReadError> {
        let files = Files(host);
        let root = Vendor::Claude.root(&Process::of_login(&files).await?);
        Ok(Self { files, root })
    }

    pub async fn saves_quota(&self) -> Result<bool, ReadError> {
        let settings = self.settings().await?;
        let text = String::from_utf8_lossy(&settings);
        let root = CstRootNode::parse(text.trim_start_matches('\u{feff}'), &ParseOptions::default());
        Ok(root.ok().and_then(|root| command_in(&root)).is_some_and(|command| own_part(&command).is_some()))
    }

    /// Gives the figures that were saved last.
    pub async fn quotas(&self) -> Result<Vec<Quota>, ReadError> {
        let search = Search { folder: self.root.clone(), depth: 1, pattern: QUOTA_FILE };
        let Some(file) = self.files.list(&search, 1).await?.pop() else { return Ok(Vec::new()) };
        let saved: Value = serde_json::from_str(&self.files.small_text(&file.path).await?).unwrap_or_default();
        Ok(quotas_in(&saved["rate_limits"], file.changed_at))
    }

    pub async fn set_saving(&self, on: bool) -> Result<(), StatusLineError> {
        let path = self.settings_path();
        let unchanged = |cause: String| StatusLineError::Unchanged { path: path.clone(), cause };
        let old = String::from_utf8(self.settings().await?).map_err(|error| unchanged(error.to_string()))?;
        if old.len() as u64 >= SETTINGS_BYTES {
            return Err(unchanged("it is larger than 1 MiB".to_owned()));
        }
        let new = edited(&old, on).map_err(unchanged)?;
        if new != old {
            let arguments = [path.clone(), old.len().to_string(), new.len().to_string()];
            let run = Run::script(REPLACE, arguments, DEADLINE).input(new);
            let output = self.files.0.run(run).await.map_err(ReadError::from)?;
            if !output.succeeded() {
                return Err(unchanged(output.stderr));
            }
        }
        if !on {
            self.files.script(r#"rm -f "$1/$2""#, [&self.root, QUOTA_FILE]).await?;
        }
        Ok(())
    }

    fn settings_path(&self) -> String {
        format!("{}/settings.json", self.root)
    }

    async fn settings(&self) -> Result<Vec<u8>, ReadError> {
        let path = self.settings_path();
        match self.files.size(&path).await? {
            Some(_) => self.files.range(&path, 0, SETTINGS_BYTES).await,
            None => Ok(Vec::new()),
        }
    }
}

fn quotas_in(limits: &Value, at: Timestamp) -> Vec<Quota> {
    let of_window = |(name, _)| quota(name, limits[name]["used_percentage"].as_f64()?, &limits[name]["resets_at"], at);
    WINDOWS.into_iter().filter_map(of_window).collect()
}

fn command_in(root: &CstRootNode) -> Option<String> {
    let command = root.object_value()?.object_value("statusLine")?.get("command")?;
    command.value()?.as_string_lit()?.decoded_value().ok()
}

/// Gives the user's own command from one that saves the quota, or `None` from one that does not.
fn own_part(command: &str) -> Option<&str> {
    match command.strip_prefix(SAVE)? {
        WITHOUT_OWN => Some(""),
        rest => rest.strip_prefix(BEFORE_OWN)?.strip_suffix(AFTER_OWN),
    }
}

/// All else in the text stays as it is, byte for byte.
fn edited(text: &str, saves: bool) -> Result<String, String> {
    let body = text.trim_start_matches('\u{feff}');
    let root = CstRootNode::parse(body, &ParseOptions::default()).map_err(|error| error.to_string())?;
    let command = command_in(&root).unwrap_or_default();
    let wanted = match (own_part(&command), saves) {
        (Some(_), true) | (None, false) => return Ok(text.to_owned()),
        (Some(own), false) => own.to_owned(),
        (None, true) if command.trim().is_empty() => format!("{SAVE}{WITHOUT_OWN}"),
        (None, true) => format!("{SAVE}{BEFORE_OWN}{command}{AFTER_OWN}"),
    };
    let settings = root.object_value_or_create().ok_or("it holds no JSON object")?;
    let present = settings.get("statusLine");
    let own_command = settings.object_value("statusLine").and_then(|line| line.get("command"));
    let whole = json!({"type": "command", "command": (wanted.clone())});
    match (present, own_command) {
        (Some(line), _) if wanted.is_empty() => line.remove(),
        (_, Some(command)) => command.set_value(CstInputValue::String(wanted)),
        (Some(_), None) => return Err("its `statusLine` has no `command`. Give it one, or remove it".to_owned()),
        (None, None) => drop(settings.append("statusLine", whole)),
    }
    Ok(format!("{}{root}", &text[..text.len() - body.len()]))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    const OWN: &str = "{\n  \"theme\": \"dark\",\n  \"statusLine\": {\n    \"type\": \"command\",\n    \"command\": \"wc -c; echo 'it'\\\"'\\\"'s mine' # note\",\n    \"padding\": 1\n  }\n}\n";
    const PLAIN: &str = "{\n    \"model\": \"opus\"\n}\n";

    #[test]
    fn undoing_gives_back_the_very_bytes_however_the_file_was_saved() {
        for settings in [OWN, PLAIN] {
            for text in [settings.to_owned(), format!("\u{feff}{}", settings.replace('\n', "\r\n"))] {
                let saving = edited(&text, true).unwrap();
                assert!(saving.contains(QUOTA_FILE));
                assert_eq!(edited(&saving, true).unwrap(), saving);
                assert_eq!(edited(&saving, false).unwrap(), text);
            }
        }
    }

    #[test]
    fn broken_settings_are_refused_with_their_line() {
        assert!(edited("{\n\"a\": }", true).unwrap_err().contains("line 2"));
        assert!(edited(r#"{"statusLine": {"type": "static"}}"#, true).unwrap_err().contains("no `command`"));
        assert_eq!(edited("[]", true).unwrap_err(), "it holds no JSON object");
    }

    #[test]
    fn the_quota_is_saved_and_the_users_own_line_gets_the_same_input() {
        let input = r#"{"rate_limits":{"five_hour":{"used_percentage":61.6,"resets_at":100}}}"#;
        for (settings, shown) in [(OWN, format!("{}\nit's mine", input.len() + 1)), ("", String::new())] {
            let folder = tempfile::tempdir().unwrap();
            let saving: Value = serde_json::from_str(&edited(settings, true).unwrap()).unwrap();
            let script = format!("echo \"$0\" | {}", saving["statusLine"]["command"].as_str().unwrap());
            let mut shell = Command::new("sh");
            let output = shell.args(["-c", &script, input]).env("CLAUDE_CONFIG_DIR", folder.path()).output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), shown);

            let saved: Value = serde_json::from_slice(&std::fs::read(folder.path().join(QUOTA_FILE)).unwrap()).unwrap();
            let quota = &quotas_in(&saved["rate_limits"], Timestamp(1))[0];
            assert_eq!((quota.used_percent, quota.window_minutes, quota.resets_at), (62, 300, Timestamp(100_000)));
        }
    }
}
