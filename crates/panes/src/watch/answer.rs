//! Answers a pane's dialog: press one key, look, and only then decide the next.

use std::time::Duration;

use perch_protocol::{Answer, AskId, AskKind, Delivery, Effect, Key, Timestamp};

use super::Message;
use super::pane::Pane;
use super::typist::ECHO;
use crate::PaneError;
use crate::shape::words::WORDS;
use crate::shape::{Choice, Dialog, Layout};
use crate::tmux::Pasting;
use crate::tracker::Tracker;

const CLOSING: Duration = Duration::from_secs(2);
/// A key that answers by itself may first move the cursor or echo, for one frame.
const SECOND_THOUGHTS: Duration = Duration::from_millis(120);
const MOVE: Duration = Duration::from_millis(600);

const LONGEST_LIST: usize = 40;

const CHANGED: PaneError = PaneError::Incomplete("The question changed while it was being answered, so Perch stopped.");

/// An answer that fits its dialog.
enum Plan {
    Message(String),
    Text(String),
    /// Types an option's key at a prompt.
    Key(String),
    Choose(usize),
    Escape,
    Tick(Vec<usize>),
}

impl Pane {
    pub(super) async fn answer(&mut self, ask: &AskId, answer: Answer) -> Result<Delivery, PaneError> {
        let dialog =
            self.tracker.dialog().filter(|_| self.tracker.open_ask() == Some(ask)).ok_or(PaneError::Stale)?.clone();
        self.check_input()?;
        let plan = self.plan(&dialog, answer)?;

        // Spent, and stored as spent, before the first key.
        self.tracker.begin_answer();
        self.tracker.mark_seen();
        let result = async {
            self.save().await?;
            self.look().await?;
            self.same(&dialog).ok_or(PaneError::Stale)?;
            match plan {
                Plan::Message(text) => self.send(Message { text, submit: true, ..Message::default() }).await,
                Plan::Text(text) => self.fill_in(&dialog, &text).await,
                Plan::Key(key) => self.type_key(&dialog, &key).await,
                Plan::Choose(index) => self.choose(&dialog, index).await,
                Plan::Escape => self.close_with(&dialog, Key::Escape).await,
                Plan::Tick(wanted) => self.tick(&dialog, &wanted).await,
            }
        }
        .await;
        self.tracker.finish_answer(matches!(result, Ok(Delivery::Sent)), Timestamp::now());
        result
    }

    fn plan(&self, dialog: &Dialog, answer: Answer) -> Result<Plan, PaneError> {
        let bad = |message: &str| Err(PaneError::BadInput(message.to_owned()));
        let at_prompt = dialog.layout == Layout::Line || self.tracker.look().facts.line_mode();
        if at_prompt && !dialog.typed.is_empty() {
            return Err(PaneError::Draft(if dialog.kind == AskKind::Secret {
                "…".to_owned()
            } else {
                dialog.typed.clone()
            }));
        }
        let chosen = match answer {
            Answer::Options(chosen) => chosen,
            Answer::Text(text) => {
                self.check_text(&text)?;
                return match dialog.layout {
                    Layout::Prose if text.trim().is_empty() => bad("The answer is empty."),
                    Layout::Prose => match &self.tracker.shape().draft {
                        Some(draft) => Err(PaneError::Draft(draft.clone())),
                        None => Ok(Plan::Message(text)),
                    },
                    _ if text.contains(['\n', '\r']) => bad("This question takes one line."),
                    Layout::Column { editing: true } => Ok(Plan::Text(text)),
                    // Where single keys answer, the second letter would answer the next question.
                    Layout::Line if dialog.choices.is_empty() || self.tracker.look().facts.line_mode() => {
                        Ok(Plan::Text(text))
                    }
                    _ => bad("This question takes one of its options, not text."),
                };
            }
        };
        if chosen.iter().any(|index| *index >= dialog.choices.len()) {
            return bad("There is no such option. Indexes start at 0.");
        }
        let is_standing = |index: &usize| dialog.choices[*index].option.effect == Effect::Standing;
        if dialog.partial && dialog.kind == AskKind::Approval && chosen.iter().any(is_standing) {
            return Err(PaneError::Partial);
        }
        let is_box = |index: &usize| dialog.choices[*index].option.checked.is_some();
        match chosen[..] {
            _ if dialog.has_boxes() && !at_prompt && chosen.iter().all(is_box) => Ok(Plan::Tick(chosen)),
            [index] => match &dialog.choices[index].key {
                Some(key) if key == Choice::ESCAPE => Ok(Plan::Escape),
                Some(key) if at_prompt => Ok(Plan::Key(key.clone())),
                _ if at_prompt => bad("This option stands for text. Answer with the text itself."),
                None if self.tracker.shape().dialog.as_ref().is_none_or(|seen| seen.selected.is_none()) => {
                    bad("Perch cannot see where this menu's cursor is. Use the keys in the pane's bar.")
                }
                _ => Ok(Plan::Choose(index)),
            },
            _ => bad("This question takes exactly one option."),
        }
    }

    async fn choose(&mut self, dialog: &Dialog, index: usize) -> Result<Delivery, PaneError> {
        let digit = dialog.choices[index].key.as_deref().and_then(|key| key.parse::<char>().ok());
        let by_shape = self.tracker.shape().dialog.is_some();
        let is_selected = by_shape && dialog.selected == Some(index);
        if let Some(digit) = digit.filter(|_| !is_selected && dialog.layout != (Layout::Column { editing: true })) {
            let reacted = self.step(dialog, Key::Char(digit), ECHO).await?;
            if self.has_gone(dialog, if reacted { SECOND_THOUGHTS } else { Duration::ZERO }).await {
                return Ok(Delivery::Confirmed);
            }
            // Without a cursor to check, an Enter would be a guess.
            if !by_shape || self.same(dialog).is_some_and(|now| now.selected.is_none()) {
                return Ok(Delivery::Sent);
            }
        }
        self.move_to(dialog, index).await?;
        if !is_selected
            && self.same(dialog).is_some_and(|now| now.layout == Layout::Column { editing: true })
            && dialog.layout != (Layout::Column { editing: true })
        {
            // The option is a text field. The dialog comes back as an ask that takes the text.
            return Ok(Delivery::Confirmed);
        }
        self.confirm(dialog).await
    }

    async fn tick(&mut self, dialog: &Dialog, wanted: &[usize]) -> Result<Delivery, PaneError> {
        for index in 0..dialog.choices.len() {
            let is_wrong = |now: &Dialog| {
                now.choices[index].option.checked.is_some_and(|checked| checked != wanted.contains(&index))
            };
            if is_wrong(self.same(dialog).ok_or(CHANGED)?) {
                self.move_to(dialog, index).await?;
                self.step(dialog, Key::Char(' '), MOVE).await?;
                if is_wrong(self.same(dialog).ok_or(CHANGED)?) {
                    return Err(PaneError::Incomplete("Space did not tick the box, so nothing was submitted."));
                }
            }
        }
        match dialog.choices.iter().position(is_submit_button) {
            Some(button) => self.move_to(dialog, button).await?,
            None if dialog.scrolls => return self.submit_below(dialog.clone()).await,
            None => {}
        }
        self.confirm(dialog).await
    }

    /// Walks down a list of boxes whose button is out of view. Until there, Enter would only tick.
    async fn submit_below(&mut self, mut dialog: Dialog) -> Result<Delivery, PaneError> {
        for _ in 0..LONGEST_LIST {
            if dialog.selected.is_some_and(|index| is_submit_button(&dialog.choices[index])) {
                return self.confirm(&dialog).await;
            }
            self.press(Key::Down).await?;
            self.wait_until(MOVE, |tracker| tracker.dialog().is_some_and(|now| *now != dialog)).await?;
            let moved = self
                .tracker
                .dialog()
                .filter(|now| (&now.prompt, &now.subject) == (&dialog.prompt, &dialog.subject) && **now != dialog);
            let Some(moved) = moved else { break };
            dialog = moved.clone();
        }
        Err(PaneError::Incomplete(
            "The boxes are ticked, but Perch found no button to submit them. Use the keys in the pane's bar.",
        ))
    }

    async fn move_to(&mut self, dialog: &Dialog, index: usize) -> Result<(), PaneError> {
        let mut by_tab = false;
        for _ in 0..=2 * dialog.choices.len() {
            let selected = self.same(dialog).and_then(|now| now.selected).ok_or(CHANGED)?;
            let key = match (dialog.layout, selected < index) {
                _ if selected == index => return Ok(()),
                _ if by_tab => Key::Tab,
                (Layout::Row, true) => Key::Right,
                (Layout::Row, false) => Key::Left,
                (_, true) => Key::Down,
                (_, false) => Key::Up,
            };
            if !self.step(dialog, key, MOVE).await? {
                if by_tab || dialog.layout != Layout::Row {
                    break;
                }
                by_tab = true;
            }
        }
        Err(PaneError::Incomplete("The menu's cursor did not move to that option, so Enter was not pressed."))
    }

    async fn type_key(&mut self, dialog: &Dialog, key: &str) -> Result<Delivery, PaneError> {
        let tty = self.tracker.look().facts.process.tty;
        let Some(letter) = key.parse::<char>().ok().filter(|_| !self.tracker.look().facts.line_mode()) else {
            return self.fill_in(dialog, key).await;
        };
        let reacted = self.step(dialog, Key::Char(letter), ECHO).await?;
        if self.has_gone(dialog, if reacted { SECOND_THOUGHTS } else { Duration::ZERO }).await
            || self.tracker.look().facts.process.tty != tty
        {
            return Ok(Delivery::Confirmed);
        }
        // Only an editor that shows the letter and keeps asking wants an Enter.
        if self.same(dialog).is_some_and(|now| now.typed == key) {
            self.confirm(dialog).await
        } else {
            Ok(Delivery::Sent)
        }
    }

    async fn fill_in(&mut self, dialog: &Dialog, text: &str) -> Result<Delivery, PaneError> {
        let before = self.tracker.look().facts.clone();
        if !text.is_empty() {
            if dialog.kind != AskKind::Secret {
                self.tracker.typed(text);
            } else if !before.hides_input() {
                self.echoed_secret = Some(text.to_owned());
            }
            self.paste(text, Pasting::AsText).await?;
        }
        let facts = &self.tracker.look().facts;
        let same_reader =
            (&facts.process.foreground, facts.process.tty) == (&before.process.foreground, before.process.tty);
        // The echo may change how the dialog looks, or hide it from shape, but not what it asks.
        let asks_the_same = match &self.tracker.shape().dialog {
            Some(now) => dialog.is_continued_by(now),
            None => {
                before.line_mode()
                    || dialog.layout == Layout::Line
                        && !self.tracker.shape().has_input
                        && facts.cursor.map(|at| at.row) == before.cursor.map(|at| at.row)
            }
        };
        if !same_reader || !asks_the_same {
            return if text.chars().count() == 1 && !before.line_mode() {
                Ok(Delivery::Confirmed)
            } else {
                Err(CHANGED)
            };
        }
        let filled = self.tracker.dialog().cloned();
        let delivery = self.confirm(filled.as_ref().unwrap_or(dialog)).await;
        self.tracker.typed("\n");
        delivery
    }

    async fn confirm(&mut self, dialog: &Dialog) -> Result<Delivery, PaneError> {
        self.close_with(dialog, Key::Enter).await
    }

    async fn close_with(&mut self, dialog: &Dialog, key: Key) -> Result<Delivery, PaneError> {
        self.press(key).await?;
        Ok(if self.has_gone(dialog, CLOSING).await { Delivery::Confirmed } else { Delivery::Sent })
    }

    /// Presses a key, and returns whether the dialog showed any effect.
    async fn step(&mut self, dialog: &Dialog, key: Key, patience: Duration) -> Result<bool, PaneError> {
        let before = self.same(dialog).ok_or(CHANGED)?.clone();
        self.press(key).await?;
        let Ok(reacted) = self.wait_until(patience, |tracker| tracker.dialog() != Some(&before)).await else {
            return Ok(true);
        };
        if self.same(dialog).is_none() && !matches!(key, Key::Char(ch) if ch != ' ') {
            // A moving cursor closes nothing, so this look probably fell between erasing and drawing.
            self.wait_until(SECOND_THOUGHTS, |tracker| shows(tracker, dialog)).await?;
        }
        Ok(reacted)
    }

    /// A pane that closes has lost its dialog too.
    async fn has_gone(&mut self, dialog: &Dialog, patience: Duration) -> bool {
        !shows(&self.tracker, dialog)
            || self.wait_until(patience, |tracker| !shows(tracker, dialog)).await.unwrap_or(true)
    }

    /// The dialog as it looks now, if it is still there.
    fn same(&self, dialog: &Dialog) -> Option<&Dialog> {
        self.tracker.dialog().filter(|_| shows(&self.tracker, dialog))
    }
}

fn is_submit_button(choice: &Choice) -> bool {
    choice.option.checked.is_none() && WORDS.submit.starts(&choice.option.label)
}

fn shows(tracker: &Tracker, dialog: &Dialog) -> bool {
    tracker
        .dialog()
        .is_some_and(|now| now.fingerprint == dialog.fingerprint && now.choices.len() == dialog.choices.len())
}
