//! Gets arguments past a remote login shell, whichever it is, unread.
//!
//! `ssh` can only send a line for that shell. So the line is always the same script, followed by words in which every
//! character that any shell could act on is written as an octal escape. The script turns them back.

use std::fmt::Write;

/// What a login prints ends here.
const MARK: &[u8] = b"\nperch-output\n";
/// It has no quote, backslash or `!`, on which shells disagree. A session without a terminal has a short PATH.
const SCRIPT: &str = concat!(
    r#"for word do shift; case $word in *0[0-3][0-7][0-7]*) word=$(printf %b. "$word"); word=${word%.};; esac; "#,
    r#"set -- "$@" "$word"; done; PATH=$PATH:$HOME/.local/bin:/usr/local/bin:/opt/homebrew/bin; "#,
    r#"echo; echo perch-output; exec "$@""#,
);

pub(super) fn command_line(argv: &[String]) -> String {
    let mut line = format!("exec sh -c '{SCRIPT}' sh");
    for word in argv {
        line += " '";
        for byte in word.bytes() {
            if byte.is_ascii_alphanumeric() || b" +,-./:=@_".contains(&byte) {
                line.push(byte.into());
            } else {
                let _ = write!(line, "\\0{byte:03o}");
            }
        }
        line += "'";
    }
    line
}

/// The program's own output, if it came as far as starting.
pub(super) fn after_greeting(output: &[u8]) -> Option<&[u8]> {
    output.windows(MARK.len()).position(|window| window == MARK).map(|start| &output[start + MARK.len()..])
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_shell_hands_the_words_on_unread(random in prop::collection::vec("[\\x01-\\x7fé日]{0,12}", 0..6)) {
            let odd = ["$(echo a)", "`echo b`", "'; exit 7; '", "\\c\\\\", "a\n\n", "", "!x", "*", "~", "0101", "\\0101", "%s"];
            let words: Vec<String> = odd.map(str::to_owned).into_iter().chain(random).collect();
            let line = command_line(&[vec!["printf".to_owned(), "%s\\0".to_owned()], words.clone()].concat());
            for shell in ["sh", "bash", "zsh", "fish"] {
                let output = Command::new(shell).args(["-c", &format!("printf welcome; {line}")]).output().unwrap();
                let printed = String::from_utf8(after_greeting(&output.stdout).unwrap().to_vec()).unwrap();
                prop_assert_eq!(printed.split_terminator('\0').collect::<Vec<_>>(), words.clone(), "{}", shell);
            }
        }
    }
}
