//! Matches shell commands against rules.

use wildmatch::WildMatch;

/// What lets a command line run a second command, or write where its words do not say.
const OPERATORS: [char; 13] = [';', '&', '|', '<', '>', '(', ')', '`', '$', '\n', '\r', '{', '}'];

/// Only a simple command can be allowed by a rule.
pub(crate) fn is_allowed_by(pattern: &str, command: &str) -> bool {
    is_simple(command.trim()) && shlex::split(command).is_some_and(|words| matches(pattern, &words.join(" ")))
}

/// A denial looks at every part, and past what merely starts another program.
pub(crate) fn is_denied_by(pattern: &str, command: &str) -> bool {
    let unquoted = command.replace(['"', '\'', '\\'], "");
    let in_part = |part: &str| {
        let words: Vec<&str> = part.split_whitespace().collect();
        (0..words.len()).take(8).any(|start| {
            let program = words[start].rsplit('/').next().unwrap_or_default();
            [program, words[start]]
                .iter()
                .any(|first| matches(pattern, &[&[*first], &words[start + 1..]].concat().join(" ")))
        })
    };
    matches(pattern, command.trim()) || unquoted.split(OPERATORS).any(in_part)
}

/// `cargo test *` also covers `cargo test`.
fn matches(pattern: &str, command: &str) -> bool {
    WildMatch::new(pattern).matches(command) || pattern.strip_suffix(" *") == Some(command)
}

fn is_simple(command: &str) -> bool {
    let mut quote = None;
    command.chars().all(|ch| {
        match (quote, ch) {
            (Some(open), _) if ch == open => quote = None,
            (Some('\''), _) => {}
            // An escape or a comment would change where a quote ends.
            (_, '\\' | '$' | '`') | (None, '#') => return false,
            (None, '\'' | '"') => quote = Some(ch),
            (None, _) => return !OPERATORS.contains(&ch),
            (Some(_), _) => {}
        }
        true
    }) && quote.is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_for_one_command_never_covers_a_compound_or_substituted_one() {
        for simple in ["cargo test", "cargo  test -p 'a;b' \"c|d\"", "cargo test '$x'\n"] {
            assert!(is_allowed_by("cargo test *", simple), "{simple}");
        }
        let tails = [
            "; rm x",
            " && rm x",
            " | sh",
            " $(rm x)",
            " `rm x`",
            " \"$(rm x)\"",
            " > x",
            "\nrm x",
            " <(x)",
            " &",
            " \\'; x '",
            " #'\nx #'",
            " 'a",
            "s",
        ];
        for tail in tails {
            assert!(!is_allowed_by("cargo test *", &format!("cargo test{tail}")), "{tail}");
        }
        assert!(!is_allowed_by("cargo test *", "PATH=. cargo test"));
    }

    #[test]
    fn a_denial_finds_the_command_in_any_part() {
        for command in
            ["git push", "ls && git  push -f", "echo $(git push)", "A=1 /usr/bin/git 'push'", "sh -c \"git push\""]
        {
            assert!(is_denied_by("git push *", command), "{command}");
        }
        assert!(!is_denied_by("git push *", "git status"));
    }
}
