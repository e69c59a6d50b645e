//! Holds the few plain words that shape relies on. They are data: see `data/words.toml`.

use std::sync::LazyLock;

use perch_protocol::Effect;
use serde::Deserialize;

pub static WORDS: LazyLock<Words> =
    LazyLock::new(|| toml::from_str(include_str!("../../data/words.toml")).expect("words.toml is valid"));

#[derive(Deserialize)]
pub struct Words {
    pub agree: List,
    pub refuse: List,
    pub lasting: List,
    pub consent: List,
    pub secret: List,
    pub submit: List,
    pub choose: List,
    pub interrupt: List,
    pub leave: List,
    pub watching: List,
    pub context: List,
    pub remaining: List,
    pub plan: List,
    pub accept_edits: List,
    pub bypass: List,
    pub unasked: List,
}

#[derive(Deserialize)]
pub struct List(Vec<String>);

impl List {
    pub fn find(&self, text: &str) -> Option<&str> {
        let text = spaced(text);
        self.0.iter().map(String::as_str).find(|word| text.contains(word) && text.contains(&format!(" {word} ")))
    }

    pub fn occurs_in(&self, text: &str) -> bool {
        self.find(text).is_some()
    }

    pub fn is(&self, text: &str) -> bool {
        self.0.iter().any(|word| word.eq_ignore_ascii_case(text))
    }

    pub fn starts(&self, text: &str) -> bool {
        let text = spaced(text);
        self.0.iter().any(|word| text.starts_with(&format!(" {word} ")))
    }
}

/// Gives the text as lower-case words with a space on each side. Brackets vanish, so that `(Y)es` is one word.
fn spaced(text: &str) -> String {
    let text = text.to_lowercase().replace(['(', ')', '[', ']'], "");
    let words: Vec<&str> = text.split(|ch: char| !ch.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format!(" {} ", words.join(" "))
}

/// Works out what an option grants. `Once` may be offered on a lock screen, so any doubt gives something else.
pub fn effect(label: &str, note: Option<&str>) -> Effect {
    let lasting = WORDS.lasting.occurs_in(label);
    if WORDS.refuse.starts(label) {
        return if lasting { Effect::Unknown } else { Effect::Refuse };
    }
    if lasting {
        return Effect::Standing;
    }
    let words = spaced(label);
    let adds_more = [" and ", " also ", " for "].iter().any(|joiner| words.contains(joiner))
        || note.is_some_and(|note| WORDS.lasting.occurs_in(note));
    if WORDS.agree.starts(label) && !adds_more { Effect::Once } else { Effect::Unknown }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_yes_counts_as_once() {
        for (label, expected) in [
            ("(Y)es", Effect::Once),
            ("Allow once", Effect::Once),
            ("Yes, and stop asking again", Effect::Standing),
            ("Allow for this session", Effect::Standing),
            ("Yes, and switch gear", Effect::Unknown),
            ("No, and say why", Effect::Refuse),
            ("Nothing", Effect::Unknown),
            ("Deny always", Effect::Unknown),
        ] {
            assert_eq!(effect(label, None), expected, "{label}");
        }
    }
}
