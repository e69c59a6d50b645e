//! Asks tmux for values by their names, and reads them from its reply.

use std::borrow::Cow;
use std::sync::LazyLock;

use perch_host::nonce;
use regex::Regex;

/// tmux 3.4 prints a backslash before a dollar sign that a name follows. This field shows whether a server does.
const DOLLAR: &str = "$a";

pub(crate) struct Format {
    names: &'static [&'static str],
    /// A value or a screen may hold any text, so the marks are new for every call.
    record_mark: String,
    field_mark: String,
}

/// The values of one pane.
pub(crate) struct Record<'a> {
    names: &'static [&'static str],
    values: Vec<&'a str>,
    escapes_dollars: bool,
    /// What tmux printed between these values and the next pane's.
    pub rest: &'a str,
}

impl Format {
    pub fn new(names: &'static [&'static str]) -> Self {
        Self { names, record_mark: nonce(), field_mark: nonce() }
    }

    /// The format as tmux takes it.
    pub fn text(&self) -> String {
        let Self { names, record_mark, field_mark } = self;
        let fields: String = names.iter().map(|name| format!("#{{{name}}}{field_mark}")).collect();
        format!("{record_mark}{DOLLAR}{field_mark}{fields}")
    }

    /// A record that was cut short is left out.
    pub fn records<'a>(&'a self, reply: &'a str) -> impl Iterator<Item = Record<'a>> {
        reply.split(&self.record_mark).skip(1).filter_map(|record| {
            let mut parts = record.splitn(self.names.len() + 2, &self.field_mark);
            let escapes_dollars = parts.next()? != DOLLAR;
            let values = parts.by_ref().take(self.names.len()).collect();
            let rest = parts.next()?.strip_prefix('\n')?;
            Some(Record { names: self.names, values, escapes_dollars, rest })
        })
    }
}

impl Record<'_> {
    pub fn get(&self, name: &str) -> Cow<'_, str> {
        let index = self.names.iter().position(|asked| *asked == name).expect("the format asks for this field");
        if self.escapes_dollars { without_escaped_dollars(self.values[index]) } else { self.values[index].into() }
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.get(name).parse().ok()
    }

    pub fn is_on(&self, name: &str) -> bool {
        let value = self.get(name);
        !["", "0", "off", "no", "false"].iter().any(|off| value.eq_ignore_ascii_case(off))
    }
}

pub(super) fn without_escaped_dollars(text: &str) -> Cow<'_, str> {
    static ESCAPED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\(\$[A-Za-z_{])").expect("the pattern is valid"));
    ESCAPED.replace_all(text, "$1")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(format: &Format, dollar: &str, path: &str, screen: &str) -> String {
        format.text().replace(DOLLAR, dollar).replace("#{id}", "%1").replace("#{path}", path) + "\n" + screen
    }

    #[test]
    fn a_dollar_sign_reads_the_same_from_every_version() {
        let format = Format::new(&["id", "path"]);
        for (dollar, printed) in [("$a", r"/$x/\$y/$1"), (r"\$a", r"/\$x/\\$y/$1")] {
            let reply = reply(&format, dollar, printed, "");
            assert_eq!(format.records(&reply).next().unwrap().get("path"), r"/$x/\$y/$1");
        }
    }
}
