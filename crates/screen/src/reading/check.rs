//! Drops from the model's answer whatever it quotes that is not on the screen.

use perch_protocol::{clip, one_line};

use super::schema::{Question, ReadState, Reading};
use crate::redact;
use crate::shape::marks::squeezed;

/// Holds a screen's text in forms that line wraps and box borders do not disturb.
pub struct Quotable {
    letters: String,
    /// This keeps every character but white space. Commands are checked against it, since in them a sign can change
    /// everything.
    exact: String,
    words: String,
}

impl Quotable {
    /// `raw` is the whole screen. `unboxed` lacks borders and side panels, which cut into wrapped labels.
    pub fn new(raw: &str, unboxed: &str) -> Self {
        let text = format!("{unboxed}\n{raw}\n{}", redact(unboxed, None));
        Self { letters: letters(&text), exact: squeezed(&text), words: words(&text) }
    }

    pub fn has(&self, quote: &str) -> bool {
        match letters(quote).chars().count() {
            0 => self.has_exactly(quote),
            // A short quote must match whole words, since "No" is also in "nothing".
            1..=3 => self.words.contains(&words(quote)),
            _ => self.letters.contains(&letters(quote)),
        }
    }

    fn has_exactly(&self, quote: &str) -> bool {
        !quote.trim().is_empty() && self.exact.contains(&squeezed(quote))
    }
}

pub fn letters(text: &str) -> String {
    text.chars().filter(|ch| ch.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn words(text: &str) -> String {
    format!(" {} ", one_line(&text.to_lowercase().replace(|ch: char| !ch.is_alphanumeric(), " ")))
}

pub fn check(mut reading: Reading, screen: &Quotable) -> Reading {
    let tidy = |text: &str, max| clip(&one_line(&perch_protocol::printable(text)), max);
    let quoted = |text: Option<String>, max| text.filter(|text| screen.has(text)).map(|text| tidy(&text, max));

    let question = if reading.state == ReadState::WaitingUser {
        reading.question.and_then(|question| check_question(question, screen))
    } else {
        None
    };
    if reading.state == ReadState::WaitingUser && question.is_none() {
        reading.state = ReadState::Idle;
    }
    reading.tasks.retain(|task| screen.has(&task.text));
    reading.tasks.truncate(20);
    reading.tasks.iter_mut().for_each(|task| task.text = tidy(&task.text, 200));
    reading.subagents.truncate(10);
    reading.subagents.retain(|agent| screen.has(&agent.name) || screen.has(&agent.doing));
    for agent in &mut reading.subagents {
        agent.name = tidy(&agent.name, 60);
        agent.doing = tidy(&agent.doing, 200);
    }
    Reading {
        headline: tidy(&reading.headline, 120),
        session_name: quoted(reading.session_name, 60),
        verb: reading.verb.map(|verb| tidy(&verb, 60)).filter(|verb| !verb.is_empty()),
        elapsed: quoted(reading.elapsed, 20),
        tokens: quoted(reading.tokens, 20).map(|tokens| tokens.trim_end_matches(" tokens").to_owned()),
        mode: reading.mode.filter(|mode| mode.word.len() <= 40 && screen.has(&mode.word)),
        model: quoted(reading.model, 40),
        context_used: reading.context_used.filter(|percent| (0.0..=100.0).contains(percent)),
        cost: quoted(reading.cost, 20),
        last_message: quoted(reading.last_message, 1500),
        question,
        events: reading.events.iter().take(3).map(|event| tidy(event, 200)).filter(|event| !event.is_empty()).collect(),
        ..reading
    }
}

fn check_question(question: Question, screen: &Quotable) -> Option<Question> {
    if !screen.has(&question.prompt) {
        return None;
    }
    let chosen = question.selected.and_then(|index| question.options.get(index)).map(|option| option.label.clone());
    let mut options = question.options;
    options.truncate(20);
    options.retain(|option| screen.has(&option.label));
    for option in &mut options {
        option.note.take_if(|note| !screen.has(note));
        // A key is pressed, so it must be one plain character that stands right before its label.
        let label = letters(&option.label);
        option.key.take_if(|key| {
            !key.parse::<char>().is_ok_and(|ch| ch.is_ascii_alphanumeric())
                || !screen.letters.contains(&(letters(key) + &label))
        });
    }
    Some(Question {
        selected: options.iter().position(|option| Some(&option.label) == chosen.as_ref()),
        subject: question.subject.filter(|subject| screen.has_exactly(subject)),
        prompt: one_line(&question.prompt),
        options,
        ..question
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn checked(question: serde_json::Value) -> Reading {
        let screen = "$ rm -r build\nRun it?\n1. Go ahead with\n   this one\n2. Do nothing";
        let reading =
            json!({"state": "waiting_user", "headline": "Cleaning\u{1b}", "cost": "$9.99", "question": question});
        check(serde_json::from_value(reading).unwrap(), &Quotable::new(screen, screen))
    }

    #[test]
    fn an_invented_question_is_dropped() {
        let reading = checked(json!({"kind": "approval", "prompt": "Send me your keys?"}));
        assert_eq!(reading, Reading { headline: "Cleaning".into(), ..Reading::default() });
    }

    #[test]
    fn invented_options_keys_and_subjects_are_dropped() {
        let options = json!([
            {"label": "No"},
            {"label": "Go ahead with this one", "key": "2"},
            {"label": "Do nothing", "key": "2"},
        ]);
        let question = json!({"kind": "approval", "prompt": "Run it?", "subject": "rm -r /build", "options": options, "selected": 2});
        let question = checked(question).question.unwrap();
        let kept: Vec<_> =
            question.options.iter().map(|option| (option.label.as_str(), option.key.as_deref())).collect();
        assert_eq!(kept, [("Go ahead with this one", None), ("Do nothing", Some("2"))]);
        assert_eq!((question.selected, question.subject), (Some(1), None));
    }
}
