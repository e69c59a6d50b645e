//! Text and numbers as people read them.

/// Shortens `text` to at most `max` characters, ending in an ellipsis if anything was cut.
pub fn clip(text: &str, max: usize) -> String {
    if text.chars().nth(max).is_none() {
        return text.to_owned();
    }
    let kept: String = text.chars().take(max.saturating_sub(1)).collect();
    format!("{}…", kept.trim_end())
}

/// Puts `text` on one line, with single spaces.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Replaces each control character in `text` with a space.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// The start of `text`, on one line of at most `max` characters.
pub fn excerpt(text: &str, max: usize) -> String {
    clip(&one_line(&text[..text.floor_char_boundary(8 * max)]), max)
}

/// The innermost cause, which for a failed connection is the part that says why.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// Writes a count as `431`, `18.4k`, `200k` or `1.2M`.
pub fn short_count(count: u64) -> String {
    let scaled = |unit: u64, sign: char| match (
        count.saturating_add(unit / 20) / unit,
        count.saturating_add(unit / 20) % unit / (unit / 10),
    ) {
        (whole, 0) => format!("{whole}{sign}"),
        (whole, tenth) => format!("{whole}.{tenth}{sign}"),
    };
    match count {
        0..1000 => count.to_string(),
        1000..999_950 => scaled(1000, 'k'),
        _ => scaled(1_000_000, 'M'),
    }
}

/// Writes a cost as `$0.21`, or as `$0.004` for less than a cent.
pub fn dollars(cost: f64) -> String {
    match (cost * 1000.0).round() as u64 {
        mills @ 1..10 => format!("$0.00{mills}"),
        _ => {
            let cents = (cost * 100.0).round() as u64;
            format!("${}.{:02}", cents / 100, cents % 100)
        }
    }
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Lists the first few names, and counts the rest.
pub fn some_names(names: &[String]) -> String {
    const SHOWN: usize = 8;
    let shown: Vec<String> = names.iter().take(SHOWN).map(|name| clip(name, 120)).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cost_is_rounded_once() {
        assert_eq!([0.1845, 0.0096, 0.004, 1.999].map(dollars), ["$0.18", "$0.01", "$0.004", "$2.00"]);
    }

    #[test]
    fn clip_counts_characters_not_bytes() {
        assert_eq!(clip("日本語", 3), "日本語");
        assert_eq!(clip("日本語です", 3), "日本…");
    }
}
