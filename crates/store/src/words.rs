//! Text on its way into FTS5, and queries that stay text.

/// A search leaves out any further words.
const MAX_TERMS: usize = 32;
/// Notes are recalled by this much of a message's start.
const RECALLING_BYTES: usize = 4096;
const MAX_INDEXED_BYTES: usize = 256 << 10;
/// These words are left out of a recall, since they would bring up any note at all.
const FILLERS: &str = "a about all an and any are as at be but by can could did do does for from had has have he her his \
    how i if in is it its just me my no not now of on or our please s she should so t than that the their them then there \
    these they this to up us was we were what when where which who why will with would you your";

/// Tells whether a character is Chinese, Japanese, Korean or Thai. These have no spaces between words, or have endings
/// attached to them.
fn is_unspaced(ch: char) -> bool {
    matches!(ch, '\u{e00}'..='\u{e7f}' | '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// Makes each character of an unspaced script a word, so that a phrase finds any run of them.
pub(crate) fn spaced(text: &str) -> String {
    let mut spaced = String::new();
    for ch in text[..text.floor_char_boundary(MAX_INDEXED_BYTES)].chars() {
        if is_unspaced(ch) { spaced.extend([' ', ch, ' ']) } else { spaced.push(ch) }
    }
    spaced
}

/// Whatever the text holds, FTS5 reads this as words and never as syntax.
fn phrase(text: &str) -> String {
    format!("\"{}\"", spaced(&text.replace(|ch: char| !ch.is_alphanumeric() && !is_unspaced(ch), " ")))
}

/// The words of a search. Those in quotes stay together.
pub(crate) fn terms(query: &str) -> Vec<&str> {
    let parts = query.split('"').enumerate();
    let terms =
        parts.flat_map(|(index, part)| if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
    terms.filter(|term| term.chars().any(char::is_alphanumeric)).take(MAX_TERMS).collect()
}

/// Matches text that has every term, or the start of a word for each.
pub(crate) fn all_of(terms: &[&str]) -> Option<String> {
    (!terms.is_empty()).then(|| terms.iter().map(|term| phrase(term) + "*").collect::<Vec<_>>().join(" "))
}

/// Matches text that has any telling word of `message`.
pub(crate) fn any_of(message: &str) -> Option<String> {
    let message = message[..message.floor_char_boundary(RECALLING_BYTES)].to_lowercase();
    let mut phrases: Vec<String> = Vec::new();
    for word in message.split(|ch: char| !ch.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let chars: Vec<char> = word.chars().collect();
        if chars.len() > 2 && chars.iter().copied().any(is_unspaced) {
            phrases.extend(chars.windows(2).map(|pair| phrase(&String::from_iter(pair))));
        } else if !FILLERS.split_whitespace().any(|filler| filler == word) {
            phrases.push(phrase(word));
        }
    }
    phrases.truncate(4 * MAX_TERMS);
    (!phrases.is_empty()).then(|| phrases.join(" OR "))
}
