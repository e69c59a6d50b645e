//! Tells whether what a session has said is on a screen. The screen is given in its letters alone.

use perch_protocol::{EventBody, Outcome, Part};

use crate::log::Log;
use crate::subject::{has_end, has_start_or_end, letters};
use crate::{PendingCall, Subject};

/// Fewer letters, as in "Done.", could be on any screen.
const TELLING_LETTERS: usize = 12;
/// A command of no more lines than this leaves room on the screen for what was said before it.
const FEW_LINES: usize = 5;

/// Whether the latest things said are all there, back to the first that together are long enough to be telling.
pub(crate) fn last_are_on(screen: &str, log: &Log) -> bool {
    // A dialog about a call may cover all else.
    if log.pending.iter().any(|call| letters(&call.subject.text()).len() >= TELLING_LETTERS && is_asked(screen, call)) {
        return true;
    }
    let mut letters_seen = 0;
    for words in log.events.iter().rev().filter_map(|event| words_of(&event.body)) {
        let ending = plain_ending(words);
        if !ending.is_empty() && !has_end(screen, &ending) {
            return false;
        }
        letters_seen += ending.chars().count();
        if letters_seen >= TELLING_LETTERS {
            return true;
        }
    }
    false
}

/// Gives the letters of the last lines that are drawn as they are written, which a fence of code or a link is not.
fn plain_ending(markdown: &str) -> String {
    let is_plain = |line: &&str| !line.trim_start().starts_with("```") && !line.contains("](");
    let lines: Vec<&str> = markdown.lines().filter(|line| line.contains(char::is_alphanumeric)).collect();
    let mut stretches = lines.rsplit(|line| !is_plain(line));
    stretches.find(|stretch| !stretch.is_empty()).map(|stretch| letters(&stretch.concat())).unwrap_or_default()
}

pub(crate) fn any_are_on(screen: &str, log: &Log) -> bool {
    let said = log.events.iter().rev().filter_map(|event| words_of(&event.body));
    let mut lines = said.flat_map(str::lines).filter(|line| letters(line).len() >= TELLING_LETTERS);
    lines.any(|line| has_start_or_end(screen, line)) || last_command(log).is_some_and(|text| has_end(screen, text))
}

/// A long command may fill the screen, and leave no room for any words.
fn last_command(log: &Log) -> Option<&str> {
    let last_call = log.events.iter().rev().find_map(|event| match &event.body {
        EventBody::Tool(result) => Some(result),
        _ => None,
    });
    last_call?.arguments["command"].as_str().filter(|command| command.lines().count() > FEW_LINES)
}

/// The name of a file says too little, since any pane in the same folder may show it.
fn is_asked(screen: &str, call: &PendingCall) -> bool {
    match &call.subject {
        Subject::Command(command) => has_start_or_end(screen, command),
        Subject::Edit { diff, .. } => has_end(screen, diff),
        _ => false,
    }
}

/// Calls are left out, since agents fold them away.
fn words_of(body: &EventBody) -> Option<&str> {
    let words = match body {
        EventBody::User(entry) => &entry.text,
        EventBody::Assistant(reply) => &reply.text,
        EventBody::Note { view: Part::Markdown { text }, .. } => text,
        EventBody::TurnEnded { outcome: Outcome::Failed { reason }, .. } => reason,
        _ => return None,
    };
    words.chars().any(char::is_alphanumeric).then_some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_language_of_a_fence_and_the_target_of_a_link_are_not_looked_for() {
        assert_eq!(plain_ending("Run this:\n\n```sh\nmake check\n```\n\nThen look."), "makecheckthenlook");
        assert_eq!(plain_ending("It is mended.\n\nSee [the cart](/home/user/cart.js)."), "itismended");
    }
}
