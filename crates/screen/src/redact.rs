//! Takes likely secrets out of text before it leaves the machine or is stored.

use regex::Captures;
use unicode_width::UnicodeWidthStr;

use crate::pattern;

const MARK: &str = "[redacted]";

/// With `cols`, lines that the terminal wrapped are joined first, since a key may span them.
pub fn redact(text: &str, cols: Option<usize>) -> String {
    let mut joined = String::new();
    for line in text.split_inclusive('\n') {
        let row = line.trim_end_matches('\n');
        let wrapped = cols == Some(row.width()) && row.ends_with(|ch: char| ch.is_ascii_graphic());
        joined += if wrapped { row } else { line };
    }

    let private_key = pattern!(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|$)");
    let text = private_key.replace_all(&joined, MARK);
    let text = pattern!(r"(://[^ \n:/@]*:)[^ \n@]+@").replace_all(&text, format!("${{1}}{MARK}@"));
    let named = pattern!(
        r#"((?i-u:(?:passw(?:or)?d|passphrase|pwd|secret|token|api[_ -]?key|access[_-]?key|private[_-]?key|credentials?|cookie|[a-z]_key|[a-z]_pass)(?:_[a-z_]+)?["']? *(?:=>|:=|[:=]) *|authorization["']?: *["']?(?:[a-z]+ )?|bearer |--(?:password|token|api-key|secret) ))("[^"\n]+"|'[^'\n]+'|[^ \n"',;]{4,})"#
    );
    let text = named.replace_all(&text, format!("${{1}}{MARK}"));
    // A prompt may echo the secret that is typed at it.
    let echoed = pattern!(
        r"(?m)((?i-u:\b(?:pin|otp|passcode|passphrase|password|secret|token|api key)\b)[^:\n]{0,60}: +)[^ \n]+ *$"
    );
    let text = echoed.replace_all(&text, format!("${{1}}{MARK}"));
    // Perch's own invitations go too, whether link, code or QR code, since each is the key to a shell.
    let invitation = pattern!(r"(?m)pair\?key=[^ \n]+|^ *[0-9A-Z]{4}-[0-9A-Z]{4} *$|(?:^ *█[█▀▄ ]{24,}(?:\n|$))+");
    let text = invitation.replace_all(&text, MARK);
    let prefixed = pattern!(
        r"(?-u:\b)(?:(?:[sprk]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|AIza|ya29\.|perch_)[A-Za-z0-9_-]{16,}|A[KS]IA[A-Z0-9]{16}|eyJ[A-Za-z0-9_-]{8,}(?:\.[A-Za-z0-9_-]+){1,2})"
    );
    let text = prefixed.replace_all(&text, MARK);
    let long_word = pattern!(r"[A-Za-z0-9+/_=-]{32,}");
    long_word
        .replace_all(&text, |found: &Captures| if looks_random(&found[0]) { MARK } else { &found[0] }.to_owned())
        .into_owned()
}

/// Names and paths seldom switch between capitals, small letters and digits. Keys do it all the time.
fn looks_random(word: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let letters: Vec<u8> = word.bytes().filter(u8::is_ascii_alphanumeric).collect();
    let switches = letters.windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
    letters.iter().any(u8::is_ascii_digit) && switches * 10 >= letters.len() * 3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn likely_secrets_go() {
        let made_up = "Zq8xW3vT7rN2mK5jH9gF4dS1aP6oL0iU";
        for text in [
            "export DB_PASSWORD=hunter2".to_owned(),
            "{\"api_key\": \"hunter2 and more\"}".to_owned(),
            "AWS_SECRET_ACCESS_KEY = hunter2".to_owned(),
            "postgres://app:hunter2@db/shop".to_owned(),
            "curl -H 'Authorization: Basic hunter2'".to_owned(),
            "Enter the PIN for this card: hunter2".to_owned(),
            "open https://perch.example/pair?key=hunter2".to_owned(),
            "mysql --password hunter2".to_owned(),
            "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2".to_owned(),
            "using sk-test-hunter2hunter2hunter2".to_owned(),
            format!("got {made_up}"),
        ] {
            let redacted = redact(&text, None);
            assert!(!redacted.contains("hunter2") && !redacted.contains(made_up), "{redacted}");
        }
    }

    #[test]
    fn a_pairing_code_and_its_qr_code_go() {
        let row = "████ ▄▄▄▄▄ █▀▄█▀ ▄▀█ ▄▄▄▄▄ ████\n";
        assert_eq!(redact(&format!("{row}{row}\nOr type:\n  CFQH-88EE"), None), "[redacted]\nOr type:\n[redacted]");
    }

    #[test]
    fn a_key_that_wraps_goes_whole() {
        assert_eq!(redact("key sk-abcdefghijklm\nnopqrstuvwxyz\nnext", Some(20)), "key [redacted]\nnext");
    }

    #[test]
    fn ordinary_text_stays() {
        let text = "Password:\nTokens: 2.4k sent\n/home/dev/projects/shop2/src/components/CheckoutForm.tsx https://a.example:8080/x";
        assert_eq!(redact(text, None), text);
    }
}
