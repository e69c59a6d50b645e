//! What a notification says and offers.

use perch_protocol::{Ask, AskId, AskKind, Effect, clip, one_line};
use serde_json::json;

use crate::{Topic, Wait};

/// The action that takes typed text. Every other is named by its option's index.
pub const REPLY_ACTION: &str = "reply";
/// A push service need take only 4,096 bytes, padding and encryption included.
const MAX_PAYLOAD_BYTES: usize = 3000;
/// About what an expanded notification shows. Nobody may approve what they cannot read.
const MAX_BODY_CHARS: usize = 400;
const MAX_BODY_LINES: usize = 8;
const PARTIAL: &str = "Only part of this is in view.";
const MAX_LISTED: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notification {
    pub title: String,
    pub body: String,
    /// A tap on the notification opens this path.
    pub path: String,
    /// The waits that it stands for.
    pub tags: Vec<String>,
    /// The ask that the actions answer.
    pub ask: Option<AskId>,
    pub actions: Vec<Action>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    pub name: String,
    pub title: String,
}

impl Notification {
    pub fn plain(title: &str, body: &str) -> Self {
        Self {
            title: clip(title, 80),
            body: clip(body, MAX_BODY_CHARS),
            path: "/".into(),
            tags: Vec::new(),
            ask: None,
            actions: Vec::new(),
        }
    }

    pub fn of(waits: &[&Wait], hide_content: bool) -> Self {
        let mut notification = match waits {
            [wait] => Self::single(wait),
            _ => {
                let lines: Vec<String> = waits
                    .iter()
                    .take(MAX_LISTED)
                    .map(|wait| clip(&one_line(&format!("{}: {}", wait.source, text_of(wait))), 75))
                    .collect();
                Self::plain(&format!("{} things wait for you", waits.len()), &lines.join("\n"))
            }
        };
        if hide_content {
            notification = Self { path: notification.path, ..Self::plain("Perch", "Something waits for you.") };
        }
        Self { tags: waits.iter().take(MAX_LISTED * 4).map(|wait| wait.tag.clone()).collect(), ..notification }
    }

    fn single(wait: &Wait) -> Self {
        let ask = match (&wait.topic, &wait.pane) {
            (Topic::Ask(ask), _) => ask,
            (Topic::Finished(text), Some(pane)) => {
                return Self {
                    path: format!("/panes/{pane}"),
                    ..Self::plain(&format!("{} has finished", wait.source), text)
                };
            }
            (Topic::Failed(text), Some(pane)) => {
                return Self {
                    path: format!("/panes/{pane}"),
                    ..Self::plain(&format!("{} has failed", wait.source), text)
                };
            }
            (Topic::ChatEnded { chat, has_failed, text }, _) => {
                let title =
                    format!("{} has {}", clip(&wait.source, 60), if *has_failed { "failed" } else { "finished" });
                return Self { path: format!("/chats/{chat}"), ..Self::plain(&title, text) };
            }
            _ => return Self::plain(&wait.source, text_of(wait)),
        };
        let subject = if ask.kind == AskKind::Secret { "" } else { ask.subject.as_deref().unwrap_or_default() };
        let lines: Vec<&str> = ask
            .partial
            .then_some(PARTIAL)
            .into_iter()
            .chain([ask.prompt.as_str()])
            .chain(subject.lines().map(str::trim))
            .filter(|line| !line.is_empty())
            .collect();
        let plain = Self::plain(&format!("{} needs you", wait.source), &lines.join("\n"));
        let is_whole = plain.body == lines.join("\n") && lines.len() <= MAX_BODY_LINES;
        let actions = match ask.kind {
            // Any reply to a question might approve something, so only a refusal is offered.
            _ if ask.partial => refusal(ask).into_iter().collect(),
            AskKind::Question => actions(ask),
            _ if is_whole => actions(ask),
            _ => Vec::new(),
        };
        Self { path: format!("/inbox/{}", ask.id), ask: Some(ask.id.clone()), actions, ..plain }
    }

    /// Encodes this in Declarative Web Push's form, which iOS shows by itself and other browsers hand to the
    /// service worker. `open` are the tags of all waits, so that stale notifications can be closed.
    pub fn payload(&self, origin: &str, reply_token: Option<&str>, open: &[String], badge: usize) -> Vec<u8> {
        let actions: Vec<_> =
            self.actions.iter().map(|action| json!({"action": action.name, "title": action.title})).collect();
        let encode = |open: Option<&[String]>, body: &str, actions: &[_]| {
            let shown = json!({"title": self.title, "body": body, "navigate": format!("{origin}{}", self.path), "tag": self.tags.first().map_or("perch", String::as_str)});
            let ours =
                json!({"path": self.path, "tags": self.tags, "token": reply_token, "actions": actions, "open": open});
            json!({"web_push": 8030, "notification": shown, "app_badge": badge, "perch": ours}).to_string().into_bytes()
        };
        let attempts = [encode(Some(open), &self.body, &actions), encode(None, &self.body, &actions)];
        attempts
            .into_iter()
            .find(|payload| payload.len() <= MAX_PAYLOAD_BYTES)
            .unwrap_or_else(|| encode(None, &clip(&self.body, 80), &[]))
    }

    /// Makes a smaller copy, for a service that finds the whole too large.
    pub fn shrunk(&self) -> Self {
        Self {
            body: clip(&self.body, 80),
            actions: Vec::new(),
            tags: self.tags.iter().take(1).cloned().collect(),
            ..self.clone()
        }
    }
}

fn text_of(wait: &Wait) -> &str {
    match &wait.topic {
        Topic::Ask(ask) => &ask.prompt,
        Topic::Finished(text) | Topic::Failed(text) | Topic::ChatEnded { text, .. } | Topic::Notice(text) => text,
    }
}

/// Offers at most two actions, as platforms allow. Without any, a tap opens the ask.
fn actions(ask: &Ask) -> Vec<Action> {
    let first = |effect| ask.options.iter().position(|option| option.effect == effect);
    let is_short = ask.options.len() <= 2 && first(Effect::Standing).is_none();
    let indexes = match ask.kind {
        AskKind::Secret | AskKind::Picker => Vec::new(),
        _ if ask.is_multiple() => Vec::new(),
        _ if ask.options.is_empty() && ask.takes_text => {
            return vec![Action { name: REPLY_ACTION.into(), title: "Reply".into() }];
        }
        AskKind::Choice | AskKind::Question if is_short => (0..ask.options.len()).collect(),
        AskKind::Choice | AskKind::Question => Vec::new(),
        AskKind::Approval => first(Effect::Once)
            .map(|once| [once].into_iter().chain(first(Effect::Refuse)).collect())
            .unwrap_or_default(),
    };
    indexes.into_iter().map(|index| action(ask, index)).collect()
}

fn refusal(ask: &Ask) -> Option<Action> {
    let index = ask.options.iter().position(|option| option.effect == Effect::Refuse)?;
    (ask.kind == AskKind::Approval).then(|| action(ask, index))
}

fn action(ask: &Ask, index: usize) -> Action {
    Action { name: index.to_string(), title: clip(&ask.options[index].label, 40) }
}

#[cfg(test)]
mod tests {
    use perch_protocol::{AskOption, Timestamp};

    use super::*;

    fn wait(kind: AskKind, effects: &[Effect], subject: &str) -> Wait {
        let options = effects
            .iter()
            .map(|effect| AskOption { label: format!("{effect:?}"), effect: *effect, ..AskOption::default() })
            .collect();
        let ask = Ask {
            id: AskId::new("a"),
            kind,
            prompt: "Run it?".into(),
            subject: Some(subject.into()),
            partial: false,
            is_plan: false,
            options,
            selected: None,
            takes_text: effects.is_empty(),
            pane: None,
            agent: None,
            opened_at: Timestamp(0),
        };
        Wait {
            tag: "a".into(),
            since: Timestamp(0),
            source: "billing".into(),
            pane: None,
            topic: Topic::Ask(Box::new(ask)),
        }
    }

    fn offered(wait: &Wait) -> Vec<String> {
        Notification::of(&[wait], false).actions.into_iter().map(|action| action.name).collect()
    }

    #[test]
    fn actions_never_grant_more_than_what_is_shown() {
        use Effect::{Once, Refuse, Standing, Unknown};
        for (kind, effects, expected) in [
            (AskKind::Approval, &[Standing, Once, Unknown, Refuse][..], &["1", "3"][..]),
            (AskKind::Approval, &[Standing, Refuse], &[]),
            (AskKind::Approval, &[Unknown, Unknown, Unknown], &[]),
            (AskKind::Choice, &[Unknown, Unknown], &["0", "1"]),
            (AskKind::Choice, &[Standing, Unknown], &[]),
            (AskKind::Choice, &[Unknown, Unknown, Unknown], &[]),
            (AskKind::Question, &[], &["reply"]),
            (AskKind::Secret, &[], &[]),
        ] {
            assert_eq!(offered(&wait(kind, effects, "ls")), expected, "{kind:?} {effects:?}");
        }
        assert!(
            offered(&wait(AskKind::Approval, &[Once, Refuse], &format!("ls {}; rm -rf ~", "a".repeat(400)))).is_empty()
        );
    }

    #[test]
    fn a_partial_ask_says_so_first_and_has_no_button_that_approves() {
        for (kind, effects, expected) in [
            (AskKind::Approval, &[Effect::Once, Effect::Refuse][..], &["1"][..]),
            (AskKind::Choice, &[Effect::Unknown, Effect::Unknown], &[]),
            (AskKind::Question, &[], &[]),
        ] {
            let mut wait = wait(kind, effects, "echo 46");
            let Topic::Ask(ask) = &mut wait.topic else { unreachable!() };
            ask.partial = true;
            assert_eq!(offered(&wait), expected, "{kind:?}");
            assert_eq!(Notification::of(&[&wait], false).body, format!("{PARTIAL}\nRun it?\necho 46"));
        }
    }

    #[test]
    fn hidden_content_leaves_only_the_link() {
        let hidden = Notification::of(&[&wait(AskKind::Approval, &[Effect::Once, Effect::Refuse], "ls")], true);
        let payload = String::from_utf8(hidden.payload("https://perch.example", None, &[], 1)).unwrap();
        assert!(
            payload.contains("https://perch.example/inbox/a")
                && !["billing", "Run it", "Once"].iter().any(|text| payload.contains(text))
        );
    }

    #[test]
    fn the_largest_notification_fits_a_push() {
        let mut wait = wait(AskKind::Question, &[], &"\u{1}😀".repeat(2000));
        (wait.source, wait.tag) = ("😀".repeat(500), "t".repeat(50));
        for waits in [vec![&wait], vec![&wait; 100]] {
            let payload = Notification::of(&waits, false).payload(
                "https://perch.example",
                Some("token"),
                &vec![wait.tag.clone(); 100],
                1,
            );
            assert!(payload.len() <= MAX_PAYLOAD_BYTES, "{}", payload.len());
        }
    }
}
