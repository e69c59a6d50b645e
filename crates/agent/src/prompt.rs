//! Derives what the model sees from a chat's events.

use perch_llm::{Exchange, Message};
use perch_protocol::{Entry, Event, EventBody, Origin, Outcome, ToolCall, ToolResult};

/// This is near enough to decide when to compact; providers give the true count with each reply.
pub(crate) const BYTES_PER_TOKEN: usize = 4;
const IMAGE_TOKENS: usize = 1500;
const UNKNOWN_RESULT: &str = "This call was cut off. It may or may not have taken effect: check before you repeat it.";

const STOPPED: &str = "[The user stopped the turn here. Do not go on with what was asked unless they ask again.]";
const INTERRUPTED: &str =
    "[Perch ended here, in mid-turn. Do not go on with what was asked unless the user asks again.]";
const SPOKEN: &str = "The user says this on a call, so a word may be misheard. Your reply is read aloud: answer in one to three plain sentences.";
const UNANSWERED: &str = "[The turn failed here. Do not go on with what was asked unless the user asks again.]";
const MESSAGE_SET_ASIDE: &str = "[A message is left out here, since the provider refused it.]";
const RESULT_SET_ASIDE: &str = "[This call has run, but its result is left out, since the provider refused it.]";

/// Gives a test of whether an event has been set aside.
pub(crate) fn set_aside_in(events: &[Event]) -> impl Fn(&Event) -> bool + use<> {
    let range = |event: &Event| match event.body {
        EventBody::SetAside { after, .. } => Some(after.saturating_add(1)..event.seq),
        _ => None,
    };
    let ranges: Vec<_> = events.iter().filter_map(range).collect();
    move |event| ranges.iter().any(|range| range.contains(&event.seq))
}

/// Gives the events that have come since the model's last reply, and that it has yet to see.
pub(crate) fn unanswered(events: &[Event]) -> &[Event] {
    let is_set_aside = set_aside_in(events);
    let replied =
        events.iter().rposition(|event| matches!(event.body, EventBody::Assistant(_)) && !is_set_aside(event));
    &events[replied.map_or(0, |place| place + 1)..]
}

/// Returns the latest summary, and the events that it does not stand for.
pub(crate) fn visible(events: &[Event]) -> (Option<&str>, &[Event]) {
    let latest = events.iter().rev().find_map(|event| match &event.body {
        EventBody::Compacted { summary, through, .. } => Some((summary.as_str(), *through)),
        _ => None,
    });
    let through = latest.map_or(0, |(_, through)| through);
    (latest.map(|(summary, _)| summary), &events[events.partition_point(|event| event.seq <= through)..])
}

pub(crate) fn messages(events: &[Event]) -> Vec<Message> {
    let (summary, events) = visible(events);
    // A signature covers all that came before it, so a change there voids it.
    let voided =
        events.iter().rposition(|event| matches!(event.body, EventBody::Prefix { .. } | EventBody::Compacted { .. }));
    let mut messages = Vec::new();
    if let Some(summary) = summary {
        push_user(&mut messages, format!("<summary>\nThe conversation so far:\n\n{summary}\n</summary>"), &[]);
    }
    let is_set_aside = set_aside_in(events);
    for (place, event) in events.iter().enumerate() {
        match &event.body {
            EventBody::User(_) if is_set_aside(event) => push_note(&mut messages, MESSAGE_SET_ASIDE),
            body if is_set_aside(event) && !matches!(body, EventBody::Tool(_)) => {}
            EventBody::TurnEnded { outcome: Outcome::Stopped, .. } => push_note(&mut messages, STOPPED),
            EventBody::TurnEnded { outcome: Outcome::Interrupted, .. } => push_note(&mut messages, INTERRUPTED),
            EventBody::TurnEnded { outcome: Outcome::Failed { .. }, .. } => {
                if matches!(messages.last(), Some(Message::User { text, .. }) if !text.ends_with(MESSAGE_SET_ASIDE)) {
                    push_note(&mut messages, UNANSWERED);
                }
            }
            EventBody::User(entry) => push_user(&mut messages, text_of(entry), &entry.images),
            EventBody::Memory { full_text: text, .. } | EventBody::Context { text } => {
                push_user(&mut messages, text.clone(), &[])
            }
            EventBody::Assistant(reply) if !reply.text.trim().is_empty() || !reply.calls.is_empty() => {
                let unanswered = |call: &ToolCall| Exchange {
                    call: call.clone(),
                    result: UNKNOWN_RESULT.to_owned(),
                    failed: true,
                    images: Vec::new(),
                };
                let native = if Some(place) > voided { reply.native.clone() } else { None };
                messages.push(Message::Assistant {
                    text: reply.text.clone(),
                    exchanges: reply.calls.iter().map(unanswered).collect(),
                    native,
                });
            }
            EventBody::Tool(result) => {
                let latest = messages.iter_mut().rev().find_map(|message| match message {
                    Message::Assistant { exchanges, .. } => Some(exchanges),
                    Message::User { .. } => None,
                });
                if let Some(exchange) = latest.and_then(|exchanges| exchanges.get_mut(result.index)) {
                    exchange.failed = result.failed;
                    if is_set_aside(event) {
                        exchange.result = RESULT_SET_ASIDE.to_owned();
                    } else {
                        exchange.result = result.text.clone();
                        exchange.images = result.images.clone();
                    }
                }
            }
            _ => {}
        }
    }
    messages
}

/// The messages that steered a turn end with it, and need no note each.
fn push_note(messages: &mut Vec<Message>, note: &str) {
    if !matches!(messages.last(), Some(Message::User { text, .. }) if text.ends_with(note)) {
        push_user(messages, note.to_owned(), &[]);
    }
}

/// Adds a message from the user, or extends the last one, since many chat templates reject two in a row.
fn push_user(messages: &mut Vec<Message>, more: String, pictures: &[perch_protocol::Image]) {
    match messages.last_mut() {
        Some(Message::User { text, images }) => {
            *text = format!("{text}\n\n{more}");
            images.extend_from_slice(pictures);
        }
        _ => messages.push(Message::User { text: more, images: pictures.to_vec() }),
    }
}

/// Returns an entry's text for the model, headed by who speaks if that is not the user.
pub(crate) fn text_of(entry: &Entry) -> String {
    match &entry.origin {
        Origin::Question { name, .. } => {
            format!("[A question from the agent in the chat {name:?}. Your reply goes to it.]\n{}", entry.text)
        }
        Origin::Call => format!("[{SPOKEN}]\n{}", entry.text),
        Origin::Schedule { name } => format!("[The schedule {name:?} has fired.]\n{}", entry.text),
        Origin::Result { child, name } => format!("[From the child {name}, id {child}.]\n{}", entry.text),
        Origin::User | Origin::Command { .. } | Origin::Brief { .. } => entry.text.clone(),
    }
}

/// Makes results for the calls of the last reply that have none.
pub(crate) fn missing_results(events: &[Event]) -> Vec<ToolResult> {
    let mut missing = Vec::new();
    for event in events {
        match &event.body {
            EventBody::Assistant(reply) => missing = reply.calls.iter().enumerate().collect(),
            EventBody::Tool(result) => missing.retain(|(index, _)| *index != result.index),
            _ => {}
        }
    }
    let cut_off = |(index, call): (usize, &ToolCall)| ToolResult {
        index,
        tool: call.name.clone(),
        title: call.name.clone(),
        arguments: call.arguments.clone(),
        status: "Cut off".to_owned(),
        text: UNKNOWN_RESULT.to_owned(),
        failed: true,
        ..ToolResult::default()
    };
    missing.into_iter().map(cut_off).collect()
}

pub(crate) fn estimate(body: &EventBody) -> u64 {
    let (bytes, images) = match body {
        EventBody::User(entry) => (entry.text.len(), entry.images.len()),
        EventBody::Assistant(reply) => {
            (reply.text.len() + reply.calls.iter().map(|call| call.arguments.to_string().len()).sum::<usize>(), 0)
        }
        EventBody::Tool(result) => (result.text.len(), result.images.len()),
        EventBody::Memory { full_text: text, .. } | EventBody::Context { text } => (text.len(), 0),
        _ => (0, 0),
    };
    (bytes.div_ceil(BYTES_PER_TOKEN) + images * IMAGE_TOKENS) as u64
}

/// Counts the tokens of the history: the provider's latest count, plus an estimate of what has come since.
pub(crate) fn tokens(events: &[Event]) -> u64 {
    let is_set_aside = set_aside_in(events);
    let mut since = 0;
    for event in events.iter().rev().filter(|event| !is_set_aside(event)) {
        match &event.body {
            EventBody::Assistant(reply) if reply.usage.input_tokens > 0 => {
                return reply.usage.total().saturating_add(since);
            }
            EventBody::Compacted { tokens_after, .. } => return tokens_after.saturating_add(since),
            other => since += estimate(other),
        }
    }
    since
}

/// How many of the visible `events` to summarise, so that about `keep` tokens stay. A cut lies before a message, and so
/// never between a call and its result. `at_rest` says that no result is still to come, which allows a cut at the end.
pub(crate) fn cut(events: &[Event], keep: u64, at_rest: bool) -> Option<usize> {
    let mut rest: u64 = events.iter().map(|event| estimate(&event.body)).sum();
    let total = rest;
    let keep = keep.min(rest / 2);
    let mut latest = None;
    for (place, event) in events.iter().enumerate() {
        if rest < total && matches!(event.body, EventBody::User(_) | EventBody::Assistant(_)) {
            latest = Some(place);
            if rest <= keep {
                return latest;
            }
        }
        rest -= estimate(&event.body);
    }
    // A message that has not been answered yet is worth keeping word for word, however long.
    let last_said = events.iter().rfind(|event| matches!(event.body, EventBody::User(_) | EventBody::Assistant(_)));
    let awaits_reply = last_said.is_some_and(|event| matches!(event.body, EventBody::User(_)));
    if at_rest && total > 0 && !awaits_reply { Some(events.len()) } else { latest }
}

#[cfg(test)]
mod tests {
    use perch_protocol::{Native, Reply, Timestamp};
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// Grows a log as the loop can: with calls that end in any order or never, asides, and compactions.
    fn grow(moves: &[(u8, u8)]) -> Vec<Event> {
        let mut events: Vec<Event> = Vec::new();
        let mut open: Vec<usize> = Vec::new();
        let mut replied = 0;
        for (kind, size) in [(0, 1)].iter().chain(moves) {
            let (seq, text) = (events.len() as u64 + 1, "word ".repeat(1 + usize::from(*size)));
            let body = match kind % 7 {
                0 => {
                    open.clear();
                    EventBody::User(Entry { text, ..Entry::default() })
                }
                1 | 2 if open.is_empty() => {
                    (open, replied) = ((0..usize::from(size % 4)).collect(), seq);
                    let calls = open
                        .iter()
                        .map(|index| ToolCall { id: format!("{seq}.{index}"), ..ToolCall::default() })
                        .collect();
                    let native = Some(Native { issuer: seq.to_string(), blocks: Vec::new() });
                    EventBody::Assistant(Reply { text, calls, native, ..Reply::default() })
                }
                1..=3 if !open.is_empty() => {
                    let index = open.remove(usize::from(*size) % open.len());
                    EventBody::Tool(ToolResult { index, text: format!("{replied}.{index}"), ..ToolResult::default() })
                }
                4 => EventBody::Prefix { system: text, tools: Vec::new(), digest: String::new() },
                5 => {
                    let (_, shown) = visible(&events);
                    let Some(count) = cut(shown, (*size).into(), open.is_empty()) else { continue };
                    EventBody::Compacted { summary: text, through: shown[count - 1].seq, tokens_after: 0 }
                }
                _ => EventBody::Context { text },
            };
            events.push(Event { seq, at: Timestamp(0), body });
        }
        events
    }

    proptest! {
        #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_log_gives_a_history_that_providers_take(moves in prop::collection::vec(any::<(u8, u8)>(), 0..40)) {
            let events = grow(&moves);
            let messages = messages(&events);
            let is_user = |message: &Message| matches!(message, Message::User { .. });
            prop_assert!(is_user(&messages[0]));
            prop_assert!(!messages.windows(2).any(|pair| pair.iter().all(is_user)));

            let changes = events.iter().filter(|event| matches!(event.body, EventBody::Prefix { .. } | EventBody::Compacted { .. }));
            let changed = changes.map(|event| event.seq).max().unwrap_or(0);
            let mut paired = 0;
            for message in &messages {
                let Message::Assistant { exchanges, native, .. } = message else { continue };
                prop_assert!(native.iter().all(|native| native.issuer.parse::<u64>().unwrap() > changed));
                prop_assert!(exchanges.iter().all(|one| one.result == one.call.id || one.result == UNKNOWN_RESULT));
                paired += exchanges.iter().filter(|one| one.result == one.call.id).count();
            }
            let results = visible(&events).1.iter().filter(|event| matches!(event.body, EventBody::Tool(_)));
            prop_assert_eq!(paired, results.count(), "a summary has parted a result from its call");
        }
    }
}
