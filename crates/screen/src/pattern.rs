/// Gives a regular expression that is compiled on first use.
macro_rules! pattern {
    ($source:literal) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("the pattern is valid"));
        &*PATTERN
    }};
}

pub(crate) use pattern;
