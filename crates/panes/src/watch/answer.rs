//! Answers a pane's dialog: press one key, look, and only then decide the next.

use std::time::Duration;

use perch_protocol::{Answer, AskId, AskKind, Delivery, Effect, Key, Timestamp};
use perch_screen::shape::words::WORDS;
use perch_screen::shape::{Choice, Dialog, Layout};
use perch_transcripts::{Answered, Decision};

use super::Message;
use super::pane::Pane;
use super::typist::ECHO;
use crate::PaneError;
use crate::tmux::Pasting;
use crate::tracker::Tracker;

const CLOSING: Duration = Duration::from_secs(2);
/// A key that answers by itself may first move the cursor or echo, for one frame.
const SECOND_THOUGHTS: Duration = Duration::from_millis(120);
const MOVE: Duration = Duration::from_millis(600);

const LONGEST_LIST: usize = 40;

const NOT_ON_SCREEN: &str = "This dialog is not on the screen, so it cannot be answered here. Open the pane.";
const CHANGED: PaneError = PaneError::Incomplete("The question changed while it was being answered, so Perch stopped.");

/// An answer that fits its dialog.
enum Plan {
    Message(String),
    Text(String),
    /// Types an option's key at a prompt.
    Key(String),
    Choose(usize),
    Press(Key),
    /// Nothing on the screen can be chosen, so only the agent's daemon can take the answer.
    Unseen,
    Tick(Vec<usize>),
}

pub(super) async fn answer(pane: &mut Pane, ask: &AskId, answer: Answer) -> Result<Delivery, PaneError> {
    if pane.tracker.open_ask() != Some(ask) {
        return Err(PaneError::Stale);
    }
    let dialog = pane.tracker.dialog().ok_or(PaneError::Stale)?.clone();
    pane.check_input()?;
    let direct = pane.tracker.direct_line().zip(decision_in(&dialog, &answer));
    let plan =
        if direct.is_some() && dialog.layout == Layout::Hidden { Plan::Unseen } else { plan(pane, &dialog, answer)? };

    // The ask's id is spent, and stored as spent, before the first key is pressed.
    pane.tracker.begin_answer();
    pane.tracker.mark_seen();
    let result = async {
        // A full disk must not keep the user from answering, and the id stays spent for as long as Perch runs.
        if let Err(error) = pane.save().await {
            tracing::warn!("cannot store that an ask has been answered: {error}");
        }
        pane.look().await?;
        same(pane, &dialog).ok_or(PaneError::Stale)?;
        if let Some(((daemon, call), decision)) = direct {
            match daemon.answer(&**pane.shared.tmux.host(), &call, decision).await {
                Answered::Taken => return Ok(after_daemon(pane, &dialog).await),
                Answered::Sent => return Ok(Delivery::Sent),
                Answered::No => pane.look().await?,
            }
            same(pane, &dialog).ok_or(PaneError::Stale)?;
        }
        match plan {
            Plan::Unseen => Err(PaneError::BadInput(NOT_ON_SCREEN.to_owned())),
            Plan::Message(text) => super::send::send(pane, Message { text, submit: true, ..Message::default() }).await,
            Plan::Text(text) => fill_in(pane, &dialog, &text).await,
            Plan::Key(key) => type_key(pane, &dialog, &key).await,
            Plan::Choose(index) => choose(pane, &dialog, index).await,
            Plan::Press(key) => close_with(pane, &dialog, key).await,
            Plan::Tick(wanted) => tick(pane, &dialog, &wanted).await,
        }
    }
    .await;
    // A question in prose stays in the agent's record until the reply has been written there too.
    let lingers = matches!(result, Ok(Delivery::Sent))
        || result.is_ok() && matches!(dialog.layout, Layout::Prose | Layout::Hidden);
    pane.tracker.finish_answer(lingers, Timestamp::now());
    result
}

/// A standing grant is left to the terminal, since only its own words say what is granted.
fn decision_in(dialog: &Dialog, answer: &Answer) -> Option<Decision> {
    let [index] = answer.options() else { return None };
    match dialog.choices.get(*index)?.option.effect {
        Effect::Once => Some(Decision::AllowOnce),
        Effect::Refuse => Some(Decision::Refuse),
        Effect::Standing | Effect::Unknown => None,
    }
}

/// The daemon has confirmed the answer. The wait is only so that the dialog is not offered again while it closes.
async fn after_daemon(pane: &mut Pane, dialog: &Dialog) -> Delivery {
    has_gone(pane, dialog, CLOSING).await;
    Delivery::Confirmed
}

fn plan(pane: &Pane, dialog: &Dialog, answer: Answer) -> Result<Plan, PaneError> {
    let bad = |message: &str| Err(PaneError::BadInput(message.to_owned()));
    if dialog.layout == Layout::Hidden {
        return bad(NOT_ON_SCREEN);
    }
    if dialog.layout == Layout::Unread {
        return bad("Perch cannot make out what this program offers. Answer it with keys.");
    }
    let at_prompt = dialog.layout == Layout::Line || pane.tracker.look().facts.line_mode();
    if at_prompt && !dialog.typed.is_empty() {
        return Err(PaneError::Draft(if dialog.kind == AskKind::Secret {
            "…".to_owned()
        } else {
            dialog.typed.clone()
        }));
    }
    let chosen = match answer {
        Answer::Options(chosen) => chosen,
        Answer::Refusal { option, .. } => vec![option],
        Answer::Text(text) => {
            pane.check_text(&text)?;
            return match dialog.layout {
                Layout::Prose if text.trim().is_empty() => bad("The answer is empty."),
                Layout::Prose => match &pane.tracker.shape().draft {
                    Some(draft) => Err(PaneError::Draft(draft.clone())),
                    None => Ok(Plan::Message(text)),
                },
                _ if text.contains(['\n', '\r']) => bad("This question takes one line."),
                Layout::Column { editing: true } => Ok(Plan::Text(text)),
                // Where single keys answer, the second letter would answer the next question.
                Layout::Line if dialog.choices.is_empty() || pane.tracker.look().facts.line_mode() => {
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
            Some(key)
                if [Choice::ESCAPE, Choice::ENTER].contains(&key.as_str()) || key.starts_with(Choice::CONTROL) =>
            {
                key.parse().map(Plan::Press).or_else(|_| bad("This option has no key that Perch can press."))
            }
            Some(key) if at_prompt => Ok(Plan::Key(key.clone())),
            _ if at_prompt => bad("This option stands for text. Answer with the text itself."),
            None if pane.tracker.shape().dialog.as_ref().is_none_or(|seen| seen.selected.is_none()) => {
                bad("Perch cannot see where this menu's cursor is. Use the keys in the pane's bar.")
            }
            _ => Ok(Plan::Choose(index)),
        },
        _ => bad("This question takes exactly one option."),
    }
}

async fn choose(pane: &mut Pane, dialog: &Dialog, index: usize) -> Result<Delivery, PaneError> {
    let digit = dialog.choices[index].key.as_deref().and_then(|key| key.parse::<char>().ok());
    let by_shape = pane.tracker.shape().dialog.is_some();
    let is_selected = by_shape && dialog.selected == Some(index);
    if let Some(digit) = digit
        && !is_selected
        && dialog.layout != (Layout::Column { editing: true })
    {
        let reacted = step(pane, dialog, Key::Char(digit), ECHO).await?;
        if has_gone(pane, dialog, if reacted { SECOND_THOUGHTS } else { Duration::ZERO }).await {
            return Ok(Delivery::Confirmed);
        }
        // Without a cursor to check, an Enter would be a guess.
        if !by_shape || same(pane, dialog).is_some_and(|now| now.selected.is_none()) {
            return Ok(Delivery::Sent);
        }
    }
    move_to(pane, dialog, index).await?;
    if !is_selected
        && same(pane, dialog).is_some_and(|now| now.layout == Layout::Column { editing: true })
        && dialog.layout != (Layout::Column { editing: true })
    {
        // The option is a text field. The dialog comes back as an ask that takes the text.
        return Ok(Delivery::Confirmed);
    }
    confirm(pane, dialog).await
}

async fn tick(pane: &mut Pane, dialog: &Dialog, wanted: &[usize]) -> Result<Delivery, PaneError> {
    for index in 0..dialog.choices.len() {
        let is_wrong =
            |now: &Dialog| now.choices[index].option.checked.is_some_and(|checked| checked != wanted.contains(&index));
        if is_wrong(same(pane, dialog).ok_or(CHANGED)?) {
            move_to(pane, dialog, index).await?;
            step(pane, dialog, Key::Char(' '), MOVE).await?;
            if is_wrong(same(pane, dialog).ok_or(CHANGED)?) {
                return Err(PaneError::Incomplete("Space did not tick the box, so nothing was submitted."));
            }
        }
    }
    match dialog.choices.iter().position(is_submit_button) {
        Some(button) => move_to(pane, dialog, button).await?,
        None if dialog.scrolls => return submit_below(pane, dialog.clone()).await,
        None => {}
    }
    confirm(pane, dialog).await
}

/// Walks down a list of boxes whose button is out of view. Until there, Enter would only tick.
async fn submit_below(pane: &mut Pane, mut dialog: Dialog) -> Result<Delivery, PaneError> {
    for _ in 0..LONGEST_LIST {
        if dialog.selected.is_some_and(|index| is_submit_button(&dialog.choices[index])) {
            return confirm(pane, &dialog).await;
        }
        pane.press(Key::Down).await?;
        pane.wait_until(MOVE, |tracker| tracker.dialog().is_some_and(|now| *now != dialog)).await?;
        let moved = pane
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

async fn move_to(pane: &mut Pane, dialog: &Dialog, index: usize) -> Result<(), PaneError> {
    let mut by_tab = false;
    for _ in 0..=2 * dialog.choices.len() {
        let selected = same(pane, dialog).and_then(|now| now.selected).ok_or(CHANGED)?;
        let key = match (dialog.layout, selected < index) {
            _ if selected == index => return Ok(()),
            _ if by_tab => Key::Tab,
            (Layout::Row, true) => Key::Right,
            (Layout::Row, false) => Key::Left,
            (_, true) => Key::Down,
            (_, false) => Key::Up,
        };
        if !step(pane, dialog, key, MOVE).await? {
            if by_tab || dialog.layout != Layout::Row {
                break;
            }
            by_tab = true;
        }
    }
    Err(PaneError::Incomplete("The menu's cursor did not move to that option, so Enter was not pressed."))
}

async fn type_key(pane: &mut Pane, dialog: &Dialog, key: &str) -> Result<Delivery, PaneError> {
    let tty = pane.tracker.look().facts.process.tty;
    if pane.tracker.look().facts.line_mode() {
        return fill_in(pane, dialog, key).await;
    }
    let Ok(letter) = key.parse::<char>() else {
        return fill_in(pane, dialog, key).await;
    };
    let reacted = step(pane, dialog, Key::Char(letter), ECHO).await?;
    if has_gone(pane, dialog, if reacted { SECOND_THOUGHTS } else { Duration::ZERO }).await
        || pane.tracker.look().facts.process.tty != tty
    {
        return Ok(Delivery::Confirmed);
    }
    // Only an editor that shows the letter and keeps asking wants an Enter.
    if same(pane, dialog).is_some_and(|now| now.typed == key) {
        confirm(pane, dialog).await
    } else {
        Ok(Delivery::Sent)
    }
}

async fn fill_in(pane: &mut Pane, dialog: &Dialog, text: &str) -> Result<Delivery, PaneError> {
    let before = pane.tracker.look().facts.clone();
    if !text.is_empty() {
        if dialog.kind != AskKind::Secret {
            pane.tracker.typed(text);
        } else if !before.hides_input() {
            pane.echoed_secret = Some(text.to_owned());
        }
        pane.paste(text, Pasting::AsText).await?;
    }
    let facts = &pane.tracker.look().facts;
    let same_reader =
        (&facts.process.foreground, facts.process.tty) == (&before.process.foreground, before.process.tty);
    // The echo may change how the dialog looks, or hide it from shape, but not what it asks.
    let asks_the_same = match &pane.tracker.shape().dialog {
        Some(now) => dialog.is_continued_by(now),
        None => {
            before.line_mode()
                || dialog.layout == Layout::Line
                    && !pane.tracker.shape().has_input
                    && facts.cursor.map(|at| at.row) == before.cursor.map(|at| at.row)
        }
    };
    if !same_reader || !asks_the_same {
        return if text.chars().count() == 1 && !before.line_mode() { Ok(Delivery::Confirmed) } else { Err(CHANGED) };
    }
    let filled = pane.tracker.dialog().cloned();
    let delivery = confirm(pane, filled.as_ref().unwrap_or(dialog)).await;
    pane.tracker.typed("\n");
    delivery
}

async fn confirm(pane: &mut Pane, dialog: &Dialog) -> Result<Delivery, PaneError> {
    close_with(pane, dialog, Key::Enter).await
}

async fn close_with(pane: &mut Pane, dialog: &Dialog, key: Key) -> Result<Delivery, PaneError> {
    pane.press(key).await?;
    Ok(if has_gone(pane, dialog, CLOSING).await { Delivery::Confirmed } else { Delivery::Sent })
}

/// Presses a key, and returns whether the dialog showed any effect.
async fn step(pane: &mut Pane, dialog: &Dialog, key: Key, patience: Duration) -> Result<bool, PaneError> {
    let before = same(pane, dialog).ok_or(CHANGED)?.clone();
    pane.press(key).await?;
    let Ok(reacted) = pane.wait_until(patience, |tracker| tracker.dialog() != Some(&before)).await else {
        return Ok(true);
    };
    if same(pane, dialog).is_none() && !matches!(key, Key::Char(ch) if ch != ' ') {
        // A moving cursor closes nothing, so this look probably fell between erasing and drawing.
        pane.wait_until(SECOND_THOUGHTS, |tracker| shows(tracker, dialog)).await?;
    }
    Ok(reacted)
}

/// A pane that closes has lost its dialog too.
async fn has_gone(pane: &mut Pane, dialog: &Dialog, patience: Duration) -> bool {
    !shows(&pane.tracker, dialog) || pane.wait_until(patience, |tracker| !shows(tracker, dialog)).await.unwrap_or(true)
}

/// The dialog as it looks now, if it is still there.
fn same<'a>(pane: &'a Pane, dialog: &Dialog) -> Option<&'a Dialog> {
    if shows(&pane.tracker, dialog) { pane.tracker.dialog() } else { None }
}

fn is_submit_button(choice: &Choice) -> bool {
    choice.option.checked.is_none() && WORDS.submit.starts(&choice.option.label)
}

fn shows(tracker: &Tracker, dialog: &Dialog) -> bool {
    tracker
        .dialog()
        .is_some_and(|now| now.fingerprint == dialog.fingerprint && now.choices.len() == dialog.choices.len())
}
