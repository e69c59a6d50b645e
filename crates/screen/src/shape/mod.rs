//! Reads a screen from process facts and from layout that all terminal programs share.
//!
//! Nothing here may match a vendor's wording: a card must survive every label being renamed.

mod buttons;
mod dialog;
mod heading;
mod input;
mod item;
mod line;
mod list;
pub mod marks;
mod menu;
mod overlay;
pub mod partial;
mod review;
mod rows;
mod sheet;
mod status;
mod status_bar;
mod step;
mod stopped;
mod transcript;
pub mod words;

use perch_protocol::{Details, PaneState};

pub use self::dialog::{Choice, Dialog, Layout};
use self::input::Input;
use self::rows::Row;
pub use self::sheet::Sheet;
use crate::program::{Kind, Program};
use crate::{Blocked, Facts, digest};

/// Holds what is seen in one look at a pane.
pub struct Sight<'a> {
    pub sheet: &'a Sheet,
    pub facts: &'a Facts,
    /// This says whether the screen has been changing of late.
    pub moving: bool,
    /// This is what Perch last typed there, ending in a newline once it was submitted.
    pub own_text: &'a str,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub program: Program,
    pub state: PaneState,
    pub dialog: Option<Dialog>,
    /// Where no dialog can be made out, this is what the program probably asks if it stays as it is.
    pub guess: Option<Dialog>,
    /// This is set if the program seems to be a server.
    pub serves: bool,
    /// This says whether there is a prompt or an input box that takes a message.
    pub has_input: bool,
    pub draft: Option<String>,
    /// This is set if a spinner or a hint says that the program is busy, as against motion alone.
    pub shows_work: bool,
    /// This is what the user last asked an agent to do.
    pub request: Option<String>,
    pub details: Details,
    /// This hash changes with any text above the input, other than a progress line.
    pub content: u64,
    /// This hash is like `content`, but ignores clocks and counters too.
    pub meaning: u64,
    /// These are the words on the screen, as a program would read them.
    pub text: String,
}

struct Page<'a> {
    rows: &'a [Row],
    width: usize,
    facts: &'a Facts,
    program: Program,
    moving: bool,
    own_text: &'a str,
}

impl Page<'_> {
    /// Tells whether the cursor stands at the start of an empty line under all else, as after ordinary output.
    fn output_ends_at_cursor(&self) -> bool {
        let is_under_all = |row| self.rows.get(row..).is_none_or(|rest: &[Row]| rest.iter().all(Row::is_blank));
        !self.facts.alternate_screen
            && self.facts.visible_cursor().is_some_and(|cursor| cursor.col == 0 && is_under_all(cursor.row))
    }
}

pub fn read(sight: &Sight) -> Shape {
    let facts = sight.facts;
    let rows = &sight.sheet.rows;
    let width = facts.cols.unwrap_or_else(|| rows.iter().map(Row::end).max().unwrap_or(0).max(40));
    let page =
        Page { rows, width, facts, program: Program::identify(facts), moving: sight.moving, own_text: sight.own_text };

    // At a shell's prompt, whatever an earlier program left on the screen is history.
    let at_shell = page.program.kind == Kind::Shell && facts.visible_cursor().is_some() && !facts.alternate_screen;
    let boxed = (!facts.dead && !facts.line_mode() && !at_shell && page.program.kind != Kind::Viewer)
        .then(|| Input::framed(&page))
        .flatten();
    let may_have_window = facts.alternate_screen || facts.cursor.is_none();
    let window = may_have_window.then(|| overlay::rows(&sight.sheet.screen)).flatten();
    let in_window =
        window.and_then(|rows| find_dialog(&Page { rows: &rows, program: page.program.clone(), ..page }, None));
    let dialog = in_window.filter(|dialog| dialog.certain).or_else(|| find_dialog(&page, boxed.as_ref()));
    let bare = || if takes_commands(&page) { Input::bare(&page) } else { None };
    let input = if dialog.is_none() { boxed.or_else(bare) } else { None };

    let is_agent = page.program.kind == Kind::Agent || input.as_ref().is_some_and(|input| input.framed);
    let (body_end, footer) = match &input {
        Some(input) => (input.top, &page.rows[input.end..]),
        None => {
            (page.rows.len(), &page.rows[page.rows.iter().rposition(Row::is_text).unwrap_or(0).saturating_sub(3)..])
        }
    };
    let may_show_work = dialog.is_none()
        && !facts.dead
        && !at_shell
        && (is_agent || input.is_none() && page.program.kind != Kind::Viewer);
    let progress = if may_show_work { status::progress(&page, body_end) } else { None };
    let shows_work =
        may_show_work && status::shows_work(&page, progress, input.as_ref().map(|input| &page.rows[input.top]), footer);
    let state = match &dialog {
        Some(_) => PaneState::Waiting,
        None if shows_work || is_running(&page, input.as_ref()) => PaneState::Running,
        None => PaneState::Idle,
    };

    let may_guess = dialog.is_none() && !shows_work && !facts.dead;
    let guess = if may_guess { stopped::guess(&page, input.is_some()) } else { None };

    let mut details = Details::default();
    if is_agent {
        details = status::details(progress, if dialog.is_some() { &[] } else { footer });
        details.mode = details.mode.take().or_else(|| status::mode_above(&page, input.as_ref()?.top));
        details.tasks = if dialog.is_some() { Vec::new() } else { transcript::tasks(page.rows) };
        details.last_message = if dialog.is_some() { None } else { transcript::last_message(&page, body_end) };
    }
    let body =
        page.rows[..body_end].iter().filter(|row| row.is_text() && !marks::is_progress(row)).map(|row| &row.text);
    let steady = body.clone().flat_map(|text| marks::steady_words(text));
    Shape {
        state,
        serves: state != PaneState::Waiting && guess.is_none() && !is_agent && !page.moving && stopped::serves(&page),
        guess,
        has_input: input.is_some(),
        draft: input.and_then(|input| input.draft),
        shows_work,
        request: if is_agent { transcript::request(&page, body_end) } else { None },
        details,
        content: digest(body),
        meaning: dialog.as_ref().map_or_else(|| digest(steady), |dialog| dialog.fingerprint),
        text: page.rows.iter().filter(|row| row.is_text()).map(|row| row.text.as_str()).collect::<Vec<_>>().join("\n"),
        dialog,
        program: if is_agent && page.program.kind != Kind::Agent { page.program.into_agent() } else { page.program },
    }
}

fn find_dialog(page: &Page, input: Option<&Input>) -> Option<Dialog> {
    let facts = page.facts;
    if facts.dead
        || facts.line_mode() && facts.process.blocked.rules_out_reading()
        || page.program.kind == Kind::Monitor
    {
        return None;
    }
    // A file in an editor or a pager may show anything.
    let may_draw_menus = page.program.kind != Kind::Viewer;
    let drawn = may_draw_menus.then(|| menu::find(page, input).or_else(|| buttons::find(page, input))).flatten();
    let at_cursor = || {
        if input.is_none() {
            line::find(page).or_else(|| step::find(page)).or_else(|| review::find(page))
        } else {
            None
        }
    };
    let unreadable = || if may_draw_menus { menu::unreadable(page, input) } else { None };
    let in_editor = if may_draw_menus { None } else { status_bar::find(page) };
    in_editor.or(drawn).or_else(at_cursor).or_else(unreadable)
}

/// Tells whether a `$` or `>` before the cursor can be a prompt rather than output.
fn takes_commands(page: &Page) -> bool {
    let facts = page.facts;
    let in_lines =
        facts.line_mode() && facts.process.blocked != Blocked::ReadingTerminal && page.program.kind != Kind::Shell;
    !facts.dead && !in_lines && !matches!(page.program.kind, Kind::Viewer | Kind::Monitor)
}

/// Tells whether the program is running, when its screen has no dialog and no sign of work.
fn is_running(page: &Page, input: Option<&Input>) -> bool {
    let facts = page.facts;
    match (page.program.kind, input) {
        _ if facts.dead => false,
        (Kind::Monitor, _) => true,
        // A shell that runs a loop of its own built-ins has left its line editor, and reads nothing.
        (Kind::Shell, None) => facts.line_mode() && facts.process.blocked != Blocked::ReadingTerminal,
        (Kind::Shell | Kind::Viewer, _) => false,
        (_, Some(input)) => input.framed && page.moving,
        (_, None) => {
            facts.line_mode()
                || page.moving
                || facts.process.blocked == Blocked::Sleeping
                || page.output_ends_at_cursor()
        }
    }
}
