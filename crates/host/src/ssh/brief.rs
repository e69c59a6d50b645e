//! Runs a brief program in the connection's own shell, which spares it a session and a login.

use crate::{Output, Run, nonce};

/// Its first argument is the program's input. The output passes through, and the status and the errors are kept.
pub(super) const FUNCTION: &str = r#"brief() {
  input=$1; shift
  { errors=$(printf %s "$input" | "$@" 2>&1 >&3 3>&-); status=$?; } 3>&1
}"#;

pub(super) struct Request {
    pub script: String,
    /// Stands between the program's output and its status.
    mark: String,
}

impl Request {
    pub fn new(run: &Run) -> Self {
        let mark = nonce();
        let input = String::from_utf8_lossy(&run.input);
        let words: Vec<String> =
            std::iter::once(&*input).chain(run.argv.iter().map(String::as_str)).map(quoted).collect();
        Self { script: format!("brief {}\nprintf '{mark}%s %s' $status \"$errors\"", words.join(" ")), mark }
    }

    pub fn output(&self, answer: &str) -> Option<Output> {
        let (stdout, ending) = answer.rsplit_once(&self.mark)?;
        let (status, stderr) = ending.split_once(' ')?;
        Some(Output {
            status: status.parse().ok(),
            stdout: stdout.into(),
            stderr: stderr.trim().to_owned(),
            is_cut: false,
        })
    }
}

/// The shell is `sh`, whatever the login shell is, and it reads nothing between single quotes.
fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::time::Duration;

    use super::*;

    #[test]
    fn words_and_input_arrive_unread_and_the_ending_is_kept_apart() {
        let odd = "'; exit 7; ' $(echo a) \\n %s\n";
        let run = Run::script(r#"printf %s "$1"; cat; echo sorry >&2; exit 3"#, [odd], Duration::ZERO).input(odd);
        let request = Request::new(&run);
        let printed = Command::new("sh").args(["-c", &format!("{FUNCTION}\n{}", request.script)]).output().unwrap();
        let output = request.output(&String::from_utf8(printed.stdout).unwrap()).unwrap();
        assert_eq!((output.text(), output.stderr.as_str(), output.status), (odd.repeat(2), "sorry", Some(3)));
    }
}
